/*
 * Indexes are read from the system caches and never opened, since opening one
 * takes a lock that the statement would not have taken.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/sysattr.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "common/hashfn.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "capture/columns.h"
#include "capture/table.h"
#include "hot.h"
#include "log/recording.h"
#include "log/writer.h"

typedef struct Described
{
    Oid table;
    char status;
    uint64 round; /* 0 once the table has changed */
    uint32 retractions;
    Bitmapset *key_columns;
} Described;

#define SH_PREFIX described
#define SH_ELEMENT_TYPE Described
#define SH_KEY_TYPE Oid
#define SH_KEY table
#define SH_HASH_KEY(hash, key) murmurhash32(key)
#define SH_EQUAL(hash, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static described_hash *described;

/* This transaction has described a table under a lock that lets it change the definition. */
static bool described_uncommitted;

char *
table_name(Form_pg_class class)
{
    char *schema = get_namespace_name(class->relnamespace);

    return quote_qualified_identifier(schema && strcmp(schema, "public") != 0 ? schema : NULL,
                                      NameStr(class->relname));
}

static void
on_relcache_change(Datum unused, Oid table)
{
    Described *entry;

    if (OidIsValid(table))
    {
        if ((entry = described_lookup(described, table)))
            entry->round = 0;
        return;
    }

    described_iterator iterator;

    described_start_iterate(described, &iterator);
    while ((entry = described_iterate(described, &iterator)))
        entry->round = 0;
}

static Datum
index_attribute(HeapTuple index, AttrNumber attribute)
{
    bool isnull;
    Datum value = SysCacheGetAttr(INDEXRELID, index, attribute, &isnull);

    return isnull ? (Datum) 0 : value;
}

static Node *
index_tree(HeapTuple index, AttrNumber attribute)
{
    Datum value = index_attribute(index, attribute);

    return value ? stringToNode(TextDatumGetCString(value)) : NULL;
}

static List *
exclusion_operators(Oid index)
{
    HeapTuple constraint =
        SearchSysCache1(CONSTROID, ObjectIdGetDatum(get_index_constraint(index)));
    List *operators = NIL;
    bool isnull;

    if (!HeapTupleIsValid(constraint))
        return NIL;

    ArrayType *array = DatumGetArrayTypeP(
        SysCacheGetAttr(CONSTROID, constraint, Anum_pg_constraint_conexclop, &isnull));

    for (int i = 0; i < ARR_DIMS(array)[0]; i++)
        operators = lappend_oid(operators, ((Oid *) ARR_DATA_PTR(array))[i]);
    ReleaseSysCache(constraint);
    return operators;
}

static Oid
equality_operator(Oid class)
{
    Oid type = get_opclass_input_type(class);

    return get_opfamily_member(get_opclass_family(class), type, type, BTEqualStrategyNumber);
}

/* See TableEvent. */
static List *
describe_key(Relation table, HeapTuple tuple)
{
    Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);
    oidvector *classes =
        (oidvector *) DatumGetPointer(index_attribute(tuple, Anum_pg_index_indclass));
    oidvector *collated =
        (oidvector *) DatumGetPointer(index_attribute(tuple, Anum_pg_index_indcollation));
    List *computed = (List *) index_tree(tuple, Anum_pg_index_indexprs);
    List *operators = index->indisexclusion ? exclusion_operators(index->indexrelid) : NIL;
    List *expressions = NIL;
    List *collations = NIL;
    int ncomputed = 0;

    for (int i = 0; i < index->indnkeyatts; i++)
    {
        AttrNumber column = index->indkey.values[i];

        expressions = lappend(expressions, column > 0 ? column_var(RelationGetDescr(table), column)
                                                      : list_nth(computed, ncomputed++));
        collations = lappend_oid(collations, collated->values[i]);
        if (!index->indisexclusion)
            operators = lappend_oid(operators, equality_operator(classes->values[i]));
    }
    return list_make4(expressions, operators, collations, index_tree(tuple, Anum_pg_index_indpred));
}

static bool
put_index(StringInfo tail, Relation table, Oid oid, Bitmapset **key_columns)
{
    HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(oid));

    if (!HeapTupleIsValid(tuple))
        return false;

    Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);
    char *name = get_rel_name(oid);
    IndexEntry entry = {.index = oid,
                        .checks_key =
                            index->indisready && (index->indisunique || index->indisexclusion),
                        .primary = index->indisprimary,
                        .exclusion = index->indisexclusion,
                        .deferrable = !index->indimmediate,
                        .nulls_equal = index->indnullsnotdistinct};

    namestrcpy(&entry.name, name ? name : "");
    tail_put(tail, &entry, sizeof(entry));
    if (entry.checks_key)
    {
        List *key = describe_key(table, tuple);
        char *text = nodeToString(key);

        *key_columns = columns_add(*key_columns, linitial(key), 1);
        *key_columns = columns_add(*key_columns, lfourth(key), 1);
        tail_put_string(tail, text, strlen(text));
    }
    ReleaseSysCache(tuple);
    return true;
}

/* Of a partition's topmost parent; empty for any other table. */
static const char *
root_name(Relation table)
{
    List *ancestors =
        table->rd_rel->relispartition ? get_partition_ancestors(RelationGetRelid(table)) : NIL;
    HeapTuple root =
        ancestors ? SearchSysCache1(RELOID, ObjectIdGetDatum(llast_oid(ancestors))) : NULL;

    if (!HeapTupleIsValid(root))
        return "";

    const char *name = table_name((Form_pg_class) GETSTRUCT(root));

    ReleaseSysCache(root);
    return name;
}

static Bitmapset *
log_table(Relation table)
{
    TupleDesc columns = RelationGetDescr(table);
    TableEvent event = {.table = RelationGetRelid(table), .ncolumns = (int16) columns->natts};
    char *name = table_name(table->rd_rel);
    const char *root = root_name(table);
    Bitmapset *key_columns = NULL;
    StringInfoData tail;
    ListCell *cell;

    Assert(table_is_recorded(table->rd_rel));
    initStringInfo(&tail);
    tail_put_string(&tail, name, strlen(name));
    tail_put_string(&tail, root, strlen(root));
    for (int i = 0; i < columns->natts; i++)
        tail_put(&tail, TupleDescAttr(columns, i), ATTRIBUTE_FIXED_PART_SIZE);
    foreach(cell, RelationGetIndexList(table))
        if (put_index(&tail, table, lfirst_oid(cell), &key_columns))
            event.nindexes++;
    log_write(EVENT_TABLE, &event, &tail);
    return key_columns;
}

static UNUSUAL const Bitmapset *
describe(Relation table)
{
    if (unlikely(!described))
    {
        described = described_create(TopMemoryContext, 64, NULL);
        CacheRegisterRelcacheCallback(on_relcache_change, 0);
    }

    bool found;
    Described *entry = described_insert(described, RelationGetRelid(table), &found);

    if (!found)
    {
        entry->round = 0;
        entry->key_columns = NULL;
    }
    if (!recording)
        return entry->key_columns;

    uint32 retractions = pg_atomic_read_u32(&recording->retractions);
    Bitmapset *key_columns = log_table(table);
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    key_columns = bms_copy(key_columns);
    MemoryContextSwitchTo(caller);
    bms_free(entry->key_columns);
    entry->key_columns = key_columns;
    entry->round = recording->round;
    entry->retractions = retractions;
    described_uncommitted |= CheckRelationLockedByMe(table, ShareUpdateExclusiveLock, true);
    return key_columns;
}

USUAL const Bitmapset *
table_describe(Relation table)
{
    const Described *entry =
        described ? described_lookup(described, RelationGetRelid(table)) : NULL;

    if (likely(entry && recording && entry->round == recording->round &&
               entry->retractions == pg_atomic_read_u32(&recording->retractions)))
        return entry->key_columns;
    return describe(table);
}

void
table_retract(void)
{
    if (unlikely(described_uncommitted) && recording)
        pg_atomic_fetch_add_u32(&recording->retractions, 1);
}

void
table_end_transaction(void)
{
    described_uncommitted = false;
}
