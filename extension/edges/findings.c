#include "postgres.h"

#include "utils/memutils.h"

#include "edges/edges.h"
#include "edges/findings.h"
#include "edges/guard.h"

static MemoryContext graph_memory; /* holds the findings too */
static int ended_in_graph;

void
findings_reset(void)
{
    graph_memory = AllocSetContextCreate(history_memory, "isolate graph", ALLOCSET_DEFAULT_SIZES);
    ended_in_graph = 0;

    MemoryContext caller = MemoryContextSwitchTo(graph_memory);

    history->graph = graph_create();
    history->findings.count = 0;
    MemoryContextSwitchTo(caller);
}

static const Transaction *
first_of_node(const Transaction *transaction)
{
    return transaction->unit ? transaction->unit->transactions.items[0] : transaction;
}

int
findings_node(const Transaction *transaction)
{
    return first_of_node(transaction)->id;
}

const char *
findings_node_name(const Transaction *transaction)
{
    return first_of_node(transaction)->name;
}

static bool
finishes_node(const Transaction *transaction)
{
    const Unit *unit = transaction->unit;

    return unit ? unit->has_commit && transaction == unit->last_ended : is_committed(transaction);
}

static void
keep_cycle(const Cycle *cycle, void *closer)
{
    Finding *finding = palloc(sizeof(Finding));

    *finding = (Finding){.code = cycle_code(cycle),
                         .certain = true,
                         .closer = closer,
                         .edges = palloc(cycle->length * sizeof(Edge *)),
                         .nedges = cycle->length};
    for (int i = 0; i < cycle->length; i++)
    {
        finding->edges[i] = (const Edge *) cycle->edges[i];
        finding->certain &= cycle->edges[i]->certain;
        finding->guarded |= cycle->edges[i]->guarded;
    }
    vector_push(&history->findings, finding);
}

static void
add_edges(int first)
{
    for (int i = first; i < history->edges.count; i++)
    {
        Edge *edge = history->edges.items[i];

        CHECK_FOR_INTERRUPTS();
        if (edge_is_provisional(edge) || edge->from->part == PART_CONTEXT ||
            edge->to->part == PART_CONTEXT)
            continue;
        edge->arc.from = findings_node(edge->from);
        edge->arc.to = findings_node(edge->to);
        edge->arc.guarded = guard_exists(guard_of(edge));
        if (edge->arc.from != edge->arc.to)
            graph_add_edge(history->graph, &edge->arc);
    }
}

static void
commit_node(Transaction *transaction)
{
    if (transaction->on_fringe)
        graph_set_fringe(history->graph, findings_node(transaction));
    if (transaction->part == PART_CLOSER)
        graph_commit(history->graph, findings_node(transaction), keep_cycle, transaction);
    else if (transaction->part == PART_LINK)
        graph_set_committed(history->graph, findings_node(transaction));
}

void
findings_add_commit(Transaction *transaction, int first_edge)
{
    if (history->has_units)
        return;

    MemoryContext caller = MemoryContextSwitchTo(graph_memory);

    add_edges(first_edge);
    commit_node(transaction);
    MemoryContextSwitchTo(caller);
}

/*
 * A unit's node is never finished: its next transaction can close a cycle or
 * guard an old edge.  So that graph is built anew whenever there is news.
 */
void
findings_finish(void)
{
    if (!history->has_units || ended_in_graph == history->ended.count)
        return;
    MemoryContextDelete(graph_memory);
    findings_reset();

    MemoryContext caller = MemoryContextSwitchTo(graph_memory);

    add_edges(0);
    vector_foreach(Transaction, transaction, history->ended)
        if (finishes_node(transaction))
            commit_node(transaction);
    ended_in_graph = history->ended.count;
    MemoryContextSwitchTo(caller);
}

void
findings_order_serially(void)
{
    int *nodes = palloc((history->ncommitted + 1) * sizeof(int));
    int count = 0;
    int position = 0;

    vector_foreach(Transaction, transaction, history->ended)
    {
        transaction->serial_position = 0;
        if (finishes_node(transaction))
            nodes[count++] = findings_node(transaction);
    }
    if (history->findings.count > 0 || !graph_serial_order(history->graph, nodes, count))
        count = 0;
    for (int i = 0; i < count; i++)
    {
        Transaction *first = history->transactions.items[nodes[i]];

        if (!first->unit)
            first->serial_position = ++position;
        else
            vector_foreach(Transaction, transaction, first->unit->transactions)
                if (is_committed(transaction))
                    transaction->serial_position = ++position;
    }
    pfree(nodes);
}
