name: MariaDB has only LOCK IN SHARE MODE
description: |
  FOR SHARE and FOR UPDATE OF are syntax errors there. The older words work on both servers.
tags: [record-lock, mariadb-only]
engine: mysql
requires: {engine: mariadb}
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - session: A
    sql: SELECT guest FROM room WHERE number = 10 FOR SHARE
    expect: error 1064
  - session: A
    sql: SELECT guest FROM room WHERE number = 10 FOR UPDATE OF room
    expect: error 1064
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number = 10 LOCK IN SHARE MODE
    expect: {rows: [Ida]}
  - session: B
    sql: DELETE FROM room WHERE number = 10
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
