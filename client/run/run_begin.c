/*
 * The start of a run: its database, its set-up and its connections.
 */
#include "run/glances.h"
#include "run/inspection.h"
#include "run/owner.h"
#include "run/mode.h"

static gboolean
mentions_role(gconstpointer scenario, const char *name)
{
    return scenario_has_name(scenario, name);
}

void
run_drop_roles_later(const Run *run)
{
    if (run->engine->database->drop_roles_later != NULL)
        run->engine->database->drop_roles_later(run->scratch, mentions_role, run->trace->scenario);
}

gboolean
run_connect_owner(Run *run, const char *name, GError **error)
{
    const Requirements *requires = &run->trace->scenario->requires;
    const OwnerOps *ops = run->engine->owner;
    g_autofree char *version =
        g_strdup_printf("%s %d or later", engine_title(run->scratch->kind), requires->server_major);
    const char *missing = run->scratch->server_major < requires->server_major ? version : NULL;

    if (requires->engine != ENGINE_UNSET && requires->engine != run->scratch->kind)
        missing = engine_title(requires->engine);
    run->trace->server_major = run->scratch->server_major;
    run->trace->engine = run->scratch->kind;
    run->trace->product = run->scratch->product;
    run->owner = ops->dial(run->scratch, &(Login){.application = name,
                                                  .inherits = run->trace->scenario->spec != NULL});
    if (!ops->establish(run->scratch, &run->owner, 1, run->reuse == REUSE_NEVER, error) ||
        (missing == NULL &&
         !ops->find_missing(run->scratch, run->owner, run->trace->scenario, &missing, error)))
        return FALSE;
    run->trace->skipped = missing != NULL;
    return missing == NULL || status_fail(error, STATUS_NO_VERDICT, "needs %s", missing);
}

/* The seed is the one setting that the set-up shares with the sessions. */
static gboolean
seed_set_up(Run *run)
{
    const Setting *seed = profile_find_setting(&run->trace->scenario->common, SEED_SETTING);

    return seed == NULL || owner_apply_setting(&run->sessions, run->owner, run->trace, seed);
}

char *
run_set_up_text(const Run *run)
{
    const GPtrArray *statements = run->trace->scenario->setup;
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < statements->len; i++)
        g_string_append_printf(text, "%s\n;\n", ((const Sql *) statements->pdata[i])->text);
    return g_string_free(text, FALSE);
}

/* The runs that a search makes on the side can start from the tables that it saved. */
static gboolean
make_tables(Run *run, gint64 clock, GError **error)
{
    const SearchOps *search = run->engine->search;
    g_autofree char *text =
        run->options.clock != 0 && search->restore != NULL ? run_set_up_text(run) : NULL;
    gboolean restored = text != NULL && search->restore(run->scratch, text);

    clock = search->start_clock != NULL ? clock : 0;
    if ((!restored && !run->engine->database->reset(run->scratch, run->trace->scenario, error)) ||
        !run_connect_owner(run, NULL, error) ||
        (clock != 0 && !search->start_clock(run->owner, clock, error)))
        return FALSE;
    if (restored)
        return TRUE;

    /* A set-up that could be restored takes no time, so that it is all one whether it was. */
    return seed_set_up(run) && owner_set_up(run->owner, run->trace, run->options.timeout, NULL) &&
           run->engine->owner->reset(run->owner, error) &&
           (clock == 0 || run->trace->effects != 0 ||
            search->start_clock(run->owner, clock, error));
}

static gboolean
wants_glances(const Run *run)
{
    return run->options.glance && run->trace->inspection != NULL;
}

gboolean
run_set_up(Run *run, gint64 clock, GError **error)
{
    const Scenario *scenario = run->trace->scenario;

    if (!make_tables(run, clock, error))
        return FALSE;

    /* A backend from an earlier run would not see settings that were just given to its role. */
    if (run->trace->effects & EFFECT_LASTING)
    {
        run_forbid_reuse(run);
        if (!run->engine->owner->establish(run->scratch, NULL, 0, TRUE, error))
            return FALSE;
    }
    run_drop_roles_later(run);
    if (!evaluator_is_needed(scenario) && !wants_glances(run))
        return TRUE;
    run->evaluator =
        (Evaluator){&run->sessions, run->engine->owner->connect_unrecorded(run->scratch, error),
                    run->options.timeout};
    return run->evaluator.connection != NULL &&
           owner_apply_settings(&run->sessions, run->evaluator.connection, run->trace,
                                &scenario->common);
}

/* Some specs find their sessions among the server's by the names that isolationtester gives. */
static Connection *
dial_session(const Run *run, guint session)
{
    const Scenario *scenario = run->trace->scenario;
    const char *name = scenario->sessions->pdata[session];
    g_autofree char *path = g_strjoin("/", "isolation", scenario->name, name, NULL);
    Level level = run->options.level != LEVEL_UNSET ? run->options.level
                                                    : scenario_session_level(scenario, session);
    Login login = {scenario->spec != NULL ? path : name, name, level, scenario->spec != NULL};

    return run->engine->owner->dial(run->scratch, &login);
}

gboolean
run_connect_sessions(Run *run, GError **error)
{
    Sessions *sessions = &run->sessions;

    for (; sessions->count < run->trace->scenario->sessions->len; sessions->count++)
        sessions->connections[sessions->count] = dial_session(run, sessions->count);
    return run->engine->owner->establish(run->scratch, sessions->connections, sessions->count, TRUE,
                                         error);
}

gboolean
run_apply_settings(Run *run, guint first)
{
    const Scenario *scenario = run->trace->scenario;

    for (guint i = first; i < run->sessions.count; i++)
    {
        Connection *connection = run->sessions.connections[i];

        if (!owner_apply_settings(&run->sessions, connection, run->trace, &scenario->common) ||
            !owner_apply_settings(&run->sessions, connection, run->trace, &scenario->profiles[i]))
            return FALSE;
    }
    return TRUE;
}

gboolean
run_start_recording(Run *run, GError **error)
{
    Connection **reader = &run->evaluator.connection;

    if (wants_glances(run))
    {
        if (*reader == NULL &&
            (*reader = run->engine->owner->connect_unrecorded(run->scratch, error)) == NULL)
            return FALSE;
        glances_add(run->trace, &run->sessions, *reader);
    }
    return run->options.wanted >= WANT_RESULTS ||
           run->engine->observer->start_recording(run->scratch, run->trace->unit, error);
}

Run *
run_start(Run *run, const RunMode *mode, Scratch *scratch, const Scenario *scenario,
          const RunOptions *options)
{
    Unit unit = options->unit != UNIT_UNSET ? options->unit : scenario->unit;
    GError *error = NULL;

    dialect_use(scratch->engine->dialect);
    *run = (Run){mode, scratch->engine, scratch, *options, .sessions = {scratch, options->timeout}};
    run->trace = trace_new(scenario, options->level, unit);
    run->trace->strict = options->strict;
    if (options->inspect && options->wanted < WANT_RESULTS)
        inspection_begin(run->trace);
    scratch->is_inspected = run->trace->inspection != NULL;
    if (!mode->begin(run, &error) && error != NULL)
        trace_fail(run->trace, 0, error);
    return run;
}

void
run_add_sessions(Run *run)
{
    guint first = run->sessions.count;
    GError *error = NULL;

    programs_add_sessions(run_programs(run));
    if (run_connect_sessions(run, &error))
        run_apply_settings(run, first);
    else
        trace_fail(run->trace, 0, error);
}
