#include "common/cycle.h"

const char *const edge_kind_names[] = {[EDGE_WW] = "ww", [EDGE_WR] = "wr", [EDGE_RW] = "rw"};

Grade
arc_grade(const Arc *edge)
{
    return edge->guarded ? GRADE_GUARDED : edge->certain ? GRADE_CERTAIN : GRADE_UNCERTAIN;
}

Code
cycle_code(const Cycle *cycle)
{
    int count[EDGE_RW + 1] = {0};
    bool by_predicate = false;

    for (int i = 0; i < cycle->length; i++)
    {
        count[cycle->edges[i]->kind]++;
        by_predicate |= cycle->edges[i]->kind == EDGE_RW && cycle->edges[i]->predicate;
    }
    if (count[EDGE_RW] == 0)
        return count[EDGE_WR] == 0 ? CODE_G0 : CODE_G1C;
    if (count[EDGE_RW] > 1)
        return by_predicate ? CODE_G2 : CODE_G2_ITEM;

    const Arc *back = cycle->edges[cycle->length - 1];

    if (back->kind == EDGE_WW && back->row == cycle->edges[0]->row)
        return CODE_P4;
    return by_predicate ? CODE_PMP : CODE_G_SINGLE;
}
