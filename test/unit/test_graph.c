/*
 * Cycles and their codes, on histories that a healthy server would never show too.
 */
#include "common/plain.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "common/graph.h"

#define MAX_NODES 8

#define EDGE(from, kind, to, row, ...)                                                             \
    {                                                                                              \
        from, to, row, EDGE_##kind, __VA_ARGS__                                                    \
    }
#define ITEM(from, kind, to, row) EDGE(from, kind, to, row, .certain = true)
#define PREDICATE(from, to, row) EDGE(from, RW, to, row, .predicate = true, .certain = true)

typedef struct Found
{
    int count;
    Code code;
    Grade grade;
    int length;
    int start;
} Found;

static void
note_first(const Cycle *cycle, void *argument)
{
    Found *found = argument;

    for (int i = 0; i < cycle->length; i++)
        assert_int_equal(cycle->edges[i]->to, cycle->edges[(i + 1) % cycle->length]->from);
    if (found->count++ > 0)
        return;
    found->code = cycle_code(cycle);
    found->length = cycle->length;
    found->start = cycle->edges[0]->from;
    for (int i = 0; i < cycle->length; i++)
        found->grade = Max(found->grade, arc_grade(cycle->edges[i]));
}

static Graph *
graph_of(const Arc *edges, int count)
{
    Graph *graph = graph_create();

    for (int i = 0; i < count; i++)
        graph_add_edge(graph, &edges[i]);
    return graph;
}

static Found
commit_all(Graph *graph, int nodes)
{
    Found found = {0};

    for (int node = 0; node < nodes; node++)
        graph_commit(graph, node, note_first, &found);
    return found;
}

#define FIND(nodes, ...)                                                                           \
    commit_all(graph_of((Arc[]){__VA_ARGS__}, sizeof((Arc[]){__VA_ARGS__}) / sizeof(Arc)), nodes)

static void
assert_code(Found found, const char *code)
{
    assert_int_equal(found.count, 1);
    assert_string_equal(anomaly_kinds[found.code].code, code);
}

static void
each_shape_has_its_code(void **state)
{
    assert_code(FIND(2, ITEM(0, WW, 1, 1), ITEM(1, WW, 0, 2)), "G0");
    assert_code(FIND(2, ITEM(0, WR, 1, 1), ITEM(1, WW, 0, 2)), "G1c");
    assert_code(FIND(2, ITEM(1, RW, 0, 1), ITEM(0, WW, 1, 1)), "P4");
    assert_code(FIND(2, PREDICATE(1, 0, 1), ITEM(0, WR, 1, 1)), "PMP");
    assert_code(FIND(2, ITEM(1, RW, 0, 1), ITEM(0, WW, 1, 2)), "G-single");
    assert_code(FIND(2, ITEM(1, RW, 0, 1), ITEM(0, RW, 1, 2)), "G2-item");
    assert_code(FIND(2, ITEM(1, RW, 0, 1), PREDICATE(0, 1, 2)), "G2");
}

static void
parallel_edges_give_the_first_code_that_fits(void **state)
{
    assert_code(FIND(2, ITEM(1, RW, 0, 1), PREDICATE(1, 0, 2), ITEM(1, RW, 0, 3), ITEM(0, RW, 1, 4),
                     ITEM(0, WR, 1, 5), ITEM(0, WW, 1, 6), ITEM(0, WW, 1, 3)),
                "P4");
    assert_code(FIND(2, ITEM(1, RW, 0, 1), PREDICATE(1, 0, 2), ITEM(0, WR, 1, 3)), "PMP");
    assert_code(FIND(2, PREDICATE(1, 0, 1), ITEM(1, RW, 0, 2), ITEM(0, RW, 1, 3)), "G2-item");
}

static void
a_lost_update_is_followed_along_its_row(void **state)
{
    Found found =
        FIND(3, ITEM(2, RW, 0, 1), ITEM(0, WR, 2, 2), ITEM(0, WW, 1, 1), ITEM(1, WW, 2, 1));

    assert_code(found, "P4");
    assert_int_equal(found.length, 3);
    assert_int_equal(found.start, 2);
}

static void
a_cycle_needs_every_node_committed(void **state)
{
    assert_int_equal(FIND(2, ITEM(0, RW, 1, 1), ITEM(1, RW, 2, 2), ITEM(2, RW, 0, 3)).count, 0);
    assert_int_equal(FIND(3, ITEM(0, RW, 1, 1), ITEM(1, RW, 2, 2), ITEM(2, RW, 0, 3)).count, 1);
}

static void
a_weaker_edge_is_used_only_when_needed(void **state)
{
    Arc guarded = EDGE(1, RW, 0, 1, .certain = true, .guarded = true);
    Arc uncertain = EDGE(1, RW, 0, 2, .certain = false);

    assert_int_equal(FIND(2, guarded, ITEM(0, WW, 1, 1)).grade, GRADE_GUARDED);
    assert_int_equal(FIND(2, guarded, uncertain, ITEM(0, WW, 1, 1)).grade, GRADE_UNCERTAIN);
    assert_int_equal(FIND(2, guarded, uncertain, ITEM(1, RW, 0, 3), ITEM(0, WW, 1, 1)).grade,
                     GRADE_CERTAIN);
}

static void
trying_a_commit_leaves_no_trace(void **state)
{
    Arc edges[] = {ITEM(0, RW, 1, 1), ITEM(1, RW, 0, 2)};
    Graph *graph = graph_of(edges, 2);

    assert_true(graph_would_cycle(graph, (int[]){0, 1, 0}, 3));
    assert_false(graph_would_cycle(graph, (int[]){0}, 1));
}

static uint32
next_random(uint32 *seed, uint32 below)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 16) % below;
}

/* By transitive closure, which shares no code with the search. */
static bool
has_cycle(const Arc *edges, int count, Grade grade)
{
    bool reaches[MAX_NODES][MAX_NODES] = {0};
    bool found = false;

    for (int i = 0; i < count; i++)
        reaches[edges[i].from][edges[i].to] |= arc_grade(&edges[i]) <= grade;
    for (int via = 0; via < MAX_NODES; via++)
        for (int from = 0; from < MAX_NODES; from++)
            for (int to = 0; to < MAX_NODES; to++)
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
    for (int node = 0; node < MAX_NODES; node++)
        found |= reaches[node][node];
    return found;
}

static void
note_gravest(const Cycle *cycle, void *gravest)
{
    Found found = {0};

    note_first(cycle, &found);
    *(int *) gravest = Min(*(int *) gravest, (int) found.grade);
}

static void
check_random_graph(uint32 seed)
{
    Arc edges[2 * MAX_NODES];
    int count = 1 + (int) next_random(&seed, lengthof(edges));
    int order[MAX_NODES];
    int place[MAX_NODES];
    int gravest = GRADE_GUARDED + 1;

    for (int i = 0; i < count; i++)
    {
        edges[i].from = (int) next_random(&seed, MAX_NODES);
        edges[i].to = (edges[i].from + 1 + (int) next_random(&seed, MAX_NODES - 1)) % MAX_NODES;
        edges[i].row = (int) next_random(&seed, 3);
        edges[i].kind = (EdgeKind) next_random(&seed, 3);
        edges[i].predicate = next_random(&seed, 2);
        edges[i].certain = next_random(&seed, 4) > 0;
        edges[i].guarded = next_random(&seed, 6) == 0;
    }

    Graph *graph = graph_of(edges, count);

    for (int node = 0; node < MAX_NODES; node++)
        graph_commit(graph, order[node] = node, note_gravest, &gravest);
    for (Grade grade = GRADE_CERTAIN; grade <= GRADE_GUARDED; grade++)
        assert_int_equal(gravest <= (int) grade, has_cycle(edges, count, grade));
    assert_int_equal(graph_serial_order(graph, order, MAX_NODES), gravest > GRADE_GUARDED);
    for (int i = 0; i < MAX_NODES; i++)
        place[order[i]] = i;
    for (int i = 0; gravest > GRADE_GUARDED && i < count; i++)
        assert_true(place[edges[i].from] < place[edges[i].to]);
    graph_free(graph);
}

static void
random_graphs_get_their_gravest_cycle_or_a_serial_order(void **state)
{
    for (uint32 seed = 1; seed <= 5000; seed++)
        check_random_graph(seed);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_has_its_code),
        cmocka_unit_test(parallel_edges_give_the_first_code_that_fits),
        cmocka_unit_test(a_lost_update_is_followed_along_its_row),
        cmocka_unit_test(a_cycle_needs_every_node_committed),
        cmocka_unit_test(a_weaker_edge_is_used_only_when_needed),
        cmocka_unit_test(trying_a_commit_leaves_no_trace),
        cmocka_unit_test(random_graphs_get_their_gravest_cycle_or_a_serial_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
