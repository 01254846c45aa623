name: Writers that take turns commit their events in the order of the ids
description: |
  Each writer takes a lock before it draws an id, and holds it until it commits.
  So no event can appear below the bookmark. The relay needs no lock, but the writers wait for
  each other.
tags: [fix, queue, sequence, advisory-lock]
links:
  - https://www.postgresql.org/docs/15/explicit-locking.html#ADVISORY-LOCKS
setup: |
  CREATE TABLE outgoing (id serial PRIMARY KEY, body text NOT NULL);
  CREATE TABLE bookmark (last_id int NOT NULL);
  INSERT INTO bookmark VALUES (0);
steps:
  - {session: Slow, sql: BEGIN}
  - {session: Slow, sql: SELECT pg_advisory_xact_lock(1)}
  - session: Slow
    sql: INSERT INTO outgoing (body) VALUES ('slow')
  - {session: Fast, sql: BEGIN}
  - {session: Fast, sql: SELECT pg_advisory_xact_lock(1), expect: blocks}
  - {session: Slow, sql: COMMIT}
  - session: Fast
    sql: INSERT INTO outgoing (body) VALUES ('fast')
  - session: Relay
    sql: SELECT array_agg(id) AS ids, max(id) FROM outgoing WHERE id > (SELECT last_id FROM bookmark)
    into: [ids, last]
    expect: {rows: [["{1}", 1]]}
  - session: Relay
    sql: UPDATE bookmark SET last_id = :last
    when: ":last IS NOT NULL"
  - {session: Fast, sql: COMMIT}
invariants:
  - eventually: SELECT count(*) = coalesce(cardinality(:Relay.ids::int[]), 0) FROM outgoing, bookmark WHERE id <= last_id
    name: every event up to the bookmark was relayed
