/*
 * The observer's part in a search; see extension/api/search.c.  Its functions can overwrite
 * tables, so they are declared here, in the scratch database, and not by CREATE EXTENSION.
 */
#include <string.h>

#include "common/protocol.h"
#include "engine/postgres/scratch.h"

#define DECLARE(signature, name)                                                                   \
    "CREATE OR REPLACE FUNCTION isolate.search_" #name signature                                   \
    " AS 'isolate', 'isolate_search_" #name "' LANGUAGE C STRICT;"

#define DECLARE_OPEN_GATE DECLARE("(int) RETURNS void", open_gate)

static const char declarations[] =
    DECLARE("(boolean, bigint) RETURNS boolean", begin) DECLARE("(int[]) RETURNS text", observe)
        DECLARE("(int, boolean, int, boolean, int) RETURNS text", turn)
            DECLARE("(oid, name) RETURNS text", trigger_place) DECLARE_OPEN_GATE;

/* Iterations add up to enough changes for autovacuum, whose statistics would change the plans. */
static const char no_autovacuum[] =
    "DO $$DECLARE t regclass; BEGIN"
    " FOR t IN SELECT oid FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'm') LOOP"
    "  EXECUTE format('ALTER TABLE %s SET"
    "   (autovacuum_enabled = off, toast.autovacuum_enabled = off)', t);"
    " END LOOP; END$$";

#define FIT_DATABASE_SQL                                                                           \
    "SELECT NOT (EXISTS (SELECT FROM pg_statistic WHERE starelid >= 16384)"                        \
    " OR EXISTS (SELECT FROM pg_proc WHERE oid >= 16384"                                           \
    "            AND pronamespace <> 'isolate'::regnamespace)"                                     \
    " OR EXISTS (SELECT FROM pg_class c JOIN pg_am a ON a.oid = relam"                             \
    "            WHERE c.oid >= 16384 AND (amname NOT IN ('heap', 'btree') OR relallvisible > "    \
    "0)))"

/*
 * A column is felt by a constraint, an index, a generated column or a trigger that computes with
 * it, and by a transition table or a partitioning, which see the whole row.  A sequence is felt
 * if it could run out or wrap around, or if it does not simply count up.
 */
static const char column_flows[] =
    "WITH col AS (SELECT attrelid AS rel, attnum AS num, atttypid, attname, relkind,"
    "  format('c%s.%s', hashname(relname), attnum) AS place"
    "  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
    "  WHERE attrelid >= 16384 AND attnum > 0 AND relkind IN ('r', 'p', 'v', 'm', 'f')"
    "  AND relnamespace <> 'isolate'::regnamespace AND atttypid IN (20, 21, 23, 1114, 1184))"
    " SELECT place || '=!', NULL FROM col WHERE relkind IN ('p', 'f')"
    "  OR EXISTS (SELECT FROM pg_inherits WHERE rel IN (inhrelid, inhparent))"
    "  OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND NOT tgisinternal"
    "   AND (coalesce(tgoldtable, tgnewtable) IS NOT NULL"
    "    OR tgqual::text ~ format(':varattno (0|%s) ', num)))"
    "  OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = rel AND contype IN ('c', 'x')"
    "   AND conkey && ARRAY[0::int2, num])"
    "  OR EXISTS (SELECT FROM pg_index WHERE indrelid = rel"
    "   AND concat(indexprs, indpred) ~ format(':varattno (0|%s) ', num))"
    "  OR EXISTS (SELECT FROM pg_attrdef WHERE adrelid = rel"
    "   AND adbin::text ~ format(':varattno %s ', num))"
    " UNION ALL SELECT place || '=' || other, NULL FROM col"
    "  JOIN pg_trigger ON tgrelid = rel AND NOT tgisinternal,"
    "  isolate.search_trigger_place(tgfoid, attname) other WHERE other IS NOT NULL"
    " UNION ALL SELECT coalesce(a.place, '!') || '=' || coalesce(b.place, '!'), NULL"
    "  FROM pg_constraint, unnest(conkey, confkey) k(own, other)"
    "  LEFT JOIN LATERAL (SELECT place FROM col WHERE (rel, num) = (conrelid, own)) a ON true"
    "  LEFT JOIN LATERAL (SELECT place FROM col WHERE (rel, num) = (confrelid, other)) b ON true"
    "  WHERE contype = 'f'"
    " UNION ALL SELECT NULL, format('SELECT %L || max(%I) FROM ONLY %s', place || '=#', attname,"
    "  rel::regclass) FROM col WHERE relkind = 'r' AND atttypid IN (20, 21, 23)"
    "  AND pg_relation_size(rel) > 0"
    " UNION ALL SELECT NULL, format('SELECT %L || CASE WHEN %L AND last_value < %s"
    "  THEN ''@'' || last_value + is_called::int ELSE ''!'' END FROM %s',"
    "  format('s%s=', hashname(relname)), seqincrement > 0 AND NOT seqcycle,"
    "  seqmax::numeric - 10000::numeric * seqincrement * seqcache, seqrelid::regclass)"
    "  FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid WHERE relpersistence <> 't'";

static gboolean
start_clock(Connection *owner, gint64 time, GError **error)
{
    return connection_execute(owner, error, "SET isolate.clock = '%" G_GINT64_FORMAT "'", time);
}

/* A small set-up is run again sooner than the catalogs are compared. */
static gboolean
keep_set_up(PgScratch *scratch, const char *set_up, GError **error)
{
    g_autoptr(Reply) is_large = connection_query(
        scratch->base.observer, error,
        "%s; SELECT (sum(pg_relation_size(oid)) > 1e6 OR count(*) > 16) IS TRUE FROM pg_class"
        " WHERE oid >= 16384 AND relnamespace <> 'isolate'::regnamespace",
        no_autovacuum);

    g_clear_pointer(&scratch->set_up, g_free);
    g_clear_pointer(&scratch->catalogs, reply_free);
    if (is_large == NULL || set_up == NULL || *result_value(reply_result(is_large), 0, 0) != 't')
        return is_large != NULL;
    scratch->catalogs = scratch_read_catalogs(scratch, error);
    return scratch->catalogs != NULL;
}

static gboolean
restore(Scratch *base, const char *set_up)
{
    PgScratch *scratch = (PgScratch *) base;

    if (scratch->fingerprint == NULL || g_strcmp0(scratch->set_up, set_up) != 0)
        return FALSE;

    g_autoptr(Reply) catalogs = scratch_read_catalogs(scratch, NULL);

    return catalogs != NULL && reply_equal(catalogs, scratch->catalogs) &&
           connection_execute(base->observer, NULL, "SELECT isolate.search_rewind()");
}

static gboolean
begin(Scratch *scratch, Connection *owner, const char *text, gboolean repeats, Unit unit,
      gboolean *can_rewind, GError **error)
{
    const char *set_up = repeats ? text : NULL;
    g_autoptr(Reply) clock = connection_query(owner, error, "SHOW isolate.clock");

    if (clock == NULL || !connection_execute(owner, error, "SET isolate.clock = off") ||
        !keep_set_up((PgScratch *) scratch, set_up, error) ||
        !connection_execute(scratch->observer, error, "SET isolate.record = off; %s", declarations))
        return FALSE;

    g_autoptr(Reply) reply = connection_query(
        scratch->observer, error, "SELECT isolate.search_begin(%s, %s)",
        unit == UNIT_SESSION ? "true" : "false", result_value(reply_result(clock), 0, 0));

    *can_rewind = reply != NULL && *result_value(reply_result(reply), 0, 0) == 't';
    if (*can_rewind && ((PgScratch *) scratch)->catalogs != NULL)
        ((PgScratch *) scratch)->set_up = g_strdup(set_up);
    return reply != NULL;
}

static gboolean
end_iteration(Scratch *scratch, Turning turning, Iteration *iteration, GError **error)
{
    char steps[G_ASCII_DTOSTR_BUF_SIZE];
    char splitting[] = {(char) ('0' + turning.splitting), '\0'};
    char ordered[] = {(char) ('0' + turning.ordered), '\0'};

    g_snprintf(steps, sizeof(steps), "%u", turning.nsteps);

    g_autoptr(Reply) reply =
        connection_call(scratch->observer, "SELECT isolate.search_turn($1, $2, $3, $4, $5)", 5,
                        (const char *[]){steps, turning.rewind ? "t" : "f", splitting,
                                         turning.conflicts ? "t" : "f", ordered},
                        error);

    if (reply == NULL)
        return FALSE;

    char *cursor = iteration->text = g_strdup(result_value(reply_result(reply), 0, 0));
    char *borrowed = strsep(&cursor, "\n");
    const char *effects = strsep(&borrowed, " ");

    iteration->borrowed = borrowed;
    iteration->changes = strsep(&cursor, "\n");
    iteration->anomalies = strsep(&cursor, "\n");
    iteration->draws = strsep(&cursor, "\n");
    iteration->conflicts = strsep(&cursor, "\n");
    iteration->points = strsep(&cursor, "\n");
    iteration->gap = cursor;
    iteration->met_key_order = strchr(effects, RUN_MET_KEY_ORDER) != NULL;
    iteration->felt_key_order = strchr(effects, RUN_FELT_KEY_ORDER) != NULL;
    iteration->changed_catalogs = strchr(effects, RUN_CHANGED_CATALOGS) != NULL;
    iteration->changed_sessions = strchr(effects, RUN_CHANGED_SESSIONS) != NULL;
    iteration->changed_sizes = strchr(effects, RUN_CHANGED_SIZES) != NULL;
    iteration->filled_log = strchr(effects, RUN_FILLED_LOG) != NULL;
    return TRUE;
}

/* Each row has a word, or a query that gives one. */
static char *
read_flows(Scratch *scratch, GError **error)
{
    g_autoptr(Reply) reply = connection_query(scratch->observer, error, "%s", column_flows);
    g_autoptr(GString) words = g_string_new(NULL);
    g_autoptr(GString) queries = g_string_new("SELECT NULL");

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
        if (result_value(reply_result(reply), i, 0) != NULL)
            g_string_append_printf(words, "%s ", result_value(reply_result(reply), i, 0));
        else
            g_string_append_printf(queries, "; %s", result_value(reply_result(reply), i, 1));

    g_autoptr(Reply) more =
        reply != NULL ? connection_query(scratch->observer, error, "%s", queries->str) : NULL;

    for (guint i = 0; more != NULL && i < more->results->len; i++)
        if (result_value(more->results->pdata[i], 0, 0) != NULL)
            g_string_append_printf(words, "%s ", result_value(more->results->pdata[i], 0, 0));
    return more != NULL ? g_strdup(words->str) : NULL;
}

static gboolean
can_keep_plans(Scratch *scratch, GError **error)
{
    g_autoptr(Reply) reply = connection_query(scratch->observer, error, "%s", FIT_DATABASE_SQL);

    return reply != NULL && *result_value(reply_result(reply), 0, 0) == 't';
}

static gboolean
end(Scratch *scratch, GError **error)
{
    return connection_execute(scratch->observer, error,
                              "SELECT isolate.reset(); DROP FUNCTION isolate.search_begin,"
                              " isolate.search_observe, isolate.search_open_gate,"
                              " isolate.search_trigger_place, isolate.search_turn");
}

gboolean
search_open_gate(Scratch *scratch, Connection *connection, GError **error)
{
    char pid[G_ASCII_DTOSTR_BUF_SIZE];

    g_snprintf(pid, sizeof(pid), "%d", connection->pid);
    connection->paused = (Point){0};

    g_autoptr(Reply) reply = connection_call(
        scratch->observer, "SELECT isolate.search_open_gate($1)", 1, (const char *[]){pid}, error);

    return reply != NULL;
}

static gboolean
allow_pauses(Scratch *scratch, gboolean allowed, GError **error)
{
    return connection_execute(scratch->observer, error, "%s",
                              allowed ? DECLARE_OPEN_GATE
                                      : "DROP FUNCTION isolate.search_open_gate");
}

const SearchOps postgres_search = {start_clock,
                                   begin,
                                   release_in_order,
                                   end_iteration,
                                   read_flows,
                                   can_keep_plans,
                                   end,
                                   restore,
                                   search_open_gate,
                                   allow_pauses,
                                   .controls_chance = TRUE,
                                   .has_processes = TRUE};
