name: MySQL locks no gap for a hit in a unique index
description: |
  No second row can have the barcode, so its entry alone is locked. Compare `unique-hit-mariadb`.
tags: [index, gap-lock, mysql-only]
engine: mysql
requires: {engine: mysql}
setup: |
  CREATE TABLE parcel (id int PRIMARY KEY, barcode varchar(10), state varchar(10), UNIQUE (barcode));
  INSERT INTO parcel VALUES (1, 'A7', 'new'), (2, 'B4', 'new'), (3, 'C9', 'new');
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: SELECT state FROM parcel WHERE barcode = 'B4' FOR UPDATE
  - session: B
    sql: INSERT INTO parcel VALUES (4, 'B1', 'new')
    expect: ok
  - {session: A, sql: COMMIT}
