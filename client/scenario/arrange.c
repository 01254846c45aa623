#include "scenario/arrange.h"

#include <string.h>

#include "containers.h"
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

static gint
compare_positions(gconstpointer a, gconstpointer b)
{
    return (int) *(const guint *) a - (int) *(const guint *) b;
}

/* Doubles each position, to make room.  A new array of those at which pauses end, in order. */
static GArray *
spread_positions(const GPtrArray *steps)
{
    GArray *ends = g_array_new(FALSE, FALSE, sizeof(guint));

    ptr_array_foreach(Step, step, steps)
    {
        step->position *= 2;
        if (step->pauses == NULL)
            continue;
        array_foreach(Pause, pause, step->pauses)
        {
            pause->until *= 2;
            g_array_append_val(ends, pause->until);
        }
    }
    g_array_sort(ends, compare_positions);
    return ends;
}

/* New SQL follows the step before it, and the end of as many pauses as it asks for. */
static void
keep_pauses(Scenario *scenario, const GArray *placements, const GArray *ends)
{
    guint position = 0;

    ptr_array_foreach(Step, step, scenario->steps)
    {
        const Placement *placement = &g_array_index(placements, Placement, step_index);
        guint resumed = (guint) CLAMP(placement->resumed, 0, ends->len);

        if (placement->sql != NULL)
            step->position =
                MAX(position, resumed > 0 ? g_array_index(ends, guint, resumed - 1) : 0) | 1;
        position = step->position;
    }
}

gboolean
arrange_steps(Scenario *scenario, const GArray *placements, GError **error)
{
    g_autoptr(GPtrArray) written = scenario->steps;
    g_autoptr(GArray) ends = spread_positions(written);
    gboolean keeps_order = TRUE;
    gint64 last = 0;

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
        keeps_order &= placement->sql != NULL || placement->number == ++last;
    }
    if (keeps_order)
        keep_pauses(scenario, placements, ends);
    else
        scenario_drop_pauses(scenario);
    return TRUE;
}
