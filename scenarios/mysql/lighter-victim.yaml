name: The victim of a deadlock is the transaction that has done less
description: |
  B closes the cycle, but has written more rows. So InnoDB rolls back A, which was already waiting.
tags: [deadlock]
engine: mysql
setup: |
  CREATE TABLE wallet (id int PRIMARY KEY, coins int NOT NULL);
  INSERT INTO wallet VALUES (1, 100), (2, 100);
  CREATE TABLE note (id int PRIMARY KEY);
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: UPDATE wallet SET coins = 1 WHERE id = 1
  - session: B
    sql: INSERT INTO note VALUES (1), (2), (3)
  - session: B
    sql: UPDATE wallet SET coins = 2 WHERE id = 2
  - session: A
    sql: UPDATE wallet SET coins = 1 WHERE id = 2
    expect: [blocks, error 1213]
  - session: B
    sql: UPDATE wallet SET coins = 2 WHERE id = 1
    expect: {row_count: 1}
  - {session: B, sql: COMMIT}
  - {session: A, sql: ROLLBACK}
