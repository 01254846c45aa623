name: MySQL stops locking at the end of a primary key range
description: |
  Past the range it locks only the gap, and if the bound is a key, not even that. Compare
  `range-end-mariadb`.
tags: [gap-lock, mysql-only]
engine: mysql
requires: {engine: mysql}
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
    expect: ok
  - session: A
    sql: SELECT guest FROM room WHERE number < 28 FOR UPDATE
    expect: {rows: [Ida, Max, Eva]}
  - session: B
    sql: UPDATE room SET guest = 'Jon' WHERE number = 30
    expect: ok
  - session: B
    sql: INSERT INTO room VALUES (29, 'Kai')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
