name: An advisory lock is honoured, and the reminder is still stored twice
description: |
  At REPEATABLE READ, the SELECT that waits for the lock has fixed the snapshot.
  So the waiter never sees what the holder did. `advisory-lock-read-committed` is a fix.
tags: [bug, advisory-lock, snapshot]
links:
  - https://www.postgresql.org/docs/15/explicit-locking.html#ADVISORY-LOCKS
  - https://www.postgresql.org/docs/15/applevel-consistency.html#NON-SERIALIZABLE-CONSISTENCY
setup: |
  CREATE TABLE reminder (id int PRIMARY KEY, subject text NOT NULL);
steps:
  - {session: A, sql: BEGIN ISOLATION LEVEL REPEATABLE READ}
  - {session: B, sql: BEGIN ISOLATION LEVEL REPEATABLE READ}
  - session: A
    sql: SELECT pg_advisory_xact_lock(501)
  - session: B
    sql: SELECT pg_advisory_xact_lock(501)
    expect: blocks
  - session: A
    sql: SELECT FROM reminder WHERE subject = 'rent'
  - session: A
    sql: INSERT INTO reminder VALUES (1, 'rent')
    when: ":row_count = 0"
  - {session: A, sql: COMMIT}
  - session: B
    sql: SELECT FROM reminder WHERE subject = 'rent'
    expect: {row_count: 0}
  - session: B
    sql: INSERT INTO reminder VALUES (2, 'rent')
    when: ":row_count = 0"
  - {session: B, sql: COMMIT}
invariants:
  - never: SELECT subject FROM reminder GROUP BY subject HAVING count(*) > 1
    name: one reminder
    broken: true
anomalies: [G2]
