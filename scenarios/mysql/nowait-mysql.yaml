name: NOWAIT fails with error 3572 on MySQL
description: |
  The statement fails at once, and its transaction goes on. MariaDB gives 1205, as for a timeout.
tags: [timeout, mysql-only]
engine: mysql
requires: {engine: mysql}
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
    expect: error 3572
  - session: B
    sql: SELECT guest FROM room WHERE number = 20 FOR UPDATE NOWAIT
    expect: {rows: [Max]}
  - {session: A, sql: COMMIT}
  - {session: B, sql: COMMIT}
