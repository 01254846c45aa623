name: One row deadlocks two sessions that reach it by different indexes
description: |
  A locks the row by its primary key. B comes through the index on email, locks that entry, and
  waits for the row.
  A then changes the email, for which it needs the entry that B holds.
tags: [deadlock, index]
engine: mysql
setup: |
  CREATE TABLE person (id int PRIMARY KEY, email varchar(30), visits int, KEY by_email (email));
  INSERT INTO person VALUES (1, 'ida@example.com', 0), (2, 'max@example.com', 0);
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: UPDATE person SET visits = 1 WHERE id = 1
  - session: B
    sql: UPDATE person FORCE INDEX (by_email) SET visits = 2 WHERE email = 'ida@example.com'
    expect: [blocks, error 1213]
  - session: A
    sql: UPDATE person SET email = 'ida@example.org' WHERE id = 1
    expect: {row_count: 1}
  - {session: A, sql: COMMIT}
