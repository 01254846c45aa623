/*
 * A replay sends one statement at a time, to tables that hold only the rows that
 * matter.  So the steps are put in an order that gives each the snapshot and the
 * locks that it had, and each row is taken in the oldest version that any of the
 * transactions met: their own statements make the later ones again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "mb/pg_wchar.h"

#include "common/graph.h"
#include "compat.h"
#include "history/chains.h"
#include "explain/describe.h"
#include "edges/findings.h"
#include "edges/lookup.h"
#include "edges/sight.h"
#include "pattern/replay.h"

#define MAX_EXAMPLE_ROWS 1000

/* A top-level statement, and when a replay should send it. */
typedef struct Turn
{
    const Statement *statement;
    Moment time; /* twice a moment, to leave room before each */
    int order;
} Turn;

/*
 * Statements overlap, and a replay's do not.  One is placed where it finished,
 * which keeps the order in which locks were won, but before any commit that its
 * snapshot missed.  It then waits there as it did before.
 */
static Moment
time_of(const Statement *statement, Moment finished, List *transactions)
{
    const Transaction *own = statement->transaction;
    bool takes_snapshot = statement->event->isolation < XACT_REPEATABLE_READ
                              ? statement->reads.count > 0
                              : statement == own->first_snapshot;
    Moment time = 2 * (statement == own->last_statement && own->end ? own->end : finished);

    foreach_ptr(const Transaction, other, takes_snapshot ? transactions : NIL)
        if (other != own && is_committed(other) && other->kept_writes > 0 &&
            !snapshot_includes(statement, other))
            time = Min(time, 2 * other->end - 1);
    return time;
}

/*
 * The server cancels whoever's timer runs out first, and a replay whoever closes the cycle.  So
 * each other statement that was waiting in a deadlock is sent before the victim's.
 */
static List *
add_turns(List *turns, const Transaction *transaction, List *transactions, Moment deadlock)
{
    Moment finished = 0;
    bool waited = deadlock == 0 || (transaction->end != 0 && transaction->end < deadlock);
    Moment latest = PG_UINT64_MAX;
    List *own = NIL;

    for (int i = transaction->statements.count - 1; i >= 0; i--)
    {
        const Statement *statement = transaction->statements.items[i];

        finished = Max(finished, Max(statement->end, statement_moment(statement)));
        if (statement->parent)
            continue;

        Turn *turn = palloc(sizeof(Turn));
        Moment time = time_of(statement, finished, transactions);

        CHECK_FOR_INTERRUPTS();
        if (!waited && statement_moment(statement) < deadlock)
        {
            waited = true;
            time = 2 * deadlock - (statement->sqlstate == ERRCODE_T_R_DEADLOCK_DETECTED ? 0 : 1);
        }
        latest = Min(latest, time);
        *turn = (Turn){statement, latest, statement->id};
        own = lappend(own, turn);
        finished = 0;
    }
    return list_concat(turns, own);
}

static int
compare_turns(const ListCell *left, const ListCell *right)
{
    const Turn *a = lfirst(left);
    const Turn *b = lfirst(right);

    return a->time != b->time ? (a->time < b->time ? -1 : 1) : a->order - b->order;
}

static ExampleStep *
step_of(const Statement *statement, bool in_block)
{
    const Transaction *transaction = statement->transaction;
    ExampleStep *step = palloc(sizeof(ExampleStep));

    *step = (ExampleStep){.session = findings_node_name(transaction),
                          .transaction = transaction->name,
                          .isolation = transaction->isolation,
                          .outcome = transaction->outcome,
                          .began = transaction->event->event.moment,
                          .start_time = transaction->event->received,
                          .in_block = in_block,
                          .sql = pstrdup(statement->text),
                          .sqlstate = statement->sqlstate,
                          .truncated = text_may_be_cut(statement->text) ||
                                       statement->event->nparameters == MAX_PARAMETERS};
    step->parameters = describe_parameters(statement, &step->parameter_types);
    return step;
}

List *
replay_steps(List *transactions, Moment deadlock)
{
    List *turns = NIL;
    List *in_block = NIL;
    List *steps = NIL;

    foreach_ptr(const Transaction, transaction, transactions)
        turns = add_turns(turns, transaction, transactions, deadlock);
    list_sort(turns, compare_turns);
    foreach_ptr(const Turn, turn, turns)
    {
        const Statement *statement = turn->statement;

        if (statement->event->opens_block)
            in_block = list_append_unique_ptr(in_block, statement->transaction);
    }
    foreach_ptr(const Turn, turn, turns)
    {
        const Statement *statement = turn->statement;

        CHECK_FOR_INTERRUPTS();
        steps =
            lappend(steps, step_of(statement, list_member_ptr(in_block, statement->transaction)));
    }
    return steps;
}

/* A row that the transactions met, in the oldest version that they did. */
typedef struct Meeting
{
    const Table *table;
    const Version *version; /* NULL if the history does not know it */
    VersionId id;
} Meeting;

typedef struct Stock
{
    List *transactions;
    List *tables;
    List *meetings;
    List *scans;
    List *cut; /* the tables of which they met more rows, or versions, than these */
} Stock;

static bool
is_theirs(const Stock *stock, const Version *version)
{
    return version->write && list_member_ptr(stock->transactions, version->write->transaction);
}

static void
meet(Stock *stock, Table *table, const Version *version, VersionId id)
{
    stock->tables = list_append_unique_ptr(stock->tables, table);
    if (list_length(stock->meetings) == MAX_EXAMPLE_ROWS)
    {
        stock->cut = list_append_unique_ptr(stock->cut, table);
        return;
    }
    CHECK_FOR_INTERRUPTS();
    Assert(!version || version->row->table == table);
    while (version && version->previous && is_theirs(stock, version))
        version = version->undone || version == version->write->first ? version->previous
                                                                      : version->write->first;
    foreach_ptr(Meeting, known, stock->meetings)
    {
        if (version && known->version && known->version->row == version->row)
        {
            if (version->number < known->version->number)
                known->version = version;
            return;
        }
        if (!version && known->table == table && known->id.xmin == id.xmin &&
            version_tid_key(known->id) == version_tid_key(id))
            return;
    }

    Meeting *meeting = palloc(sizeof(Meeting));

    *meeting = (Meeting){table, version, version ? version->id : id};
    stock->meetings = lappend(stock->meetings, meeting);
}

/* An index-only scan lists no rows, but counts them.  A blanket read does neither. */
static bool
lacks_rows(const Read *scan)
{
    return scan->returned > (uint64) scan->listed.count ||
           (scan->rows && scan->rows->unlisted && scan->event->method != SCAN_INDEX_ONLY);
}

static void
meet_reads(Stock *stock, const Statement *statement)
{
    vector_foreach(const Read, scan, statement->reads)
    {
        stock->tables = list_append_unique_ptr(stock->tables, scan->table);
        stock->scans = lappend(stock->scans, unconstify(Read *, scan));
        if (lacks_rows(scan))
            stock->cut = list_append_unique_ptr(stock->cut, scan->table);
        vector_foreach(const VersionId, id, scan->listed)
            meet(stock, scan->table, chains_find(scan->table, *id), *id);
    }
    vector_foreach(const Sighting, sighting, statement->sightings)
    {
        VersionId id = (sighting->met ? sighting->met : sighting->passed)->found;

        meet(stock, sighting->row->table, chains_find(sighting->row->table, id), id);
    }
}

static bool
matches(const Read *scan, const Image *image)
{
    return image_exists(image) && predicate_matches(&scan->probe->predicate, image) != TRUTH_NO;
}

/* Among very many scans, one is taken to. */
static bool
any_scan_sees(const Stock *stock, const Write *write)
{
    if (list_length(stock->scans) > MAX_EXAMPLE_ROWS)
        return true;
    foreach_ptr(const Read, scan, stock->scans)
        if (scan->table == write->row->table && scan->kind == READ_SCAN && scan->probe &&
            (!scan->probe->row || scan->probe->row == write->row) &&
            sight_of(scan, write->row).position >= write->position &&
            (matches(scan, write_before(write)) || matches(scan, write_after(write))))
            return true;
    return false;
}

/* No set-up can stand in for an outsider's write that one of their reads missed and another saw. */
static void
note_outsiders(Stock *stock, const Transaction *transaction)
{
    int count;
    const Arc *const *arcs = graph_edges_from(history->graph, findings_node(transaction), &count);

    for (int i = 0; i < count; i++)
    {
        const Edge *edge = (const Edge *) arcs[i];

        CHECK_FOR_INTERRUPTS();
        if (edge->arc.kind == EDGE_RW && edge->arc.certain && is_committed(edge->to) &&
            !list_member_ptr(stock->cut, edge->write->row->table) &&
            !list_member_ptr(stock->transactions, edge->to) && any_scan_sees(stock, edge->write))
            stock->cut = lappend(stock->cut, edge->write->row->table);
    }
}

static ExampleRow *
row_of(const Table *table, const Shape *shape, const char *state)
{
    ExampleRow *row = palloc(sizeof(ExampleRow));

    *row = (ExampleRow){.table = shape->event->table,
                        .table_name = pstrdup(table->name),
                        .state = state,
                        .columns = describe_column_names(shape, describe_live_columns(shape)),
                        .key_columns = describe_column_names(
                            shape, shape->identity ? shape->identity->columns : NULL)};
    return row;
}

static ExampleRow *
row_met(const Stock *stock, const Meeting *meeting)
{
    const Image *image = meeting->version ? &meeting->version->after : NULL;
    ExampleRow *row;

    if (image && image->tuple)
    {
        row = row_of(meeting->table, image->shape,
                     is_theirs(stock, meeting->version) ? "absent" : "present");
        row->values = describe_values(image);
    }
    else
    {
        row = row_of(meeting->table, meeting->table->shape, "unwritten");
        row->id = meeting->id;
    }
    return row;
}

List *
replay_rows(List *transactions, bool on_cycle)
{
    Stock stock = {transactions};
    List *rows = NIL;

    /* Written rows first, since the limit must not cut them. */
    foreach_ptr(const Transaction, transaction, transactions)
        vector_foreach(const Version, version, transaction->versions)
            if (version->row != version->row->table->untouched)
                meet(&stock, version->row->table, version, version->id);
    foreach_ptr(const Transaction, transaction, transactions)
        vector_foreach(const Statement, statement, transaction->statements)
            meet_reads(&stock, statement);
    foreach_ptr(const Transaction, transaction, on_cycle ? transactions : NIL)
        if (transaction->index == 0)
            note_outsiders(&stock, transaction);
    foreach_ptr(const Table, table, stock.tables)
        rows = lappend(rows, row_of(table, table->shape, "table"));
    foreach_ptr(const Table, table, stock.cut)
        rows = lappend(rows, row_of(table, table->shape, "omitted"));
    foreach_ptr(const Meeting, meeting, stock.meetings)
        rows = lappend(rows, row_met(&stock, meeting));
    return rows;
}
