name: INSERT ... SELECT holds the id counter while it waits
description: |
  With `innodb_autoinc_lock_mode` 1, an insert of an unknown number of rows keeps the table's
  AUTO-INC lock until it ends, so that its ids are consecutive.
  While it waits for a row of its source, no other insert can draw an id. The setting is global, and
  so this needs a private server.
tags: [auto-increment]
engine: mysql
settings: {innodb_autoinc_lock_mode: 1}
setup: |
  CREATE TABLE room (number int PRIMARY KEY, guest varchar(20));
  INSERT INTO room VALUES (10, 'Ida'), (20, 'Max'), (30, 'Uma');
  CREATE TABLE visit (id int AUTO_INCREMENT PRIMARY KEY, guest varchar(20));
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: UPDATE room SET guest = 'Eva' WHERE number = 20
  - session: B
    sql: INSERT INTO visit (guest) SELECT guest FROM room
    expect: {blocks: true, row_count: 3}
  - session: C
    sql: INSERT INTO visit (guest) VALUES ('Jon')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
