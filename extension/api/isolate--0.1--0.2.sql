\echo Use "ALTER EXTENSION isolate UPDATE" to load this file. \quit

-- get_findings() gains a column, so it must be made anew.  The views over it are
-- replaced in place, which keeps their grants and whatever users built on them.
ALTER FUNCTION isolate.get_findings() RENAME TO get_old_findings;

CREATE FUNCTION isolate.get_findings() RETURNS TABLE (
    anomaly boolean,
    code text,
    name text,
    certain boolean,
    cycle text[],
    edges integer[],
    table_name text,
    key text,
    step integer,
    explanation text,
    by_session boolean)
    AS 'MODULE_PATHNAME', 'isolate_findings' LANGUAGE C;

REVOKE ALL ON FUNCTION isolate.get_findings() FROM PUBLIC;

CREATE OR REPLACE VIEW isolate.anomalies AS
    SELECT code, name, certain, cycle, edges, table_name, key, step, explanation
    FROM isolate.get_findings() WHERE anomaly;

CREATE OR REPLACE VIEW isolate.notes AS
    SELECT code, name, certain, cycle, edges, table_name, key, step, explanation, by_session
    FROM isolate.get_findings() WHERE NOT anomaly;

DO $$
DECLARE
    fresh constant regprocedure = 'isolate.get_findings()';
    initial constant aclitem[] = (SELECT proacl FROM pg_proc WHERE oid = fresh);
    granted record;
BEGIN
    FOR granted IN SELECT acl.* FROM pg_proc, aclexplode(proacl) acl
                   WHERE oid = 'isolate.get_old_findings()'::regprocedure
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION isolate.get_findings() TO %s %s',
                       CASE granted.grantee WHEN 0 THEN 'PUBLIC'
                           ELSE granted.grantee::regrole::text END,
                       CASE WHEN granted.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;

    -- A grant in this script counts as the extension's own, which pg_dump would leave out.
    UPDATE pg_init_privs SET initprivs = initial
    WHERE classoid = 'pg_proc'::regclass AND objoid = fresh;
END $$;

DROP FUNCTION isolate.get_old_findings();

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

REVOKE ALL ON FUNCTION isolate.get_pattern_details(), isolate.get_example_presets() FROM PUBLIC;
