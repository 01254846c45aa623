/*
 * Tables are put back page by page, which restores all that can steer a run: the
 * order of rows, free space, index layout and sequences.  The old pages stay valid
 * because their rows' transactions ended before they were saved.  That holds only
 * while no transaction is open and the catalogs are unchanged, which the caller
 * sees to.
 *
 * A small relation is compared page by page.  A large one is watched instead, so that
 * the cost follows what a run changed.  Between runs it has no dirty buffer, and its
 * file bears a time in the past.  Any change, even to a hint bit, makes a buffer dirty,
 * and that lasts until the page has been written, which changes the file's time.  So we
 * look at the buffers first and the time second, and one of them tells.  Only if the
 * file has been written or has grown is all of it read and compared.
 *
 * Locks: each page is written under its buffer's content lock, and a relation
 * is cut back under AccessExclusiveLock, which keeps autovacuum away from it.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "access/genam.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xloginsert.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_class.h"
#include "catalog/storage.h"
#include "miscadmin.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "storage/fd.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "search/rewind.h"

/* A bound on memory, which also keeps each relation within one file. */
#define MAX_PAGES Min(65536, RELSEG_SIZE)

/* Up to this size, comparing every page is quicker than watching. */
#define SMALL_PAGES 64

#define PAGES_PER_READ 16

/* A page's LSN and checksum come before this, and are neither compared nor restored. */
#define PAGE_START offsetof(PageHeaderData, pd_flags)

#define FORKS (VISIBILITYMAP_FORKNUM + 1)

typedef struct Saved
{
    Oid relation;
    BlockNumber nblocks[FORKS];
    char *pages[FORKS];

    /* Of the main fork, if it is large: */
    char *path;
    BufferTag tag;       /* of any of its pages */
    time_t written;      /* the time that its file was given; 0 if that failed */
    Bitmapset *suspects; /* the pages that may have changed, during a restore */
} Saved;

static MemoryContext memory;
static List *saved;
static List *watched; /* the large ones */

static BlockNumber
fork_size(Relation relation, ForkNumber fork)
{
    return fork == MAIN_FORKNUM || smgrexists(RelationGetSmgr(relation), fork)
               ? smgrnblocks(RelationGetSmgr(relation), fork)
               : 0;
}

static List *
stored_relations(void)
{
    Relation catalog = table_open(RelationRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
    List *relations = NIL;

    for (HeapTuple tuple; HeapTupleIsValid(tuple = systable_getnext(scan));)
    {
        Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

        if (class->oid >= FirstNormalObjectId && RELKIND_HAS_STORAGE(class->relkind) &&
            class->relpersistence != RELPERSISTENCE_TEMP)
            relations = lappend_oid(relations, class->oid);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return relations;
}

/* Otherwise every run that reads a row would change its page, which then had to be put back. */
static void
set_hint_bits(Relation table, Buffer buffer)
{
    Page page = BufferGetPage(buffer);
    OffsetNumber last = PageGetMaxOffsetNumber(page);

    for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
    {
        ItemId item = PageGetItemId(page, offset);
        HeapTupleData tuple = {ItemIdGetLength(item), .t_tableOid = RelationGetRelid(table)};
        TransactionId dead_after;

        if (!ItemIdIsNormal(item))
            continue;
        tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
        ItemPointerSet(&tuple.t_self, BufferGetBlockNumber(buffer), offset);
        (void) HeapTupleSatisfiesVacuumHorizon(&tuple, buffer, &dead_after);
    }
}

static void
copy_fork(Relation relation, Saved *copy, ForkNumber fork)
{
    BlockNumber nblocks = copy->nblocks[fork];
    char *pages = copy->pages[fork] = palloc((Size) nblocks * BLCKSZ);

    for (BlockNumber block = 0; block < nblocks; block++)
    {
        Buffer buffer = ReadBufferExtended(relation, fork, block, RBM_NORMAL, NULL);

        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        if (fork == MAIN_FORKNUM)
            copy->tag = GetBufferDescriptor(buffer - 1)->tag;
        if (fork == MAIN_FORKNUM && relation->rd_tableam == GetHeapamTableAmRoutine() &&
            relation->rd_rel->relkind != RELKIND_SEQUENCE)
            set_hint_bits(relation, buffer);
        memcpy(pages + (Size) block * BLCKSZ, BufferGetPage(buffer), BLCKSZ);
        UnlockReleaseBuffer(buffer);
    }
}

/* The time lies far enough back for a file system that counts in whole seconds. */
static void
backdate(Saved *copy)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) - 10}};

    copy->written = utimensat(AT_FDCWD, copy->path, times, 0) == 0 ? times[1].tv_sec : 0;
}

static void
watch(Relation relation, Saved *copy)
{
    copy->path = TextDatumGetCString(
        DirectFunctionCall1(pg_relation_filepath, ObjectIdGetDatum(copy->relation)));
    FlushRelationBuffers(relation);
    backdate(copy);
    watched = lappend(watched, copy);
}

bool
rewind_save(void)
{
    List *relations = stored_relations();
    BlockNumber total = 0;
    ListCell *cell;

    if (memory)
        MemoryContextDelete(memory);
    memory = AllocSetContextCreate(TopMemoryContext, "isolate pages", ALLOCSET_DEFAULT_SIZES);
    saved = watched = NIL;
    foreach(cell, relations)
    {
        Relation relation = relation_open(lfirst_oid(cell), AccessShareLock);
        MemoryContext caller = MemoryContextSwitchTo(memory);
        Saved *copy = palloc0(sizeof(Saved));

        copy->relation = lfirst_oid(cell);
        for (ForkNumber fork = MAIN_FORKNUM; fork < FORKS; fork++)
        {
            copy->nblocks[fork] = fork_size(relation, fork);
            total += copy->nblocks[fork];
            if (total <= MAX_PAGES)
                copy_fork(relation, copy, fork);
        }
        if (total <= MAX_PAGES && copy->nblocks[MAIN_FORKNUM] > SMALL_PAGES)
            watch(relation, copy);
        saved = lappend(saved, copy);
        MemoryContextSwitchTo(caller);
        relation_close(relation, AccessShareLock);
    }
    if (total > MAX_PAGES)
        saved = watched = NIL;
    return total <= MAX_PAGES;
}

static bool
differs(const char *page, const char *wanted)
{
    return memcmp(page + PAGE_START, wanted + PAGE_START, BLCKSZ - PAGE_START) != 0;
}

/* This needs no lock: a buffer that changes meanwhile has been written, and its file tells. */
static void
suspect_dirty_buffers(void)
{
    ListCell *cell;

    for (int i = 0; watched != NIL && i < NBuffers; i++)
    {
        BufferDesc *buffer = GetBufferDescriptor(i);

        if (!(pg_atomic_read_u32(&buffer->state) & BM_DIRTY))
            continue;

        BufferTag tag = buffer->tag;

        foreach(cell, watched)
        {
            Saved *copy = lfirst(cell);

            copy->tag.blockNum = tag.blockNum;
            if (memcmp(&copy->tag, &tag, sizeof(tag)) == 0 &&
                tag.blockNum < copy->nblocks[MAIN_FORKNUM])
                copy->suspects = bms_add_member(copy->suspects, (int) tag.blockNum);
        }
    }
}

/* Reads past the buffers, which is quicker and evicts nothing.  Returns whether it had to. */
static bool
suspect_written_pages(Saved *copy)
{
    struct stat status;

    if (stat(copy->path, &status) == 0 && status.st_mtime == copy->written)
        return false;

    int file = OpenTransientFile(copy->path, O_RDONLY | PG_BINARY);
    char *pages = palloc((Size) PAGES_PER_READ * BLCKSZ);
    ssize_t length = 0;

    for (BlockNumber block = 0; block < copy->nblocks[MAIN_FORKNUM]; block++)
    {
        ssize_t offset = (ssize_t) (block % PAGES_PER_READ) * BLCKSZ;

        if (offset == 0)
            length = pread(file, pages, (Size) PAGES_PER_READ * BLCKSZ, (off_t) block * BLCKSZ);
        if (length < offset + BLCKSZ ||
            differs(pages + offset, copy->pages[MAIN_FORKNUM] + (Size) block * BLCKSZ))
            copy->suspects = bms_add_member(copy->suspects, (int) block);
    }
    if (file >= 0)
        CloseTransientFile(file);
    return true;
}

/* Returns whether the page had changed. */
static bool
restore_page(Relation relation, ForkNumber fork, BlockNumber block, const char *wanted)
{
    Buffer buffer = ReadBufferExtended(relation, fork, block, RBM_NORMAL, NULL);
    char *page = BufferGetPage(buffer);

    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);

    bool changed = differs(page, wanted);

    if (changed)
    {
        START_CRIT_SECTION();
        memcpy(page + PAGE_START, wanted + PAGE_START, BLCKSZ - PAGE_START);
        MarkBufferDirty(buffer);

        /* Recovery replays the runs' records onto these pages, so it must see them rewound. */
        if (RelationNeedsWAL(relation))
            log_newpage_buffer(buffer, fork == MAIN_FORKNUM);
        END_CRIT_SECTION();
    }
    UnlockReleaseBuffer(buffer);
    return changed;
}

/* A map that has grown cannot be cut back by itself, but empty pages say the same. */
static void
restore_map(Relation relation, const Saved *copy, ForkNumber fork)
{
    PGAlignedBlock empty;

    PageInit(empty.data, BLCKSZ, 0);
    for (BlockNumber block = 0, size = fork_size(relation, fork); block < size; block++)
        restore_page(relation, fork, block,
                     block < copy->nblocks[fork] ? copy->pages[fork] + (Size) block * BLCKSZ
                                                 : empty.data);
}

/* Returns whether any page had changed. */
static bool
restore_main_fork(Relation relation, Saved *copy)
{
    bool was_written = copy->path && suspect_written_pages(copy);
    bool changed = false;

    if (!copy->path)
        copy->suspects = bms_add_range(NULL, 0, (int) copy->nblocks[MAIN_FORKNUM] - 1);
    for (int block = -1; (block = bms_next_member(copy->suspects, block)) >= 0;)
        changed |= restore_page(relation, MAIN_FORKNUM, block,
                                copy->pages[MAIN_FORKNUM] + (Size) block * BLCKSZ);
    if (copy->path && (was_written || copy->suspects))
    {
        FlushRelationBuffers(relation);
        backdate(copy);
    }
    return changed;
}

/* Returns whether it had grown. */
static bool
restore_relation(Saved *copy)
{
    Relation relation = relation_open(copy->relation, AccessShareLock);
    BlockNumber size = copy->nblocks[MAIN_FORKNUM];
    bool grew = fork_size(relation, MAIN_FORKNUM) > size;

    Assert(copy->pages[MAIN_FORKNUM]);
    if (grew)
    {
        LockRelation(relation, AccessExclusiveLock);
        RelationTruncate(relation, size);
    }

    bool changed = restore_main_fork(relation, copy);

    /*
     * The maps change only with the main fork, and the free space map only if
     * there is a choice of pages.  That is also when a backend's memory of where
     * it last inserted matters, as what it has cached of an index can.
     */
    bool is_index = relation->rd_rel->relkind == RELKIND_INDEX;
    bool is_simple = is_index ? relation->rd_rel->relam == BTREE_AM_OID && size <= 2 : size <= 1;

    if (grew || (changed && (!is_simple || copy->nblocks[FSM_FORKNUM] > 0)))
    {
        restore_map(relation, copy, FSM_FORKNUM);
        CacheInvalidateRelcache(relation);
    }
    if (changed && copy->nblocks[VISIBILITYMAP_FORKNUM] > 0)
        restore_map(relation, copy, VISIBILITYMAP_FORKNUM);
    relation_close(relation, AccessShareLock);
    return grew;
}

bool
rewind_restore(void)
{
    bool grew = false;
    ListCell *cell;

    foreach(cell, watched)
        ((Saved *) lfirst(cell))->suspects = NULL;
    suspect_dirty_buffers();
    foreach(cell, saved)
        grew |= restore_relation(lfirst(cell));
    return grew;
}
