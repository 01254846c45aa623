name: Three inserts of one key can deadlock when the first rolls back
description: |
  The two waiters ask for shared locks on the duplicate. The rollback turns those into gap locks,
  and each insert then waits for the other.
  They are released together, so either may be the victim.
tags: [deadlock, unique]
engine: mysql
setup: |
  CREATE TABLE coupon (code varchar(10) PRIMARY KEY, owner varchar(10));
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: INSERT INTO coupon VALUES ('SPRING', 'Ana')
  - session: B
    sql: INSERT INTO coupon VALUES ('SPRING', 'Ben')
    expect: [blocks, may error 1213]
  - session: C
    sql: INSERT INTO coupon VALUES ('SPRING', 'Col')
    expect: [blocks, may error 1213]
  - {session: A, sql: ROLLBACK}
invariants:
  - eventually: SELECT count(*) = 1 FROM coupon WHERE owner <> 'Ana'
    name: one of the waiters has the coupon
