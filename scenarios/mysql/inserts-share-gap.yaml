name: Inserts share a gap, until someone locks it
description: |
  An insert never waits for another insert into the same gap. It waits for any lock on the gap, even
  a shared one, by asking for an insert intention.
tags: [gap-lock]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: INSERT INTO room VALUES (12, 'Bo')
  - session: B
    sql: INSERT INTO room VALUES (14, 'Cy')
    expect: ok
  - {session: C, sql: BEGIN}
  - session: C
    sql: SELECT guest FROM room WHERE number = 25 LOCK IN SHARE MODE
    expect: {rows: []}
  - session: A
    sql: INSERT INTO room VALUES (22, 'Di')
    expect: [blocks, ok]
  - {session: C, sql: COMMIT}
  - {session: A, sql: COMMIT}
  - {session: B, sql: COMMIT}
