#include "replay/units.h"

#include "containers.h"

static void
unit_free(gpointer data)
{
    ReplayUnit *unit = data;

    g_array_unref(unit->steps);
    g_ptr_array_unref(unit->names);
    g_free(unit);
}

static int
written_number(const TraceStep *step)
{
    return step->repeats != 0 ? step->repeats : step->number;
}

GPtrArray *
units_last_attempts(const Trace *trace)
{
    GPtrArray *attempts = g_ptr_array_new();
    int begun[SCENARIO_MAX_SESSIONS] = {0}; /* the steps before each session's transaction */

    g_ptr_array_set_size(attempts, (int) trace->steps->len);
    array_foreach(const Event, event, trace->events)
    {
        TraceStep *step = event->step;
        guint session = step->step->session;

        if (event->kind != EVENT_ENDED || step->undoes != 0)
            continue;
        attempts->pdata[written_number(step) - 1] = step;
        for (int j = begun[session]; step->retried && j < written_number(step); j++)
            if (((const TraceStep *) trace->steps->pdata[j])->step->session == session)
                attempts->pdata[j] = NULL;
        if (step->ends_transaction && !step->retried)
            begun[session] = written_number(step);
    }
    return attempts;
}

/* The steps of a spec's permutation are sent by no program, and so have no unit. */
static gboolean
share_a_unit(const Trace *trace, const TraceStep *earlier, const TraceStep *later)
{
    return !earlier->ends_transaction || trace->unit == UNIT_SESSION ||
           (later->unit != 0 && later->unit == earlier->unit);
}

static void
add_session(GPtrArray *units, const Trace *trace, guint session, const GPtrArray *attempts)
{
    const TraceStep *previous = NULL;
    ReplayUnit *unit = NULL;

    ptr_array_foreach(const TraceStep, written, trace->steps)
    {
        const TraceStep *last = attempts->pdata[written_index];

        if (written->step->session != session || written->repeats != 0 || written->undoes != 0)
            continue;
        if (unit == NULL || (last != NULL && previous && !share_a_unit(trace, previous, last)))
        {
            guint ordinal = unit != NULL ? unit->ordinal + 1 : 0;

            unit = g_new(ReplayUnit, 1);
            *unit =
                (ReplayUnit){session, ordinal, .steps = g_array_new(FALSE, FALSE, sizeof(UnitStep)),
                             .names = g_ptr_array_new()};
            g_ptr_array_add(units, unit);
        }
        g_array_append_vals(unit->steps,
                            &(UnitStep){written->step, last,
                                        written->skipped || written->reply != NULL,
                                        .begins = !previous || previous->ends_transaction},
                            1);
        previous = last != NULL ? last : previous;
    }
}

static int
compare_ends(gconstpointer a, gconstpointer b)
{
    return (int) (*(ReplayUnit *const *) a)->ended - (int) (*(ReplayUnit *const *) b)->ended;
}

/* Maps the number of each last attempt to its unit. */
static GHashTable *
index_steps(const GPtrArray *units)
{
    GHashTable *index = g_hash_table_new(NULL, NULL);

    ptr_array_foreach(ReplayUnit, unit, units)
        for (guint j = 0; j < unit->steps->len; j++)
            if (unit_step(unit, j)->last != NULL)
                g_hash_table_insert(index, GINT_TO_POINTER(unit_step(unit, j)->last->number), unit);
    return index;
}

static ReplayUnit *
unit_at(GHashTable *index, int step)
{
    return g_hash_table_lookup(index, GINT_TO_POINTER(step));
}

GPtrArray *
units_of_program(const Trace *trace)
{
    GPtrArray *units = g_ptr_array_new_with_free_func(unit_free);
    g_autoptr(GPtrArray) attempts = units_last_attempts(trace);

    for (guint session = 0; session < trace->scenario->sessions->len; session++)
        add_session(units, trace, session, attempts);

    g_autoptr(GHashTable) index = index_steps(units);

    array_foreach(const Event, event, trace->events)
    {
        ReplayUnit *unit = unit_at(index, event->step->number);

        if (unit != NULL)
            unit->ended = event_index;
    }
    g_ptr_array_sort(units, compare_ends);
    return units;
}

/* Drops what a session left open or never came to, and marks what a conflict undid. */
static void
keep_what_ended(ReplayUnit *unit)
{
    gboolean conflict = FALSE;
    guint kept = 0;

    for (guint i = 0; i < unit->steps->len; i++)
    {
        const TraceStep *last = unit_step(unit, i)->last;

        if (last == NULL)
        {
            kept += kept == i && unit_step(unit, i)->reached;
            continue;
        }
        conflict |= (last->reply->error_kind & ERROR_TRANSIENT) != 0;
        if (!last->ends_transaction)
            continue;

        const Result *result = reply_result(last->reply);

        for (; kept <= i; kept++)
            unit_step(unit, kept)->lost =
                conflict && (result == NULL || g_str_equal(result->tag, "ROLLBACK"));
        conflict = FALSE;
    }
    g_array_set_size(unit->steps, kept);
}

/* An edge that is not provisional.  Either end is NULL if it is in no unit. */
typedef struct Link
{
    const ReplayUnit *from;
    ReplayUnit *to;
    gboolean certain;
} Link;

static GArray *
links_of(const GPtrArray *edges, GHashTable *index)
{
    GArray *links = g_array_new(FALSE, FALSE, sizeof(Link));

    ptr_array_foreach(const Edge, edge, edges)
    {
        Link link = {unit_at(index, edge->from_step), unit_at(index, edge->to_step), edge->certain};

        if (!edge->provisional)
            g_array_append_val(links, link);
    }
    return links;
}

static void
count_leader(const ReplayUnit *leader, const GArray *links, int change)
{
    array_foreach(const Link, link, links)
        if (link->from == leader && link->certain && link->to != NULL && link->to != leader)
            link->to->leaders += change;
}

/* Moves each unit after those that certain edges put before it, where it can. */
static void
follow_edges(GPtrArray *units, const GArray *links)
{
    ptr_array_foreach(const ReplayUnit, unit, units)
        count_leader(unit, links, 1);
    for (guint placed = 0; placed < units->len; placed++)
    {
        guint next = placed;

        while (next < units->len && ((const ReplayUnit *) units->pdata[next])->leaders > 0)
            next++;
        if (next < units->len)
            g_ptr_array_insert(units, (int) placed, g_ptr_array_steal_index(units, next));
        count_leader(units->pdata[placed], links, -1);
    }
}

/* A unit that failed on what it read can lie on a cycle, though it committed nothing. */
static gboolean
is_linked(const ReplayUnit *unit, const GArray *links, gboolean across_sessions)
{
    array_foreach(const Link, link, links)
        if ((link->from == unit || link->to == unit) &&
            (!across_sessions || link->from == NULL || link->to == NULL ||
             link->from->session != link->to->session))
            return TRUE;
    return FALSE;
}

static ReplayUnit *
steal_unit(GPtrArray *units, guint index)
{
    const ReplayUnit *unit = units->pdata[index];

    ptr_array_foreach(ReplayUnit, other, units)
        other->ordinal -= other->session == unit->session && other->ordinal > unit->ordinal;
    return g_ptr_array_steal_index(units, index);
}

/* A rollback does not undo these, and a later unit may need them. */
static gboolean
changes_prepared_statements(const ReplayUnit *unit)
{
    for (guint i = 0; i < unit->steps->len; i++)
    {
        const TraceStep *last = unit_step(unit, i)->last;

        for (guint j = 0; last != NULL && j < last->reply->results->len; j++)
        {
            const char *tag = ((const Result *) last->reply->results->pdata[j])->tag;

            if (g_str_equal(tag, "PREPARE") || g_str_has_prefix(tag, "DEALLOCATE"))
                return TRUE;
        }
    }
    return FALSE;
}

GPtrArray *
units_of_history(const Trace *trace)
{
    const Recording *recording = trace->recording;
    GPtrArray *units = units_of_program(trace);
    g_autoptr(GHashTable) aborted = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < units->len; i++)
        keep_what_ended(units->pdata[i]);

    g_autoptr(GHashTable) index = index_steps(units);

    ptr_array_foreach(const Transaction, transaction, recording->transactions)
    {
        ReplayUnit *unit = unit_at(index, transaction->first_step);
        char *name = trace->unit == UNIT_SESSION ? transaction->session : transaction->name;

        if (!transaction_committed(transaction))
            g_hash_table_add(aborted, unit);
        else if (unit == NULL)
        {
            g_ptr_array_set_size(units, 0);
            return units;
        }
        else if (trace->unit != UNIT_SESSION || unit->names->len == 0)
            g_ptr_array_add(unit->names, name);
    }

    g_autoptr(GArray) links = links_of(recording->edges, index);
    g_autoptr(GPtrArray) removed = g_ptr_array_new_with_free_func(unit_free); /* links name them */

    ptr_array_foreach(ReplayUnit, unit, units)
        unit->apart = !is_linked(unit, links, TRUE);
    for (guint i = units->len; i-- > 0;)
    {
        const ReplayUnit *unit = units->pdata[i];
        gboolean is_void = unit->names->len == 0 && g_hash_table_contains(aborted, unit) &&
                           !is_linked(unit, links, FALSE);

        for (guint j = 0; is_void && j < unit->steps->len; j++)
            unit_step(unit, j)->lost = TRUE;
        if (unit->steps->len == 0 || (is_void && !changes_prepared_statements(unit)))
            g_ptr_array_add(removed, steal_unit(units, i));
    }
    follow_edges(units, links);
    return units;
}

gboolean
units_close_cycle(const GPtrArray *units, const GPtrArray *edges)
{
    g_autoptr(GHashTable) index = index_steps(units);

    ptr_array_foreach(const Edge, edge, edges)
    {
        const ReplayUnit *to = unit_at(index, edge->to_step);
        const ReplayUnit *from =
            unit_at(index, ((const Edge *) edges->pdata[(edge_index + 1) % edges->len])->from_step);

        if (to != NULL && from != NULL && to != from)
            return FALSE;
    }
    return TRUE;
}
