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
 * That fails for a worker whose SQL is ever new.  It is held, and makes a run time out; and then it
 * is known by its client and its tables.
 */
#include "race/proof.h"

#include "containers.h"
#include "engine/interrupt.h"
#include "race/ledger.h"
#include "race/pollers.h"

#define MAX_VAIN_WAITS 3
#define NAP (20 * G_TIME_SPAN_MILLISECOND)
#define SLICE (100 * G_TIME_SPAN_MILLISECOND)
#define LONG_LISTENING (2200 * G_TIME_SPAN_MILLISECOND)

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

/* A new array of the entries that come while nothing is sent. */
static GPtrArray *
hear(Owners *owners, GTimeSpan span, GError **error)
{
    /* What ran earlier may be a test's own query, which a request could send too. */
    g_autoptr(GPtrArray) earlier = conductor_take_entries(owners->conductor, error);

    if (earlier == NULL)
        return NULL;
    for (; span > 0; span -= NAP)
    {
        if (!interrupt_check(error))
            return NULL;
        g_usleep(MIN(span, NAP));
    }
    return conductor_take_entries(owners->conductor, error);
}

gboolean
proof_listen(Owners *owners, GTimeSpan span, GError **error)
{
    g_autoptr(GPtrArray) entries = hear(owners, span, error);

    owners->listened = MAX(owners->listened, span);
    return entries != NULL && learn_pollers(owners, entries, error);
}

/* Has the run saved.  With an entry, that is the cause of a gap. */
static gboolean
doubt(Owners *owners, Run *run, const Entry *entry, GError **error)
{
    if (entry != NULL)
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
    g_autofree char *numbers = entries != NULL ? entries_numbers(entries) : NULL;

    if (entries != NULL && entries->len == 0)
        return TRUE;
    g_hash_table_remove(owners->proved, KEY(run_writes(run)));
    run->is_mixed = TRUE;
    for (guint i = 0; entries != NULL && i < entries->len; i++)
        ((Entry *) entries->pdata[i])->side = NO_SIDE;

    PutBack done = ledger_put_back(owners->conductor, run->play.run, numbers, error);

    for (guint i = 0; done == PUT_BACK_ENTRIES && i < entries->len; i++)
        race_result_add(owners->result->notes,
                        "a write to %s was taken for another session's, and was kept",
                        ((const Entry *) entries->pdata[i])->written[0]);
    if (done == PUT_BACK_RUN)
        owners->stop = "a run's writes stay in the database, since another session's is among "
                       "them, or rests on them";
    if (done == PUT_BACK_NOTHING)
        owners->stop =
            "a write that may be another session's was undone, and could not be put back";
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

gboolean
proof_sweep(Owners *owners, GError **error)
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

    gboolean ok = span <= owners->listened || proof_listen(owners, span, error);

    owners->is_suspicious = FALSE;
    return ok && proof_sweep(owners, error);
}

/* Deals with the writes of a run that the other did not make. */
static gboolean
account(Owners *owners, Run *run, const Run *other, GError **error)
{
    g_auto(Surplus) first = run_surplus(run, other);

    if (run->is_closed || (first.foreign->len + first.unsure->len == 0 && !first.has_timed))
        return TRUE;

    /* Whether a row is stamped or swept depends on the clock.  The write is the request's. */
    if (first.foreign->len + first.unsure->len == 0)
        return doubt(owners, run, NULL, error);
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

/* The run's writes that are a poller's; or else those that look as if they could be. */
static char *
pick_writes(const Owners *owners, const Run *run, gboolean of_pollers)
{
    g_autoptr(GPtrArray) picked = g_ptr_array_new();
    gboolean may_be_alone = owners->runs->len > 1 || run->play.lateness > 0;

    ptr_array_foreach(Entry, entry, run->play.entries)
    {
        const Poller *poller = g_hash_table_lookup(owners->pollers, KEY(entry->shape));
        gboolean polls = poller != NULL && poller->habit == HABIT_POLLS;

        if (entry_is_write(entry) && polls == of_pollers &&
            (polls || (!g_hash_table_contains(owners->own, KEY(entry->shape)) &&
                       !runs_had_it_before(owners->runs, entry) &&
                       ((entry->flags & ENTRY_STRANGER) ||
                        (may_be_alone && runs_show_it_alone(owners->runs, entry))))))
            g_ptr_array_add(picked, entry);
    }
    return picked->len > 0 ? entries_numbers(picked) : NULL;
}

gboolean
proof_is_changing(const Owners *owners, gint64 client, GStrv read, GStrv written)
{
    g_autofree char *workplace = pollers_workplace(client, read, written);

    return workplace != NULL && g_hash_table_contains(owners->changing, workplace);
}

/*
 * Spares the writes of such workers.  One of them may have been taken for the application, and the
 * application for a stranger, so all the rest of the run is saved.
 */
static gboolean
spare_changing_workers(Owners *owners, Run *run, GError **error)
{
    g_autoptr(GPtrArray) first = hear(owners, LONG_LISTENING / 2, error);
    g_autoptr(GPtrArray) second =
        first != NULL ? hear(owners, first->len > 0 ? LONG_LISTENING / 2 : 0, error) : NULL;
    g_autoptr(GPtrArray) theirs = g_ptr_array_new();

    if (second == NULL)
        return FALSE;
    pollers_find_changing(owners->changing, first, second);
    ptr_array_foreach(Entry, entry, run->play.entries)
        if (entry->side != NO_SIDE &&
            proof_is_changing(owners, entry->client, entry->read, entry->written))
        {
            entry->side = NO_SIDE;
            g_ptr_array_add(theirs, entry);
        }
    if (theirs->len == 0)
        return TRUE;
    owners->stop = "a worker keeps sending new SQL, so it cannot be let through; stop it";
    race_result_add(owners->result->notes, "this is a worker's, whose SQL is ever new: %s",
                    pollers_note(owners->pollers, theirs->pdata[0])->sql);

    g_autofree char *numbers = entries_numbers(theirs);

    return ledger_spare(owners->conductor, numbers, error) && doubt(owners, run, NULL, error);
}

/* A poller's next write may rest on its last, so that is not even undone while it is awaited. */
static gboolean
undo_run(Owners *owners, Run *run, GError **error)
{
    Connection *conductor = owners->conductor;
    int first = run_first_entry(run);
    gboolean ok = learn_pollers(owners, run->play.entries, error) &&
                  (!run->play.cut_short || spare_changing_workers(owners, run, error));
    g_autofree char *awaited = run->is_closed ? NULL : pick_writes(owners, run, FALSE);

    if (ok && awaited != NULL && owners->vain_waits < MAX_VAIN_WAITS &&
        ledger_undo_all_but(conductor, run->play.run, first, awaited))
    {
        owners->is_suspicious = TRUE;
        for (GTimeSpan span = 0; ok && awaited != NULL && span < LONG_LISTENING; span += SLICE)
        {
            ok = proof_listen(owners, SLICE, error);
            g_free(awaited);
            awaited = pick_writes(owners, run, FALSE);
        }
        owners->is_suspicious = FALSE;
        owners->vain_waits += awaited != NULL;
        owners->listened = MAX(owners->listened, awaited != NULL ? LONG_LISTENING : 0);
    }

    g_autofree char *spared = pick_writes(owners, run, TRUE);

    return (spared == NULL || ledger_spare(conductor, spared, ok ? error : NULL)) &&
           ledger_undo_run(conductor, run->play.run, first, ok ? error : NULL) && ok;
}

gboolean
proof_take_run(Owners *owners, Run *run, GError **error)
{
    return undo_run(owners, run, error) && sweep(owners, run, error) &&
           proof_sweep(owners, error) && compare(owners, run, error) &&
           proof_sweep(owners, error) && vouch(owners, run, error);
}

gboolean
proof_listen_long(Owners *owners, GError **error)
{
    return listen_at_least(owners, LONG_LISTENING, error);
}
