name: NOWAIT fails with error 1205 on MariaDB
description: |
  The statement fails at once, and its transaction goes on. MySQL gives 3572.
tags: [timeout, mariadb-only]
engine: mysql
requires: {engine: mariadb}
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number = 10 FOR UPDATE
  - {session: B, sql: BEGIN}
  - session: B
    sql: SELECT guest FROM room WHERE number = 10 FOR UPDATE NOWAIT
    expect: error 1205
  - session: B
    sql: SELECT guest FROM room WHERE number = 20 FOR UPDATE NOWAIT
    expect: {rows: [Max]}
  - {session: A, sql: COMMIT}
  - {session: B, sql: COMMIT}
