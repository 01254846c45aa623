/*
 * The server signals a listener as the sender commits, and the listener passes the news on
 * when it is next outside a transaction, in its own time.  But it does so before it answers
 * another message.  So each such listener is sent an empty one, and nothing is left to timing.
 */
#include "run/notifications.h"

static void
delivery_clear(gpointer data)
{
    g_free(((Delivery *) data)->channel);
    g_free(((Delivery *) data)->payload);
}

/* The session's step among those that have just ended; with NONE, any of them. */
static TraceStep *
ended_step(const Trace *trace, guint first_event, int session)
{
    for (guint i = first_event; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);

        if (event->kind == EVENT_ENDED &&
            (session == NONE || event->step->step->session == (guint) session))
            return event->step;
    }
    return NULL;
}

static void
deliver(Run *run, guint first_event, guint listener, const Notification *news)
{
    Delivery delivery = {listener, NONE, news->channel, news->payload};
    TraceStep *step = ended_step(run->trace, first_event, (int) listener);

    for (guint i = 0; i < run->sessions.count; i++)
        if (run->sessions.connections[i]->pid == news->sender)
            delivery.sender = (int) i;
    step = step != NULL ? step : ended_step(run->trace, first_event, delivery.sender);
    step = step != NULL ? step : ended_step(run->trace, first_event, NONE);
    if (step->deliveries == NULL)
    {
        step->deliveries = g_array_new(FALSE, FALSE, sizeof(Delivery));
        g_array_set_clear_func(step->deliveries, delivery_clear);
    }
    g_array_append_val(step->deliveries, delivery);
}

gboolean
notifications_collect(Run *run, guint first_event, GError **error)
{
    for (guint i = 0; i < run->sessions.count; i++)
    {
        Connection *connection = run->sessions.connections[i];
        Notification news;

        /* In a search, a session tells of its LISTEN only the first time. */
        if (connection->effects & EFFECT_LISTEN)
            run->listeners |= SESSION_BIT(i);

        /* A spec's transcript takes them itself, when isolationtester would. */
        if (!(run->listeners & SESSION_BIT(i)) || connection->busy ||
            connection->listener != NULL || ended_step(run->trace, first_event, NONE) == NULL)
            continue;
        if (!connection->in_transaction && !connection_execute(connection, error, "%s", ""))
            return FALSE;
        while (connection->ops->next_notification(connection, &news))
            deliver(run, first_event, i, &news);
    }
    return TRUE;
}
