/*
 * The usual mode: a scenario runs once in a clean database, and after each step all of
 * its sessions come to rest.
 */
#include "engine/sessions.h"
#include "run/mode.h"

static gboolean
begin(Run *run, GError **error)
{
    run->reuse = REUSE_AFTER_RESET;
    return run_set_up(run, 0, error) && run_connect_sessions(run, error) &&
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
