/*
 * A search on MySQL.  It can pause between a step's statements, but not inside one; and the
 * server alone decides which of several released waiters goes on first.
 */
#include "engine/mysql/scratch.h"

#include <string.h>

#include "engine/mysql/conflicts.h"
#include "engine/mysql/graph/recorder.h"

/* For a step that has never been seen to wait, in microseconds. */
#define LATE_LOOK 2000

/* Purging is only put off meanwhile, and the undo log grows. */
#define ITERATIONS_PER_GUARD 200

typedef struct MySearch
{
    Saved *saved;
    Conflicts *conflicts;
    MyWitness witness; /* the scratch database's own, which this one stands in for */
    Unit unit;
    guint iterations;
} MySearch;

void
my_search_forget(MyScratch *scratch)
{
    MySearch *search = g_steal_pointer(&scratch->search);

    if (search == NULL)
        return;
    scratch->witness = search->witness;
    scratch->is_recording = FALSE;
    conflicts_free(search->conflicts);
    saved_free(search->saved);
    g_free(search);
}

static void
note_sent(gpointer data, const MyConnection *connection)
{
    const MySearch *search = data;

    if (connection->step != 0)
        conflicts_note_sent(search->conflicts, connection);
    search->witness.sent(search->witness.data, connection);
}

static void
note_replied(gpointer data, const MyConnection *connection, const Reply *reply)
{
    const MySearch *search = data;

    if (connection->step != 0)
        conflicts_note_replied(search->conflicts, connection, reply);
    search->witness.replied(search->witness.data, connection, reply);
}

static gboolean
begin(Scratch *base, Connection *owner G_GNUC_UNUSED, const char *set_up,
      gboolean repeats G_GNUC_UNUSED, Unit unit, gboolean *can_rewind, GError **error)
{
    MyScratch *scratch = MY_SCRATCH(base);
    Saved *saved = saved_new(scratch, set_up, error);

    if (saved == NULL)
        return FALSE;
    scratch->search = g_new(MySearch, 1);
    *scratch->search =
        (MySearch){saved, conflicts_new(saved, scratch->recorder), scratch->witness, unit, 0};
    scratch->witness = (MyWitness){note_sent, note_replied, scratch->search};
    *can_rewind = saved_can_rewind(saved);
    return mysql_observer.start_recording(base, unit, error);
}

static gboolean
settle(Sessions *sessions, const ReleaseOrder *order, SessionSet awaited, guint *culprit,
       GError **error)
{
    Conflicts *conflicts = MY_SCRATCH(sessions->scratch)->search->conflicts;
    const Sessions before = *sessions;
    guint grants[SCENARIO_MAX_SESSIONS];
    guint mover = *culprit;

    for (guint i = 0; i < before.count; i++)
        grants[i] = sessions->connections[i]->news.grants;
    sessions->first_look = order->may_wait ? 0 : LATE_LOOK;
    if (!mysql_observer.settle(sessions, awaited, culprit, error))
        return FALSE;
    conflicts_note_blockers(conflicts, sessions);
    for (guint i = 0; i < before.count; i++)
    {
        const Connection *connection = sessions->connections[i];

        if (sessions->blockers[i] != 0 || (i == mover && connection->news.waited))
            conflicts_note_wait(conflicts, MY(connection));
        if (before.blockers[i] != 0 &&
            (before.blockers[i] != sessions->blockers[i] || connection->news.grants != grants[i]))
        {
            conflicts_note_wait(conflicts, MY(sessions->connections[mover]));
            conflicts_note_wait(conflicts, MY(connection));
        }
    }
    return TRUE;
}

static gboolean
start_afresh(MyScratch *scratch, GString *changes, GError **error)
{
    MySearch *search = scratch->search;
    SavedSet written = conflicts_written(search->conflicts);

    conflicts_free(search->conflicts);
    search->conflicts = conflicts_new(search->saved, scratch->recorder);
    return saved_rewind(search->saved, written, changes, error) &&
           (++search->iterations % ITERATIONS_PER_GUARD != 0 ||
            my_scratch_renew_guard(scratch, error)) &&
           recorder_begin(scratch->recorder, search->unit, TRUE, error);
}

static gboolean
end_iteration(Scratch *base, Turning turning, Iteration *iteration, GError **error)
{
    MyScratch *scratch = MY_SCRATCH(base);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) changes = g_string_new(NULL);
    g_autofree char *anomalies = NULL;
    g_autofree char *gap = NULL;

    conflicts_tell(scratch->search->conflicts, turning, iteration, text);
    if (!recorder_judge(scratch->recorder, &anomalies, &gap, error) ||
        (turning.rewind && !iteration->changed_catalogs && !start_afresh(scratch, changes, error)))
        return FALSE;

    char *cursor = iteration->text = g_strconcat(
        text->str, anomalies, "\n", g_strdelimit(gap, "\n", ' '), "\n", changes->str, NULL);

    iteration->draws = strsep(&cursor, "\n");
    iteration->conflicts = strsep(&cursor, "\n");
    iteration->points = strsep(&cursor, "\n");
    iteration->anomalies = strsep(&cursor, "\n");
    iteration->gap = strsep(&cursor, "\n");
    iteration->changes = cursor;
    return TRUE;
}

/* Nothing is known of where a value goes, so any may be felt. */
static char *
read_flows(Scratch *scratch G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return g_strdup_printf("%c=%c ", PLACE_EVERYWHERE, PLACE_FELT);
}

static gboolean
end(Scratch *scratch, GError **error G_GNUC_UNUSED)
{
    my_search_forget(MY_SCRATCH(scratch));
    return TRUE;
}

static gboolean
resume(Scratch *base, Connection *connection, GError **error)
{
    if (MY_SCRATCH(base)->search != NULL)
        conflicts_note_resumed(MY_SCRATCH(base)->search->conflicts, MY(connection));
    return my_connection_proceed(connection, error);
}

const SearchOps mysql_search = {.begin = begin,
                                .settle = settle,
                                .end_iteration = end_iteration,
                                .read_flows = read_flows,
                                .end = end,
                                .resume = resume};
