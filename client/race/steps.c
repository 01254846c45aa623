#include "race/steps.h"

#include "containers.h"

/*
 * It is not known in which of its parts a message waited.  So it is taken for one step, with the
 * conflicts of them all, which worked in each of its side's turns.
 */
static void
spread_waiter(Execution *execution, const Entry *entry, const int *started_in)
{
    int step = entry->first_turn - 1;
    guint count = execution->nsteps;

    for (int later = step + 1; later < entry->last_turn; later++)
    {
        Turn *turn = &g_array_index(execution->turns, Turn, later);

        if (turn->session != entry->side)
            continue;
        bits_add(&turn->steps, step);
        for (guint other = 0; other < count; other++)
            if (execution->conflicts[later * count + other] != CONFLICT_NONE)
                execution_set_conflict(execution, step, other);
    }
    execution_spread_waiter(execution, step, started_in, entry->last_turn - 1);
}

/* A request's last turn often only lets it answer, which not even an opaque statement can feel. */
static void
clear_idle_turns(const Play *play)
{
    const Execution *execution = &play->execution;
    Bits busy = {0};

    ptr_array_foreach(const Entry, entry, play->entries)
        for (int turn = MAX(entry->first_turn, 1);
             entry->side != NO_SIDE && turn <= entry->last_turn; turn++)
            bits_add(&busy, turn - 1);
    for (guint idle = 0, count = execution->nsteps; idle < count; idle++)
        for (guint other = 0; other < count && !bits_has(&busy, idle); other++)
            execution->conflicts[idle * count + other] =
                execution->conflicts[other * count + idle] = CONFLICT_NONE;
}

static gboolean
is_last_of_session(const Play *play, const Entry *entry)
{
    ptr_array_foreach(const Entry, other, play->entries)
        if (other->pid == entry->pid && other->side != NO_SIDE && other->number > entry->number)
            return FALSE;
    return TRUE;
}

/* Locks that no statement lets go end with their connection, in any later turn of that request. */
static void
mark_disconnection(Play *play, const Entry *last)
{
    const guint8 *order = play->order->data;

    for (guint turn = last->last_turn - 1; turn < play->order->len; turn++)
        for (guint other = 0; other < play->order->len; other++)
            if ((int) SIDE_OF(order[turn]) == last->side &&
                (int) SIDE_OF(order[other]) != last->side)
                execution_set_conflict(&play->execution, turn, other);
}

/* Not of its text, since frameworks make up a name for each cursor and savepoint. */
static guint64
digest_entry(const Entry *entry)
{
    guint64 digest = digest_text(entry->written[0] != NULL, entry->sqlstate);

    for (char **table = entry->read; *table != NULL; table++)
        digest = digest_text(digest, *table);
    return digest;
}

void
steps_describe(Play *play)
{
    Execution *execution = &play->execution;
    guint count = execution->nsteps = play->order->len;
    guint taken[RACE_SIDES] = {0};
    int started_in[EXECUTION_MAX_STEPS];

    execution->conflicts = strlen(play->analysis[0]) == (gsize) count * count
                               ? g_strdup(play->analysis[0])
                               : g_strnfill((gsize) count * count, CONFLICT_PLAIN);
    clear_idle_turns(play);
    for (guint i = 0; i < count; i++)
    {
        guint side = SIDE_OF(play->order->data[i]);

        started_in[i] = (int) i;
        execution->origins[i] = (int) ((taken[side]++ * RACE_SIDES + side) % EXECUTION_MAX_STEPS);
    }
    ptr_array_foreach(const Entry, entry, play->entries)
    {
        if ((entry->flags & ENTRY_HOLDING) && entry->last_turn > 0 &&
            is_last_of_session(play, entry))
            mark_disconnection(play, entry);
        if (!entry_is_raced_step(entry) || entry->first_turn == 0)
            continue;
        if (entry->last_turn > entry->first_turn && (entry->flags & ENTRY_WAITED))
            spread_waiter(execution, entry, started_in);
        if (!(entry->flags & ENTRY_IN_BLOCK) && entry->last_turn > 0)
            g_array_index(execution->turns, Turn, entry->last_turn - 1).ends_transaction = TRUE;
        if ((guint) entry->last_turn < count)
            g_array_index(execution->choices, Choice, entry->last_turn).digest +=
                digest_entry(entry);
    }
}
