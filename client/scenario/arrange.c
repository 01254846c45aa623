#include "scenario/arrange.h"

#include <string.h>

#include "status.h"

#define SESSION_PATTERN "\\A[\\w-]{1,32}\\z"

/* Two kinds steer the run, and stay: a timeout is waited for, and a claimed error is no typo. */
static void
drop_claims(Claims *claims)
{
    Claims kept = {.timeout = claims->timeout};

    if (sqlstate_is_timeout(claims->sqlstate) ||
        g_str_has_prefix(claims->sqlstate, SQLSTATE_SYNTAX_OR_NAME_CLASS))
        memcpy(kept.sqlstate, claims->sqlstate, sizeof kept.sqlstate);
    claims_clear(claims);
    *claims = kept;
}

static gboolean
place_written(Scenario *scenario, GPtrArray *written, gint64 number, GError **error)
{
    if (number < 1 || number > written->len)
        return status_fail(error, STATUS_BAD_INPUT, "the scenario has no step %" G_GINT64_FORMAT,
                           number);

    Step *step = g_steal_pointer(&written->pdata[number - 1]);

    if (step == NULL)
        return status_fail(error, STATUS_BAD_INPUT,
                           "step %" G_GINT64_FORMAT " is in the schedule twice", number);
    drop_claims(&step->claims);
    g_ptr_array_add(scenario->steps, step);
    return TRUE;
}

static gboolean
place_new(Scenario *scenario, const Placement *placement, GError **error)
{
    if (!g_regex_match_simple(SESSION_PATTERN, placement->session, 0, 0))
        return status_fail(error, STATUS_BAD_INPUT,
                           "a session's name is made of up to 32 letters, digits, _ and -");

    Step *step = scenario_add_step(scenario, placement->session, placement->sql, 0, error);

    if (step != NULL)
        step->may_err = TRUE;
    return step != NULL;
}

static void
free_unplaced(gpointer step)
{
    if (step != NULL)
        step_free(step);
}

gboolean
arrange_steps(Scenario *scenario, const GArray *placements, GError **error)
{
    g_autoptr(GPtrArray) written = scenario->steps;
    gboolean keeps_order = TRUE;

    g_ptr_array_set_free_func(written, free_unplaced);
    scenario->steps = g_ptr_array_new_with_free_func((GDestroyNotify) step_free);
    g_array_set_size(scenario->declarations, 0);
    for (guint i = 0; i < scenario->invariants->len; i++)
        ((Invariant *) scenario->invariants->pdata[i])->broken = 0;
    for (guint i = 0; i < placements->len; i++)
    {
        const Placement *placement = &g_array_index(placements, Placement, i);

        if (!(placement->sql != NULL ? place_new(scenario, placement, error)
                                     : place_written(scenario, written, placement->number, error)))
            return FALSE;
        keeps_order &= placement->sql == NULL && placement->number == i + 1;
    }
    if (!keeps_order)
        scenario_drop_pauses(scenario);
    return TRUE;
}
