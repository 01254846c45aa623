name: MariaDB also locks the first row past a range
description: |
  The scan reads one more row to learn that the range is over, and keeps its next-key lock. Compare
  `range-end-mysql`.
tags: [gap-lock, mariadb-only]
engine: mysql
requires: {engine: mariadb}
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number <= 20 FOR UPDATE
    expect: {rows: [Ida, Max]}
  - session: B
    sql: INSERT INTO room VALUES (25, 'Eva')
    expect: [blocks, ok]
  - session: C
    sql: UPDATE room SET guest = 'Jon' WHERE number = 30
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
