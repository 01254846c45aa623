name: READ COMMITTED lets go of the rows that a search rejects
description: |
  The UPDATE of `unindexed-update` still reads every row, but keeps a lock only on the one that it
  changes.
tags: [index]
engine: mysql
isolation: read committed
setup: |
  CREATE TABLE parcel (id int PRIMARY KEY, barcode varchar(10), state varchar(10));
  INSERT INTO parcel VALUES (1, 'A7', 'new'), (2, 'B4', 'new'), (3, 'C9', 'new');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: UPDATE parcel SET state = 'sent' WHERE barcode = 'B4'
    expect: {row_count: 1}
  - session: B
    sql: UPDATE parcel SET state = 'lost' WHERE id = 3
    expect: ok
  - session: B
    sql: INSERT INTO parcel VALUES (4, 'D1', 'new')
    expect: ok
  - session: B
    sql: UPDATE parcel SET state = 'lost' WHERE id = 2
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
