name: A relay moves its bookmark past an event that has yet to commit
description: |
  Ids need not commit in order, so `id > bookmark` can skip a row for good.
  The transactions are serializable, so only the invariant shows the loss. `outbox-in-order` is a
  fix, and `outbox-delete` another.
tags: [bug, queue, sequence]
links:
  - https://www.postgresql.org/docs/15/transaction-iso.html
setup: |
  CREATE TABLE outgoing (id serial PRIMARY KEY, body text NOT NULL);
  CREATE TABLE bookmark (last_id int NOT NULL);
  INSERT INTO bookmark VALUES (0);
steps:
  - {session: Slow, sql: BEGIN}
  - session: Slow
    sql: INSERT INTO outgoing (body) VALUES ('slow')
  - session: Fast
    sql: INSERT INTO outgoing (body) VALUES ('fast')
  - session: Relay
    sql: SELECT array_agg(id) AS ids, max(id) FROM outgoing WHERE id > (SELECT last_id FROM bookmark)
    into: [ids, last]
    expect: {rows: [["{2}", 2]]}
  - session: Relay
    sql: UPDATE bookmark SET last_id = :last
    when: ":last IS NOT NULL"
  - {session: Slow, sql: COMMIT}
invariants:
  - eventually: SELECT count(*) = coalesce(cardinality(:Relay.ids::int[]), 0) FROM outgoing, bookmark WHERE id <= last_id
    name: every event up to the bookmark was relayed
    broken: true
