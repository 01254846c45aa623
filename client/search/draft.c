#include "search/draft.h"

#include "scenario/copy.h"
#include "scenario/override.h"
#include "scenario/spec.h"

Step *
draft_add_step(Scenario *draft, const Step *step)
{
    Step *copy = scenario_copy_step(draft, step);

    copy->claims.timeout = step->claims.timeout;
    g_strlcpy(copy->claims.sqlstate, step->claims.sqlstate, sizeof(copy->claims.sqlstate));
    return copy;
}

void
draft_set_sql(Step *step, char *sql)
{
    g_free(step->sql.text);
    step->sql.text = sql;
}

void
draft_set_level(Scenario *draft, Level level)
{
    if (level == LEVEL_UNSET)
        return;
    draft->level = level;
    for (guint i = 0; i < draft->sessions->len; i++)
        draft->profiles[i].level = LEVEL_UNSET;
    for (guint i = 0; i < draft->steps->len; i++)
    {
        Step *step = draft->steps->pdata[i];

        draft_set_sql(step, override_level(step->sql.text, level));
    }
}

static void
add_for_each_session(Scenario *draft, Step *const *steps)
{
    for (guint i = 0; i < draft->sessions->len; i++)
        if (steps[i] != NULL)
            draft_add_step(draft, steps[i]);
}

Scenario *
draft_new(const Scenario *scenario, const GArray *permutation, const RunOptions *options)
{
    Scenario *draft = scenario_copy_frame(scenario, scenario->source);

    if (scenario->spec != NULL)
        add_for_each_session(draft, scenario->spec->session_setups);
    for (guint i = 0; permutation == NULL && i < scenario->steps->len; i++)
        draft_add_step(draft, scenario->steps->pdata[i]);
    for (guint i = 0; permutation != NULL && i < permutation->len; i++)
        draft_add_step(draft, g_array_index(permutation, Move, i).step);
    if (scenario->spec != NULL)
        add_for_each_session(draft, scenario->spec->session_teardowns);
    if (options->unit != UNIT_UNSET)
        draft->unit = options->unit;
    draft_set_level(draft, options->level);
    return draft;
}

RunOptions
draft_options(const RunOptions *options)
{
    return (RunOptions){.timeout = options->timeout};
}

/* A profile goes to the end with its session, where the scenario still frees it. */
void
draft_drop_idle_sessions(Scenario *draft)
{
    for (guint session = draft->sessions->len; session-- > 0;)
    {
        Profile profile = draft->profiles[session];
        gboolean idle = TRUE;

        for (guint i = 0; i < draft->steps->len; i++)
            idle &= ((Step *) draft->steps->pdata[i])->session != session;
        if (!idle)
            continue;
        for (guint i = 0; i < draft->steps->len; i++)
        {
            Step *step = draft->steps->pdata[i];

            step->session -= step->session > session;
        }
        g_ptr_array_remove_index(draft->sessions, session);
        for (guint i = session; i < draft->sessions->len; i++)
            draft->profiles[i] = draft->profiles[i + 1];
        draft->profiles[draft->sessions->len] = profile;
    }
}

gboolean
draft_has_barriers(const Scenario *draft)
{
    for (guint i = 0; i < draft->steps->len; i++)
        if (((const Step *) draft->steps->pdata[i])->barrier != NULL)
            return TRUE;
    return FALSE;
}

Scenario *
draft_reorder(const Scenario *draft, Order order)
{
    if (order == ORDER_WRITTEN)
        return draft_new(draft, NULL, &(RunOptions){0});

    Scenario *copy = scenario_copy_frame(draft, draft->source);
    guint count = order == ORDER_NO_STEPS ? 0 : draft->sessions->len;

    for (guint turn = 0; turn < count; turn++)
        for (guint i = 0; i < draft->steps->len; i++)
        {
            const Step *step = draft->steps->pdata[i];

            if (step->session != (order == ORDER_IN_TURN ? turn : count - 1 - turn))
                continue;

            Step *added = draft_add_step(copy, step);

            g_clear_pointer(&added->barrier, g_free);
        }
    return copy;
}
