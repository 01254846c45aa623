name: Two withdrawals each write back what they think is left
description: |
  Each reads the balance into a variable, and writes back that less its amount. Let one commit
  before the other reads, and the balance is right.
tags: [bug, lost-update]
links:
  - https://www.postgresql.org/docs/15/transaction-iso.html#XACT-READ-COMMITTED
setup: |
  CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO account VALUES (1, 100);
steps:
  - {session: T1, sql: BEGIN}
  - {session: T2, sql: BEGIN}
  - session: T1
    sql: SELECT balance FROM account WHERE id = 1
    into: balance
  - session: T2
    sql: SELECT balance FROM account WHERE id = 1
    into: balance
  - session: T1
    sql: UPDATE account SET balance = :balance - 30 WHERE id = 1
  - session: T2
    sql: UPDATE account SET balance = :balance - 50 WHERE id = 1
    expect: blocks
  - {session: T1, sql: COMMIT}
  - {session: T2, sql: COMMIT}
anomalies:
  read committed: [P4]
