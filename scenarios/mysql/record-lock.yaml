name: A lock by primary key covers one row and no gap
description: |
  A search that finds its row by a unique key locks that record alone.
  Others may write the next row, insert beside it, and read it without a lock. Only a writer of the
  same row waits.
tags: [record-lock]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: UPDATE room SET guest = 'Eva' WHERE number = 20
  - session: B
    sql: UPDATE room SET guest = 'Jon' WHERE number = 30
    expect: ok
  - session: B
    sql: INSERT INTO room VALUES (15, 'Kai')
    expect: ok
  - session: B
    sql: SELECT guest FROM room WHERE number = 20
    expect: {rows: [Max], blocks: false}
  - session: B
    sql: DELETE FROM room WHERE number = 20
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
