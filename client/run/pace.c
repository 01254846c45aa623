#include "run/pace.h"

#include "common/protocol.h"

/*
 * Microseconds to wait for a reply before asking the server; it doubles each time.
 * A timer that is due before the kernel's next tick is dear to set, so a step that
 * is not expected to wait gets a long one.  One that may gets none at first: on a
 * shared core, it has ended or blocked by the time that the observer gets to run.
 */
#define FIRST_PAUSE 100
#define PATIENT_PAUSE 5000
#define LONGEST_PAUSE 16000

/* The sessions that have not finished, the one that ran last first. */
typedef struct Busy
{
    SessionSet set;
    guint count;
    guint indexes[SCENARIO_MAX_SESSIONS];
    Connection *connections[SCENARIO_MAX_SESSIONS];
} Busy;

static void
list_busy(Sessions *sessions, guint runner, Busy *busy)
{
    busy->set = busy->count = 0;
    for (guint n = 0, i = runner; n < sessions->count; n++, i = (i + 1) % sessions->count)
    {
        sessions->blockers[i] = 0;
        if (!connection_is_busy(sessions->connections[i]))
            continue;
        busy->set |= SESSION_BIT(i);
        busy->indexes[busy->count] = i;
        busy->connections[busy->count++] = sessions->connections[i];
    }
}

static gboolean
receive(Sessions *sessions, guint runner, Busy *busy, guint *culprit, GError **error)
{
    for (guint i = 0; i < busy->count; i++)
        if (!connection_receive(busy->connections[i], error))
        {
            *culprit = busy->indexes[i];
            return FALSE;
        }
    list_busy(sessions, runner, busy);
    return TRUE;
}

/* Sets *running to a session that is neither blocked nor at a gate, or to NONE. */
static gboolean
observe(const Sessions *sessions, Connection *observer, const Busy *busy, SessionSet awaited,
        SessionSet *at_gates, int *running, GError **error)
{
    g_autoptr(GString) pids = g_string_new("{");

    for (guint i = 0; i < busy->count; i++)
        g_string_append_printf(pids, "%s%d", i > 0 ? "," : "", sessions->pids[busy->indexes[i]]);
    g_string_append_c(pids, '}');

    g_autoptr(Reply) reply =
        connection_call(observer, "SELECT isolate.search_observe($1)",
                        &(Parameters){1, .texts = (const char *[]){pids->str}}, error);

    if (reply == NULL)
        return FALSE;

    const char *states = result_value(reply_result(reply), 0, 0);

    *at_gates = 0;
    *running = NONE;
    for (guint i = 0; i < busy->count; i++)
        if (states[i] == SESSION_AT_GATE)
            *at_gates |= SESSION_BIT(busy->indexes[i]);
        else if (states[i] != SESSION_BLOCKED || (awaited & SESSION_BIT(busy->indexes[i])))
            *running = (int) busy->indexes[i];
    return TRUE;
}

static guint
choose_released(const Pacer *pacer, SessionSet released)
{
    return (released & (released - 1)) == 0 ? (guint) __builtin_ctzll(released)
                                            : pacer->choose(pacer->data, released);
}

gboolean
sessions_pace(Sessions *sessions, Connection *observer, const Pacer *pacer, SessionSet awaited,
              double timeout, guint *culprit, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + (gint64) (timeout * G_TIME_SPAN_SECOND);
    gint64 pause = pacer->may_wait ? 0 : PATIENT_PAUSE;
    guint runner = *culprit;
    gboolean expect_reply = TRUE;
    Busy busy;

    for (list_busy(sessions, runner, &busy); busy.count > 0;)
    {
        SessionSet before = busy.set;
        SessionSet at_gates;
        int running;

        if (expect_reply && (!connections_poll(busy.connections, busy.count,
                                               g_get_monotonic_time() + pause, error) ||
                             !receive(sessions, runner, &busy, culprit, error)))
            return FALSE;

        /* A step that ends a transaction has probably released a waiter, whose reply is next. */
        expect_reply = !connection_in_transaction(sessions->connections[runner]);
        if (busy.set != before)
        {
            pause = FIRST_PAUSE;
            continue;
        }
        if (!observe(sessions, observer, &busy, awaited, &at_gates, &running, error) ||
            !receive(sessions, runner, &busy, culprit, error))
            return FALSE;
        if (busy.set != before)
            continue;
        if (running == NONE && at_gates == 0)
            break;
        expect_reply = TRUE;
        pause = running != NONE ? CLAMP(2 * pause, FIRST_PAUSE, LONGEST_PAUSE) : FIRST_PAUSE;
        if (running != NONE && g_get_monotonic_time() > deadline)
        {
            *culprit = (guint) running;
            return settle_time_out(timeout, error);
        }
        if (running != NONE)
            continue;
        runner = choose_released(pacer, at_gates);
        list_busy(sessions, runner, &busy);
        if (!connection_execute(observer, error, "SELECT isolate.search_open_gate(%d)",
                                sessions->pids[runner]))
            return FALSE;
    }
    for (guint i = 0; i < busy.count; i++)
        sessions->blockers[busy.indexes[i]] = ~busy.set; /* for all that is known, any other */
    return TRUE;
}
