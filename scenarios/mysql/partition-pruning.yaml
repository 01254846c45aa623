name: A scan locks only the partitions that it reads
description: |
  The search has no index to use, but its condition rules out one partition, which stays free.
tags: [partition, gap-lock]
engine: mysql
setup: |
  CREATE TABLE sale (id int, year int, total int, PRIMARY KEY (id, year))
  PARTITION BY LIST (year) (PARTITION old VALUES IN (2023), PARTITION recent VALUES IN (2024));
  INSERT INTO sale VALUES (1, 2023, 5), (2, 2024, 7);
steps:
  - {session: A, sql: BEGIN}
  - session: A
    sql: UPDATE sale SET total = 0 WHERE year = 2023
  - session: B
    sql: INSERT INTO sale VALUES (3, 2024, 9)
    expect: ok
  - session: B
    sql: INSERT INTO sale VALUES (4, 2023, 9)
    expect: [blocks, ok]
  - {session: A, sql: COMMIT}
