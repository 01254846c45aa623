name: A lock wait timeout undoes one statement, and half a transfer commits
description: |
  Error 1205 rolls back only the statement that waited. The transaction stays open with its earlier
  writes.
  Code that logs the error and commits has taken the coins from one wallet and given them to nobody.
tags: [bug, timeout]
engine: mysql
settings: {innodb_lock_wait_timeout: 1}
setup: |
  CREATE TABLE wallet (id int PRIMARY KEY, coins int NOT NULL);
  INSERT INTO wallet VALUES (1, 100), (2, 100);
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT coins FROM wallet WHERE id = 2 FOR UPDATE
  - {session: B, sql: BEGIN}
  - session: B
    sql: UPDATE wallet SET coins = coins - 30 WHERE id = 1
  - session: B
    sql: UPDATE wallet SET coins = coins + 30 WHERE id = 2
    expect: error 1205
  - {session: B, sql: COMMIT}
  - {session: A, sql: COMMIT}
invariants:
  - eventually: SELECT sum(coins) = 200 FROM wallet
    name: no coins are lost
    broken: true
