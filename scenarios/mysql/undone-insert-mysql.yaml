name: On MySQL an undone insert leaves a gap lock behind
description: |
  The row goes, and its lock passes to the gap where it was. Compare `undone-insert-mariadb`.
tags: [savepoint, gap-lock, mysql-only]
engine: mysql
requires: {engine: mysql}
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
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
