name: Adding a reply and then counting it deadlocks
description: |
  Each child's foreign key takes a shared lock on the parent, so neither update of the parent can go
  on. Update the parent first.
tags: [deadlock, foreign-key]
engine: mysql
setup: |
  CREATE TABLE topic (id int PRIMARY KEY, replies int);
  CREATE TABLE reply (id int PRIMARY KEY, topic int, FOREIGN KEY (topic) REFERENCES topic (id));
  INSERT INTO topic VALUES (1, 0), (2, 0);
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: INSERT INTO reply VALUES (1, 1)
  - session: B
    sql: INSERT INTO reply VALUES (2, 1)
    expect: ok
  - session: A
    sql: UPDATE topic SET replies = replies + 1 WHERE id = 1
    expect: [blocks, ok]
  - session: B
    sql: UPDATE topic SET replies = replies + 1 WHERE id = 1
    expect: error 1213
  - {session: A, sql: COMMIT}
  - {session: B, sql: ROLLBACK}
