name: At READ COMMITTED a missing row locks nothing
description: |
  This is `missing-uuid` at a level that takes no gap locks for a search.
  Nothing waits, and nothing would stop another session from inserting the very key that was looked
  for.
tags: [gap-lock]
engine: mysql
isolation: read committed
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
    expect: ok
  - {session: A, sql: COMMIT}
