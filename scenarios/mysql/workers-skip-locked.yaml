name: SKIP LOCKED gives each worker a job of its own
description: |
  The second worker passes over the row that the first has locked, and takes the next.
tags: [queue, record-lock]
engine: mysql
isolation: read committed
setup: |
  CREATE TABLE job (id int PRIMARY KEY, task varchar(20));
  INSERT INTO job VALUES (1, 'resize'), (2, 'mail');
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: SELECT id FROM job ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
    expect: {rows: [1]}
  - session: B
    sql: SELECT id FROM job ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
    expect: {rows: [2], blocks: false}
  - session: B
    sql: DELETE FROM job WHERE id = 2
    expect: ok
  - session: A
    sql: DELETE FROM job WHERE id = 1
    expect: ok
  - {session: A, sql: COMMIT}
  - {session: B, sql: COMMIT}
