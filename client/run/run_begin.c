/*
 * The start of a run: its database, its set-up and its connections.
 */
#include "run/inspection.h"
#include "run/owner.h"
#include "run/run_private.h"
#include "spec/transcript.h"
#include "engine/postgres/conninfo.h"

/*
 * A run takes its backends from the one before, reset by DISCARD ALL.  That is not
 * quite a new backend: the names of custom settings stay, as do the random seed,
 * loaded libraries and the temporary schema, and it never sees settings that are
 * later given to the database or the role.  A scenario that could touch or observe
 * any of these, by dynamic SQL too, gets new backends and passes none on.
 */
#define NEEDS_NEW_BACKENDS                                                                         \
    "\\b(?=[a-z])(set_config|setseed|seed|load|extension|temp|pg_temp|pg_stat|pg_backend"          \
    "|execute|\\w{1,20}_to_xml|ts_stat|ts_rewrite|(re)?set\\b[^=;]{0,200}\\."                      \
    "|alter\\b[^;]{0,200}\\b(database|role|user)\\b)"

static gboolean
mentions_role(gconstpointer scenario, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *word = g_strdup_printf("(?<!\\w)%s(?!\\w)", escaped);

    return scenario_mentions(scenario, word);
}

void
run_adopt_roles(const Run *run)
{
    scratch_adopt_roles(run->scratch, mentions_role, run->trace->scenario);
}

/* Some specs find their sessions in pg_stat_activity, by the names that isolationtester gives. */
static void
name_application(const Run *run, GString *conninfo, const char *name)
{
    const Scenario *scenario = run->trace->scenario;
    g_autofree char *path = g_strjoin("/", "isolation", scenario->name, name, NULL);

    conninfo_set(conninfo, "application_name", scenario->spec != NULL ? path : name);
}

static Connection *
dial_session(const Run *run, guint session)
{
    const Scenario *scenario = run->trace->scenario;
    const char *name = scenario->sessions->pdata[session];
    g_autoptr(GString) conninfo = scratch_login(run->scratch);
    Level level = run->options.level != LEVEL_UNSET ? run->options.level
                                                    : scenario_session_level(scenario, session);

    name_application(run, conninfo, name);
    conninfo_add_setting(conninfo, "isolate.session", name);
    if (run->trace->inspection != NULL)
        conninfo_add_setting(conninfo, "isolate.plans", "on");
    if (run->options.series == NULL)
        conninfo_add_setting(conninfo, "client_min_messages", "log");
    if (level != LEVEL_UNSET)
        conninfo_add_setting(conninfo, "default_transaction_isolation", level_name(level));
    return pool_take(scratch_pool(run->scratch), conninfo->str);
}

static gboolean
connect_owner(Run *run, GError **error)
{
    if (run->options.series == NULL && !scratch_prepare(run->scratch, error))
        return FALSE;

    g_autoptr(GString) conninfo = scratch_login(run->scratch);

    if (run->options.series != NULL)
        name_application(run, conninfo, "control connection");
    run->observer = scratch_observer(run->scratch);
    run->trace->server_major = connection_server_major(run->observer);
    run->owner = pool_take(scratch_pool(run->scratch), conninfo->str);
    return connections_establish(&run->owner, 1, error) &&
           (run->shares_backends || pool_drain(scratch_pool(run->scratch), error));
}

static gboolean
connect_sessions(Run *run, GError **error)
{
    const GPtrArray *names = run->trace->scenario->sessions;
    Sessions *sessions = &run->sessions;

    for (; sessions->count < names->len; sessions->count++)
        sessions->connections[sessions->count] = dial_session(run, sessions->count);
    if (!pool_drain(scratch_pool(run->scratch), error) ||
        !connections_establish(sessions->connections, sessions->count, error))
        return FALSE;
    for (guint i = 0; i < sessions->count; i++)
        sessions->pids[i] = connection_pid(sessions->connections[i]);
    return TRUE;
}

static gboolean
connect_evaluator(Run *run, GError **error)
{
    if (!evaluator_is_needed(run->trace->scenario))
        return TRUE;
    run->evaluator =
        (Evaluator){scratch_take_unrecorded(run->scratch, error), run->options.timeout};
    return run->evaluator.connection != NULL &&
           owner_apply_settings(run->evaluator.connection, run->trace,
                                &run->trace->scenario->common, run->options.timeout);
}

gboolean
run_apply_settings(Run *run, guint first)
{
    const Scenario *scenario = run->trace->scenario;

    for (guint i = first; i < run->sessions.count; i++)
    {
        Connection *connection = run->sessions.connections[i];

        if (!owner_apply_settings(connection, run->trace, &scenario->common,
                                  run->options.timeout) ||
            !owner_apply_settings(connection, run->trace, &scenario->profiles[i],
                                  run->options.timeout))
            return FALSE;
    }
    return TRUE;
}

static gboolean
start_sessions(Run *run, GError **error)
{
    if (run->options.pacer != NULL &&
        !lap_prepare(run->observer, run->trace->unit == UNIT_SESSION, &run->can_rewind, error))
        return FALSE;
    if (!connect_sessions(run, error) || !run_apply_settings(run, 0))
        return FALSE;
    return run->options.pacer != NULL || run->options.unrecorded ||
           connection_execute(run->observer, error,
                              "SET isolate.max_whole_transactions = -1; SELECT isolate.start('%s')",
                              unit_name(run->trace->unit));
}

Run *
run_begin(Scratch *scratch, const Scenario *scenario, const RunOptions *options)
{
    Run *run = g_new0(Run, 1);
    Unit unit = options->unit != UNIT_UNSET ? options->unit : scenario->unit;
    GError *error = NULL;

    run->scratch = scratch;
    run->options = *options;
    run->needs_tables = !options->verbatim && options->pacer == NULL;
    run->shares_backends =
        options->series != NULL ||
        (options->pacer == NULL && !scenario_mentions(scenario, NEEDS_NEW_BACKENDS));
    run->trace = trace_new(scenario, options->level, unit);
    if (options->inspect && !options->unrecorded && !options->verbatim)
        run->trace->inspection = inspection_new();
    if (options->series != NULL)
        run->trace->transcript = transcript_new();
    if (connect_owner(run, &error) && owner_meets_requirements(run->owner, run->trace) &&
        (options->series == NULL || connect_sessions(run, &error)) &&
        owner_set_up(run->owner, run->trace, options->timeout))
    {
        run_adopt_roles(run);
        if (connect_evaluator(run, &error))
            start_sessions(run, &error);
    }
    if (error != NULL)
        trace_fail(run->trace, 0, error);
    return run;
}

void
run_add_sessions(Run *run)
{
    guint first = run->sessions.count;
    GError *error = NULL;

    programs_add_sessions(run_programs(run));
    if (connect_sessions(run, &error))
        run_apply_settings(run, first);
    else
        trace_fail(run->trace, 0, error);
}
