/*
 * The statements of a step are sent one by one, each when all sessions are at rest.  So only a
 * statement that was released from a wait ever runs beside another, and the recorder can look
 * at the rows between any two.
 */
#include "engine/mysql/scratch.h"

#include "engine/mysql/graph/recorder.h"
#include "engine/mysql/locks/locks.h"
#include "engine/sessions.h"

/* A wait shows this many microseconds after its statement is sent. */
#define FIRST_LOOK 400

static void
note_sent(gpointer data, const MyConnection *connection)
{
    if (MY_SCRATCH(data)->base.is_inspected)
        locks_note_statement(MY_SCRATCH(data)->locks, connection);
    if (MY_SCRATCH(data)->is_recording)
        recorder_sent(MY_SCRATCH(data)->recorder, connection);
}

static void
note_replied(gpointer data, const MyConnection *connection, const Reply *reply)
{
    if (MY_SCRATCH(data)->is_recording)
        recorder_replied(MY_SCRATCH(data)->recorder, connection, reply);
}

void
my_observer_note_end(MyScratch *scratch, const MyConnection *connection)
{
    if (scratch->is_recording)
        recorder_disconnected(scratch->recorder, connection);
}

static gboolean
note_rest(MyScratch *scratch, GError **error)
{
    return !scratch->is_recording || recorder_rest(scratch->recorder, error);
}

void
my_observer_open(MyScratch *scratch)
{
    scratch->witness = (MyWitness){note_sent, note_replied, scratch};
    scratch->recorder = recorder_new(scratch);
    scratch->locks = locks_new(scratch);
}

void
my_observer_forget(MyScratch *scratch)
{
    if (scratch->locks != NULL)
        locks_forget(scratch->locks);
}

void
my_observer_close(MyScratch *scratch)
{
    scratch->is_recording = FALSE;
    g_clear_pointer(&scratch->recorder, recorder_free);
    g_clear_pointer(&scratch->locks, locks_free);
}

/* The step that was sent last goes on first, as it would if its client did not stop. */
static Connection *
next_held(const Sessions *sessions, guint mover)
{
    for (guint n = 0; n < sessions->count; n++)
        if (sessions->connections[(mover + n) % sessions->count]->held)
            return sessions->connections[(mover + n) % sessions->count];
    return NULL;
}

static gboolean
settle(Sessions *sessions, SessionSet awaited, guint *culprit, GError **error)
{
    guint mover = *culprit;

    if (sessions->first_look == 0)
        sessions->first_look = FIRST_LOOK;
    while (sessions_settle(sessions, awaited, culprit, error) &&
           note_rest(MY_SCRATCH(sessions->scratch), error))
    {
        Connection *held = next_held(sessions, mover);

        if (held == NULL)
            return TRUE;

        /* These waits may be over before the caller hears of them. */
        for (guint i = 0; i < sessions->count; i++)
            sessions->connections[i]->news.waited |= sessions->blockers[i] != 0;
        if (!my_connection_proceed(held, error))
            return FALSE;
    }
    return FALSE;
}

static gboolean
start_recording(Scratch *scratch, Unit unit, GError **error)
{
    return MY_SCRATCH(scratch)->is_recording =
               recorder_begin(MY_SCRATCH(scratch)->recorder, unit, FALSE, error);
}

static gboolean
stop_recording(Scratch *scratch, GError **error G_GNUC_UNUSED)
{
    MY_SCRATCH(scratch)->is_recording = FALSE;
    return TRUE;
}

static gboolean
read_recording(Scratch *scratch, Recording *recording, gboolean brief, GError **error)
{
    return recorder_read(MY_SCRATCH(scratch)->recorder, recording, brief, error);
}

/* A connection of the client's own may have been left in mid-query. */
static void
abandon(Scratch *base)
{
    MyScratch *scratch = MY_SCRATCH(base);

    scratch->is_recording = FALSE;
    scratch->is_broken |= base->observer == NULL || base->observer->busy;
}

const ObserverOps mysql_observer = {.settle = settle,
                                    .find_blockers = locks_find_blockers,
                                    .read_locks = locks_read,
                                    .start_recording = start_recording,
                                    .stop_recording = stop_recording,
                                    .read_recording = read_recording,
                                    .abandon = abandon};
