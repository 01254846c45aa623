name: An UPDATE without an index locks the whole table
description: |
  It changes one row, but keeps a lock on every row and gap that it passed. See
  `unindexed-update-read-committed` and `secondary-index-lookup`.
tags: [index, gap-lock]
engine: mysql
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
    expect: [blocks, ok]
  - session: C
    sql: INSERT INTO parcel VALUES (4, 'D1', 'new')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
