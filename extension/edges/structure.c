/*
 * SSI's own lists are not enough to go by: the conflict that causes an
 * immediate failure is never stored, and those of finished transactions are
 * summarised.  So three kinds of evidence are weighed: a real rw edge, a stored
 * conflict, and a coarse SIRead lock on a table that the other wrote.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"
#include "edges/edges.h"
#include "edges/probe.h"
#include "history/shape.h"
#include "edges/sight.h"
#include "edges/structure.h"

#define WEIGHT_OF_EDGE 8
#define WEIGHT_OF_STORED 2
#define WEIGHT_OF_LOCK 1

struct StructureFinder
{
    Graph *graph;    /* of transactions, with provisional edges too */
    List **rw_edges; /* by the reader's id */
};

/* A finder outlasts the memory of any one failure's diagnosis. */
static void
add_arc(StructureFinder *finder, const Edge *edge)
{
    MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(finder));
    Arc *arc = palloc(sizeof(Arc));

    *arc = (Arc){edge->from->id, edge->to->id, .kind = edge->arc.kind};
    graph_add_edge(finder->graph, arc);
    MemoryContextSwitchTo(caller);
}

static void
add_edge(StructureFinder *finder, Edge *edge)
{
    add_arc(finder, edge);
    if (edge->arc.kind == EDGE_RW)
        finder->rw_edges[edge->from->id] = lappend(finder->rw_edges[edge->from->id], edge);
}

StructureFinder *
structure_finder_create(void)
{
    StructureFinder *finder = palloc(sizeof(StructureFinder));

    finder->graph = graph_create();
    finder->rw_edges = palloc0((history->transactions.count + 1) * sizeof(List *));
    vector_foreach(Edge, edge, history->edges)
    {
        CHECK_FOR_INTERRUPTS();
        add_edge(finder, edge);
    }
    vector_foreach(const Transaction, transaction, history->ended)
        if (is_committed(transaction))
            graph_set_committed(finder->graph, transaction->id);
    return finder;
}

static Moment
failure_moment(const Failure *failure)
{
    return failure->event->event.moment;
}

/* These two give the writer's writes as SSI knew them. */
static List *
kept_until(const Failure *failure, const Transaction *writer)
{
    List *writes = NIL;

    vector_foreach(Write, write, writer->writes)
        if (write->first && version_moment(write->first) < failure_moment(failure))
            writes = lappend(writes, write);
    return writes;
}

/* Those that a savepoint then undid have no edges, though they may be what it was about. */
static List *
undone_since(const Failure *failure, const Transaction *writer)
{
    List *writes = NIL;

    vector_foreach(Version, version, writer->versions)
        if (version->undone > failure_moment(failure) &&
            version_moment(version) < failure_moment(failure))
        {
            Write *undone = palloc(sizeof(Write));

            *undone = (Write){version->write->transaction, version->row, version, version, version};
            writes = lappend(writes, undone);
        }
    return writes;
}

static const Edge *
undone_edge(const Read *scan, const Write *write)
{
    Effect effect;

    if (!write->first->undone || !probe_assess(scan->probe, write, &effect))
        return NULL;

    Edge *edge = palloc(sizeof(Edge));

    *edge = (Edge){.arc = {.kind = EDGE_RW, .predicate = effect.before == TRUTH_NO},
                   .from = scan->statement->transaction,
                   .to = write->transaction,
                   .write = write,
                   .read = scan};
    return edge;
}

static const Edge *
real_edge(const StructureFinder *finder, const Failure *failure, const Transaction *reader,
          const Transaction *writer)
{
    const Edge *best = NULL;

    foreach_ptr(const Edge, edge, finder->rw_edges[reader->id])
        if (edge->to == writer && edge->read->kind == READ_SCAN &&
            statement_moment(edge_later_statement(edge)) < failure_moment(failure) &&
            (!best || edge->arc.certain > best->arc.certain))
            best = edge;
    return best;
}

static bool
is_stored(const SsiEvent *ssi, const Transaction *reader, const Transaction *writer)
{
    const SsiConflict *conflicts = ssi ? (const SsiConflict *) EVENT_TAIL(ssi) : NULL;

    for (uint32 i = 0; ssi && i < ssi->nconflicts; i++)
        if (conflicts[i].reader == reader->event->vxid &&
            conflicts[i].writer == writer->event->vxid)
            return true;
    return false;
}

/* The granularity of the scan's SIRead lock that the write can have run into, or NULL. */
static const char *
lock_in_the_way(const SsiEvent *ssi, const Read *scan, const Write *write)
{
    const char *cursor =
        ssi ? EVENT_TAIL(ssi) + MAXALIGN(ssi->nconflicts * sizeof(SsiConflict)) : NULL;
    const char *granularity = NULL;

    for (uint32 i = 0; ssi && i < ssi->nlocks; i++)
    {
        const SsiLock *lock = tail_take(&cursor, sizeof(SsiLock));

        if (lock->holder != scan->statement->transaction->event->vxid ||
            (lock->relation != scan->event->table && !shape_index(scan->shape, lock->relation)))
            continue;
        if (lock->whole)
            return "table";
        granularity = "page";
    }
    return scan_listed(scan, write->first->previous) ? "row" : granularity;
}

/* A sequential scan locks its table, whatever the other scans did. */
static int
blame(const Read *scan)
{
    return !scan ? 0 : scan->event->method == SCAN_SEQUENTIAL ? 2 : 1;
}

/* Returns true if it has found a real conflict, which nothing can better. */
static bool
try_scan(Conflict *best, const Failure *failure, const Read *scan, List *writes)
{
    CHECK_FOR_INTERRUPTS();
    foreach_ptr(const Write, write, writes)
    {
        if (write->row->table != scan->table)
            continue;

        Conflict conflict = {.edge = undone_edge(scan, write), .read = scan, .write = write};

        if (!conflict.edge && blame(scan) > blame(best->read))
            conflict.granularity = lock_in_the_way(failure->ssi, scan, write);
        if (conflict.edge || conflict.granularity)
            *best = conflict;
        if (conflict.edge)
            return true;
    }
    return false;
}

static void
find_lock(Conflict *best, const Failure *failure, const Transaction *reader,
          const Transaction *writer)
{
    List *undone = undone_since(failure, writer);
    List *writes = list_concat(kept_until(failure, writer), undone);

    vector_foreach(const Statement, statement, reader->statements)
        vector_foreach(const Read, scan, statement->reads)
            if (scan->moment < failure_moment(failure) &&
                try_scan(best, failure, scan, blame(scan) > blame(best->read) ? writes : undone))
                return;
}

static bool
overlap(const Transaction *reader, const Transaction *writer)
{
    return reader->first_snapshot && writer->first_snapshot &&
           !snapshot_includes(reader->first_snapshot, writer) &&
           (reader->end == 0 || writer->event->event.moment < reader->end);
}

static Conflict
weigh(const StructureFinder *finder, const Failure *failure, const Transaction *reader,
      const Transaction *writer)
{
    Conflict conflict = {0};

    if (reader == writer || !overlap(reader, writer))
        return conflict;
    conflict.edge = real_edge(finder, failure, reader, writer);
    if (!conflict.edge)
        find_lock(&conflict, failure, reader, writer);
    conflict.weight = (conflict.edge ? WEIGHT_OF_EDGE : 0) +
                      (is_stored(failure->ssi, reader, writer) ? WEIGHT_OF_STORED : 0) +
                      (conflict.granularity ? WEIGHT_OF_LOCK : 0);
    return conflict;
}

/* The last member of a structure must have committed, or have been sure to. */
static bool
can_be_last(const Failure *failure, const Transaction *out)
{
    Moment committing = out->prepared ? out->prepared : is_committed(out) ? out->end : 0;

    return committing != 0 && committing < failure_moment(failure);
}

static void
consider(Structure *best, Structure candidate)
{
    if (candidate.conflicts[0].weight > 0 && candidate.conflicts[1].weight > 0 &&
        candidate.conflicts[0].weight + candidate.conflicts[1].weight >
            best->conflicts[0].weight + best->conflicts[1].weight)
        *best = candidate;
}

/* SSI cancels the pivot, or if that has committed, the transaction that leads into it. */
bool
structure_find(StructureFinder *finder, const Failure *failure, Structure *structure)
{
    Transaction *victim = failure->statement->transaction;
    Conflict *into = palloc((failure->peers.count + 1) * sizeof(Conflict));

    *structure = (Structure){0};
    vector_foreach(const Transaction, peer, failure->peers)
        into[peer_index] = weigh(finder, failure, peer, victim);
    vector_foreach(Transaction, next, failure->peers)
    {
        Conflict onward = next->prepared || is_committed(next)
                              ? weigh(finder, failure, victim, next)
                              : (Conflict){0};

        CHECK_FOR_INTERRUPTS();
        if (onward.weight == 0)
            continue;
        vector_foreach(Transaction, other, failure->peers)
        {
            if (can_be_last(failure, next))
                consider(structure,
                         (Structure){{other, victim, next}, {into[other_index], onward}});
            if (can_be_last(failure, other))
                consider(structure, (Structure){{victim, next, other},
                                                {onward, weigh(finder, failure, next, other)}});
        }
    }
    pfree(into);
    if (!structure->members[0])
        return false;

    for (int i = 0; i < 2; i++)
        if (structure->conflicts[i].edge && structure->conflicts[i].edge->id == 0)
            add_arc(finder, structure->conflicts[i].edge);

    int nodes[] = {victim->id, structure->members[0]->id, structure->members[1]->id,
                   structure->members[2]->id};

    structure->closes_cycle = graph_would_cycle(finder->graph, nodes, lengthof(nodes));
    return true;
}
