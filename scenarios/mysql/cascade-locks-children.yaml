name: A cascade locks rows that the statement never names
description: |
  Deleting a topic deletes its replies, and locks them. A writer of one waits, and then finds it
  gone.
tags: [foreign-key]
engine: mysql
setup: |
  CREATE TABLE topic (id int PRIMARY KEY, replies int);
  CREATE TABLE reply (id int PRIMARY KEY, topic int, FOREIGN KEY (topic) REFERENCES topic (id) ON DELETE CASCADE);
  INSERT INTO topic VALUES (1, 0), (2, 0);
  INSERT INTO reply VALUES (1, 1), (2, 2);
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: DELETE FROM topic WHERE id = 1
  - session: B
    sql: DELETE FROM reply WHERE id = 1
    expect: {blocks: true, row_count: 0}
  - {session: A, sql: COMMIT}
