name: Every key
description: |-
  Uses **every** key of the format.

  It is laid out as the writer lays it out.
tags: [format, test]
links:
- https://www.postgresql.org/docs/current/transaction-iso.html
requires: {server: 15, superuser: true, prepared_transactions: true}
isolation: read committed
unit: transaction
probes: P4
anomalies:
  as written: [P4]
  read committed: [P4]
settings:
  statement_timeout: 0
variables: {start: 10, word: "10", nothing: null, rate: 1.5, sure: true}
retry: 1
sessions:
  B:
    isolation: read committed
    settings:
      lock_timeout: 1min
    variables: {step: 1}
    retry: 0
  A: {}
setup: |
  CREATE TABLE t (id int PRIMARY KEY, n int, s text);
  INSERT INTO t
  VALUES (1, 10, NULL);
steps:
- {session: A, sql: BEGIN}
- {session: B, sql: BEGIN}
- session: A
  label: read
  sql: SELECT n, s, 'null' FROM t WHERE id = $1
  args: [1]
  into: [n, s]
  expect: {ok: true, row_count: 1, rows: [[10, null, "null"]], notified: []}
  note: 'a note: with a colon'
- {session: B, sql: SELECT n FROM t, into: [n]}
- session: A
  barrier: both have read
  when: :n = :start AND :sure
  sql: |-
    UPDATE t -- doubled
    SET n = :n * :factor
  args: {factor: 2}
  expect: {blocks: false}
- session: B
  barrier: both have read
  sql: UPDATE t SET n = :n + :step
  expect: {blocks: true}
- {session: A, sql: COMMIT}
- session: A
  sql: SELECT FROM t FOR UPDATE NOWAIT
  expect: {timeout: true, error: 55P03}
- {session: B, sql: COMMIT}
invariants:
- always: SELECT n > 0 FROM t
- never: SELECT * FROM t WHERE n = 20
  broken: true
- eventually: SELECT n IN (21, 22) FROM t
  name: both changes count
  broken: [true, read committed]
