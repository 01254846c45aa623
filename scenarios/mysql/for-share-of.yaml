name: FOR UPDATE OF locks the rows of one table in a join
description: |
  MySQL lets each table of a join have its own locking clause, or none. MariaDB knows neither OF nor
  FOR SHARE; see `for-share-mariadb`.
tags: [record-lock, mysql-only]
engine: mysql
requires: {engine: mysql}
setup: |
  CREATE TABLE topic (id int PRIMARY KEY, replies int);
  CREATE TABLE reply (id int PRIMARY KEY, topic int, FOREIGN KEY (topic) REFERENCES topic (id));
  INSERT INTO topic VALUES (1, 0), (2, 0);
  INSERT INTO reply VALUES (1, 1);
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT r.id FROM reply r JOIN topic t ON t.id = r.topic WHERE r.id = 1 FOR UPDATE OF r
  - session: B
    sql: UPDATE topic SET replies = 1 WHERE id = 1
    expect: ok
  - session: B
    sql: SELECT topic FROM reply WHERE id = 1 FOR SHARE
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
