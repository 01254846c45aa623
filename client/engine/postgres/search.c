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

static const char declarations[] =
    DECLARE("(boolean, bigint) RETURNS boolean", begin) DECLARE("(int[]) RETURNS text", observe)
        DECLARE("(int) RETURNS void", open_gate) DECLARE("(int, boolean) RETURNS text", turn);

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
        "%s; SELECT sum(pg_relation_size(oid)) > 1e6 IS TRUE FROM pg_class WHERE oid >= 16384",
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
begin(Scratch *scratch, Connection *owner, const char *set_up, Unit unit, gboolean *can_rewind,
      GError **error)
{
    g_autoptr(Reply) clock = connection_query(owner, error, "SHOW isolate.clock");

    if (clock == NULL || !keep_set_up((PgScratch *) scratch, set_up, error) ||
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
end_iteration(Scratch *scratch, guint nsteps, gboolean rewind, Iteration *iteration, GError **error)
{
    char steps[G_ASCII_DTOSTR_BUF_SIZE];

    g_snprintf(steps, sizeof(steps), "%u", nsteps);

    g_autoptr(Reply) reply =
        connection_call(scratch->observer, "SELECT isolate.search_turn($1, $2)", 2,
                        (const char *[]){steps, rewind ? "t" : "f"}, error);

    if (reply == NULL)
        return FALSE;

    char *cursor = iteration->text = g_strdup(result_value(reply_result(reply), 0, 0));
    const char *effects = strsep(&cursor, "\n");

    iteration->tables = g_ascii_strtoull(strsep(&cursor, "\n"), NULL, 10);
    iteration->anomalies = strsep(&cursor, "\n");
    iteration->conflicts = strsep(&cursor, "\n");
    iteration->gap = cursor;
    iteration->changed_catalogs = strchr(effects, RUN_CHANGED_CATALOGS) != NULL;
    iteration->changed_sessions = strchr(effects, RUN_CHANGED_SESSIONS) != NULL;
    iteration->changed_sizes = strchr(effects, RUN_CHANGED_SIZES) != NULL;
    iteration->filled_log = strchr(effects, RUN_FILLED_LOG) != NULL;
    return TRUE;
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
                              " isolate.search_turn");
}

const SearchOps postgres_search = {start_clock,    begin, release_in_order, end_iteration,
                                   can_keep_plans, end,   restore};
