name: Each lifeguard leaves only if two are on duty, and both do
description: |
  The pool must always have a lifeguard. Each counts those on duty, and goes only if there are two.
  Let one commit before the other counts, and the other stays.
tags: [bug, write-skew]
links:
  - https://www.postgresql.org/docs/15/transaction-iso.html#XACT-SERIALIZABLE
setup: |
  CREATE TABLE lifeguard (name text PRIMARY KEY, on_duty boolean NOT NULL);
  INSERT INTO lifeguard VALUES ('Ada', true), ('Ben', true);
steps:
  - {session: T1, sql: BEGIN}
  - {session: T2, sql: BEGIN}
  - session: T1
    sql: SELECT count(*) FROM lifeguard WHERE on_duty
    into: count
  - session: T2
    sql: SELECT count(*) FROM lifeguard WHERE on_duty
    into: count
  - session: T1
    sql: UPDATE lifeguard SET on_duty = false WHERE name = 'Ada'
    when: ":count > 1"
  - session: T2
    sql: UPDATE lifeguard SET on_duty = false WHERE name = 'Ben'
    when: ":count > 1"
  - {session: T1, sql: COMMIT}
  - {session: T2, sql: COMMIT}
anomalies:
  read committed: [G2-item]
  repeatable read: [G2-item]
