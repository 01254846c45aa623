/*
 * The codes follow Atul Adya's thesis, "Weak Consistency" (MIT, 1999), and the
 * names that Martin Kleppmann's Hermitage gives them.
 */
#include "edges/plain.h"

#include "edges/cycle.h"

const CodeNames code_names[] = {
    [CODE_G0] = {"G0", "dirty write", "interleaved writes"},
    [CODE_G1A] = {"G1a", "aborted read"},
    [CODE_G1B] = {"G1b", "intermediate read"},
    [CODE_G1C] = {"G1c", "circular information flow", "interleaved reads and writes"},
    [CODE_OTV] = {"OTV", "observed transaction vanishes"},
    [CODE_P4] = {"P4", "lost update"},
    [CODE_PMP] = {"PMP", "phantom"},
    [CODE_G_SINGLE] = {"G-single", "read skew"},
    [CODE_G2_ITEM] = {"G2-item", "write skew"},
    [CODE_G2] = {"G2", "predicate write skew"},
};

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
