name: MariaDB locks the gap before a hit in a unique index
description: |
  The entry gets a next-key lock, so an insert of a smaller barcode waits. Compare
  `unique-hit-mysql`.
tags: [index, gap-lock, mariadb-only]
engine: mysql
requires: {engine: mariadb}
setup: |
  CREATE TABLE parcel (id int PRIMARY KEY, barcode varchar(10), state varchar(10), UNIQUE (barcode));
  INSERT INTO parcel VALUES (1, 'A7', 'new'), (2, 'B4', 'new'), (3, 'C9', 'new');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT state FROM parcel WHERE barcode = 'B4' FOR UPDATE
  - session: B
    sql: INSERT INTO parcel VALUES (4, 'B1', 'new')
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
