/*
 * These cycles come from a second graph over the same edges, whose nodes are groups of a
 * session's transactions.
 *
 * In a short history, such as a scenario's, a group is a whole session.  In a longer one a
 * session is a connection that serves request after request, and any two that share a row are
 * on a cycle that means nothing.  There a group is what one request in autocommit looks like: a
 * few transactions that only read, and the next, which writes.  Even so its reads may be other
 * requests', so only the two races that such a request has are told: it overwrites a row that
 * changed after it read it, or tries to and goes on; or it and another each miss the other's write
 * to one table.
 *
 * A connection that is brief, and that a new one follows, is likely to have served one request.
 * So those are also taken whole, which finds a race that spans several writes.
 *
 * A transaction that the application has put in a named unit is never regrouped.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "compat.h"
#include "edges/edges.h"
#include "edges/findings.h"
#include "edges/sessions.h"

#define MAX_SHORT_HISTORY 50 /* commits */
#define MAX_BRIEF_SESSION (MAX_SHORT_HISTORY / 2)
#define MAX_READS_IN_REQUEST 8

/* An edge as the second graph has it. */
typedef struct GroupArc
{
    Arc arc; /* first, so that an Arc is its GroupArc */
    const Edge *edge;
} GroupArc;

/* A node is the id of one of its transactions. */
typedef struct GroupNode
{
    Transaction *closer; /* the last to commit */
    bool regrouped;      /* it is more than a node of the first graph */
    bool on_finding;     /* one of its transactions is on a cycle that is already known */
} GroupNode;

typedef struct Grouping
{
    bool by_request;
    Moment last_arrival; /* if not 0, only brief sessions that had ended by then are looked at */
    int *node_of;        /* by transaction id */
    GroupNode *nodes;
    Map rereads; /* by node and row: the latest read with a wr edge, in a query with no write */
    List *notes;
} Grouping;

/* A scenario's steps are tagged, and its units are inferred. */
static bool
is_in_named_unit(const Transaction *transaction)
{
    return transaction->unit && transaction->last_statement->event->step == 0;
}

static void
regroup(Grouping *grouping, const Transaction *member, const Transaction *head)
{
    int node = grouping->node_of[head->id];

    grouping->nodes[node].regrouped |= grouping->node_of[member->id] != node;
    grouping->node_of[member->id] = node;
}

static bool
is_left_out(const Grouping *grouping, const Session *session)
{
    const Vector *all = &session->transactions;
    const Transaction *last = all->items[all->count - 1];

    return grouping->last_arrival != 0 &&
           (all->count > MAX_BRIEF_SESSION || last->end == 0 || last->end > grouping->last_arrival);
}

/* Back to front, so that a writer is met before the reads that lead up to it. */
static void
group_session(Grouping *grouping, const Session *session)
{
    const Transaction *head = NULL;
    int reads = 0;

    for (int i = session->transactions.count - 1; i >= 0; i--)
    {
        const Transaction *transaction = session->transactions.items[i];

        if (!is_committed(transaction))
            continue;
        if (is_in_named_unit(transaction) || (grouping->by_request && transaction->unit))
            head = NULL;
        else if (grouping->by_request ? transaction->kept_writes > 0 : !head)
        {
            head = transaction;
            reads = 0;
        }
        else if (head && (!grouping->by_request || ++reads <= MAX_READS_IN_REQUEST))
            regroup(grouping, transaction, head);
    }
}

static GroupNode *
node_at(const Grouping *grouping, const Transaction *transaction)
{
    return &grouping->nodes[grouping->node_of[transaction->id]];
}

static void
mark_known(const Grouping *grouping, const Finding *finding)
{
    for (int i = 0; i < finding->nedges; i++)
        node_at(grouping, finding->edges[i]->from)->on_finding = true;
}

/* Returns whether the nodes differ from those of the first graph. */
static bool
group_transactions(Grouping *grouping)
{
    bool regrouped = false;

    vector_foreach(const Transaction, transaction, history->transactions)
        grouping->node_of[transaction->id] = findings_node(transaction);
    vector_foreach(const Transaction, transaction, history->transactions)
        if (transaction == transaction->session->transactions.items[0] &&
            !is_left_out(grouping, transaction->session))
            group_session(grouping, transaction->session);
    vector_foreach(Transaction, transaction, history->ended)
        if (is_committed(transaction))
        {
            node_at(grouping, transaction)->closer = transaction;
            regrouped |= node_at(grouping, transaction)->regrouped;
        }
    vector_foreach(const Finding, finding, history->findings)
        mark_known(grouping, finding);
    foreach_ptr(const Finding, note, grouping->notes)
        mark_known(grouping, note);
    return regrouped;
}

static bool
joins_two_nodes(const Grouping *grouping, const Edge *edge)
{
    return is_committed(edge->from) && is_committed(edge->to) && !edge_is_provisional(edge) &&
           node_at(grouping, edge->from) != node_at(grouping, edge->to) &&
           !is_left_out(grouping, edge->from->session) && !is_left_out(grouping, edge->to->session);
}

/* A request that reads a row anew, as a retry does, is taken to act on that reading. */
static bool
is_superseded(const Grouping *grouping, const Edge *edge)
{
    const Read *reread =
        map_get(&grouping->rereads, grouping->node_of[edge->from->id], edge->arc.row);

    return edge->arc.kind == EDGE_RW && reread && reread->moment > edge->read->moment;
}

static void
note_reread(Grouping *grouping, const Edge *edge)
{
    const Read **latest = (const Read **) map_slot(&grouping->rereads,
                                                   grouping->node_of[edge->to->id], edge->arc.row);

    if (!*latest || (*latest)->moment < edge->read->moment)
        *latest = edge->read;
}

static void
add_arcs(Grouping *grouping, Graph *graph)
{
    vector_foreach(const Edge, edge, history->edges)
        if (grouping->by_request && edge->arc.kind == EDGE_WR && !edge->read->statement->wrote &&
            !edge->read->statement->event->modifies && joins_two_nodes(grouping, edge))
            note_reread(grouping, edge);
    vector_foreach(const Edge, edge, history->edges)
    {
        CHECK_FOR_INTERRUPTS();
        if (!joins_two_nodes(grouping, edge) || is_superseded(grouping, edge))
            continue;

        GroupArc *arc = palloc(sizeof(GroupArc));

        *arc = (GroupArc){edge->arc, edge};
        arc->arc.from = grouping->node_of[edge->from->id];
        arc->arc.to = grouping->node_of[edge->to->id];
        graph_add_edge(graph, &arc->arc);
    }
    map_free(&grouping->rereads);
}

static bool
is_race_of_requests(const Finding *note)
{
    const Edge **edges = note->edges;

    if (note->code == CODE_P4)
        return edges[0]->from->kept_writes == 0;
    if (note->nedges == 2 && edges[0]->arc.kind == EDGE_RW && edges[1]->arc.kind == EDGE_WR)
        return edges[0]->arc.row == edges[1]->arc.row && edges[1]->read->statement->event->modifies;
    return note->nedges == 2 && edges[1]->arc.kind == EDGE_RW &&
           edges[0]->write->row->table == edges[1]->write->row->table;
}

/* Not if the first graph has this very cycle, or already has one through each of its nodes. */
static bool
is_news(const Grouping *grouping, const Finding *note)
{
    bool needs_session = false;
    bool reaches_further = false;

    for (int i = 0; i < note->nedges; i++)
    {
        const Transaction *next = note->edges[(i + 1) % note->nedges]->from;

        needs_session |= findings_node(note->edges[i]->to) != findings_node(next);
        reaches_further |= !node_at(grouping, next)->on_finding;
    }
    return needs_session && reaches_further;
}

static void
keep_cycle(const Cycle *cycle, void *argument)
{
    Grouping *grouping = argument;
    Finding *note = palloc(sizeof(Finding));

    *note = (Finding){.code = cycle_code(cycle),
                      .certain = true,
                      .by_session = true,
                      .edges = palloc(cycle->length * sizeof(Edge *)),
                      .nedges = cycle->length};
    for (int i = 0; i < cycle->length; i++)
    {
        const Edge *edge = note->edges[i] = ((const GroupArc *) cycle->edges[i])->edge;
        Transaction *later = edge->from->end > edge->to->end ? edge->from : edge->to;

        note->certain &= edge->arc.certain;
        if (!note->closer || later->end > note->closer->end)
            note->closer = later;
    }
    if (is_news(grouping, note) && (!grouping->by_request || is_race_of_requests(note)))
        grouping->notes = lappend(grouping->notes, note);
}

static List *
add_notes(Grouping grouping)
{
    int count = history->transactions.count + 1;

    grouping.node_of = palloc(count * sizeof(int));
    grouping.nodes = palloc0(count * sizeof(GroupNode));
    if (!group_transactions(&grouping))
        return grouping.notes;

    Graph *graph = graph_create();

    add_arcs(&grouping, graph);
    vector_foreach(const Transaction, transaction, history->ended)
    {
        const GroupNode *node = node_at(&grouping, transaction);

        if (node->closer != transaction)
            continue;
        if (node->regrouped || !grouping.by_request)
            graph_commit(graph, grouping.node_of[transaction->id], keep_cycle, &grouping);
        else
            graph_set_committed(graph, grouping.node_of[transaction->id]);
    }
    return grouping.notes;
}

static List *
find_notes(void)
{
    Moment last_arrival = 0;

    if (history->ncommitted <= MAX_SHORT_HISTORY)
        return add_notes((Grouping){0});
    vector_foreach(const Transaction, transaction, history->transactions)
        if (transaction == transaction->session->transactions.items[0])
            last_arrival = transaction->event->event.moment;
    return add_notes((Grouping){.last_arrival = last_arrival,
                                .notes = add_notes((Grouping){.by_request = true})});
}

List *
sessions_notes(void)
{
    SessionNotes *known = &history->session_notes;

    if (history->by_session || known->ended == history->ended.count)
        return known->notes;
    if (known->memory)
        MemoryContextDelete(known->memory);
    *known = (SessionNotes){0};
    known->memory =
        AllocSetContextCreate(history_memory, "isolate sessions", ALLOCSET_DEFAULT_SIZES);

    MemoryContext caller = MemoryContextSwitchTo(known->memory);

    known->notes = find_notes();
    known->ended = history->ended.count;
    MemoryContextSwitchTo(caller);
    return known->notes;
}
