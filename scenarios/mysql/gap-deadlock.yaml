name: Two sign-ups for different names deadlock in one gap
description: |
  Gap locks do not conflict with each other, so both checks pass. Each insert then waits for the
  other's gap lock.
tags: [deadlock, gap-lock]
engine: mysql
setup: |
  CREATE TABLE member (name varchar(20) PRIMARY KEY, plan varchar(10));
  INSERT INTO member VALUES ('abe', 'free'), ('zoe', 'paid');
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: SELECT plan FROM member WHERE name = 'kim' FOR UPDATE
    expect: {rows: []}
  - session: B
    sql: SELECT plan FROM member WHERE name = 'lou' FOR UPDATE
    expect: {rows: [], blocks: false}
  - session: A
    sql: INSERT INTO member VALUES ('kim', 'free')
    expect: [blocks, ok]
  - session: B
    sql: INSERT INTO member VALUES ('lou', 'free')
    expect: error 1213
  - {session: A, sql: COMMIT}
  - {session: B, sql: ROLLBACK}
