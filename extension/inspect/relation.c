/*
 * Locks: a buffer mapping partition's and a buffer's, both shared, one at a time.
 *
 * Reading a page from disk without a lock on its relation could race with DROP
 * or TRUNCATE.  Looking at one that is already in shared buffers cannot: they
 * wait for its pin.  A row that was just locked or read is nearly always there.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "history/chains.h"
#include "explain/describe.h"
#include "compat.h"
#include "inspect/relation.h"

/* The newest version of the row whose first column is the OID, committed or not; or NULL. */
static void *
newest_catalog_row(Oid catalog, Oid index, Oid oid)
{
    Relation table = table_open(catalog, AccessShareLock);
    HeapTuple newest = NULL;
    SnapshotData dirty;
    ScanKeyData key;

    InitDirtySnapshot(dirty);
    ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(oid));

    SysScanDesc scan = systable_beginscan(table, index, true, &dirty, 1, &key);

    for (HeapTuple tuple; (tuple = systable_getnext(scan));)
        if (!newest || !TransactionIdIsValid(dirty.xmax))
            newest = heap_copytuple(tuple);
    systable_endscan(scan);
    table_close(table, AccessShareLock);
    return newest ? GETSTRUCT(newest) : NULL;
}

/* Or its index. */
static bool
is_toast(const FormData_pg_class *class)
{
    return strncmp(NameStr(class->relname), "pg_toast_", strlen("pg_toast_")) == 0;
}

/* The real names of temporary schemas and of TOAST tables hold numbers that vary. */
static const char *
stable_name(const FormData_pg_class *class)
{
    const FormData_pg_namespace *home =
        newest_catalog_row(NamespaceRelationId, NamespaceOidIndexId, class->relnamespace);
    const char *schema = home ? NameStr(home->nspname) : NULL;

    if (class->relpersistence == RELPERSISTENCE_TEMP)
        schema = "pg_temp";
    if (is_toast(class))
        return "pg_toast";
    if (OidIsValid(class->relrewrite))
        return "(being rewritten)";
    return quote_qualified_identifier(schema && strcmp(schema, "public") != 0 ? schema : NULL,
                                      NameStr(class->relname));
}

static const char *
noun_of(char relkind)
{
    switch (relkind)
    {
        case RELKIND_INDEX:
        case RELKIND_PARTITIONED_INDEX:
            return "index";
        case RELKIND_SEQUENCE:
            return "sequence";
        case RELKIND_VIEW:
            return "view";
        default:
            return "table";
    }
}

RelationFacts
relation_facts(Oid relation)
{
    const FormData_pg_class *class =
        newest_catalog_row(RelationRelationId, ClassOidIndexId, relation);
    RelationFacts facts = {.oid = relation, .noun = "table"};

    if (!class)
    {
        const Table *recorded = map_get(&history->tables, relation, 0);

        facts.name = facts.table_name = recorded ? recorded->name : "(dropped)";
        facts.is_internal = !recorded;
        return facts;
    }
    facts.name = facts.table_name = stable_name(class);
    facts.noun = noun_of(class->relkind);
    facts.is_index = strcmp(facts.noun, "index") == 0;
    facts.is_internal =
        relation < FirstNormalObjectId || OidIsValid(class->relrewrite) || is_toast(class);
    facts.tablespace =
        OidIsValid(class->reltablespace) ? class->reltablespace : MyDatabaseTableSpace;
    facts.file = class->relpersistence != RELPERSISTENCE_TEMP ? class->relfilenode : InvalidOid;

    const FormData_pg_index *index =
        facts.is_index ? newest_catalog_row(IndexRelationId, IndexRelidIndexId, relation) : NULL;
    const FormData_pg_class *indexed =
        index ? newest_catalog_row(RelationRelationId, ClassOidIndexId, index->indrelid) : NULL;

    if (indexed)
        facts.table_name = stable_name(indexed);
    return facts;
}

static Buffer
pin_if_cached(const RelationFacts *relation, BlockNumber block)
{
    RelFileLocator file = {relation->tablespace, MyDatabaseId, relation->file};
    BufferTag tag;

    Assert(OidIsValid(relation->file) && OidIsValid(relation->tablespace));
    InitBufferTag(&tag, &file, MAIN_FORKNUM, block);

    uint32 hash = BufTableHashCode(&tag);

    LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);

    Buffer buffer = BufTableLookup(&tag, hash) + 1;

    LWLockRelease(BufMappingPartitionLock(hash));
    return buffer > 0 && ReadRecentBuffer(file, MAIN_FORKNUM, block, buffer) ? buffer
                                                                             : InvalidBuffer;
}

static bool
copy_cached_tuple(const RelationFacts *relation, ItemPointerData tid, HeapTuple copy)
{
    Buffer buffer = OidIsValid(relation->file)
                        ? pin_if_cached(relation, ItemPointerGetBlockNumber(&tid))
                        : InvalidBuffer;

    if (!BufferIsValid(buffer))
        return false;
    LockBuffer(buffer, BUFFER_LOCK_SHARE);

    Page page = BufferGetPage(buffer);
    ItemId item =
        tid.ip_posid <= PageGetMaxOffsetNumber(page) ? PageGetItemId(page, tid.ip_posid) : NULL;
    bool found = item && ItemIdIsNormal(item);

    if (found)
    {
        copy->t_len = ItemIdGetLength(item);
        copy->t_data = memcpy(palloc(copy->t_len), PageGetItem(page, item), copy->t_len);
    }
    UnlockReleaseBuffer(buffer);
    return found;
}

/* Fetching a value from TOAST storage would take a lock, so a key that needs one is not had. */
static const char *
key_of_tuple(Table *table, HeapTuple tuple)
{
    TupleDesc columns = table->shape->columns;
    const Key *identity = table->shape->identity;
    Image image = {table->shape, tuple->t_data, tuple->t_len};

    for (int i = 0; HeapTupleHasExternal(tuple) && i < columns->natts; i++)
    {
        bool isnull;
        Datum value = heap_getattr(tuple, i + 1, columns, &isnull);

        if (!isnull && TupleDescAttr(columns, i)->attlen == -1 &&
            VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
            (!identity || bms_is_member(i + 1, identity->columns)))
            return NULL;
    }
    return describe_key(&(Row){.table = table, .attempted = &image});
}

static const Row *
written_row(const Table *table, VersionId version)
{
    const Version *known = chains_find(table, version);

    return known && known->row->id != 0 ? known->row : NULL;
}

const Row *
relation_find_row(const RelationFacts *relation, VersionId version, const char **key)
{
    Table *table = map_get(&history->tables, relation->oid, 0);
    HeapTupleData tuple = {0};

    *key = NULL;
    if (!table)
        return NULL;

    /* After a rewrite, the recorded columns may not be those of the file. */
    bool cached = !table->has_unseen_write && !written_row(table, version) &&
                  copy_cached_tuple(relation, version.tid, &tuple);

    if (cached && !TransactionIdIsValid(version.xmin))
        version.xmin = HeapTupleHeaderGetRawXmin(tuple.t_data);

    const Row *row = written_row(table, version);

    if (row)
    {
        Image *image = &chains_find(table, version)->after;

        *key = describe_key(image->tuple ? &(Row){.table = table, .attempted = image} : row);
        return row;
    }
    if (cached && version.xmin == HeapTupleHeaderGetRawXmin(tuple.t_data))
        *key = key_of_tuple(table, &tuple);
    return NULL;
}
