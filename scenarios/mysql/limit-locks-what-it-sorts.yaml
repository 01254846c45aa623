name: LIMIT 1 locks every row if they must be sorted first
description: |
  In the order of an index, the scan stops at its first row. In any other order it reads and locks
  them all, and then returns one.
tags: [index]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT number FROM room ORDER BY number LIMIT 1 FOR UPDATE
    expect: {rows: [10]}
  - session: B
    sql: UPDATE room SET guest = 'Zoe' WHERE number = 30
    expect: ok
  - {session: A, sql: COMMIT}
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT number FROM room ORDER BY guest LIMIT 1 FOR UPDATE
    expect: {rows: [10]}
  - session: B
    sql: UPDATE room SET guest = 'Uma' WHERE number = 30
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
