\echo Use "CREATE EXTENSION isolate" to load this file. \quit

-- A recording holds row values and SQL text past table privileges, so each
-- function is revoked from PUBLIC at the end of this script.

-- With until_disconnect, a recording that is still on when the caller's
-- connection ends is stopped, and is incomplete.
-- Transactions are also one unit of work, on whatever connection, if they run under
-- the same "SET isolate.unit = 'NAME'" or carry the same /* isolate_unit='NAME' */.
CREATE FUNCTION isolate.start(unit text DEFAULT 'transaction',
                              until_disconnect boolean DEFAULT false) RETURNS void
    AS 'MODULE_PATHNAME', 'isolate_start' LANGUAGE C STRICT;

CREATE FUNCTION isolate.stop() RETURNS void
    AS 'MODULE_PATHNAME', 'isolate_stop' LANGUAGE C;

CREATE FUNCTION isolate.reset() RETURNS void
    AS 'MODULE_PATHNAME', 'isolate_reset' LANGUAGE C;

CREATE FUNCTION isolate.assert_serializable() RETURNS void
    AS 'MODULE_PATHNAME', 'isolate_assert_serializable' LANGUAGE C;

CREATE FUNCTION isolate.get_status() RETURNS TABLE (
    recording boolean,
    verdict text,               -- anomaly, incomplete or no anomaly
    complete boolean,
    gaps text[],                -- why it is incomplete, a sentence each
    unit text,
    committed bigint,
    aborted bigint,
    open bigint,
    anomalies bigint,
    notes bigint,
    log_bytes bigint,
    whole boolean)              -- false if too large to keep: counts and patterns still cover
                                -- it all, but other views hold only examples and open work
    AS 'MODULE_PATHNAME', 'isolate_status' LANGUAGE C ROWS 1;

CREATE FUNCTION isolate.get_transactions() RETURNS TABLE (
    name text,
    session text,
    status text,                -- open, prepared, committed or aborted
    isolation text,
    first_step integer,
    last_step integer,
    writes bigint,
    sqlstate text,              -- of the error that aborted it
    commit_position integer,
    serial_position integer,    -- in an equivalent serial order; null if there is a cycle
    xid xid,
    pid integer)
    AS 'MODULE_PATHNAME', 'isolate_transactions' LANGUAGE C;

CREATE FUNCTION isolate.get_statements() RETURNS TABLE (
    id integer,
    transaction text,
    step integer,
    parent integer,             -- the statement that caused it; null at top level
    cause text,                 -- "the trigger stamp", "a foreign key"; null at top level
    sql text,
    parameters text[],
    sqlstate text,
    snapshot_step integer,      -- the step that took its snapshot; null if it has none
    sees text[],                -- the recorded writers that the snapshot includes, up to 32
    snapshot text)              -- xmin:xmax:xip, as pg_current_snapshot() prints it
    AS 'MODULE_PATHNAME', 'isolate_statements' LANGUAGE C;

CREATE FUNCTION isolate.get_reads() RETURNS TABLE (
    statement integer,
    transaction text,
    step integer,
    table_name text,
    plan text,                  -- "Seq Scan", "Index Scan using account_pkey"
    predicate text,             -- null if every row matches
    columns text[],             -- those that the query uses
    certain boolean,            -- false if widened, or under a join or limit
    rows_returned bigint)       -- counted up to 10,000
    AS 'MODULE_PATHNAME', 'isolate_reads' LANGUAGE C;

-- Every version of each row that the recording wrote.
CREATE FUNCTION isolate.get_versions() RETURNS TABLE (
    row_id integer,
    table_name text,
    key text,
    version integer,            -- 0 is the row as the recording found it
    previous integer,           -- the version that it replaced
    operation text,             -- initial, insert, update or delete
    transaction text,
    step integer,
    statement integer,
    state text,                 -- committed, intermediate, open or rolled back
    columns text[],
    "values" text[],            -- null for a delete
    changed text[],             -- the columns whose value an update changed
    created_by xid,
    location tid,
    undone_step integer)        -- that rolled back its savepoint
    AS 'MODULE_PATHNAME', 'isolate_versions' LANGUAGE C;

-- For each statement and each written row that matters to it: the version
-- that it saw, and the last 32 newer ones that existed by then but were hidden.
CREATE FUNCTION isolate.get_visibility() RETURNS TABLE (
    statement integer,
    transaction text,
    step integer,
    row_id integer,
    table_name text,
    key text,
    version integer,            -- null where it saw no row, before the insert
    seen boolean,
    reason text)                -- "T1 had not committed", "its own write"
    AS 'MODULE_PATHNAME', 'isolate_visibility' LANGUAGE C;

CREATE FUNCTION isolate.get_edges() RETURNS TABLE (
    id integer,
    from_transaction text,
    to_transaction text,
    kind text,                  -- ww, wr or rw
    predicate boolean,
    certain boolean,
    guarded boolean,
    provisional boolean,        -- one end did not commit, so it makes no finding
    row_id integer,
    table_name text,
    key text,
    from_step integer,
    to_step integer,
    step integer,               -- whichever of the two came later
    from_statement integer,
    to_statement integer,
    explanation text)
    AS 'MODULE_PATHNAME', 'isolate_edges' LANGUAGE C;

CREATE FUNCTION isolate.get_findings() RETURNS TABLE (
    anomaly boolean,
    code text,
    name text,
    certain boolean,
    cycle text[],
    edges integer[],            -- edges[i] leads from cycle[i] to the next
    table_name text,
    key text,
    step integer,               -- the commit that closed the cycle
    explanation text,           -- a heading, then indented lines
    by_session boolean)         -- a cycle only if a session's transactions are taken together
    AS 'MODULE_PATHNAME', 'isolate_findings' LANGUAGE C;

-- Each serialization failure (SQLSTATE 40001).
CREATE FUNCTION isolate.get_failures() RETURNS TABLE (
    transaction text,
    step integer,
    kind text,                  -- concurrent update, or dangerous structure
    transactions text[],
    pivot text,
    needed boolean,             -- false if SSI cancelled it though it closed no cycle
    lock_granularity text,      -- table, page or row, if only that SIRead lock caused it
    plan text,                  -- the scan that took that lock
    explanation text)           -- a heading, then indented lines
    AS 'MODULE_PATHNAME', 'isolate_failures' LANGUAGE C;

-- Findings, serialization failures, deadlocks and collisions, grouped by their place in
-- the code: anomalies first, then the most frequent.  With "redact", an explanation
-- holds no row value, key or literal; no other column ever does.
CREATE FUNCTION isolate.get_patterns(redact boolean DEFAULT false) RETURNS TABLE (
    fingerprint text,           -- 16 hex digits, the same for one place in the code
    kind text,                  -- anomaly, note, failure, deadlock or collision
    code text,                  -- the example's, as in isolate.anomalies; or a SQLSTATE
    name text,                  -- "lost update", "concurrent update", "deadlock"
    certain boolean,            -- of any occurrence
    count bigint,
    needless bigint,            -- failures that would have closed no cycle; else null
    tables text[],              -- these three cover every occurrence, and are sorted
    roles text[],
    applications text[],
    explanation text)           -- of one occurrence, the example
    AS 'MODULE_PATHNAME', 'isolate_patterns' LANGUAGE C STRICT;

-- The statements that make up each pattern.
CREATE FUNCTION isolate.get_pattern_statements() RETURNS TABLE (
    fingerprint text,
    "position" integer,
    action text,                -- read, write, lock, overwrite, act, wait, fail or after
    sql text,                   -- with no comment, and ? for each literal or parameter
    cause text,                 -- as in isolate.statements
    tags text[])                -- sqlcommenter's, as key=value, decoded; less trace ids
    AS 'MODULE_PATHNAME', 'isolate_pattern_statements' LANGUAGE C;

-- The top-level statements of each example's transactions, in an order that replays it.
CREATE FUNCTION isolate.get_example_steps() RETURNS TABLE (
    fingerprint text,
    "position" integer,
    session text,               -- shared by the transactions of one unit of work
    transaction text,           -- as the explanation names it
    isolation text,
    status text,                -- of the transaction, as in isolate.transactions
    in_block boolean,           -- false if no BEGIN of the transaction's is among the steps
    sql text,                   -- as sent, BEGIN and COMMIT too
    parameters text[],
    parameter_types text[],
    sqlstate text,
    truncated boolean)          -- the text or the parameters were too long to record whole
    AS 'MODULE_PATHNAME', 'isolate_example_steps' LANGUAGE C;

-- The tables that each example uses, and the rows that it met as they were before it.
-- A recording knows only the values of rows that were written, so a row that was
-- merely read comes with its location instead, to be fetched if it is still there.
CREATE FUNCTION isolate.get_example_rows() RETURNS TABLE (
    fingerprint text,
    table_oid oid,
    table_name text,
    state text,                 -- present, absent (the example inserts it), unwritten,
                                -- table (once for each table, with no row), or omitted
                                -- (likewise, if rows that were read there are left out)
    columns text[],
    "values" text[],            -- if present or absent
    key_columns text[],         -- empty if the table has no key
    created_by xid,             -- these two if unwritten: its xmin and ctid
    location tid)
    AS 'MODULE_PATHNAME', 'isolate_example_rows' LANGUAGE C;

-- The values of such a row as it is now, or null if it is gone.  Only for superusers.
CREATE FUNCTION isolate.row_at(table_oid oid, location tid, created_by xid) RETURNS text[]
    AS 'MODULE_PATHNAME', 'isolate_row_at' LANGUAGE C STRICT;

-- What a report needs of each pattern besides.
CREATE FUNCTION isolate.get_pattern_details() RETURNS TABLE (
    fingerprint text,
    by_session boolean,         -- as in isolate.notes
    needs_unit boolean,         -- and a stale read was in a transaction that wrote nothing
    folded text[],              -- its statements, with "..." for most of each list of columns
    start_times text[])         -- now() at each of its example's steps, in microseconds since 1970
    AS 'MODULE_PATHNAME', 'isolate_pattern_details' LANGUAGE C;

-- What the connection of each of an example's transactions had set and prepared before it,
-- during the recording.  This reads the whole log.
CREATE FUNCTION isolate.get_example_presets() RETURNS TABLE (
    fingerprint text,
    "position" integer,         -- of the transaction's first step
    name text,                  -- of the setting, or of the prepared statement
    prepares boolean,
    sql text,
    parameters text[],
    parameter_types text[])
    AS 'MODULE_PATHNAME', 'isolate_example_presets' LANGUAGE C;

-- False for a backend whose work cannot be recorded, since it has not loaded the library.
CREATE FUNCTION isolate.has_library(pid integer) RETURNS boolean
    AS 'MODULE_PATHNAME', 'isolate_has_library' LANGUAGE C STRICT;

-- The locks of this database's other sessions, held and requested, right now.
CREATE FUNCTION isolate.get_locks(max_rows integer DEFAULT 1000) RETURNS TABLE (
    id integer,                 -- within this result
    session text,
    transaction text,
    kind text,                  -- table, index, row, key, advisory, siread, transaction or other
    granularity text,           -- of a SIRead lock: table, page or row
    table_name text,
    key text,
    row_id integer,             -- as in isolate.versions, if the row has been written
    target text,                -- "row id=1 of account"
    mode text,
    granted boolean,
    queue_position integer,
    blocked_by integer[],       -- the locks, held or requested, that this request waits for
    step integer,               -- that took a row lock
    sentence text,              -- what the mode keeps others from doing
    pid integer)
    AS 'MODULE_PATHNAME', 'isolate_locks' LANGUAGE C STRICT;

-- For each recorded deadlock past that many: the requests on its cycle, and
-- the locks that they waited for, as they stood when the victim was chosen.
CREATE FUNCTION isolate.get_deadlocks(skip integer DEFAULT 0) RETURNS TABLE (
    deadlock integer, victim boolean,
    id integer, session text, transaction text, kind text, granularity text, table_name text,
    key text, row_id integer, target text, mode text, granted boolean, queue_position integer,
    blocked_by integer[], step integer, sentence text, pid integer)
    AS 'MODULE_PATHNAME', 'isolate_deadlocks' LANGUAGE C STRICT;

-- The plans that ran in sessions with isolate.plans on, after that statement.
CREATE FUNCTION isolate.get_plans(after integer DEFAULT 0) RETURNS TABLE (
    statement integer,
    step integer,
    nested boolean,
    plan text)
    AS 'MODULE_PATHNAME', 'isolate_plans' LANGUAGE C STRICT;

CREATE VIEW isolate.locks AS SELECT * FROM isolate.get_locks();
CREATE VIEW isolate.deadlocks AS SELECT * FROM isolate.get_deadlocks();
CREATE VIEW isolate.plans AS SELECT * FROM isolate.get_plans();

CREATE VIEW isolate.waits AS
    WITH locks AS MATERIALIZED (SELECT * FROM isolate.get_locks(0))
    SELECT request.session, request.target, request.mode, request.queue_position,
           blocker.session AS blocker, blocker.mode AS blocker_mode,
           blocker.granted AS blocker_holds, blocker.step AS blocker_step,
           request.pid, blocker.pid AS blocker_pid
    FROM locks request JOIN locks blocker ON blocker.id = ANY (request.blocked_by);

CREATE VIEW isolate.status AS SELECT * FROM isolate.get_status();
CREATE VIEW isolate.transactions AS SELECT * FROM isolate.get_transactions();
CREATE VIEW isolate.statements AS SELECT * FROM isolate.get_statements();
CREATE VIEW isolate.reads AS SELECT * FROM isolate.get_reads();
CREATE VIEW isolate.versions AS SELECT * FROM isolate.get_versions();
CREATE VIEW isolate.visibility AS SELECT * FROM isolate.get_visibility();
CREATE VIEW isolate.edges AS SELECT * FROM isolate.get_edges();
CREATE VIEW isolate.failures AS SELECT * FROM isolate.get_failures();

CREATE VIEW isolate.patterns AS SELECT * FROM isolate.get_patterns();
CREATE VIEW isolate.pattern_statements AS SELECT * FROM isolate.get_pattern_statements();
CREATE VIEW isolate.example_steps AS SELECT * FROM isolate.get_example_steps();
CREATE VIEW isolate.example_rows AS SELECT * FROM isolate.get_example_rows();

CREATE VIEW isolate.anomalies AS
    SELECT code, name, certain, cycle, edges, table_name, key, step, explanation
    FROM isolate.get_findings() WHERE anomaly;

CREATE VIEW isolate.notes AS
    SELECT code, name, certain, cycle, edges, table_name, key, step, explanation, by_session
    FROM isolate.get_findings() WHERE NOT anomaly;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA isolate FROM PUBLIC;
