name: On MariaDB an undone insert leaves no lock behind
description: |
  The row goes, and nothing is left to wait for. Compare `undone-insert-mysql`.
tags: [savepoint, gap-lock, mariadb-only]
engine: mysql
requires: {engine: mariadb}
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: UPDATE room SET guest = 'Eva' WHERE number = 10; SAVEPOINT booking
  - session: A
    sql: INSERT INTO room VALUES (25, 'Jon')
  - {session: A, sql: ROLLBACK TO booking}
  - session: B
    sql: INSERT INTO room VALUES (27, 'Kai')
    expect: ok
  - {session: A, sql: COMMIT}
