/*
 * A statement that begins during a request's turn is taken for the request's, and undone.  One
 * rule decides whether it stays so: a request's writes come again, statement for statement, when
 * its order is repeated, and never while nothing is sent.  So a run is vouched for only once two
 * runs of one order have made just its writes, and any later run of that order can refute them.
 *
 * A write that is not repeated is put back if the requests did all else as before, or if it came
 * from a client that did nothing else for them.  Otherwise it may well be a request's that a cache
 * has since spared.  Then it stays undone, the ledger saves it, and the pair has no verdict.
 *
 * A statement that comes while nothing is sent is a poller's, and is let through from then on.
 * Whether a request sends it too is learnt by holding it, and seeing whether the request waits.
 */
#include "race/owners.h"

#include "containers.h"
#include "engine/interrupt.h"
#include "race/ledger.h"
#include "race/pollers.h"
#include "race/runs.h"

#define MAX_REPEATS 3
#define NAP (20 * G_TIME_SPAN_MILLISECOND)
#define LONG_LISTENING (2200 * G_TIME_SPAN_MILLISECOND)

struct Owners
{
    Connection *conductor;
    GHashTable *own;     /* a set of shapes */
    GHashTable *pollers; /* Poller, by shape */
    GTimeSpan listened;  /* at the longest */
    guint next_run;

    /* Of the pair in hand: */
    RaceResult *result;
    GPtrArray *runs;        /* Run */
    GHashTable *proved;     /* a set of what run_writes() gives */
    gboolean is_stale;      /* a statement has become a poller's since the runs were swept */
    gboolean is_suspicious; /* so that one write which comes unasked makes a poller */
    const char *stop;       /* why the database is no longer as the pair began; or NULL */
};

#define KEY(number) GSIZE_TO_POINTER(number)

Owners *
owners_new(Connection *conductor)
{
    return g_memdup2(&(Owners){conductor, g_hash_table_new(NULL, NULL), pollers_new(),
                               .runs = g_ptr_array_new_with_free_func((GDestroyNotify) run_free),
                               .proved = g_hash_table_new(NULL, NULL)},
                     sizeof(Owners));
}

void
owners_free(Owners *owners)
{
    g_hash_table_unref(owners->own);
    g_hash_table_unref(owners->pollers);
    g_ptr_array_unref(owners->runs);
    g_hash_table_unref(owners->proved);
    g_free(owners);
}

static gboolean
add_poller(Owners *owners, const Entry *entry, Habit habit, gint64 client, GError **error)
{
    Poller *poller = pollers_note(owners->pollers, entry);

    if (poller->habit >= HABIT_POLLS)
        return TRUE;
    poller->habit = habit;
    poller->client = client;
    owners->is_stale = TRUE;
    return habit != HABIT_POLLS || conductor_pass(owners->conductor, entry->shape, error);
}

/* A COMMIT names no table: it has one shape for everybody, and follows its transaction. */
static gboolean
learn_pollers(Owners *owners, const GPtrArray *entries, GError **error)
{
    ptr_array_foreach(const Entry, entry, entries)
    {
        gboolean is_own = g_hash_table_contains(owners->own, KEY(entry->shape));
        gboolean writes = entry->written[0] != NULL;

        if (entry->side != NO_SIDE ||
            !(is_own ? writes && owners->result != NULL : writes || entry->read[0] != NULL))
            continue;

        gboolean is_news = writes && !owners->is_suspicious &&
                           !g_hash_table_contains(owners->pollers, KEY(entry->shape));
        Habit habit = is_news ? HABIT_SEEN : HABIT_POLLS;

        if (!add_poller(owners, entry, is_own ? HABIT_SHARED : habit, entry->client, error))
            return FALSE;
        if (is_own)
            race_result_add(owners->result->gaps,
                            "a statement like one of the requests' wrote to %s while no request "
                            "was under way, and was not undone; it may be late work, or another "
                            "user's",
                            entry->written[0]);
    }
    return TRUE;
}

gboolean
owners_listen(Owners *owners, GTimeSpan span, GError **error)
{
    /* What ran earlier may be a test's own query, which a request could send too. */
    g_autoptr(GPtrArray) earlier = conductor_take_entries(owners->conductor, error);

    if (earlier == NULL)
        return FALSE;
    owners->listened = MAX(owners->listened, span);
    for (gint64 end = g_get_monotonic_time() + span; span > 0; span = end - g_get_monotonic_time())
    {
        if (!interrupt_check(error))
            return FALSE;
        g_usleep(MIN(span, NAP));
    }

    g_autoptr(GPtrArray) entries = conductor_take_entries(owners->conductor, error);

    return entries != NULL && learn_pollers(owners, entries, error);
}

static gboolean
doubt(Owners *owners, Run *run, const Entry *entry, GError **error)
{
    race_result_add(owners->result->gaps,
                    "a write to %s could not be proved to be a request's: it did not come each "
                    "time that its order was repeated, or also came unasked",
                    entry->written[0]);
    run->is_closed = TRUE;
    return ledger_doubt(owners->conductor, run->play.run, error);
}

/* With NULL, all of the run's; else those entries, which then count as no request's. */
static gboolean
put_back(Owners *owners, Run *run, GPtrArray *entries, GError **error)
{
    g_autoptr(GString) numbers = g_string_new(NULL);

    if (entries != NULL && entries->len == 0)
        return TRUE;
    g_hash_table_remove(owners->proved, KEY(run_writes(run)));
    run->is_mixed = TRUE;
    for (guint i = 0; entries != NULL && i < entries->len; i++)
    {
        Entry *entry = entries->pdata[i];

        g_string_append_printf(numbers, "%s%d", i > 0 ? "," : "", entry->number);
        entry->side = NO_SIDE;
    }

    PutBack done =
        ledger_put_back(owners->conductor, run->play.run, entries ? numbers->str : NULL, error);

    for (guint i = 0; done == PUT_BACK_ENTRIES && i < entries->len; i++)
        race_result_add(owners->result->notes,
                        "a write to %s came from another session, and was kept",
                        ((const Entry *) entries->pdata[i])->written[0]);
    if (done == PUT_BACK_RUN)
        owners->stop = "a run's writes stay in the database, since another session's is among "
                       "them, or rests on them";
    if (done == PUT_BACK_NOTHING)
        owners->stop = "another session's write was undone, and its rows have changed since";
    run->is_closed |= done != PUT_BACK_ENTRIES;
    return done != PUT_BACK_FAILED;
}

/* Deals with the run's writes that are now known to be those of a poller. */
static gboolean
sweep(Owners *owners, Run *run, GError **error)
{
    g_autoptr(GPtrArray) foreign = g_ptr_array_new();
    const Entry *unsure = NULL;

    ptr_array_foreach(Entry, entry, run->play.entries)
    {
        const Poller *poller = g_hash_table_lookup(owners->pollers, KEY(entry->shape));

        if (poller == NULL || poller->habit == HABIT_SEEN || !entry_is_write(entry))
            continue;
        if (poller->habit != HABIT_SHARED ||
            (entry->client == poller->client && run_has_it_from_another(run, entry)))
            g_ptr_array_add(foreign, entry);
        else if (entry->client == poller->client || poller->client == 0)
            unsure = entry;
    }
    ptr_array_foreach(const Entry, entry, foreign)
        if (!add_poller(owners, entry, HABIT_POLLS, entry->client, error))
            return FALSE;
    return put_back(owners, run, foreign, error) &&
           (unsure == NULL || run->is_closed || doubt(owners, run, unsure, error));
}

static gboolean
sweep_all(Owners *owners, GError **error)
{
    if (!owners->is_stale)
        return TRUE;
    owners->is_stale = FALSE;
    ptr_array_foreach(Run, run, owners->runs)
        if (!sweep(owners, run, error))
            return FALSE;
    return TRUE;
}

/* A writer on a timer may be in every run, or seem a request's.  Then it also comes unasked. */
static gboolean
listen_at_least(Owners *owners, GTimeSpan span, GError **error)
{
    owners->is_suspicious = TRUE;

    gboolean ok = span <= owners->listened || owners_listen(owners, span, error);

    owners->is_suspicious = FALSE;
    return ok && sweep_all(owners, error);
}

/* Deals with the writes of a run that the other did not make. */
static gboolean
account(Owners *owners, Run *run, const Run *other, GError **error)
{
    g_auto(Surplus) first = run_surplus(run, other);

    if (run->is_closed || first.foreign->len + first.unsure->len == 0)
        return TRUE;
    if (first.is_alike && (first.suspect || first.unsure->len > 0) &&
        !listen_at_least(owners, LONG_LISTENING, error))
        return FALSE;

    g_auto(Surplus) surplus = run_surplus(run, other);

    g_hash_table_remove(owners->proved, KEY(run_writes(run)));
    if (surplus.suspect != NULL)
        race_result_add(owners->result->gaps,
                        "a write to %s came once on a request's own connection, and was kept; the "
                        "application may remember a request outside the database",
                        surplus.suspect->written[0]);
    ptr_array_foreach(const Entry, entry, surplus.foreign)
    {
        gboolean is_shared = run_has(other, entry);

        if (!is_shared)
            g_hash_table_remove(owners->own, KEY(entry->shape));
        if (!add_poller(owners, entry, is_shared ? HABIT_SHARED : HABIT_ONCE, entry->client, error))
            return FALSE;
    }
    if (!put_back(owners, run, surplus.foreign, error))
        return FALSE;

    /* Other runs may have such a write too, and then theirs are no surer. */
    ptr_array_foreach(const Entry, entry, surplus.unsure)
        if (!add_poller(owners, entry, HABIT_SHARED, 0, error))
            return FALSE;
    return surplus.unsure->len == 0 || run->is_closed ||
           (surplus.is_alike && !run->is_vouched
                ? put_back(owners, run, NULL, error)
                : doubt(owners, run, surplus.unsure->pdata[0], error));
}

static gboolean
is_comparable(const Run *run, const Run *other)
{
    return run != other && run->order == other->order && !run->play.cut_short &&
           !other->play.cut_short;
}

static gboolean
is_proved(const Owners *owners, const Run *run)
{
    return run_writes(run) == 0 || g_hash_table_contains(owners->proved, KEY(run_writes(run)));
}

/* Holds the run against the earlier ones of its order. */
static gboolean
compare(Owners *owners, Run *run, GError **error)
{
    ptr_array_foreach(Run, earlier, owners->runs)
    {
        if (!is_comparable(run, earlier) || earlier->is_closed)
            continue;
        if (run_writes(run) != run_writes(earlier) &&
            (!account(owners, earlier, run, error) || !account(owners, run, earlier, error)))
            return FALSE;
        if (run_writes(run) != run_writes(earlier) || run->is_closed || earlier->is_closed)
            continue;
        if (!is_proved(owners, run) &&
            !listen_at_least(owners, run->play.ended - run->play.began, error))
            return FALSE;
        g_hash_table_add(owners->proved, KEY(run_writes(run)));
        run_add_common_shapes(run, earlier, owners->own);
    }
    return TRUE;
}

static gboolean
vouch(Owners *owners, const Run *latest, GError **error)
{
    ptr_array_foreach(Run, run, owners->runs)
        if (run->order == latest->order && !run->is_vouched && !run->is_closed &&
            !run->play.cut_short && is_proved(owners, run))
        {
            run->is_vouched = TRUE;
            if (run_writes(run) != 0 && !ledger_vouch(owners->conductor, run->play.run, error))
                return FALSE;
        }
    return TRUE;
}

/* Runs that have one number as their order should make the same writes. */
static Play *
play_once(Owners *owners, const RunPlan *plan, int order, GError **error)
{
    g_autoptr(Play) play = play_run(owners->conductor, plan, owners->next_run++, error);

    if (play == NULL)
        return NULL;

    Run *run = run_new(play, order, plan->takes_turns);

    g_ptr_array_add(owners->runs, run);
    return learn_pollers(owners, play->entries, error) && sweep(owners, run, error) &&
                   sweep_all(owners, error) && compare(owners, run, error) &&
                   sweep_all(owners, error) && vouch(owners, run, error)
               ? g_steal_pointer(&play)
               : NULL;
}

Play *
owners_play_first(Owners *owners, const RunPlan *plan, GError **error)
{
    owners->result->serial_runs++;

    g_autoptr(Play) play = play_once(owners, plan, 0, error);

    /* What seems late work may be on a timer, and waiting for it would draw it into every run. */
    return play != NULL && (play->lateness == 0 || play->cut_short ||
                            listen_at_least(owners, LONG_LISTENING, error))
               ? g_steal_pointer(&play)
               : NULL;
}

Play *
owners_play(Owners *owners, const RunPlan *plan, GError **error)
{
    int order = plan->takes_turns ? RACE_SIDES + (int) owners->next_run
                                  : plan->route->choices->data[0] - plan->is_alone * RACE_SIDES;
    g_autoptr(Play) play = NULL;

    for (guint repeats = 0;; repeats++)
    {
        g_autoptr(Play) earlier = g_steal_pointer(&play);
        RunPlan again = *plan;
        Route route = {.choices = earlier != NULL ? earlier->order : NULL};

        again.route = earlier != NULL ? &route : plan->route;
        ++*(plan->takes_turns ? &owners->result->runs : &owners->result->serial_runs);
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
        if (play->cut_short)
            return g_steal_pointer(&play);

        /* Sequences are put back only now, since a row that is kept keeps its id. */
        if (run->is_closed || (run->is_vouched && !run->is_mixed))
            return conductor_sequences(owners->conductor, "rewind", error) ? g_steal_pointer(&play)
                                                                           : NULL;
    }
}

gboolean
owners_mixed(const Owners *owners, const Play *play)
{
    ptr_array_foreach(const Run, run, owners->runs)
        if (run->play.run == play->run)
            return run->is_mixed;
    return FALSE;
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
        gint64 end = g_get_monotonic_time() + span;
        g_autoptr(Play) play = conductor_probe(owners->conductor, poller->shape, span, error)
                                   ? owners_play(owners, &plan, error)
                                   : NULL;

        if (play == NULL || !conductor_probe(owners->conductor, 0, 0, error))
            return FALSE;
        if (play->trouble == NULL && play->ended < end)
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

        ptr_array_foreach(const Run, run, owners->runs)
            ptr_array_foreach(const Entry, entry, run->play.entries)
                if (entry_is_raced_step(entry) && entry->shape != poller->shape)
                {
                    is_felt |= tables_meet(poller->written, entry->read) ||
                               tables_meet(poller->written, entry->written);
                    matters |= tables_meet(entry->written, poller->read);
                }
        race_result_add(owners->result->notes,
                        "this runs by itself, so it was never held or undone: %s", poller->sql);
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
    gboolean ok = sweep_all(owners, error) &&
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
