/*
 * Waiting for rest in a search.  The extension runs no deadlock timer there, and stops each
 * released waiter at a gate before it goes on; see extension/search/gate.c.  So when every
 * busy session is blocked or at a gate, nothing moves until the client opens one, and the
 * order in which waiters go on is the search's choice and not the kernel's.
 */
#include "common/protocol.h"
#include "engine/postgres/scratch.h"
#include "engine/sessions.h"

/*
 * Microseconds to wait for a reply before asking the server; it doubles each time.
 * A timer that is due before the kernel's next tick is dear to set, so a step that
 * is not expected to wait gets a long one.  One that may gets none at first: on a
 * shared core, it has ended or blocked by the time that the observer gets to run.
 */
#define FIRST_PAUSE 100
#define PATIENT_PAUSE 5000
#define LONGEST_PAUSE 16000

/* Sets *running to a session that is neither blocked nor at a gate, or to NONE. */
static gboolean
observe(Connection *observer, const Pending *busy, SessionSet awaited, SessionSet *at_gates,
        int *running, GError **error)
{
    g_autoptr(GString) pids = g_string_new("{");

    for (guint i = 0; i < busy->count; i++)
        g_string_append_printf(pids, "%s%d", i > 0 ? "," : "", busy->connections[i]->pid);
    g_string_append_c(pids, '}');

    g_autoptr(Reply) reply = connection_call(observer, "SELECT isolate.search_observe($1)", 1,
                                             (const char *[]){pids->str}, error);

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
choose_released(const ReleaseOrder *order, SessionSet released)
{
    return (released & (released - 1)) == 0 ? (guint) __builtin_ctzll(released)
                                            : order->choose(order->data, released);
}

gboolean
release_in_order(Sessions *sessions, const ReleaseOrder *order, SessionSet awaited, guint *culprit,
                 GError **error)
{
    Connection *observer = sessions->scratch->observer;
    gint64 deadline = seconds_from_now(sessions->timeout);
    gint64 pause = order->may_wait ? 0 : PATIENT_PAUSE;
    guint runner = *culprit;
    gboolean expect_reply = TRUE;
    Pending busy;

    for (sessions_list_pending(sessions, runner, &busy); busy.count > 0;)
    {
        SessionSet before = busy.set;
        SessionSet at_gates;
        int running;

        if (expect_reply && (!sessions_poll(&busy, g_get_monotonic_time() + pause, error) ||
                             !sessions_receive(sessions, runner, &busy, culprit, error)))
            return FALSE;

        /* A step that ends a transaction has probably released a waiter, whose reply is next. */
        expect_reply = !sessions->connections[runner]->in_transaction;
        if (busy.set != before)
        {
            pause = FIRST_PAUSE;
            continue;
        }
        if (!observe(observer, &busy, awaited, &at_gates, &running, error) ||
            !sessions_receive(sessions, runner, &busy, culprit, error))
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
            return sessions_time_out(sessions, error);
        }
        if (running != NONE)
            continue;
        runner = choose_released(order, at_gates);
        sessions_list_pending(sessions, runner, &busy);
        if (!search_open_gate(sessions->scratch, sessions->connections[runner], error))
            return FALSE;
    }
    for (guint i = 0; i < busy.count; i++)
        sessions->blockers[busy.indexes[i]] = ~busy.set; /* for all that is known, any other */
    return TRUE;
}
