#include "search/outcome.h"

#include "replay/outcome.h"
#include "replay/trace_values.h"

static guint64
digest_step(const TraceStep *step, gboolean with_rows, guint kinds, gboolean in_any_order)
{
    const Reply *reply = step->reply;
    guint64 digest = digest_text(0, reply != NULL ? reply->sqlstate : "unfinished");

    for (guint i = 0; reply != NULL && i < reply->results->len; i++)
    {
        const Result *result = reply->results->pdata[i];

        digest = with_rows ? digest_mix(digest, outcome_digest(result, kinds, in_any_order))
                           : digest_text(digest, result->tag);
    }
    return digest;
}

guint64
outcome_of_step(const TraceStep *step, guint effects)
{
    return digest_step(step, TRUE, new_kinds_of(effects), TRUE);
}

guint64
outcome_of_tables(const Trace *trace)
{
    guint64 digest = 0;

    for (guint i = 0; i < trace->tables->len; i++)
    {
        const Table *table = trace->tables->pdata[i];

        digest += digest_text(result_digest(table->contents), table->name);
    }
    return digest;
}

static void
digest_deliveries(const GArray *deliveries, guint64 *heard)
{
    for (guint i = 0; deliveries != NULL && i < deliveries->len; i++)
    {
        const Delivery *delivery = &g_array_index(deliveries, Delivery, i);

        heard[delivery->listener] = digest_text(
            digest_text(heard[delivery->listener], delivery->channel), delivery->payload);
    }
}

guint64
outcome_of_run(const SearchSpace *space, const Trace *trace, guint64 tables, const Bits *untrusted,
               double *renamings)
{
    guint64 sessions[SCENARIO_MAX_SESSIONS] = {0};
    guint64 heard[SCENARIO_MAX_SESSIONS] = {0};
    guint64 digest = tables;
    guint kinds = untrusted != NULL ? new_kinds_of(space->effects) : 0;

    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);

        if (event->kind == EVENT_ENDED)
            digest_deliveries(event->step->deliveries, heard);
        if (event->kind != EVENT_SENT)
            continue;

        int index = space_index(space, event->step);
        int origin = index != NONE ? space->origins[index] : NONE;
        guint64 *own = &sessions[event->step->step->session];
        gboolean trusted = untrusted == NULL || origin == NONE || !bits_has(untrusted, origin);

        *own =
            digest_mix(digest_mix(*own, origin), digest_step(event->step, trusted, kinds, FALSE));
    }

    /* The multinomial coefficient of each set of twins, built up a session at a time. */
    *renamings = 1;
    for (guint i = 0; i < trace->scenario->sessions->len; i++)
    {
        guint twins = 0;
        guint alike = 0;

        sessions[i] += heard[i];
        for (guint j = 0; j <= i; j++)
            if (space->twin_of[j] == space->twin_of[i])
            {
                twins++;
                alike += sessions[j] == sessions[i];
            }
        *renamings = *renamings * twins / alike;
        digest += digest_mix(sessions[i], space->twin_of[i]);
    }
    return digest;
}
