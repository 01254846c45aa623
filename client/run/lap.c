#include "run/lap.h"

#include <string.h>

#include "common/protocol.h"

#define DECLARE(signature, name)                                                                   \
    "CREATE OR REPLACE FUNCTION isolate.search_" #name signature                                   \
    " AS 'isolate', 'isolate_search_" #name "' LANGUAGE C STRICT;"

static const char declarations[] =
    DECLARE("(boolean) RETURNS boolean", begin) DECLARE("(int[]) RETURNS text", observe)
        DECLARE("(int) RETURNS void", open_gate) DECLARE("(int, boolean) RETURNS text", turn);

/* Laps add up to enough changes for autovacuum, whose statistics would change the plans. */
static const char no_autovacuum[] =
    "DO $$DECLARE t regclass; BEGIN"
    " FOR t IN SELECT oid FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'm') LOOP"
    "  EXECUTE format('ALTER TABLE %s SET"
    "   (autovacuum_enabled = off, toast.autovacuum_enabled = off)', t);"
    " END LOOP; END$$";

gboolean
lap_prepare(Connection *observer, gboolean by_session, gboolean *can_rewind, GError **error)
{
    if (!connection_execute(observer, error, "SET isolate.record = off; %s%s", declarations,
                            no_autovacuum))
        return FALSE;

    g_autoptr(Reply) reply = connection_query(observer, error, "SELECT isolate.search_begin(%s)",
                                              by_session ? "true" : "false");

    *can_rewind = reply != NULL && *result_value(reply_result(reply), 0, 0) == 't';
    return reply != NULL;
}

gboolean
lap_turn(Connection *observer, guint nsteps, gboolean rewind, Lap *lap, GError **error)
{
    char steps[G_ASCII_DTOSTR_BUF_SIZE];

    g_snprintf(steps, sizeof(steps), "%u", nsteps);

    g_autoptr(Reply) reply = connection_call(
        observer, "SELECT isolate.search_turn($1, $2)",
        &(Parameters){2, .texts = (const char *[]){steps, rewind ? "t" : "f"}}, error);

    if (reply == NULL)
        return FALSE;

    char *cursor = lap->text = g_strdup(result_value(reply_result(reply), 0, 0));
    const char *effects = strsep(&cursor, "\n");

    lap->tables = g_ascii_strtoull(strsep(&cursor, "\n"), NULL, 10);
    lap->anomalies = strsep(&cursor, "\n");
    lap->conflicts = strsep(&cursor, "\n");
    lap->gap = cursor;
    lap->changed_catalogs = strchr(effects, RUN_CHANGED_CATALOGS) != NULL;
    lap->changed_sessions = strchr(effects, RUN_CHANGED_SESSIONS) != NULL;
    lap->changed_sizes = strchr(effects, RUN_CHANGED_SIZES) != NULL;
    lap->drew_random = strchr(effects, RUN_DREW_RANDOM) != NULL;
    lap->filled_log = strchr(effects, RUN_FILLED_LOG) != NULL;
    return TRUE;
}

gboolean
lap_finish(Connection *observer, GError **error)
{
    return connection_execute(observer, error,
                              "SELECT isolate.reset(); DROP FUNCTION isolate.search_begin,"
                              " isolate.search_observe, isolate.search_open_gate,"
                              " isolate.search_turn");
}

void
lap_clear(Lap *lap)
{
    g_free(lap->text);
    *lap = (Lap){0};
}
