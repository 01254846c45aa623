#include "search/outcome.h"

#include "catalog/pg_type_d.h"

static guint64
outcome_without_rows(const TraceStep *step)
{
    guint64 digest = digest_text(0, step->reply != NULL ? step->reply->sqlstate : "unfinished");

    for (guint i = 0; step->reply != NULL && i < step->reply->results->len; i++)
        digest = digest_text(digest, ((const Result *) step->reply->results->pdata[i])->tag);
    return digest;
}

guint64
outcome_of_step(const TraceStep *step)
{
    guint64 digest = outcome_without_rows(step);

    for (guint i = 0; step->reply != NULL && i < step->reply->results->len; i++)
        digest = digest_mix(digest, result_digest(step->reply->results->pdata[i]));
    return digest;
}

static gboolean
is_stamp(const Course *course, guint type)
{
    if (type == UUIDOID)
        return (course->effects & EFFECT_UUID) != 0;
    return (course->effects & (EFFECT_START_TIME | EFFECT_CLOCK)) &&
           (type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == TIMETZOID ||
            type == TIMEOID || type == INTERVALOID);
}

static guint64
result_without_stamps(const Course *course, const Result *result)
{
    guint64 digest = 0;
    gboolean stamped = FALSE;

    for (guint i = 0; i < result->types->len; i++)
        stamped |= is_stamp(course, g_array_index(result->types, guint, i));
    if (!stamped)
        return result_digest(result);
    for (guint row = 0; row < result->rows->len; row++)
    {
        guint64 own = 0;

        for (guint i = 0; i < result->types->len; i++)
        {
            const char *value = result_value(result, row, i);

            stamped = value != NULL && is_stamp(course, g_array_index(result->types, guint, i));
            own = digest_text(own, stamped ? "" : value);
        }
        digest += own;
    }
    return digest;
}

guint64
outcome_without_stamps(const Course *course, const TraceStep *step)
{
    guint64 digest = outcome_without_rows(step);

    for (guint i = 0; step->reply != NULL && i < step->reply->results->len; i++)
        digest = digest_mix(digest, result_without_stamps(course, step->reply->results->pdata[i]));
    return digest;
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

guint64
outcome_of_run(const Course *course, const Trace *trace, guint64 tables, const Bits *untrusted,
               double *renamings)
{
    guint64 sessions[SCENARIO_MAX_SESSIONS] = {0};
    guint64 digest = tables;

    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);

        if (event->kind != EVENT_SENT)
            continue;

        int index = course_index(course, event->step);
        int origin = index != NONE ? course->origins[index] : NONE;
        guint64 *own = &sessions[event->step->step->session];

        *own =
            digest_mix(digest_mix(*own, origin), origin != NONE && bits_has(untrusted, origin)
                                                     ? outcome_without_rows(event->step)
                                                     : outcome_without_stamps(course, event->step));
    }

    /* The multinomial coefficient of each set of twins, built up a session at a time. */
    *renamings = 1;
    for (guint i = 0; i < trace->scenario->sessions->len; i++)
    {
        guint twins = 0;
        guint alike = 0;

        for (guint j = 0; j <= i; j++)
            if (course->twin_of[j] == course->twin_of[i])
            {
                twins++;
                alike += sessions[j] == sessions[i];
            }
        *renamings = *renamings * twins / alike;
        digest += digest_mix(sessions[i], course->twin_of[i]);
    }
    return digest;
}
