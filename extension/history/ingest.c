/*
 * Every transaction is logged, but most of a psql session's are its own look-ups
 * in the catalogs, or readings of these very views.  One is worth showing, and
 * gets a name, once it touches a table, opens a block or runs a tagged step.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"

#include "history/chains.h"
#include "history/ingest.h"
#include "history/locking.h"
#include "history/shape.h"

/* Enough for any dangerous structure to be among them, bar a crowd. */
#define MAX_PEERS 64

/* What is going on in one log. */
typedef struct Backend
{
    int pid;
    Session *unnamed_session;
    Transaction *transaction;
    Vector statements; /* of the transaction, by their number in this log */
    Vector reads;
    Vector texts;     /* by their number, less 1 */
    Failure *failure; /* the transaction's latest */
} Backend;

typedef struct Prepared
{
    const char *gid;
    Transaction *transaction;
} Prepared;

static Backend *backends;
static Map sessions_by_name;
static Map units_by_name;
static int unnamed_sessions;
static Vector prepared;
static const Transaction *partial; /* one that began before the recording, while it is open */

void
ingest_reset(int nlogs)
{
    backends = MemoryContextAllocZero(history_memory, nlogs * sizeof(Backend));
    sessions_by_name = units_by_name = (Map){0};
    unnamed_sessions = 0;
    prepared = (Vector){0};
    partial = NULL;
}

static void **
name_slot(Map *map, const char *name)
{
    uint64 hash = hash_bytes_extended((const unsigned char *) name, (int) strlen(name), 0);
    const Session *session;

    while ((session = map_get(map, hash, 0)) && strcmp(session->name, name) != 0)
        hash++;
    return map_slot(map, hash, 0);
}

static Session *
named(Map *map, const char *name)
{
    void **slot = name_slot(map, name);

    if (!*slot)
    {
        *slot = keep(Session);
        *(Session *) *slot = (Session){name};
    }
    return *slot;
}

static Session *
session_of(Backend *backend, const BeginEvent *begin)
{
    const char *name = EVENT_TAIL(begin);

    if (*name)
        return named(&sessions_by_name, name);
    while (!backend->unnamed_session)
    {
        name = psprintf("T%d", ++unnamed_sessions);
        if (!*name_slot(&sessions_by_name, name))
            backend->unnamed_session = named(&sessions_by_name, name);
    }
    return backend->unnamed_session;
}

static void
number_statement(Statement *statement)
{
    vector_push(&history->statements, statement);
    statement->id = history->statements.count;
}

static void
show(Transaction *transaction)
{
    if (transaction->session || transaction->end)
        return;

    Session *session = session_of(&backends[transaction->log], transaction->event);

    transaction->session = session;
    if (history->by_session)
    {
        transaction->unit = session;
        transaction->index = session->transactions.count;
    }
    vector_push(&session->transactions, transaction);
    transaction->name = session->transactions.count == 1
                            ? session->name
                            : psprintf("%s.%d", session->name, session->transactions.count);
    transaction->id = history->transactions.count;
    vector_push(&history->transactions, transaction);
    vector_push(&history->open, transaction);
    vector_foreach(Statement, statement, transaction->statements)
        number_statement(statement);
    if (partial && partial != transaction)
    {
        vector_push(&history->gaps, PARTIAL_GAP);
        partial = NULL;
    }
}

static void
on_begin(Backend *backend, const BeginEvent *event, int log)
{
    if (backend->pid != event->pid)
        backend->unnamed_session = NULL;
    backend->pid = event->pid;
    backend->statements.count = backend->reads.count = 0;
    backend->failure = NULL;
    if (event->leader >= 0 && backends[event->leader].transaction)
    {
        backend->transaction = backends[event->leader].transaction;
        return;
    }
    backend->transaction = keep(Transaction);
    backend->transaction->event = event;
    backend->transaction->log = log;
    if (event->partial)
        partial = backend->transaction;
}

static void
on_text(Backend *backend, const TextEvent *event)
{
    /* A window is given only those that it needs. */
    while (backend->texts.count < event->number)
        vector_push(&backend->texts, NULL);
    backend->texts.items[event->number - 1] = unconstify(char *, EVENT_TAIL(event));
}

static void
on_statement(Backend *backend, const StatementEvent *event, int log)
{
    Transaction *transaction = backend->transaction;
    Statement *statement = keep(Statement);
    const char *cursor = EVENT_TAIL(event);
    bool in_worker = transaction->log != log;

    statement->event = event;
    statement->transaction = transaction;
    statement->parent = event->parent >= 0 ? backend->statements.items[event->parent]
                        : in_worker        ? transaction->last_statement
                                           : NULL;
    statement->step = statement->parent ? statement->parent->step : event->step;
    statement->xip = tail_take(&cursor, event->nxip * sizeof(TransactionId));
    statement->text =
        event->text ? backend->texts.items[event->text - 1] : tail_take_string(&cursor);
    statement->cause = tail_take_string(&cursor);
    statement->parameters = cursor;
    statement->commits_before = history->writers.count;
    statement->index = transaction->statements.count;
    vector_push(&backend->statements, statement);
    vector_push(&transaction->statements, statement);
    transaction->isolation = event->isolation;
    if (!statement->parent)
        transaction->last_statement = statement;
    if (!transaction->first_snapshot && TransactionIdIsValid(event->xmin))
        transaction->first_snapshot = statement;
    if (transaction->session)
        number_statement(statement);
    else if (event->step > 0 || event->opens_block)
        show(transaction);
}

static Table *
table_of(Oid table)
{
    return map_get(&history->tables, table, 0);
}

/* The statement that an event about a table belongs to. */
static Statement *
at_work(Backend *backend, int32 number, const Event *event)
{
    Statement *statement = backend->statements.items[number];

    show(backend->transaction);
    statement->end = event->moment;
    return statement;
}

static void
on_read(Backend *backend, const ReadEvent *event)
{
    Read *read = keep(Read);

    read->statement = at_work(backend, event->statement, &event->event);
    read->table = table_of(event->table);
    read->shape = read->table->shape;
    read->event = event;
    read->moment = event->event.moment;
    vector_push(&backend->reads, read);
    vector_push(&read->statement->reads, read);
}

static void
on_rows(const Backend *backend, const RowsEvent *event)
{
    Read *read = backend->reads.items[event->read];
    VersionId *listed = (VersionId *) EVENT_TAIL(event);

    read->rows = event;
    read->returned += event->count;
    read->statement->end = event->event.moment;
    for (uint32 i = 0; i < event->nlisted; i++)
    {
        vector_push(&read->listed, &listed[i]);
        if (!chains_find(read->table, listed[i]))
            chains_check_unknown(read->table, listed[i]);
    }
}

static void
on_keys(const Backend *backend, const KeysEvent *event)
{
    const Statement *statement = backend->statements.items[event->statement];

    vector_foreach(Read, read, statement->reads)
        if (read->event->node == event->node)
            read->keys = event;
}

static void
add_peer(Failure *failure, Transaction *peer)
{
    if (peer->isolation == XACT_SERIALIZABLE && peer != failure->statement->transaction &&
        failure->peers.count < MAX_PEERS)
        vector_push(&failure->peers, peer);
}

/* Those that overlapped the victim, and then those that overlapped them. */
static void
find_peers(Failure *failure)
{
    Moment since = failure->statement->transaction->event->event.moment;
    Moment earliest = since;

    vector_foreach(Transaction, open, history->open)
        add_peer(failure, open);
    for (int i = history->ended.count - 1; i >= 0 && failure->peers.count < MAX_PEERS; i--)
    {
        Transaction *ended = history->ended.items[i];

        if (ended->end < earliest)
            break;
        if (ended->end > since)
            earliest = Min(earliest, ended->event->event.moment);
        if (is_committed(ended))
            add_peer(failure, ended);
    }
}

static void
on_error(Backend *backend, const ErrorEvent *event)
{
    Statement *statement = backend->statements.items[event->statement];

    statement->sqlstate = backend->transaction->sqlstate = event->sqlstate;
    statement->failed_after_writes |= event->after_writes;
    backend->transaction->cancelled |= was_cancelled(statement);
    backend->transaction->refused |= is_constraint_error(event->sqlstate);
    history->any_refused |= backend->transaction->refused;
    statement->end = event->event.moment;
    if (!event->origin || event->sqlstate != ERRCODE_T_R_SERIALIZATION_FAILURE ||
        !backend->transaction->session)
        return;

    const Table *table = table_of(event->table);
    const Version *version = table ? chains_find(table, event->row) : NULL;

    backend->failure = keep(Failure);
    *backend->failure = (Failure){event, statement, version ? version->row : NULL};
    if (event->by_ssi)
        find_peers(backend->failure);
    vector_push(&history->failures, backend->failure);
}

static void
join_unit(Transaction *transaction, Unit *unit)
{
    transaction->unit = unit;
    transaction->index = unit->transactions.count;
    vector_push(&unit->transactions, transaction);
    history->has_units |= transaction->index > 0;
}

static Transaction *
end_transaction(Transaction *transaction, const EndEvent *event)
{
    Assert(event->outcome == OUTCOME_COMMITTED || event->outcome == OUTCOME_ABORTED);
    transaction->outcome = event->outcome;
    transaction->end = event->event.moment;
    if (partial == transaction)
        partial = NULL;
    if (!transaction->session)
        return NULL;
    vector_remove(&history->open, transaction);
    vector_push(&history->ended, transaction);
    if (is_committed(transaction))
    {
        transaction->sqlstate = 0;
        transaction->commit_position = ++history->ncommitted;
    }
    if (transaction->unit_name && !history->by_session)
        join_unit(transaction, named(&units_by_name, transaction->unit_name));
    if (transaction->unit)
    {
        transaction->unit->last_ended = transaction;
        transaction->unit->has_commit |= is_committed(transaction);
    }
    return transaction;
}

static Transaction *
on_end(Backend *backend, const EndEvent *event)
{
    Transaction *transaction = backend->transaction;

    backend->transaction = NULL;
    if (event->outcome != OUTCOME_PREPARED)
        return end_transaction(transaction, event);

    Prepared *entry = keep(Prepared);

    *entry = (Prepared){EVENT_TAIL(event), transaction};
    vector_push(&prepared, entry);
    transaction->outcome = OUTCOME_PREPARED;
    transaction->prepared = event->event.moment;
    return NULL;
}

static Transaction *
on_end_prepared(const Backend *backend, const EndEvent *event)
{
    vector_foreach(Prepared, entry, prepared)
        if (strcmp(entry->gid, EVENT_TAIL(event)) == 0)
        {
            vector_remove(&prepared, entry);
            entry->transaction->last_statement = backend->transaction->last_statement;
            return end_transaction(entry->transaction, event);
        }
    return NULL;
}

static void
on_write(Backend *backend, const WriteEvent *event)
{
    chains_add_write(at_work(backend, event->statement, &event->event), table_of(event->table),
                     event);
}

static void
on_sighting(Backend *backend, const SightingEvent *event)
{
    chains_add_sighting(at_work(backend, event->statement, &event->event), table_of(event->table),
                        event);
}

static void
on_plan(const Backend *backend, const PlanEvent *event)
{
    Statement *statement = backend->statements.items[event->statement];

    statement->plan = EVENT_TAIL(event);
}

static void
on_point(const Backend *backend, const PointEvent *event)
{
    Point *point = keep(Point);

    *point = (Point){event, backend->statements.items[event->statement],
                     backend->transaction->last_statement};
    vector_push(&history->points, point);
}

Transaction *
ingest_event(const Event *event, int log)
{
    Backend *backend = &backends[log];

    /* A search has begun a new round in the middle of this transaction. */
    if (!backend->transaction && event->type > EVENT_BEGIN)
        return NULL;
    switch ((EventType) event->type)
    {
        case EVENT_TABLE:
            shape_ingest((const TableEvent *) event);
            break;
        case EVENT_REWRITE:
            chains_rewrite((const RewriteEvent *) event);
            break;
        case EVENT_TEXT:
            on_text(backend, (const TextEvent *) event);
            break;
        case EVENT_BEGIN:
            on_begin(backend, (const BeginEvent *) event, log);
            break;
        case EVENT_UNIT:
            backend->transaction->unit_name = EVENT_TAIL(event);
            break;
        case EVENT_STATEMENT:
            on_statement(backend, (const StatementEvent *) event, log);
            break;
        case EVENT_READ:
            on_read(backend, (const ReadEvent *) event);
            break;
        case EVENT_ROWS:
            on_rows(backend, (const RowsEvent *) event);
            break;
        case EVENT_KEYS:
            on_keys(backend, (const KeysEvent *) event);
            break;
        case EVENT_WRITE:
            on_write(backend, (const WriteEvent *) event);
            break;
        case EVENT_SIGHTING:
            on_sighting(backend, (const SightingEvent *) event);
            break;
        case EVENT_ROW_LOCK:
            locking_add_row(at_work(backend, ((const RowLockEvent *) event)->statement, event),
                            (const RowLockEvent *) event);
            break;
        case EVENT_DEADLOCK:
            locking_add_deadlock(backend->transaction, (const DeadlockEvent *) event);
            break;
        case EVENT_PLAN:
            on_plan(backend, (const PlanEvent *) event);
            break;
        case EVENT_ERROR:
            on_error(backend, (const ErrorEvent *) event);
            break;
        case EVENT_SSI:
            if (backend->failure)
                backend->failure->ssi = (const SsiEvent *) event;
            break;
        case EVENT_EFFECT:
            vector_push(&history->effects, unconstify(Event *, event));
            break;
        case EVENT_POINT:
            on_point(backend, (const PointEvent *) event);
            break;
        case EVENT_UNDO:
            chains_undo(backend->transaction, (const UndoEvent *) event);
            locking_undo(backend->transaction, (const UndoEvent *) event);
            break;
        case EVENT_END:
            return on_end(backend, (const EndEvent *) event);
        case EVENT_END_PREPARED:
            return on_end_prepared(backend, (const EndEvent *) event);
    }
    return NULL;
}
