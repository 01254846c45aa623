name: A locking read of a range keeps new rows out of it
description: |
  Each row that the scan passes gets a next-key lock, which covers the row and the gap before it.
  So the range has the same rows when it is read again.
tags: [gap-lock, phantom]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number > 15 FOR UPDATE
    expect: {rows: [Max, Uma]}
  - session: B
    sql: INSERT INTO room VALUES (5, 'Eva')
    expect: ok
  - session: B
    sql: INSERT INTO room VALUES (25, 'Jon')
    expect: [blocks, ok]
  - session: A
    sql: SELECT guest FROM room WHERE number > 15 FOR UPDATE
    expect: {rows: [Max, Uma]}
  - {session: A, sql: COMMIT}
