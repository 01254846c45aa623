name: At SERIALIZABLE a plain SELECT locks what it reads
description: |
  Inside a transaction, every read takes shared next-key locks, so writers wait. A SELECT under
  autocommit locks nothing and waits for nobody.
tags: [serializable, gap-lock]
engine: mysql
isolation: serializable
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT count(*) FROM room
    expect: {rows: [3]}
  - session: B
    sql: INSERT INTO room VALUES (40, 'Eva')
    expect: [blocks, ok]
  - session: A
    sql: UPDATE room SET guest = 'Jon' WHERE number = 10
  - session: C
    sql: SELECT guest FROM room WHERE number = 10
    expect: {rows: [Ida], blocks: false}
  - {session: A, sql: COMMIT}
