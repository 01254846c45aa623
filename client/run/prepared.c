/*
 * A kept plan is the one that the planner would make now, if all that it was made
 * from stands still.  That is:
 *
 * - The catalogs and the sizes of relations.  An iteration that changes either is void.
 * - The settings.  No step may be a SET, or call set_config() or a function of the scenario's.
 * - Rows, which the planner reads from an index only where it has statistics, and an
 *   index's own bookkeeping, which in a B-tree changes only as it grows.
 * - The values of stable functions and of literals like 'now'; see PREPARED_UNFIT_EFFECTS.
 *
 * The protocol differs as well, in when table locks are taken and an implicit
 * transaction commits.  So no step may be a LOCK, and only what runs inside a
 * transaction block is prepared.
 */
#include "run/prepared.h"

#include "sql/statement.h"

typedef struct PreparedStep
{
    GPtrArray *statements; /* NULL if the step is sent as text */
    gboolean begins;
} PreparedStep;

struct Prepared
{
    guint count;
    PreparedStep steps[]; /* the written ones */
};

static gboolean
is_fit(const Scenario *scenario)
{
    for (guint i = 0; i < scenario->steps->len; i++)
        if (statement_kinds(((const Step *) scenario->steps->pdata[i])->sql.text) &
            (STATEMENT_OTHER | STATEMENT_SET | STATEMENT_PREPARE))
            return FALSE;
    return TRUE;
}

/* One that has worked can be parsed, and one with few rows needs no limit on what is held. */
static gboolean
went_well(const TraceStep *step)
{
    if (step->bound != NULL || step->tied || step->reply == NULL || step->reply->sqlstate != NULL)
        return FALSE;
    for (guint i = 0; i < step->reply->results->len; i++)
        if (((const Result *) step->reply->results->pdata[i])->row_count > TRACE_MAX_ROWS)
            return FALSE;
    return TRUE;
}

/* Takes only queries, perhaps after a BEGIN, with no values to bind. */
static PreparedStep
split_step(const TraceStep *step)
{
    g_autoptr(GPtrArray) texts = statement_split(step->sql);

    if (!went_well(step) || texts->len != step->reply->results->len)
        return (PreparedStep){0};

    gboolean begins = texts->len > 1 && statement_kind(step->sql) == STATEMENT_BEGIN;

    for (guint i = 0; i < texts->len; i++)
        if (!(begins && i == 0) &&
            !(statement_kind(texts->pdata[i]) & (STATEMENT_QUERY | STATEMENT_WRITE)))
            return (PreparedStep){0};
    return (PreparedStep){g_steal_pointer(&texts), begins};
}

Prepared *
prepared_new(const Trace *trace, const Sessions *sessions, GError **error)
{
    if (sessions->scratch->engine->search->can_keep_plans == NULL || !is_fit(trace->scenario) ||
        !sessions->scratch->engine->search->can_keep_plans(sessions->scratch, error))
        return NULL;

    guint count = trace->scenario->steps->len;
    Prepared *prepared = g_malloc0(sizeof(Prepared) + count * sizeof(PreparedStep));

    prepared->count = count;
    for (guint i = 0; i < count; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];
        const GPtrArray *statements = (prepared->steps[i] = split_step(step)).statements;
        Connection *connection = sessions->connections[step->step->session];

        for (guint j = 0; statements != NULL && j < statements->len; j++)
            if (!connection->ops->prepare(connection, statements->pdata[j], step->number, error))
            {
                prepared_free(prepared);
                return NULL;
            }
    }
    return prepared;
}

void
prepared_free(Prepared *prepared)
{
    for (guint i = 0; i < prepared->count; i++)
        g_clear_pointer(&prepared->steps[i].statements, g_ptr_array_unref);
    g_free(prepared);
}

const GPtrArray *
prepared_find(const Prepared *prepared, const TraceStep *step, const Connection *connection)
{
    const PreparedStep *found =
        (guint) step->number <= prepared->count ? &prepared->steps[step->number - 1] : NULL;

    return found != NULL && (found->begins || connection->in_transaction) ? found->statements
                                                                          : NULL;
}
