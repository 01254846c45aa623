name: Locking a key above the last stops every new id
description: |
  The last gap has no upper end. A search for an id that has not been made yet locks it, and so
  every insert that appends to the table waits.
tags: [gap-lock]
engine: mysql
setup: |
  CREATE TABLE ticket (id int PRIMARY KEY, title varchar(20));
  INSERT INTO ticket VALUES (100, 'printer'), (200, 'password');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT title FROM ticket WHERE id = 900 FOR UPDATE
    expect: {rows: []}
  - session: B
    sql: INSERT INTO ticket VALUES (150, 'keyboard')
    expect: ok
  - session: B
    sql: INSERT INTO ticket VALUES (201, 'monitor')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
