\i sql/include/sessions.sql

CREATE FUNCTION harness.verdict() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT verdict FROM isolate.status UNION ALL
    SELECT replace(unnest(gaps), format('role "%s"', session_user), 'role "..."') FROM isolate.status
$$;
CALL fresh();

-- A session without the library is no gap while it is idle, and one once it works.
SELECT connect('a');
SELECT isolate.start();
SELECT connect('b');
SELECT verdict();
SELECT dblink_exec('a', 'UPDATE t SET v = 11 WHERE id = 1');
SELECT verdict();

-- One that has gone may have done anything, whether it was there at the start...
SELECT isolate.start();
SELECT disconnect('a');
SELECT verdict();
SELECT isolate.assert_serializable();
SELECT disconnect('b');

-- ...or came later.  Its writes give it away as well.
SELECT isolate.start();
SELECT connect('a');
SELECT dblink_exec('a', 'UPDATE t SET v = 12 WHERE id = 1');
SELECT disconnect('a');
SELECT v FROM t WHERE id = 1;
SELECT isolate.stop();
SELECT verdict();

-- Sessions with the library come and go freely.
SELECT isolate.start();
SELECT connect('a', '-c session_preload_libraries=isolate'), connect('b');
SELECT dblink_exec('b', $$LOAD 'isolate'$$);
SELECT disconnect('a'), disconnect('b');
SELECT verdict();

-- Those that have gone do not stand in for one without it.
SELECT isolate.start();
SELECT connect('a');
SELECT disconnect('a');
SELECT verdict();

-- Loading it late does not make up for what came before.
SELECT isolate.start();
SELECT connect('a');
SELECT * FROM dblink('a', 'SELECT count(*) FROM t') AS result (count int);
SELECT dblink_exec('a', $$LOAD 'isolate'$$);
SELECT verdict();

-- Transactions from before the start count once they have read, and go on.
SELECT dblink_exec('a', 'BEGIN');
SELECT isolate.start();
SELECT * FROM dblink('a', 'SELECT count(*) FROM t') AS (count int);
SELECT verdict();
SELECT isolate.start();
SELECT dblink_exec('a', 'UPDATE t SET v = 13 WHERE id = 1');
SELECT verdict();
-- One that has written, or holds a snapshot, counts at once.
SELECT isolate.start();
SELECT verdict();
SELECT isolate.reset();
SELECT dblink_exec('a', 'ROLLBACK; BEGIN; DO $$ BEGIN PERFORM FROM t; END $$');
SELECT isolate.start();
SELECT dblink_exec('a', 'UPDATE t SET v = 13 WHERE id = 1');
SELECT verdict();
SELECT dblink_exec('a', 'ROLLBACK');
SELECT dblink_exec('a', 'BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN END $$');
SELECT isolate.start();
SELECT verdict();
SELECT dblink_exec('a', $$UPDATE t SET v = 13 WHERE id = 1; PREPARE TRANSACTION 'isolate early'$$);
SELECT isolate.start();
SELECT verdict();
ROLLBACK PREPARED 'isolate early';

-- The starter's own is a gap only if it has written, and others overlap it.
BEGIN;
UPDATE t SET v = 14 WHERE id = 1;
SELECT isolate.start();
COMMIT;
SELECT dblink_exec('a', 'UPDATE t SET v = 15 WHERE id = 1');
SELECT verdict();
BEGIN;
UPDATE t SET v = 16 WHERE id = 1;
SELECT isolate.start();
SELECT dblink_exec('a', 'UPDATE t SET v = 21 WHERE id = 2');
COMMIT;
SELECT verdict();
SELECT disconnect('a');

-- An observer can be left out, as long as it only reads.
SELECT isolate.start();
SET isolate.record = off;
SELECT count(*) FROM t;
SELECT count(*) FROM isolate.transactions;
SELECT verdict();
UPDATE t SET v = 17 WHERE id = 1;
SELECT verdict();
RESET isolate.record;

-- A log spills to disk, up to its limit.  A full log fails no statement.
SELECT isolate.start();
INSERT INTO t SELECT n, n, n FROM generate_series(10, 5000) n;
SELECT count(*), min("values"[1]::int), max("values"[1]::int) FROM isolate.versions;
SELECT verdict();
SELECT count(*) FROM pg_ls_dir(rtrim(pg_relation_filepath('pg_type'), '0123456789')) name WHERE name ~ '^t1[0-9]{6}_';
SET isolate.max_log_size = '64kB';
SELECT isolate.start();
UPDATE t SET v = 0;
SELECT verdict();
SELECT recording FROM isolate.status;
RESET isolate.max_log_size;
SELECT isolate.reset();
SELECT count(*) FROM pg_ls_dir(rtrim(pg_relation_filepath('pg_type'), '0123456789')) name WHERE name ~ '^t1[0-9]{6}_';

-- Rewrites cannot be followed, but give no wrong edge.
CALL fresh();
SELECT play($$
    A: UPDATE t SET v = 11 WHERE id = 1
    A: DELETE FROM t WHERE id = 2
    B: VACUUM FULL t
    C: UPDATE t SET v = 31 WHERE id = 3
$$);
SELECT play('A: ALTER TABLE t ALTER v TYPE bigint');
CREATE MATERIALIZED VIEW m AS SELECT * FROM t;
CREATE UNIQUE INDEX ON m (id);
SELECT play($$
    A: REFRESH MATERIALIZED VIEW m
    B: SELECT v FROM m WHERE id = 1
$$);
SET isolate.max_whole_transactions = 0;
SELECT whole, gaps FROM isolate.status;
RESET isolate.max_whole_transactions;

-- A concurrent refresh is plain SQL.
SELECT play($$
    A: UPDATE t SET v = 12 WHERE id = 1
    B: REFRESH MATERIALIZED VIEW CONCURRENTLY m
$$);

-- Foreign tables.
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE remote (n int) SERVER files OPTIONS (filename '/dev/null');
SELECT play('A: SELECT * FROM remote');

-- The audit finds a write that does not pass through the table access method.
SELECT play($$A: SELECT lo_unlink(lo_from_bytea(0, 'bytes'))$$);
