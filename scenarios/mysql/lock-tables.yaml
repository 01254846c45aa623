name: A table locked for reading stops writers, and one locked for writing stops readers too
description: |
  `LOCK TABLES` holds a metadata lock until `UNLOCK TABLES`.
  Under its WRITE lock even a plain SELECT waits, which no row lock can cause.
tags: [table-lock, metadata-lock]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: LOCK TABLES room READ}
  - session: B
    sql: SELECT count(*) FROM room
    expect: ok
  - session: B
    sql: DELETE FROM room WHERE number = 10
    expect: [blocks, ok]
  - {session: A, sql: UNLOCK TABLES}
  - session: A
    sql: LOCK TABLES room WRITE
  - session: B
    sql: SELECT count(*) FROM room
    expect: {blocks: true, rows: [2]}
  - {session: A, sql: UNLOCK TABLES}
