name: GET_LOCK outlasts a commit
description: |
  A named lock belongs to its session. A commit does not free it; RELEASE_LOCK does.
tags: [advisory]
engine: mysql
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT GET_LOCK('nightly report', 60)
    expect: {rows: [1]}
  - session: B
    sql: SELECT GET_LOCK('nightly report', 60)
    expect: {blocks: true, rows: [1]}
  - {session: A, sql: COMMIT}
  - session: A
    sql: SELECT RELEASE_LOCK('nightly report')
    expect: {rows: [1]}
