/*
 * A cycle is complete when its last node commits, so each commit searches only
 * for cycles through that node: forward from its successors, back to itself.
 *
 * That is cheap.  wr and ww edges follow the order of commits, so most nodes
 * have no committed successor when they commit, and no search is made.  If one
 * has, the search stays among the transactions that overlapped it, or overlapped
 * those.
 */
#include "common/plain.h"

#include "common/graph.h"

/* One commit can close as many cycles as it overlapped transactions; a few tell the story. */
#define MAX_CYCLES_PER_COMMIT 16

#define ANY_ROW (-1)
#define ANY_NODE (-1)

typedef struct Arcs
{
    const Arc **items;
    int count;
    int capacity;
} Arcs;

typedef struct Vertex
{
    Arcs out;
    Arcs overwrites; /* the ww edges into it */
    int nsorted;     /* how many of those there were when they were last sorted */
    bool committed;
    bool on_fringe;
    int reported;   /* the commit that last put it in a cycle, counting from 1 */
    int64 visited;  /* the search that last reached it */
    const Arc *via; /* and by which edge */
} Vertex;

struct Graph
{
    Vertex *nodes;
    int *queue; /* room for every node */
    int nnodes;
    int commits;
    int64 searches;
    bool met_a_fringe;
};

/* Which edges a path may take. */
typedef struct Filter
{
    Grade grade;
    EdgeKind kind; /* and those before it */
    int row;
} Filter;

Graph *
graph_create(void)
{
    Graph *graph = palloc0(sizeof(Graph));

    /* Allocated now, so that they grow in this memory context. */
    graph->nodes = palloc(sizeof(Vertex));
    graph->queue = palloc(sizeof(int));
    return graph;
}

void
graph_free(Graph *graph)
{
    for (int i = 0; i < graph->nnodes; i++)
    {
        if (graph->nodes[i].out.items)
            pfree(graph->nodes[i].out.items);
        if (graph->nodes[i].overwrites.items)
            pfree(graph->nodes[i].overwrites.items);
    }
    pfree(graph->nodes);
    pfree(graph->queue);
    pfree(graph);
}

static Vertex *
vertex(Graph *graph, int node)
{
    if (node >= graph->nnodes)
    {
        Size count = Max(2 * (Size) graph->nnodes, (Size) node + 1);

        graph->nodes = repalloc_huge(graph->nodes, count * sizeof(Vertex));
        graph->queue = repalloc_huge(graph->queue, count * sizeof(int));
        memset(&graph->nodes[graph->nnodes], 0, (count - graph->nnodes) * sizeof(Vertex));
        graph->nnodes = (int) count;
    }
    return &graph->nodes[node];
}

static void
push(Arcs *arcs, const Arc *edge)
{
    if (arcs->count == arcs->capacity)
    {
        arcs->capacity = Max(2, 2 * arcs->capacity);

        Size size = arcs->capacity * sizeof(Arc *);

        arcs->items = arcs->items ? repalloc_huge(arcs->items, size) : palloc(size);
    }
    arcs->items[arcs->count++] = edge;
}

void
graph_add_edge(Graph *graph, const Arc *edge)
{
    Vertex *to = vertex(graph, edge->to);

    if (edge->kind == EDGE_WW)
        push(&to->overwrites, edge);
    push(&vertex(graph, edge->from)->out, edge);
}

const Arc *const *
graph_edges_from(Graph *graph, int node, int *count)
{
    *count = vertex(graph, node)->out.count;
    return graph->nodes[node].out.items;
}

static int
compare_overwrites(const void *left, const void *right)
{
    const Arc *a = *(const Arc *const *) left;
    const Arc *b = *(const Arc *const *) right;

    if (a->row != b->row)
        return a->row - b->row;
    return a->from == ANY_NODE ? 0 : a->from - b->from;
}

/*
 * Has the node a ww edge into it on that row, from that node?  Without this, two
 * transactions of many rows would have each edge one way tried with each back.
 */
static bool
overwrote(Vertex *node, int row, int from)
{
    const Arc *wanted = &(Arc){.from = from, .row = row};
    Arcs *arcs = &node->overwrites;

    if (node->nsorted != arcs->count)
        qsort(arcs->items, arcs->count, sizeof(Arc *), compare_overwrites);
    node->nsorted = arcs->count;
    return arcs->count > 0 &&
           bsearch(&wanted, arcs->items, arcs->count, sizeof(Arc *), compare_overwrites);
}

static bool
passes(const Graph *graph, const Arc *edge, Filter filter)
{
    return graph->nodes[edge->to].committed && edge->kind <= filter.kind &&
           arc_grade(edge) <= filter.grade && (filter.row == ANY_ROW || edge->row == filter.row);
}

/*
 * Look, breadth first, for a path that begins with the given edge and returns to
 * its start.  Nodes that the current search has visited are known to have none.
 */
static bool
find_way_back(Graph *graph, const Arc *first, Filter filter)
{
    int head = 0;
    int tail = 0;

    if (graph->nodes[first->to].visited == graph->searches)
        return false;
    graph->nodes[first->to].visited = graph->searches;
    graph->nodes[first->to].via = first;
    graph->queue[tail++] = first->to;
    while (head < tail)
    {
        const Vertex *node = &graph->nodes[graph->queue[head++]];

        CHECK_FOR_INTERRUPTS();
        graph->met_a_fringe |= node->on_fringe;
        for (int i = 0; i < node->out.count; i++)
        {
            const Arc *edge = node->out.items[i];
            Vertex *next = &graph->nodes[edge->to];

            if (next->visited == graph->searches || !passes(graph, edge, filter))
                continue;
            next->visited = graph->searches;
            next->via = edge;
            if (edge->to == first->from)
                return true;
            graph->queue[tail++] = edge->to;
        }
    }
    return false;
}

static bool
is_on_cycle(Graph *graph, int node)
{
    const Filter any = {GRADE_GUARDED, EDGE_RW, ANY_ROW};
    const Vertex *start = &graph->nodes[node];

    graph->searches++;
    for (int i = 0; i < start->out.count; i++)
        if (passes(graph, start->out.items[i], any) &&
            find_way_back(graph, start->out.items[i], any))
            return true;
    return false;
}

/* The best edge that joins the same two nodes and passes the filter, or NULL. */
static const Arc *
best_parallel(const Graph *graph, const Arc *edge, Filter filter, bool prefer_predicate)
{
    const Vertex *from = &graph->nodes[edge->from];
    const Arc *best = NULL;
    int best_rank = PG_INT32_MAX;

    for (int i = 0; i < from->out.count; i++)
    {
        const Arc *other = from->out.items[i];
        int rank = 8 * (int) other->kind + 2 * (int) arc_grade(other) +
                   (other->predicate != prefer_predicate);

        if (other->to == edge->to && passes(graph, other, filter) && rank < best_rank)
        {
            best = other;
            best_rank = rank;
        }
    }
    return best;
}

/* Put the cycle's only rw edge, and the edge before it, on one row if they can be. */
static bool
choose_lost_update(Graph *graph, Cycle *cycle, Grade grade)
{
    Vertex *reader = &graph->nodes[cycle->edges[0]->from];
    const Arc **back = &cycle->edges[cycle->length - 1];

    for (int i = 0; (*back)->kind == EDGE_WW && i < reader->out.count; i++)
    {
        const Arc *stale = reader->out.items[i];

        if (stale->to != cycle->edges[0]->to || arc_grade(stale) > grade ||
            !overwrote(reader, stale->row, (*back)->from))
            continue;

        const Arc *over = best_parallel(graph, *back, (Filter){grade, EDGE_WW, stale->row}, false);

        if (over)
        {
            cycle->edges[0] =
                best_parallel(graph, stale, (Filter){grade, EDGE_RW, stale->row}, false);
            *back = over;
            return true;
        }
    }
    return false;
}

/* Among parallel edges, choose those that give the first code, and start at an rw edge. */
static void
choose_edges(Graph *graph, Cycle *cycle, Grade grade)
{
    const Filter any = {grade, EDGE_RW, ANY_ROW};
    const Arc **chosen = palloc(cycle->length * sizeof(Arc *));
    int start = 0;
    int nrw = 0;

    for (int i = 0; i < cycle->length; i++)
    {
        chosen[i] = best_parallel(graph, cycle->edges[i], any, false);
        if (chosen[i]->kind == EDGE_RW && (nrw++ == 0 || chosen[i]->from < chosen[start]->from))
            start = i;
    }
    for (int i = 0; i < cycle->length; i++)
        cycle->edges[i] = chosen[(start + i) % cycle->length];
    pfree(chosen);
    if (nrw == 1 && !choose_lost_update(graph, cycle, grade))
        cycle->edges[0] = best_parallel(graph, cycle->edges[0], any, true);
}

static void
report_cycle(Graph *graph, int node, Grade grade, CycleHandler handler, void *argument)
{
    Cycle cycle = {NULL, 1};

    for (int at = graph->nodes[node].via->from; at != node; at = graph->nodes[at].via->from)
        cycle.length++;
    cycle.edges = palloc(cycle.length * sizeof(Arc *));
    for (int i = cycle.length - 1, at = node; i >= 0; i--)
    {
        graph->nodes[at].reported = graph->commits;
        cycle.edges[i] = graph->nodes[at].via;
        at = cycle.edges[i]->from;
    }
    choose_edges(graph, &cycle, grade);
    handler(&cycle, argument);
    pfree(cycle.edges);
}

void
graph_set_committed(Graph *graph, int node)
{
    vertex(graph, node)->committed = true;
}

/*
 * For each grade, ways back are tried from the most telling to the least: along
 * the writes of the row that was read, then without another rw edge, then any.
 */
void
graph_commit(Graph *graph, int node, CycleHandler handler, void *argument)
{
    Vertex *start = vertex(graph, node);
    int found = 0;

    graph_set_committed(graph, node);
    graph->commits++;
    graph->met_a_fringe |= start->on_fringe;
    if (!is_on_cycle(graph, node))
        return;
    for (Grade grade = GRADE_CERTAIN; grade <= GRADE_GUARDED; grade++)
        for (EdgeKind kind = EDGE_WW; kind <= EDGE_RW; kind++)
        {
            graph->searches++;
            for (int i = 0; i < start->out.count && found < MAX_CYCLES_PER_COMMIT; i++)
            {
                const Arc *first = start->out.items[i];
                Filter back = {grade, kind, kind == EDGE_WW ? first->row : ANY_ROW};

                if (graph->nodes[first->to].reported == graph->commits ||
                    !passes(graph, first, (Filter){grade, EDGE_RW, ANY_ROW}) ||
                    (back.row != ANY_ROW && !overwrote(start, back.row, ANY_NODE)))
                    continue;
                if (back.row != ANY_ROW)
                    graph->searches++;
                if (!find_way_back(graph, first, back))
                    continue;
                report_cycle(graph, node, grade, handler, argument);
                found++;
                graph->searches++;
            }
        }
}

bool
graph_would_cycle(Graph *graph, const int *nodes, int count)
{
    bool *was = palloc(count * sizeof(bool));

    for (int i = 0; i < count; i++)
    {
        was[i] = vertex(graph, nodes[i])->committed;
        graph_set_committed(graph, nodes[i]);
    }

    bool on_cycle = is_on_cycle(graph, nodes[0]);

    for (int i = count - 1; i >= 0; i--)
        graph->nodes[nodes[i]].committed = was[i];
    pfree(was);
    return on_cycle;
}

void
graph_set_fringe(Graph *graph, int node)
{
    vertex(graph, node)->on_fringe = true;
}

bool
graph_met_a_fringe(const Graph *graph)
{
    return graph->met_a_fringe;
}

/*
 * A depth-first search from the last commit to the first, which fills the order
 * from its end: a node takes its place once all its successors have theirs.
 */
bool
graph_serial_order(Graph *graph, int *nodes, int count)
{
    int *order = palloc((count + 1) * sizeof(int));
    int *next_edge = palloc0((graph->nnodes + 1) * sizeof(int));
    int64 on_path = ++graph->searches;
    int64 placed = ++graph->searches;
    int free_end = count;
    bool acyclic = true;

    for (int i = count - 1; i >= 0 && acyclic; i--)
    {
        int depth = 0;

        if (graph->nodes[nodes[i]].visited != placed)
            graph->queue[depth++] = nodes[i];
        while (depth > 0 && acyclic)
        {
            int at = graph->queue[depth - 1];
            Vertex *node = &graph->nodes[at];

            CHECK_FOR_INTERRUPTS();
            node->visited = on_path;
            if (next_edge[at] == node->out.count)
            {
                node->visited = placed;
                order[--free_end] = at;
                depth--;
                continue;
            }

            int to = node->out.items[next_edge[at]++]->to;

            if (graph->nodes[to].visited == on_path)
                acyclic = false;
            else if (graph->nodes[to].committed && graph->nodes[to].visited != placed)
                graph->queue[depth++] = to;
        }
    }
    if (acyclic && count > 0)
        memcpy(nodes, order, count * sizeof(int));
    pfree(order);
    pfree(next_edge);
    return acyclic;
}
