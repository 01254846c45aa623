/*
 * The usual mode: a scenario runs once in a clean database, and after each step all of
 * its sessions come to rest.
 */
#include "run/mode.h"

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
begin(Run *run, GError **error)
{
    if (!scenario_mentions(run->trace->scenario, NEEDS_NEW_BACKENDS))
        run->reuse = REUSE_AFTER_RESET;
    return run_set_up(run, error) && run_connect_sessions(run, error) &&
           run_apply_settings(run, 0) && run_start_recording(run, error);
}

static gboolean
settle(Run *run, SessionSet awaited, guint *culprit, GError **error)
{
    return sessions_settle(&run->sessions, awaited, culprit, error);
}

Run *
run_begin(Scratch *scratch, const Scenario *scenario, const RunOptions *options)
{
    static const RunMode mode = {begin, run_send_text, settle, run_conclude};

    return run_start(g_new0(Run, 1), &mode, scratch, scenario, options);
}
