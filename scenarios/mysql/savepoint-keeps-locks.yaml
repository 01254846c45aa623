name: ROLLBACK TO SAVEPOINT undoes a write and keeps its lock
description: |
  Row locks are freed only if the savepoint was set before the transaction used any table. On
  PostgreSQL they always are, as `savepoint-releases-locks` shows.
tags: [savepoint]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - session: A
    sql: BEGIN; SAVEPOINT first
  - session: A
    sql: UPDATE room SET guest = 'Eva' WHERE number = 10
  - {session: A, sql: ROLLBACK TO first}
  - session: B
    sql: UPDATE room SET guest = 'Jon' WHERE number = 10
    expect: ok
  - session: A
    sql: UPDATE room SET guest = 'Eva' WHERE number = 20; SAVEPOINT second
  - session: A
    sql: UPDATE room SET guest = 'Eva' WHERE number = 30
  - {session: A, sql: ROLLBACK TO second}
  - session: B
    sql: UPDATE room SET guest = 'Jon' WHERE number = 30
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
