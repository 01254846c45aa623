name: Two transfers in opposite directions deadlock
description: |
  Each locks one wallet and then wants the other. InnoDB rolls back the lighter transaction, and in
  a tie the one that closed the cycle.
  Unlike a timeout, error 1213 undoes the whole transaction.
tags: [deadlock]
engine: mysql
setup: |
  CREATE TABLE wallet (id int PRIMARY KEY, coins int NOT NULL);
  INSERT INTO wallet VALUES (1, 100), (2, 100);
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: UPDATE wallet SET coins = coins - 10 WHERE id = 1
  - session: B
    sql: UPDATE wallet SET coins = coins - 20 WHERE id = 2
  - session: A
    sql: UPDATE wallet SET coins = coins + 10 WHERE id = 2
    expect: [blocks, ok]
  - session: B
    sql: UPDATE wallet SET coins = coins + 20 WHERE id = 1
    expect: error 1213
  - {session: A, sql: COMMIT}
  - session: B
    sql: SELECT coins FROM wallet ORDER BY id
    expect: {rows: [90, 110]}
  - {session: B, sql: ROLLBACK}
