name: A snapshot starts at the first plain read, and not at BEGIN
description: |
  A sees the change that was committed after its BEGIN, but not the one after its first SELECT.
  `START TRANSACTION WITH CONSISTENT SNAPSHOT` takes the snapshot at once.
tags: [snapshot]
engine: mysql
setup: |
  CREATE TABLE wallet (id int PRIMARY KEY, coins int NOT NULL);
  INSERT INTO wallet VALUES (1, 100), (2, 100);
steps:
  - {session: A, sql: BEGIN}
  - session: C
    sql: START TRANSACTION WITH CONSISTENT SNAPSHOT
  - session: B
    sql: UPDATE wallet SET coins = 200 WHERE id = 1
  - session: A
    sql: SELECT coins FROM wallet WHERE id = 1
    expect: {rows: [200]}
  - session: C
    sql: SELECT coins FROM wallet WHERE id = 1
    expect: {rows: [100]}
  - session: B
    sql: UPDATE wallet SET coins = 300 WHERE id = 1
    expect: ok
  - session: A
    sql: SELECT coins FROM wallet WHERE id = 1
    expect: {rows: [200]}
  - {session: A, sql: COMMIT}
  - {session: C, sql: COMMIT}
