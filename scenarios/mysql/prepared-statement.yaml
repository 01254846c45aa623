name: A prepared statement takes its locks when it is executed
description: |
  PREPARE locks no row. EXECUTE takes the same gap lock as the plain statement would, for the value
  that it is given.
tags: [gap-lock, prepared]
engine: mysql
incomplete: true
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: PREPARE find FROM 'SELECT guest FROM room WHERE number = ? FOR UPDATE'
  - session: B
    sql: INSERT INTO room VALUES (22, 'Eva')
    expect: ok
  - session: A
    sql: SET @number = 25; EXECUTE find USING @number
    expect: {rows: []}
  - session: B
    sql: INSERT INTO room VALUES (27, 'Jon')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
