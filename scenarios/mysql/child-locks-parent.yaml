name: A new child stops every update of its parent
description: |
  A foreign key's check takes a shared lock on the whole parent row.
  PostgreSQL's `for-key-share` lets other columns change meanwhile. InnoDB has no such mode.
tags: [foreign-key]
engine: mysql
setup: |
  CREATE TABLE topic (id int PRIMARY KEY, replies int);
  CREATE TABLE reply (id int PRIMARY KEY, topic int, FOREIGN KEY (topic) REFERENCES topic (id));
  INSERT INTO topic VALUES (1, 0), (2, 0);
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: INSERT INTO reply VALUES (1, 1)
  - session: B
    sql: UPDATE topic SET replies = 5 WHERE id = 2
    expect: ok
  - session: B
    sql: UPDATE topic SET replies = 5 WHERE id = 1
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
