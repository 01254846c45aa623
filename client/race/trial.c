#include "race/trial.h"

#include "containers.h"

#define LEAST_LINGER (30 * MS)

gboolean
trial_give_up(Pair *pair, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    race_result_add(pair->result->gaps, "%s", cause);
    pair->over = TRUE;
    return TRUE;
}

const Entry *
play_find_entry(const Play *play, guint flags)
{
    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry->side != NO_SIDE && (entry->flags & flags) == flags)
            return entry;
    return NULL;
}

Play *
trial_take_in(Pair *pair, Play *play)
{
    const Entry *lasting = play != NULL ? play_find_entry(play, ENTRY_LASTING) : NULL;

    if (lasting != NULL)
        trial_give_up(pair, "a statement was refused, since it could not be undone: %s",
                      lasting->sql);
    else if (play != NULL && play->cut_short)
        trial_give_up(pair, "%s", play->trouble);
    if (play != NULL && play->lateness > 0)
        pair->plan.linger = MAX(pair->plan.linger, 2 * play->lateness + LEAST_LINGER);
    if (play != NULL)
        pair->plan.settle = MAX(pair->plan.settle, MIN(2 * play->spread, LONGEST_SETTLE / 2));
    if (pair->options->progress != NULL)
        pair->options->progress(pair->result, pair->options->data);
    return play;
}

Play *
trial_run_route(Pair *pair, const Route *route, GError **error)
{
    RunPlan plan = pair->plan;

    plan.route = route;
    plan.takes_turns = TRUE;

    Play *play = trial_take_in(pair, owners_play(pair->owners, &plan, error));

    /*
     * A request may only have been slow, as when its server collects garbage.  Or a second thread
     * of it sent a statement in the other's turn, and its reply is held as the other's.
     */
    if (play != NULL && play->stalled && !pair->stalls && !pair->over)
    {
        play_free(play);
        plan.settle = LONGEST_SETTLE;
        plan.parallel = NULL;
        play = trial_take_in(pair, owners_play(pair->owners, &plan, error));
        pair->stalls = play != NULL && play->stalled;
    }
    return play;
}

/* It borrows from the run, and may be freed after it. */
static Play *
mirror_of(const Play *play)
{
    Play *mirror = g_memdup2(play, sizeof(Play));

    mirror->is_mirror = TRUE;
    mirror->entries = g_ptr_array_new_with_free_func(g_free);
    for (guint side = 0; side < RACE_SIDES; side++)
        mirror->responses[side] = play->responses[1 - side];
    ptr_array_foreach(const Entry, entry, play->entries)
    {
        Entry *copy = g_memdup2(entry, sizeof(Entry));

        copy->side = entry->side == 0 || entry->side == 1 ? 1 - entry->side : entry->side;
        g_ptr_array_add(mirror->entries, copy);
    }
    return mirror;
}

Play *
trial_run_serial(Pair *pair, guint8 first, gboolean moves_away, GError **error)
{
    RunPlan plan = pair->plan;

    /* Of two copies, it cannot matter which is called A. */
    if (first == 1 && plan.requests[0] == plan.requests[1])
        return mirror_of(moves_away ? pair->serial[0].play : pair->serial[0].rehearsal);
    plan.route = &(Route){.choices = &(GByteArray){&first, 1}};
    plan.moves_away = moves_away;
    plan.is_serial = TRUE;
    plan.takes_turns = !moves_away;

    Play *play = trial_take_in(pair, owners_play(pair->owners, &plan, error));

    if (play != NULL && play->trouble != NULL && !pair->over)
        trial_give_up(pair, "%s", play->trouble);
    return play;
}

Play *
trial_run_alone(Pair *pair, guint8 side, gboolean moves_away, GError **error)
{
    RunPlan plan = pair->plan;

    plan.route = &(Route){.choices = &(GByteArray){&side, 1}};
    plan.is_alone = TRUE;
    plan.moves_away = moves_away;
    plan.requests[1 - side] = command_request_new(":");

    Play *play = trial_take_in(pair, owners_play(pair->owners, &plan, error));

    command_request_free(plan.requests[1 - side]);
    return play;
}

void
trial_learn(Pair *pair, const Play *earlier, const Play *later)
{
    g_autofree char *difference = pair->over ? NULL : judge_learn(pair->judge, earlier, later);

    if (difference != NULL)
        trial_give_up(
            pair,
            "two runs of one serial order %s; the application may remember a request outside "
            "the database, as a cache does, or a code may have expired",
            difference);
}

gboolean
trial_renew_baselines(Pair *pair, GError **error)
{
    for (guint first = 0; first < RACE_SIDES && !pair->over; first++)
    {
        Baseline *serial = &pair->serial[first];

        play_free(serial->play);
        if ((serial->play = trial_run_serial(pair, first, TRUE, error)) == NULL)
            return FALSE;
        trial_learn(pair, serial->rehearsal, serial->play);
    }
    return TRUE;
}
