name: LOCK TABLES waits for anyone who has locked a row
description: |
  Before a transaction locks a row, it marks the table with an intention lock, IS or IX. These never
  conflict with each other.
  A lock on the whole table conflicts with them. With autocommit off, `LOCK TABLES` takes one in
  InnoDB, after a metadata lock for which it waits first.
tags: [table-lock]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number = 10 LOCK IN SHARE MODE
  - {session: B, sql: BEGIN}
  - session: B
    sql: UPDATE room SET guest = 'Eva' WHERE number = 20
    expect: ok
  - {session: C, sql: SET autocommit = 0}
  - session: C
    sql: LOCK TABLES room READ
    expect: [blocks, ok]
  - {session: B, sql: COMMIT}
  - {session: C, sql: UNLOCK TABLES}
  - session: C
    sql: LOCK TABLES room WRITE
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
  - {session: C, sql: UNLOCK TABLES}
