/*
 * Tables are put back page by page, which restores all that can steer a run: the
 * order of rows, free space, index layout and sequences.  The old pages stay valid
 * because their rows' transactions ended before they were saved.  That holds only
 * while no transaction is open and the catalogs are unchanged, which the caller
 * sees to.
 *
 * Locks: each page is written under its buffer's content lock, and a relation
 * is cut back under AccessExclusiveLock, which keeps autovacuum away from it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xloginsert.h"
#include "catalog/pg_am_d.h"
#include "catalog/pg_class.h"
#include "catalog/storage.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "search/rewind.h"

/* Beyond this, comparing the pages takes longer than most set-ups. */
#define MAX_PAGES 4096

#define FORKS (VISIBILITYMAP_FORKNUM + 1)

typedef struct Saved
{
    Oid relation;
    BlockNumber nblocks[FORKS];
    char *pages[FORKS];
} Saved;

static MemoryContext memory;
static List *saved;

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

static char *
copy_fork(Relation relation, ForkNumber fork, BlockNumber nblocks)
{
    char *pages = palloc((Size) nblocks * BLCKSZ);

    for (BlockNumber block = 0; block < nblocks; block++)
    {
        Buffer buffer = ReadBufferExtended(relation, fork, block, RBM_NORMAL, NULL);

        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        memcpy(pages + (Size) block * BLCKSZ, BufferGetPage(buffer), BLCKSZ);
        UnlockReleaseBuffer(buffer);
    }
    return pages;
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
    saved = NIL;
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
                copy->pages[fork] = copy_fork(relation, fork, copy->nblocks[fork]);
        }
        saved = total <= MAX_PAGES ? lappend(saved, copy) : NIL;
        MemoryContextSwitchTo(caller);
        relation_close(relation, AccessShareLock);
    }
    return total <= MAX_PAGES;
}

/* Returns whether the page had changed.  Its LSN and checksum are no part of that. */
static bool
restore_page(Relation relation, ForkNumber fork, BlockNumber block, const char *wanted)
{
    const Size skip = offsetof(PageHeaderData, pd_flags);
    Buffer buffer = ReadBufferExtended(relation, fork, block, RBM_NORMAL, NULL);
    char *page = BufferGetPage(buffer);

    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);

    bool changed = memcmp(page + skip, wanted + skip, BLCKSZ - skip) != 0;

    if (changed)
    {
        START_CRIT_SECTION();
        memcpy(page + skip, wanted + skip, BLCKSZ - skip);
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

/* Returns whether it had grown. */
static bool
restore_relation(const Saved *copy)
{
    Relation relation = relation_open(copy->relation, AccessShareLock);
    BlockNumber size = copy->nblocks[MAIN_FORKNUM];
    bool grew = fork_size(relation, MAIN_FORKNUM) > size;
    bool changed = false;

    Assert(copy->pages[MAIN_FORKNUM]);
    if (grew)
    {
        LockRelation(relation, AccessExclusiveLock);
        RelationTruncate(relation, size);
    }
    for (BlockNumber block = 0; block < size; block++)
        changed |= restore_page(relation, MAIN_FORKNUM, block,
                                copy->pages[MAIN_FORKNUM] + (Size) block * BLCKSZ);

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

    foreach(cell, saved)
        grew |= restore_relation(lfirst(cell));
    return grew;
}
