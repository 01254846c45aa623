name: FOR UPDATE on a missing UUID stops the insert of an unrelated one
description: |
  No row has the key, so InnoDB locks the gap where it would go. In a small table that gap holds
  most UUIDs.
  PostgreSQL locks nothing here, as `missing-row` shows. See also `missing-uuid-read-committed`.
tags: [gap-lock]
engine: mysql
setup: |
  CREATE TABLE device (id char(36) PRIMARY KEY, owner varchar(20));
  INSERT INTO device VALUES ('1f0c6a52-0000-4000-8000-000000000001', 'Ida');
  INSERT INTO device VALUES ('e94b77d0-0000-4000-8000-000000000002', 'Max');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT owner FROM device WHERE id = '5d21c8e4-0000-4000-8000-000000000003' FOR UPDATE
    expect: {rows: []}
  - session: B
    sql: INSERT INTO device VALUES ('b8a3f019-0000-4000-8000-000000000004', 'Uma')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
