/*
 * A background worker ignores session_preload_libraries.  It counts as no
 * session, it need not report its activity, and once it has exited nothing in
 * shared memory says which database it served.  The tables' statistics cannot
 * tell either, since every backend reports its counts when it sees fit.
 *
 * The WAL can: each write names its database and its transaction.  One that
 * committed there, and is missing from the recording's log, was made without
 * the library.  The WAL is read first and the log second, because a recorded
 * transaction logs its writes before it commits.
 *
 * Reading the WAL is dear, so it is done only if the server's table of workers
 * shows that one may have served this database, or if coverage.c suspects a
 * session.  Autovacuum is not in that table, and parallel workers, which cannot
 * write, are counted apart.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam_xlog.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "catalog/storage_xlog.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "compat.h"
#include "log/reader.h"
#include "log/recording.h"
#include "log/workers.h"

#define HINT "; put isolate in shared_preload_libraries"

/* A transaction or subtransaction of any database, as the WAL shows it. */
typedef struct Writer
{
    TransactionId xid;
    bool committed; /* set for top-level transactions alone */
    bool blind;     /* the WAL has no row of it, so it may have written an unlogged table */
    bool matters;   /* it wrote to a table of this database */
    Oid table;      /* which is invalid if that has been dropped */
} Writer;

/* Those that are not parallel, and that have been asked for since the server started. */
static uint32
count_launches(bool *any_may_be_here)
{
    /* This fails if the server's table has another size. */
    bool found;
    const WorkerTable *table = ShmemInitStruct(
        "Background Worker Data",
        offsetof(WorkerTable, slots) + max_worker_processes * sizeof(table->slots[0]), &found);

    Assert(found && table->total_slots == max_worker_processes);
    LWLockAcquire(BackgroundWorkerLock, LW_SHARED);

    uint32 launches = -table->parallel_register_count;

    for (int i = 0; i < table->total_slots; i++)
    {
        const BackgroundWorker *worker = &table->slots[i].worker;

        launches += (uint32) table->slots[i].generation;
        if (!any_may_be_here || !table->slots[i].in_use ||
            (worker->bgw_flags & BGWORKER_CLASS_PARALLEL) ||
            !(worker->bgw_flags & BGWORKER_BACKEND_DATABASE_CONNECTION) ||
            strcmp(worker->bgw_function_name, "ApplyLauncherMain") == 0)
            continue;

        const PGPROC *proc = BackendPidGetProc(table->slots[i].pid);

        *any_may_be_here |=
            !proc || !OidIsValid(proc->databaseId) || proc->databaseId == MyDatabaseId;
    }
    LWLockRelease(BackgroundWorkerLock);
    return launches;
}

void
workers_take_baseline(void)
{
    Baseline *baseline = &recording->baseline;

    baseline->worker_launches = count_launches(&baseline->has_suspect);
    pg_write_barrier();
    baseline->worker_wal = GetXLogInsertRecPtr();
}

static Writer *
writer_of(HTAB *writers, TransactionId xid)
{
    bool found;
    Writer *writer = hash_search(writers, &xid, HASH_ENTER, &found);

    if (!found)
        *writer = (Writer){xid, .blind = true};
    return writer;
}

static bool
writes_rows(const XLogReaderState *wal)
{
    uint8 operation = XLogRecGetInfo(wal) & XLOG_HEAP_OPMASK;

    if (XLogRecGetRmid(wal) == RM_HEAP2_ID)
        return operation == XLOG_HEAP2_MULTI_INSERT;
    return XLogRecGetRmid(wal) == RM_HEAP_ID &&
           (operation == XLOG_HEAP_INSERT || operation == XLOG_HEAP_DELETE ||
            operation == XLOG_HEAP_UPDATE || operation == XLOG_HEAP_HOT_UPDATE);
}

/* A new file is a TRUNCATE, unless it is the table's first, whose number is its OID. */
static void
note_write(Writer *writer, const RelFileLocator *file, bool is_new)
{
    if (writer->matters || FILE_DATABASE(file) != MyDatabaseId)
        return;

    Oid table = FILE_RELATION(file);
    char kind = get_rel_relkind(table);

    if (OidIsValid(table))
        writer->matters = table >= FirstNormalObjectId &&
                          (kind == RELKIND_RELATION || kind == RELKIND_MATVIEW) &&
                          !(is_new && table == FILE_NUMBER(file));
    else
        writer->matters = !is_new;
    writer->table = table;
}

static void
note_commit(HTAB *writers, XLogReaderState *wal)
{
    xl_xact_parsed_commit commit;

    ParseCommitRecord(XLogRecGetInfo(wal), (xl_xact_commit *) XLogRecGetData(wal), &commit);

    Writer *top =
        writer_of(writers, TransactionIdIsValid(commit.twophase_xid) ? commit.twophase_xid
                                                                     : XLogRecGetXid(wal));

    for (int i = 0; i < commit.nsubxacts; i++)
    {
        const Writer *part = writer_of(writers, commit.subxacts[i]);

        top->blind &= part->blind;
        if (part->matters)
            *top = (Writer){top->xid, .matters = true, .table = part->table};
    }
    top->committed = true;

    /* The record names its database under logical decoding, or if a catalog was changed. */
    top->blind &= !OidIsValid(commit.dbId) || commit.dbId == MyDatabaseId;
}

static void
note_record(HTAB *writers, XLogReaderState *wal)
{
    uint8 info = XLogRecGetInfo(wal) & ~XLR_INFO_MASK;

    if (XLogRecGetRmid(wal) == RM_XACT_ID)
    {
        if ((info & XLOG_XACT_OPMASK) == XLOG_XACT_COMMIT ||
            (info & XLOG_XACT_OPMASK) == XLOG_XACT_COMMIT_PREPARED)
            note_commit(writers, wal);
        return;
    }

    Writer *writer = writer_of(writers, XLogRecGetXid(wal));
    RelFileLocator file;

    if (XLogRecGetRmid(wal) == RM_SMGR_ID && info == XLOG_SMGR_CREATE)
        note_write(writer, memcpy(&file, XLogRecGetData(wal), sizeof(file)), true);
    if (!XLogRecGetBlockTagExtended(wal, 0, &file, NULL, NULL, NULL))
        return;

    /* A write to an unlogged table can still draw from a sequence. */
    writer->blind &= XLogRecGetRmid(wal) != RM_HEAP_ID && XLogRecGetRmid(wal) != RM_HEAP2_ID;
    if (writes_rows(wal))
        note_write(writer, &file, false);
}

/* The server's own function raises an error for a segment that a checkpoint has removed. */
static int
read_page(XLogReaderState *wal, XLogRecPtr page, int length, XLogRecPtr record, char *out)
{
    if (page / wal_segment_size <= XLogGetLastRemovedSegno())
        return -1;
    return read_local_xlog_page_no_wait(wal, page, length, record, out);
}

/* The place to insert at lies past a page's header, where the last record ends before it. */
static XLogRecPtr
end_of_record_before(XLogRecPtr insert)
{
    Size header = insert % wal_segment_size < XLOG_BLCKSZ ? SizeOfXLogLongPHD : SizeOfXLogShortPHD;

    return insert % XLOG_BLCKSZ == header ? insert - header : insert;
}

/* Returns false if some of it is gone. */
static bool
read_wal(HTAB *writers)
{
    XLogRecPtr end = end_of_record_before(GetXLogInsertRecPtr());
    XLogReaderState *wal =
        XLogReaderAllocate(wal_segment_size, NULL,
                           XL_ROUTINE(.page_read = read_page, .segment_open = wal_segment_open,
                                      .segment_close = wal_segment_close),
                           palloc0(sizeof(ReadLocalXLogPageNoWaitPrivate)));
    char *problem;

    if (!wal)
        return false;
    XLogFlush(end);
    XLogBeginRead(wal, recording->baseline.worker_wal);
    PG_TRY();
    {
        while (wal->EndRecPtr < end && XLogReadRecord(wal, &problem))
        {
            note_record(writers, wal);
            CHECK_FOR_INTERRUPTS();
        }
    }
    PG_FINALLY();
    {
        if (wal->seg.ws_file >= 0)
            wal_segment_close(wal);
    }
    PG_END_TRY();
    return wal->EndRecPtr >= end;
}

/* Returns false if a slow commit keeps some of the log back. */
static bool
forget_recorded(HTAB *writers)
{
    LogReader *reader = log_reader_create(NULL);
    bool whole = log_reader_fetch(reader);
    Place place;

    for (const Event *event; (event = log_reader_next(reader, &place));)
    {
        if (event->type == EVENT_WRITE)
            hash_search(writers, &((const WriteEvent *) event)->top_xid, HASH_REMOVE, NULL);
        CHECK_FOR_INTERRUPTS();
    }
    return whole;
}

static bool
has_unlogged_table(void)
{
    Relation classes = table_open(RelationRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(classes, InvalidOid, false, NULL, 0, NULL);
    bool found = false;

    for (HeapTuple tuple; !found && (tuple = systable_getnext(scan));)
        found = ((Form_pg_class) GETSTRUCT(tuple))->relpersistence == RELPERSISTENCE_UNLOGGED;
    systable_endscan(scan);
    table_close(classes, AccessShareLock);
    return found;
}

static void
report_unrecorded(HTAB *writers)
{
    HASH_SEQ_STATUS scan;
    bool blind = false;

    hash_seq_init(&scan, writers);
    for (const Writer *writer; (writer = hash_seq_search(&scan));)
    {
        const char *name =
            writer->committed && writer->matters ? get_rel_name(writer->table) : NULL;

        if (name)
            recording_add_gap("table %s was written without the library" HINT, name);
        else if (writer->committed && writer->matters)
            recording_add_gap("a table was written without the library" HINT);
        blind |= writer->committed && writer->blind;
    }
    if (blind && has_unlogged_table())
        recording_add_gap("an unlogged table may have been written without the library" HINT);
}

void
workers_check(void)
{
    const Baseline *baseline = &recording->baseline;

    /* A recording with a gap may lack anyone's writes, and another gap would add nothing. */
    if (XLogRecPtrIsInvalid(baseline->worker_wal) || recording_count_gaps() > 0)
        return;
    pg_read_barrier();
    if (!baseline->has_suspect && count_launches(NULL) == baseline->worker_launches)
        return;

    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "isolate WAL", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    HASHCTL sizes = {.keysize = sizeof(TransactionId), .entrysize = sizeof(Writer), .hcxt = memory};
    HTAB *writers = hash_create("writers", 1024, &sizes, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

    if (!read_wal(writers))
        recording_add_gap("a process ran without the library, and its WAL is gone" HINT);
    else if (!forget_recorded(writers))
        recording_add_gap("a process ran without the library, and a commit is in progress" HINT);
    else if (recording_is_on())
        report_unrecorded(writers);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}
