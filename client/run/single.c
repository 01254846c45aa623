/*
 * The usual mode: a scenario runs once in a clean database, and after each step all of
 * its sessions come to rest.
 */
#include "run/mode.h"

static gboolean
allow_pauses(Run *run, gboolean allowed, GError **error)
{
    return !scenario_has_pauses(run->trace->scenario) ||
           run->engine->search->allow_pauses == NULL ||
           run->engine->search->allow_pauses(run->scratch, allowed, error);
}

static gboolean
begin(Run *run, GError **error)
{
    run->reuse = REUSE_AFTER_RESET;
    return run_set_up(run, 0, error) && run_connect_sessions(run, error) &&
           run_apply_settings(run, 0) && allow_pauses(run, TRUE, error) &&
           run_start_recording(run, error);
}

static gboolean
settle(Run *run, SessionSet awaited, guint *culprit, GError **error)
{
    return run->engine->observer->settle(&run->sessions, awaited, culprit, error);
}

static gboolean
conclude(Run *run, GError **error)
{
    return run_conclude(run, error) && allow_pauses(run, FALSE, error);
}

Run *
run_begin(Scratch *scratch, const Scenario *scenario, const RunOptions *options)
{
    static const RunMode mode = {begin, run_send_text, settle, conclude};

    return run_start(g_new0(Run, 1), &mode, scratch, scenario, options);
}
