name: With deadlock detection off, a cycle lasts until a timeout
description: |
  Nothing breaks the cycle, so A waits out its timeout. That undoes one statement and frees no lock,
  so B times out too.
  The setting is global, and so this needs a private server.
tags: [deadlock, timeout]
engine: mysql
settings: {innodb_deadlock_detect: 0, innodb_lock_wait_timeout: 1}
setup: |
  CREATE TABLE wallet (id int PRIMARY KEY, coins int NOT NULL);
  INSERT INTO wallet VALUES (1, 100), (2, 100);
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: UPDATE wallet SET coins = 1 WHERE id = 1
  - session: B
    sql: UPDATE wallet SET coins = 2 WHERE id = 2
  - session: A
    sql: UPDATE wallet SET coins = 1 WHERE id = 2
    expect: may error 1205
  - session: B
    sql: UPDATE wallet SET coins = 2 WHERE id = 1
    expect: error 1205
  - {session: A, sql: ROLLBACK}
  - {session: B, sql: ROLLBACK}
