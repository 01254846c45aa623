name: A search by a secondary index locks its entry, both gaps beside it, and the row
description: |
  The index is not unique, so more rows could come with the same barcode. The gaps on both sides are
  locked against that, and they stop other barcodes too.
tags: [index, gap-lock]
engine: mysql
setup: |
  CREATE TABLE parcel (id int PRIMARY KEY, barcode varchar(10), state varchar(10), KEY (barcode));
  INSERT INTO parcel VALUES (1, 'A7', 'new'), (2, 'B4', 'new'), (3, 'C9', 'new');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT state FROM parcel FORCE INDEX (barcode) WHERE barcode = 'B4' FOR UPDATE
  - session: B
    sql: UPDATE parcel SET state = 'lost' WHERE id = 3
    expect: ok
  - session: B
    sql: INSERT INTO parcel VALUES (4, 'D1', 'new')
    expect: ok
  - session: B
    sql: INSERT INTO parcel VALUES (5, 'C1', 'new')
    expect: [blocks, ok]
  - session: C
    sql: UPDATE parcel SET state = 'lost' WHERE id = 2
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
