name: Two readers that both go on to write deadlock
description: |
  Each holds a shared lock on the row, and neither can have the exclusive one until the other lets
  go. Read with FOR UPDATE instead.
tags: [deadlock]
engine: mysql
setup: |
  CREATE TABLE wallet (id int PRIMARY KEY, coins int NOT NULL);
  INSERT INTO wallet VALUES (1, 100), (2, 100);
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: SELECT coins FROM wallet WHERE id = 1 LOCK IN SHARE MODE
  - session: B
    sql: SELECT coins FROM wallet WHERE id = 1 LOCK IN SHARE MODE
    expect: ok
  - session: A
    sql: UPDATE wallet SET coins = 90 WHERE id = 1
    expect: [blocks, ok]
  - session: B
    sql: UPDATE wallet SET coins = 80 WHERE id = 1
    expect: error 1213
  - {session: A, sql: COMMIT}
  - {session: B, sql: ROLLBACK}
