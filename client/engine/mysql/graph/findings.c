#include "engine/mysql/graph/findings.h"

#include "common/graph.h"
#include "common/observed.h"
#include "containers.h"
#include "engine/mysql/graph/serial.h"

/* One graph over the history's edges.  Its nodes are units, or else whole sessions. */
typedef struct Grouping
{
    History *history;
    gboolean by_session;
    const Txn *closer;
} Grouping;

static Suspect *
add_finding(History *history, Suspect finding)
{
    Suspect *kept = arena_alloc(history->arena, Suspect);

    *kept = finding;
    kept->edges = finding.edges != NULL ? finding.edges : arena_array(history->arena);
    g_ptr_array_add(history->findings, kept);
    return kept;
}

static int
node_of(const Grouping *grouping, const Txn *txn)
{
    return grouping->by_session ? (int) txn->session->index : txn->head->id;
}

static gboolean
is_on_cycle(const History *history, const Speaker *session)
{
    ptr_array_foreach(const Suspect, finding, history->findings)
        ptr_array_foreach(const Dependency, edge, finding->edges)
            if (!finding->by_session && edge->from->session == session)
                return TRUE;
    return FALSE;
}

/* Not if the units have this very cycle, or already have one through each of its sessions. */
static gboolean
is_news(const History *history, const GPtrArray *edges)
{
    gboolean needs_session = FALSE;
    gboolean reaches_further = FALSE;

    ptr_array_foreach(const Dependency, edge, edges)
    {
        const Dependency *next = edges->pdata[(edge_index + 1) % edges->len];

        needs_session |= edge->to->head != next->from->head;
        reaches_further |= !is_on_cycle(history, edge->from->session);
    }
    return needs_session && reaches_further;
}

static void
keep_cycle(const Cycle *cycle, void *argument)
{
    const Grouping *grouping = argument;
    History *history = grouping->history;
    Suspect finding = {cycle_code(cycle), TRUE, .by_session = grouping->by_session,
                       .closer = grouping->closer, .edges = arena_array(history->arena)};

    for (int i = 0; i < cycle->length; i++)
    {
        g_ptr_array_add(finding.edges,
                        history->edges->pdata[((const Dependency *) cycle->edges[i])->id - 1]);
        finding.guarded |= cycle->edges[i]->guarded && !grouping->by_session;
    }
    if (!grouping->by_session || is_news(history, finding.edges))
        add_finding(history, finding);
}

static void
check_serially(History *history, Graph *graph, GArray *nodes)
{
    graph_serial_order(graph, (int *) nodes->data, (int) nodes->len);

    Fit fit = history->gap == NULL
                  ? serial_find_order(history, (int *) nodes->data, (int) nodes->len)
                  : FIT_FOUND;
    int position = 0;

    if (shadow_gap(history->shadow) != NULL)
        return;
    if (fit != FIT_FOUND)
    {
        add_finding(history,
                    (Suspect){CODE_UNNAMED, fit == FIT_NONE,
                              .closer = history->committed->pdata[history->committed->len - 1]});
        return;
    }
    array_foreach(const int, node, nodes)
        ptr_array_foreach(Txn, txn, history->committed)
            if (txn->head->id == *node)
                txn->serial_position = ++position;
}

static void
find_cycles(History *history, gboolean by_session)
{
    const GPtrArray *committed = history->committed;
    Grouping grouping = {history, by_session, NULL};
    Graph *graph = graph_create();
    g_autofree Dependency *copies = g_new(Dependency, history->edges->len);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(int));

    ptr_array_foreach(const Dependency, edge, history->edges)
    {
        Arc *arc = &copies[edge_index].arc;

        copies[edge_index] = *edge;
        arc->from = node_of(&grouping, edge->from);
        arc->to = node_of(&grouping, edge->to);
        if (!edge->provisional && arc->from != arc->to)
            graph_add_edge(graph, arc);
    }
    ptr_array_foreach(const Txn, txn, committed)
    {
        int node = node_of(&grouping, txn);
        gboolean is_last = TRUE;

        for (guint i = txn_index + 1; is_last && i < committed->len; i++)
            is_last = node_of(&grouping, committed->pdata[i]) != node;
        if (!is_last)
            continue;
        grouping.closer = txn;
        graph_commit(graph, node, keep_cycle, &grouping);
        g_array_append_val(nodes, node);
    }
    if (!by_session && history->findings->len == 0)
        check_serially(history, graph, nodes);
    graph_free(graph);
}

static void
observe(GArray *observations, GArray *evidence, Observation observation, const Action *reader,
        const Change *change)
{
    /* A dirty read is no snapshot, so what it saw counts as before what it missed. */
    guint at = observations->len;

    observation.statement = 2 * (int) reader->entry->index + observation.missed;
    observation.writer = change->action->txn->id;
    while (at > 0 &&
           g_array_index(observations, Observation, at - 1).statement > observation.statement)
        at--;
    g_array_insert_val(observations, at, observation);
    g_array_insert_vals(evidence, at, &(Suspect){.reader = reader, .change = change}, 1);
}

static void
find_dirty_reads(History *history, const Txn *txn)
{
    static const Code codes[] = {CODE_G1A, CODE_G1B, CODE_OTV};
    g_autoptr(GArray) observations = g_array_new(FALSE, FALSE, sizeof(Observation));
    g_autoptr(GArray) evidence = g_array_new(FALSE, FALSE, sizeof(Suspect));

    ptr_array_foreach(const Suspect, read, history->dirty_reads)
        if (read->reader->txn == txn)
            observe(observations, evidence,
                    (Observation){.rolled_back = read->code == CODE_G1A,
                                  .intermediate = read->code == CODE_G1B},
                    read->reader, read->change);
    ptr_array_foreach(const Dependency, edge, history->edges)
        if (edge->reader != NULL && edge->reader->txn == txn && !edge->provisional &&
            edge->reader->horizon == HORIZON_DIRTY)
            observe(observations, evidence, (Observation){.missed = edge->arc.kind == EDGE_RW},
                    edge->reader, edge->write->last);
    for (gsize i = 0; i < G_N_ELEMENTS(codes); i++)
    {
        int found =
            observed_find((Observation *) observations->data, (int) observations->len, codes[i]);

        if (found < 0)
            continue;

        Suspect *finding = add_finding(history, g_array_index(evidence, Suspect, found));
        const Txn *writer = finding->change->action->txn;

        finding->code = codes[i];
        finding->certain = TRUE;
        finding->closer = writer->ended > txn->ended ? writer : txn;
    }
}

/* Until its writer ends, nothing can be said of a transaction that rests on a dirty read. */
static gboolean
awaits_writer(const History *history)
{
    ptr_array_foreach(const Txn, txn, history->txns)
        if (txn->ended == 0)
            ptr_array_foreach(const Txn, reader, history->committed)
                if (reader->level == LEVEL_READ_UNCOMMITTED)
                    return TRUE;
    return FALSE;
}

void
findings_find(History *history)
{
    ptr_array_foreach(const Txn, txn, history->committed)
        if (txn->level == LEVEL_READ_UNCOMMITTED)
            find_dirty_reads(history, txn);
    find_cycles(history, FALSE);
    if (history->findings->len == 1 && awaits_writer(history) &&
        ((const Suspect *) history->findings->pdata[0])->code == CODE_UNNAMED)
        g_ptr_array_set_size(history->findings, 0);
    if (history->journal->unit != UNIT_SESSION)
        find_cycles(history, TRUE);
}
