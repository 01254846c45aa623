name: A gap lock reaches only from one existing key to the next
description: |
  The lock for the missing 25 covers 21 to 29. The rows at either end and the other gaps stay free.
tags: [gap-lock]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number = 25 FOR UPDATE
    expect: {rows: []}
  - session: B
    sql: INSERT INTO room VALUES (19, 'Eva'), (31, 'Jon')
    expect: ok
  - session: B
    sql: UPDATE room SET guest = 'Kai' WHERE number = 20
    expect: ok
  - session: B
    sql: UPDATE room SET guest = 'Lea' WHERE number = 30
    expect: ok
  - session: B
    sql: INSERT INTO room VALUES (21, 'Noa')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
