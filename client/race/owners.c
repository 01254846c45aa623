/*
 * A statement that begins during a request's turn is taken for the request's.  That is wrong
 * in two ways.  A poller's statements also come while nothing is sent, so their shapes are
 * learnt then and let through.  Anyone else's write comes by chance, so it does not come
 * again when the order is repeated: a shape that writes counts as a request's only once it has.
 * A write that does not recur is put back, unless the application itself behaved differently.
 */
#include "race/owners.h"

#include "containers.h"
#include "engine/interrupt.h"

#define MAX_REPEATS 3
#define NAP (20 * G_TIME_SPAN_MILLISECOND)
#define QUOTED_SQL 100

typedef struct Poller
{
    char *sql;
    GStrv written;
    int pid; /* of the connection on which it was first seen */
} Poller;

struct Owners
{
    Connection *conductor;
    GHashTable *own;      /* a set of shapes */
    GHashTable *suspects; /* those that have once been another session's */
    GHashTable *pollers;  /* Poller, by shape */
    GHashTable *pids;     /* a set, of the connections that have served the requests */
    guint runs;
};

#define KEY(entry) GSIZE_TO_POINTER((entry)->shape)

static void
poller_free(gpointer poller)
{
    g_free(((Poller *) poller)->sql);
    g_strfreev(((Poller *) poller)->written);
    g_free(poller);
}

Owners *
owners_new(Connection *conductor)
{
    return g_memdup2(&(Owners){conductor, g_hash_table_new(NULL, NULL),
                               g_hash_table_new(NULL, NULL),
                               .pollers = g_hash_table_new_full(NULL, NULL, NULL, poller_free),
                               .pids = g_hash_table_new(NULL, NULL)},
                     sizeof(Owners));
}

void
owners_free(Owners *owners)
{
    g_hash_table_unref(owners->own);
    g_hash_table_unref(owners->suspects);
    g_hash_table_unref(owners->pollers);
    g_hash_table_unref(owners->pids);
    g_free(owners);
}

static gboolean
writes(const Entry *entry)
{
    return entry->written[0] != NULL;
}

/* A COMMIT has one shape for everybody, and follows its transaction. */
static gboolean
names_table(const Entry *entry)
{
    return entry->read[0] != NULL || writes(entry);
}

static gboolean
let_through(Owners *owners, const Entry *entry, GError **error)
{
    Poller *poller = g_hash_table_lookup(owners->pollers, KEY(entry));
    gboolean is_new = poller == NULL;

    if (is_new)
    {
        g_hash_table_insert(owners->pollers, KEY(entry), poller = g_new0(Poller, 1));
        poller->sql = g_strdup(entry->sql);
        poller->pid = entry->pid;
    }
    if (is_new || writes(entry))
    {
        g_strfreev(poller->written);
        poller->written = g_strdupv(entry->written);
    }
    return !is_new || conductor_pass(owners->conductor, entry->shape, error);
}

/* With a result, a request's own statement is not expected among them. */
static gboolean
learn_pollers(Owners *owners, const GPtrArray *entries, RaceResult *result, GError **error)
{
    ptr_array_foreach(const Entry, entry, entries)
    {
        if (entry->side != NO_SIDE && g_hash_table_contains(owners->own, KEY(entry)))
            g_hash_table_add(owners->pids, GINT_TO_POINTER(entry->pid));
        if (entry->side != NO_SIDE || !names_table(entry))
            continue;
        if (!g_hash_table_contains(owners->own, KEY(entry)))
        {
            if (!let_through(owners, entry, error))
                return FALSE;
        }
        else if (result != NULL && writes(entry))
            race_result_add(
                result->gaps,
                "a statement like one of the requests' wrote to %s while no request was "
                "under way, and was not undone; it may be late work, or another user's",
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
    for (gint64 end = g_get_monotonic_time() + span; span > 0; span = end - g_get_monotonic_time())
    {
        if (!interrupt_check(error))
            return FALSE;
        g_usleep(MIN(span, NAP));
    }

    g_autoptr(GPtrArray) entries = conductor_take_entries(owners->conductor, error);

    return entries != NULL && learn_pollers(owners, entries, NULL, error);
}

Play *
owners_play_once(Owners *owners, const RunPlan *plan, RaceResult *result, GError **error)
{
    g_autoptr(Play) play = play_run(owners->conductor, plan, owners->runs++, error);

    return play != NULL && learn_pollers(owners, play->entries, result, error)
               ? g_steal_pointer(&play)
               : NULL;
}

static gboolean
recurs(const Entry *entry, const Play *other)
{
    ptr_array_foreach(const Entry, again, other->entries)
        if (again->shape == entry->shape && again->side == entry->side)
            return TRUE;
    return FALSE;
}

/* The requests did as before, and this came on a connection that did nothing else for them. */
static gboolean
is_foreign(const Entry *entry, const Play *play, const Play *other)
{
    gboolean any_recurs = FALSE;

    if (play->trouble != NULL || other->trouble != NULL)
        return FALSE;
    for (guint side = 0; side < RACE_SIDES; side++)
        if (play->responses[side]->status != other->responses[side]->status)
            return FALSE;
    ptr_array_foreach(const Entry, sibling, play->entries)
        if (entry_is_raced_step(sibling) && names_table(sibling) && recurs(sibling, other))
        {
            if (sibling->pid == entry->pid)
                return FALSE;
            any_recurs |= writes(sibling);
        }
    return any_recurs;
}

gboolean
owners_compare(Owners *owners, const Play *play, const Play *other, RaceResult *result,
               gboolean *foreign, GError **error)
{
    g_autoptr(GHashTable) suspects = g_hash_table_new(NULL, NULL);

    ptr_array_foreach(const Entry, entry, play->entries)
    {
        if (!entry_is_raced_step(entry) || !names_table(entry) ||
            g_hash_table_contains(owners->own, KEY(entry)))
            continue;

        gboolean is_known = g_hash_table_contains(owners->suspects, KEY(entry)) ||
                            g_hash_table_contains(owners->pollers, KEY(entry));

        if (!is_known && (recurs(entry, other) || !is_foreign(entry, play, other)))
        {
            if (recurs(entry, other))
                g_hash_table_add(owners->own, KEY(entry));
            continue;
        }
        if (is_known && !let_through(owners, entry, error))
            return FALSE;
        g_hash_table_add(suspects, KEY(entry));
        if (!writes(entry))
            continue;
        if (!conductor_put_back(owners->conductor, play->run, entry->number, error))
            return FALSE;
        *foreign = TRUE;
        race_result_add(result->notes, "a write to %s came from another session, and was kept",
                        entry->written[0]);
    }
    ptr_array_foreach(const Entry, entry, play->entries)
        if (g_hash_table_contains(suspects, KEY(entry)))
            g_hash_table_add(owners->suspects, KEY(entry));
    return TRUE;
}

gboolean
owners_doubt(const Owners *owners, const Play *play)
{
    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry_is_raced_step(entry) && writes(entry) &&
            !g_hash_table_contains(owners->own, KEY(entry)))
            return TRUE;
    return FALSE;
}

gboolean
owners_rewind(Owners *owners, GError **error)
{
    return conductor_sequences(owners->conductor, "rewind", error);
}

Play *
owners_play(Owners *owners, const RunPlan *plan, RaceResult *result, GError **error)
{
    guint *count = plan->takes_turns ? &result->runs : &result->serial_runs;
    g_autoptr(Play) play = owners_play_once(owners, plan, result, error);
    gboolean foreign = FALSE;

    ++*count;
    for (guint repeats = 0; play != NULL && !play->cut_short && owners_doubt(owners, play);
         repeats++)
    {
        g_autoptr(Play) earlier = g_steal_pointer(&play);
        RunPlan again = *plan;

        again.route = &(Route){.choices = earlier->order};
        play = owners_play_once(owners, &again, result, error);
        ++*count;
        if (play == NULL || !owners_compare(owners, earlier, play, result, &foreign, error))
            return NULL;
        if (repeats + 1 < MAX_REPEATS || !owners_doubt(owners, play))
            continue;
        race_result_add(result->gaps, "one order ran other writes each time that it was repeated");
        if (!owners_compare(owners, play, earlier, result, &foreign, error))
            return NULL;
        break;
    }
    return play != NULL && owners_rewind(owners, error) ? g_steal_pointer(&play) : NULL;
}

/* Did a request's connection send what another process polls with, where that could matter? */
static gboolean
passed_for_poller(const Owners *owners, const Entry *entry, const Play *play)
{
    const Poller *poller = g_hash_table_lookup(owners->pollers, KEY(entry));

    if (entry->side != NO_SIDE || poller == NULL ||
        g_hash_table_contains(owners->pids, GINT_TO_POINTER(poller->pid)) ||
        !g_hash_table_contains(owners->pids, GINT_TO_POINTER(entry->pid)))
        return FALSE;
    ptr_array_foreach(const Entry, other, play->entries)
        if (tables_meet(other->written, entry->read) ||
            (other->side == NO_SIDE && other->pid == entry->pid && writes(other)))
            return TRUE;
    return FALSE;
}

void
owners_report(const Owners *owners, const Play *play, RaceResult *result)
{
    GHashTableIter iterator;
    const Poller *poller;

    ptr_array_foreach(const Entry, entry, play->entries)
        if (passed_for_poller(owners, entry, play))
            race_result_add(result->gaps,
                            "a request's statement was never held or undone, since another "
                            "session keeps sending the same one: %s",
                            entry->sql);
    g_hash_table_iter_init(&iterator, owners->pollers);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *) &poller))
    {
        g_autofree char *sql =
            g_utf8_substring(poller->sql, 0, MIN(QUOTED_SQL, g_utf8_strlen(poller->sql, -1)));

        race_result_add(result->notes, "this runs by itself, so it was never held or undone: %s",
                        sql);
        ptr_array_foreach(const Entry, entry, play->entries)
            if (entry_is_raced_step(entry) && (tables_meet(poller->written, entry->read) ||
                                               tables_meet(poller->written, entry->written)))
                race_result_add(result->gaps,
                                "another session keeps writing to %s, which the requests use",
                                poller->written[0]);
    }
}
