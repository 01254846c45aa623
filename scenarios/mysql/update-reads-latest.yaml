name: 100 + 10 = 210
description: |
  A's snapshot shows 100 throughout, but an UPDATE works on the latest committed row.
  Once A has written the row, its reads show the sum of a value that it never saw. PostgreSQL
  refuses that update at this level.
tags: [bug, snapshot]
engine: mysql
setup: |
  CREATE TABLE wallet (id int PRIMARY KEY, coins int NOT NULL);
  INSERT INTO wallet VALUES (1, 100), (2, 100);
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT coins FROM wallet WHERE id = 1
    expect: {rows: [100]}
  - session: B
    sql: UPDATE wallet SET coins = 200 WHERE id = 1
  - session: A
    sql: SELECT coins FROM wallet WHERE id = 1
    expect: {rows: [100]}
  - session: A
    sql: UPDATE wallet SET coins = coins + 10 WHERE id = 1
  - session: A
    sql: SELECT coins FROM wallet WHERE id = 1
    expect: {rows: [210]}
  - {session: A, sql: COMMIT}
anomalies: [P4]
