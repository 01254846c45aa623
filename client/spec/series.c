#include "spec/series.h"

#include <string.h>

#include "containers.h"
#include "search/orders.h"
#include "replay/serial.h"
#include "spec/permutation.h"
#include "spec/transcript.h"
#include "run/verdict.h"
#include "engine/interrupt.h"

typedef struct Series
{
    const ServerOptions *server;
    const Scenario *scenario;
    const RunOptions *options;
    Watch watch;
    Scratch *scratch;
    Scratch *spare; /* for serial replays, which must not disturb the series; opened on demand */
    TraceHandler handler;
    gpointer data;
    guint count; /* of the traces so far */
} Series;

guint
series_length(const Scenario *scenario, const RunOptions *options)
{
    if (scenario->spec->permutations->len > 0)
        return scenario->spec->permutations->len;
    return MIN(orders_count(scenario),
               options->wanted == WANT_TRANSCRIPT ? G_MAXUINT : SERIES_MAX_ORDERS);
}

static void
warn_of_teardowns(Trace *trace)
{
    const GArray *entries = trace->transcript->entries;

    array_foreach(const Entry, entry, entries)
    {
        const Sql *sql = entry->step ? &entry->step->step->sql : &trace->scenario->spec->teardown;

        if (entry->kind == ENTRY_FAILED_TEARDOWN)
            trace_add_problem(trace, STATUS_PASSED, sql->line, "the teardown failed: %.*s",
                              (int) strcspn(entry->text, "\n"), entry->text);
    }
}

static gboolean
judge(Series *series, Trace *trace, GError **error)
{
    trace->permutation = ++series->count;
    if (series->options->wanted == WANT_TRANSCRIPT)
    {
        verdict_check_run(trace);
        return TRUE;
    }
    if (series->spare == NULL && serial_wants_replay(trace) &&
        (series->spare = scratch_open(series->server, error)) == NULL)
        return FALSE;
    warn_of_teardowns(trace);
    serial_judge(series->spare, trace, series->options);
    verdict_check_expectations(trace);
    return TRUE;
}

static gboolean
hand_over(Series *series, const Trace *trace, GError **error)
{
    return interrupt_check(error) && series->handler(trace, series->data, error);
}

static gboolean
run_listed(Series *series, GError **error)
{
    const GPtrArray *permutations = series->scenario->spec->permutations;

    for (guint i = 0; i < permutations->len; i++)
    {
        guint sent;
        g_autoptr(Trace) trace =
            permutation_run(series->scratch, series->scenario, permutations->pdata[i],
                            series->options, &series->watch, &sent);

        if (!judge(series, trace, error) || !hand_over(series, trace, error))
            return FALSE;
        if (trace->error != NULL)
            break;
    }
    return TRUE;
}

/* Whether the order came to a blocked session while another could have gone on. */
static gboolean
is_impossible(const Trace *trace)
{
    SessionSet blocked = 0;

    for (guint i = 0; trace->error == NULL && i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        if (step->sent && step->reply == NULL)
            blocked |= SESSION_BIT(step->step->session);
        else if (!step->sent && !(blocked & SESSION_BIT(step->step->session)))
            return TRUE;
    }
    return FALSE;
}

/* Each trace is held back until the next is known, so that the last can tell what was left out. */
static gboolean
run_every_order(Series *series, GError **error)
{
    g_autoptr(GArray) moves = orders_first(series->scenario);
    g_autoptr(Trace) held = NULL;
    gboolean skipped = FALSE;
    gboolean more = TRUE;

    for (guint runs = 0;
         more && (series->options->wanted == WANT_TRANSCRIPT || runs < SERIES_MAX_ORDERS); runs++)
    {
        guint sent;
        g_autoptr(Trace) trace = permutation_run(series->scratch, series->scenario, moves,
                                                 series->options, &series->watch, &sent);

        /* Every order that starts the same way would stop at the same move. */
        more = trace->error == NULL && orders_next(moves, sent + 1);
        if (is_impossible(trace))
        {
            skipped = TRUE;
            continue;
        }
        if (!judge(series, trace, error) || (held != NULL && !hand_over(series, held, error)))
            return FALSE;
        g_clear_pointer(&held, trace_free);
        held = g_steal_pointer(&trace);
    }
    if (held == NULL)
        return status_fail(error, STATUS_NO_VERDICT, "%s: none of the first %d orders can happen",
                           series->scenario->source, SERIES_MAX_ORDERS);
    if (skipped)
        trace_add_problem(held, STATUS_PASSED, 0,
                          "orders that give a step to a blocked session cannot happen, and were "
                          "left out");
    if (more)
        trace_add_problem(held, STATUS_NO_VERDICT, 0,
                          "only the first %d orders were tried; list the permutations that matter",
                          SERIES_MAX_ORDERS);
    return hand_over(series, held, error);
}

gboolean
series_run(const ServerOptions *server, const Scenario *scenario, const RunOptions *options,
           TraceHandler handler, gpointer data, GError **error)
{
    ServerOptions stock = *server;

    if (server_engine(server) != ENGINE_POSTGRES)
        return status_fail(error, STATUS_BAD_INPUT,
                           "%s: a spec's permutations run by the rules of PostgreSQL's "
                           "isolationtester; on another engine, explore it",
                           scenario->source);
    stock.stock_waits = TRUE;
    stock.bare = options->wanted == WANT_TRANSCRIPT;

    g_autoptr(Scratch) scratch = scratch_open(&stock, error);
    Series series = {server,  scenario, options, watch_for(scenario), scratch, NULL,
                     handler, data,     0};

    if (scratch == NULL)
        return FALSE;

    gboolean ok =
        (scenario->spec->permutations->len > 0 ? run_listed : run_every_order)(&series, error);

    g_clear_pointer(&series.spare, scratch_close);
    return ok;
}
