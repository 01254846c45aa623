/*
 * A run is repeated until race/proof.h knows whose its writes were.  Whether a request also
 * sends a poller's statement is learnt by holding that, and seeing whether the request waits.
 */
#include "race/owners.h"

#include "containers.h"
#include "race/ledger.h"
#include "race/occasional.h"
#include "race/pollers.h"
#include "race/proof.h"

#define MAX_REPEATS 3

Owners *
owners_new(Connection *conductor)
{
    return g_memdup2(&(Owners){conductor, g_hash_table_new(NULL, NULL), pollers_new(),
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                               occasional_new(),
                               .runs = g_ptr_array_new_with_free_func((GDestroyNotify) run_free),
                               .proved = g_hash_table_new(NULL, NULL)},
                     sizeof(Owners));
}

void
owners_free(Owners *owners)
{
    g_hash_table_unref(owners->own);
    g_hash_table_unref(owners->pollers);
    g_hash_table_unref(owners->changing);
    g_hash_table_unref(owners->occasional);
    g_ptr_array_unref(owners->runs);
    g_hash_table_unref(owners->proved);
    g_free(owners);
}

/* Runs that have one number as their order should make the same writes. */
static Play *
play_once(Owners *owners, const RunPlan *plan, int order, GError **error)
{
    g_autoptr(Play) play = play_run(owners->conductor, plan, owners->next_run++, error);

    if (play == NULL)
    {
        ledger_undo_run(owners->conductor, owners->next_run - 1, 0, NULL);
        return NULL;
    }

    Run *run = run_new(play, order, plan->takes_turns);

    g_ptr_array_add(owners->runs, run);
    if (!proof_take_run(owners, run, error))
        return NULL;
    if (play->cut_short && owners->stop != NULL)
        play->trouble = owners->stop;
    return g_steal_pointer(&play);
}

Play *
owners_play_first(Owners *owners, const RunPlan *plan, GError **error)
{
    owners->result->serial_runs++;

    g_autoptr(Play) play = play_once(owners, plan, 0, error);

    /* It may have waited in vain for a poller to end. */
    if (play != NULL && play->cut_short && owners_mixed(owners, play))
    {
        play_free(play);
        owners->result->serial_runs++;
        play = play_once(owners, plan, 0, error);
    }

    /* What seems late work may be on a timer, and waiting for it would draw it into every run. */
    return play != NULL &&
                   (play->lateness == 0 || play->cut_short || proof_listen_long(owners, error))
               ? g_steal_pointer(&play)
               : NULL;
}

Play *
owners_play(Owners *owners, const RunPlan *plan, GError **error)
{
    gboolean is_serial = plan->is_serial || !plan->takes_turns;
    int order = !is_serial ? RACE_SIDES + (int) owners->next_run
                           : plan->route->choices->data[0] - plan->is_alone * RACE_SIDES;
    g_autoptr(Play) play = NULL;

    for (guint repeats = 0;; repeats++)
    {
        g_autoptr(Play) earlier = g_steal_pointer(&play);
        RunPlan again = *plan;
        Route route = {.choices = earlier != NULL ? earlier->order : NULL};

        /* A serial order stays one even if a request now takes more turns. */
        again.route = earlier != NULL && !earlier->cut_short && !is_serial ? &route : plan->route;
        ++*(is_serial ? &owners->result->serial_runs : &owners->result->runs);
        if ((play = play_once(owners, &again, order, error)) == NULL)
            return NULL;

        const Run *run = owners->runs->pdata[owners->runs->len - 1];

        if (owners->stop == NULL && !play->cut_short && !run->is_closed &&
            (run->is_mixed || !run->is_vouched) && repeats == MAX_REPEATS)
            owners->stop = "one order ran other writes each time that it was repeated";
        if (owners->stop != NULL)
        {
            play->cut_short = TRUE;
            play->trouble = owners->stop;
        }
        if (play->cut_short && (owners->stop != NULL || !run->is_mixed || repeats == MAX_REPEATS))
            return g_steal_pointer(&play);

        /* Sequences are put back only now, since a row that is kept keeps its id. */
        if ((run->is_closed && !play->cut_short) || (run->is_vouched && !run->is_mixed))
        {
            if (!is_serial && earlier != NULL && earlier->trouble == NULL &&
                !owners_mixed(owners, earlier))
                play->twin = g_steal_pointer(&earlier);
            return conductor_sequences(owners->conductor, "rewind", error) ? g_steal_pointer(&play)
                                                                           : NULL;
        }
    }
}

gboolean
owners_listen(Owners *owners, GTimeSpan span, GError **error)
{
    return proof_listen(owners, span, error);
}

gboolean
owners_mixed(const Owners *owners, const Play *play)
{
    ptr_array_foreach(const Run, run, owners->runs)
        if (run->play.run == play->run)
            return run->is_mixed;
    return FALSE;
}

gboolean
owners_find_occasional(const Owners *owners, GHashTable *reads)
{
    return occasional_find(reads, owners->occasional, owners->runs);
}

/* Holds the poller's statement in one run of each path that the requests took. */
static gboolean
probe(Owners *owners, const Poller *poller, const RunPlan *model, GError **error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);

    for (guint i = 1, count = owners->runs->len; i < count; i++)
    {
        const Run *run = owners->runs->pdata[i];
        RunPlan plan = *model;

        if (run->is_mixed || !g_hash_table_add(paths, KEY(run_path(run))))
            continue;
        plan.route = &(Route){.choices = run->play.order};
        plan.takes_turns = run->takes_turns;

        GTimeSpan span = plan.stall + run->play.ended - run->play.began;

        plan.until = g_get_monotonic_time() + span;

        g_autoptr(Play) play = conductor_probe(owners->conductor, poller->shape, span, error)
                                   ? owners_play(owners, &plan, error)
                                   : NULL;

        if (play == NULL || !conductor_probe(owners->conductor, 0, 0, error))
            return FALSE;
        if (play->trouble == NULL && play->worked < plan.until)
            continue;
        race_result_add(owners->result->gaps,
                        "a request waits for a statement that was never held or undone, since it "
                        "also runs by itself: %s",
                        poller->sql);
        break;
    }
    return TRUE;
}

gboolean
owners_check_pollers(Owners *owners, const RunPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) pollers = pollers_let_through(owners->pollers);

    ptr_array_foreach(const Poller, poller, pollers)
    {
        gboolean is_felt = FALSE;
        gboolean matters = poller->written[0] != NULL;

        if (proof_is_changing(owners, poller->client, poller->read, poller->written))
            continue;
        ptr_array_foreach(const Run, run, owners->runs)
            ptr_array_foreach(const Entry, entry, run->play.entries)
                if (entry_is_raced_step(entry) && entry->shape != poller->shape)
                {
                    is_felt |= tables_meet(poller->written, entry->read) ||
                               tables_meet(poller->written, entry->written);
                    matters |= tables_meet(entry->written, poller->read);
                }
        race_result_add(
            owners->result->notes, "this runs by itself, so it was never held or undone%s: %s",
            poller->written[0] != NULL ? ", even if a request sent it" : "", poller->sql);
        if (is_felt)
            race_result_add(owners->result->gaps,
                            "another session keeps writing to %s, which the requests use",
                            poller->written[0]);
        else if (matters && plan != NULL && !probe(owners, poller, plan, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
owners_begin_pair(Owners *owners, RaceResult *result, GError **error)
{
    owners->result = result;
    return conductor_sequences(owners->conductor, "mark", error);
}

gboolean
owners_end_pair(Owners *owners, GError **error)
{
    gboolean ok = proof_sweep(owners, error) &&
                  ledger_settle(owners->conductor, owners->result->notes, error) &&
                  conductor_sequences(owners->conductor, "restore", error);

    if (owners->stop != NULL)
        race_result_add(owners->result->gaps, "%s", owners->stop);
    pollers_forget_unproved(owners->pollers);
    g_hash_table_remove_all(owners->proved);
    g_ptr_array_set_size(owners->runs, 0);
    owners->result = NULL;
    owners->stop = NULL;
    return ok;
}
