name: A deleted row keeps its key until the delete commits
description: |
  A deleted record stays in its index, marked and locked. An insert of the same key waits to learn
  whether the delete will stand.
  It fails after a rollback, and goes in after a commit.
tags: [unique, record-lock]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: DELETE FROM room WHERE number = 20
  - session: B
    sql: INSERT INTO room VALUES (20, 'Eva')
    expect: [blocks, error 1062]
  - {session: A, sql: ROLLBACK}
  - {session: A, sql: BEGIN}
  - session: A
    sql: DELETE FROM room WHERE number = 20
  - session: B
    sql: INSERT INTO room VALUES (20, 'Eva')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
