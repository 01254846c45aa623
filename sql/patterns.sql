\i sql/include/sessions.sql

CREATE FUNCTION harness.patterns(redact boolean DEFAULT false) RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT format(E'%s %s %s, %s time(s), %s needless, on %s, by %s\n%s\n%s', p.fingerprint, kind,
                  code, count, coalesce(needless::text, 'none'), tables, applications,
                  (SELECT string_agg(concat_ws('  ', ' ' || action, sql, cause, nullif(tags, '{}')),
                                     E'\n' ORDER BY position)
                   FROM isolate.pattern_statements s WHERE s.fingerprint = p.fingerprint),
                  explanation)
    FROM isolate.get_patterns(redact) p $$;

-- One race, twice, with other literals, spacing, case, list lengths and comments.
CALL fresh();
SELECT count(*) > 0 FROM play($$
    A: BEGIN
    A: SELECT v FROM t WHERE id IN (1) AND k > -1 /*file='app%2Fa.py',traceparent='00-1'*/
    B: UPDATE t SET v = 11 WHERE id = 1
    A: UPDATE t SET v = 12 WHERE id = 1; /*action:save,line:it\'s*/
    A: COMMIT
    B: BEGIN
    B: select  v from t where id in (2, 7, 8) and k>5 ; /*file='old/a.py'*/ /*line='7'*/
    C: UPDATE t SET v = -21 WHERE id = 2
    A: UPDATE t SET v = 22 WHERE id = 2
    B: UPDATE t SET v = 23 WHERE id = 2 /*action:save*/
    B: COMMIT
$$);
SELECT patterns();
SELECT roles = ARRAY[session_user::text] FROM isolate.patterns;
SELECT position, session, transaction, isolation, status, in_block, sql FROM isolate.example_steps;
SELECT table_name, state, columns, "values", key_columns FROM isolate.example_rows;

-- Past the limit, counts and patterns are the same, and the example stands for the findings.
SELECT whole, verdict, committed, anomalies FROM isolate.status;
SET isolate.max_whole_transactions = 4;
SELECT whole, verdict, committed, anomalies FROM isolate.status;
SELECT patterns();
SELECT code, cycle, edges, key FROM isolate.anomalies;
SELECT count(*) FROM isolate.transactions;
SELECT isolate.assert_serializable();

-- What does not fit in a window is a gap.
SET isolate.max_window_size = '1kB';
SELECT verdict, complete, gaps FROM isolate.status;
RESET isolate.max_window_size;
RESET isolate.max_whole_transactions;

-- Redaction leaves no value, in keys, predicates, expressions or statements.
CALL fresh();
CREATE TABLE secret (name text PRIMARY KEY, pin int);
INSERT INTO secret VALUES ('hush-ann', 7771), ('hush-old', 7772);
SELECT connect('a', '-c session_preload_libraries=isolate'),
       connect('b', '-c session_preload_libraries=isolate');
SELECT isolate.start();
SELECT dblink_exec(name, 'BEGIN ISOLATION LEVEL REPEATABLE READ') FROM unnest('{a,b}'::text[]) name;
SELECT * FROM dblink('a', $$SELECT count(*) FROM secret
    WHERE name LIKE E'hush%' AND pin > 7770 AND pin IN (7771, 7772, 7773) -- hush$$) r (n int);
SELECT * FROM dblink('b', $x$SELECT pin FROM secret WHERE name = $$hush-ann$$$x$) r (n int);
SELECT dblink_exec('a', $$UPDATE secret SET pin = 7779 WHERE name = 'hush-ann'$$);
SELECT dblink_exec('b', $$INSERT INTO secret VALUES ('hush-bob', 7773), ('hush-cy', 7774)$$);
SELECT dblink_exec(name, 'COMMIT') FROM unnest('{a,b}'::text[]) name;
SELECT isolate.stop();
SELECT patterns(true);
SELECT patterns(redact) ~ 'hush|777' FROM unnest('{f,t}'::boolean[]) redact;
SELECT table_name, state, "values", location FROM isolate.example_rows;
SELECT disconnect('a'), disconnect('b');

-- Serialization failures, with the share that was needless.
CALL fresh();
SELECT count(*) > 0 FROM play($$
    A: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE k = 100
    B: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE k = 200
    A: UPDATE t SET v = 1 WHERE id = 2
    B: UPDATE t SET v = 1 WHERE id = 1
    A: COMMIT
    B: COMMIT
    A: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE k = 100
    B: BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT v FROM t WHERE k = 200
    A: UPDATE t SET v = 2 WHERE id = 1
    B: UPDATE t SET v = 2 WHERE id = 2
    A: COMMIT
    B: COMMIT
    A: BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1
    B: UPDATE t SET v = 3 WHERE id = 3
    A: DELETE FROM t WHERE id = 3
    A: ROLLBACK
$$);
SELECT patterns();

-- Deadlocks.
CALL fresh();
SELECT count(*) > 0 FROM play($$
    A: BEGIN; SET LOCAL deadlock_timeout = '1h'; UPDATE t SET v = 1 WHERE id = 1
    B: BEGIN; SET LOCAL deadlock_timeout = '10ms'; UPDATE t SET v = 2 WHERE id = 2
    A: DELETE FROM t WHERE id = 2
    B: UPDATE t SET v = 2 WHERE id = 1
    C: DO 'BEGIN WHILE EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP END LOOP; END'
    A: COMMIT
$$);
SELECT patterns();
SET isolate.max_whole_transactions = 0;
SELECT patterns(true);
