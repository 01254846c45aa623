name: Readers share a row, and a queued writer holds up the next reader
description: |
  Any number may hold a shared lock on a row, but a writer waits for them all.
  The queue is fair, so a later reader waits behind the writer, although it could share with the
  holders.
tags: [record-lock, queue]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - {session: B, sql: BEGIN}
  - session: A
    sql: SELECT guest FROM room WHERE number = 10 LOCK IN SHARE MODE
  - session: B
    sql: SELECT guest FROM room WHERE number = 10 LOCK IN SHARE MODE
    expect: ok
  - session: C
    sql: UPDATE room SET guest = 'Eva' WHERE number = 10
    expect: [blocks, ok]
  - session: D
    sql: SELECT guest FROM room WHERE number = 10 LOCK IN SHARE MODE
    expect: {blocks: true, rows: [Eva]}
  - {session: A, sql: COMMIT}
  - {session: B, sql: COMMIT}
