name: An idle reader stalls a migration, and the migration stalls everyone
description: |
  A transaction keeps its metadata lock on a table until it ends. The ALTER waits for it, and a new
  reader queues behind the ALTER. No row is locked.
tags: [ddl, metadata-lock, queue]
engine: mysql
incomplete: true
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT count(*) FROM room
  - session: B
    sql: ALTER TABLE room ADD COLUMN phone varchar(20)
    expect: [blocks, ok]
  - session: C
    sql: SELECT count(*) FROM room
    expect: {blocks: true, rows: [3]}
  - {session: A, sql: COMMIT}
