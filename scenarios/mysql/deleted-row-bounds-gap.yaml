name: A deleted row still divides two gaps
description: |
  A deleted record stays in its index until purge, and a gap ends there as at any other.
  So the lock for the missing 25 lets 15 in. After a purge it would not; isolate holds purge off
  during a run.
tags: [gap-lock, purge]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - session: B
    sql: DELETE FROM room WHERE number = 20
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number = 25 FOR UPDATE
    expect: {rows: []}
  - session: B
    sql: INSERT INTO room VALUES (15, 'Eva')
    expect: ok
  - session: B
    sql: INSERT INTO room VALUES (22, 'Jon')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
