#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/partition.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_sequence.h"
#include "commands/sequence.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "race/sequence.h"

#define RANGE INT64CONST(1000000)

/* Returns false if it has been dropped. */
static bool
read_sequence(Oid sequence, int64 *last, bool *is_called)
{
    Relation relation = try_relation_open(sequence, AccessShareLock);

    if (!relation)
        return false;

    Buffer buffer = ReadBuffer(relation, 0);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);

    Page page = BufferGetPage(buffer);
    HeapTupleData tuple = {
        .t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, FirstOffsetNumber))};

    *last = ((Form_pg_sequence_data) GETSTRUCT(&tuple))->last_value;
    *is_called = ((Form_pg_sequence_data) GETSTRUCT(&tuple))->is_called;
    UnlockReleaseBuffer(buffer);
    relation_close(relation, AccessShareLock);
    return true;
}

static void
set_sequence(Oid sequence, int64 last, bool is_called)
{
    DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(sequence), Int64GetDatum(last),
                        BoolGetDatum(is_called));
}

/* A child table, or one made with LIKE, draws from a sequence that it does not own. */
static List *
tables_with_default_from(Oid sequence)
{
    Relation catalog = table_open(DependRelationId, AccessShareLock);
    ScanKeyData keys[2];
    List *tables = NIL;

    ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(RelationRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(sequence));

    SysScanDesc scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, 2, keys);

    for (HeapTuple tuple; (tuple = systable_getnext(scan));)
    {
        Form_pg_depend user = (Form_pg_depend) GETSTRUCT(tuple);

        if (user->classid == AttrDefaultRelationId)
            tables = lappend_oid(tables, GetAttrDefaultColumnAddress(user->objid).objectId);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return tables;
}

/* One that belongs to no table may serve any. */
static bool
is_shared(Oid sequence)
{
    int count = board->nforeign;
    Oid owner;
    int32 column;

    if (count == 0)
        return false;
    if (count > MAX_FOREIGN_TABLES ||
        (!sequenceIsOwned(sequence, DEPENDENCY_AUTO, &owner, &column) &&
         !sequenceIsOwned(sequence, DEPENDENCY_INTERNAL, &owner, &column)))
        return true;

    List *tables = lappend_oid(tables_with_default_from(sequence), owner);

    pg_read_barrier();
    for (int i = 0; i < count; i++)
        if (list_member_oid(tables, board->foreign[i]) ||
            list_member_oid(get_partition_ancestors(board->foreign[i]), owner))
            return true;
    return false;
}

void
sequences_mark(void)
{
    Relation catalog = table_open(SequenceRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);

    board->nmarks = 0;
    for (HeapTuple tuple; board->nmarks < MAX_SEQUENCES && (tuple = systable_getnext(scan));)
    {
        Form_pg_sequence form = (Form_pg_sequence) GETSTRUCT(tuple);
        Mark mark = {form->seqrelid, .most = form->seqmax};

        if (form->seqcache != 1 || form->seqincrement < 0 ||
            get_rel_persistence(form->seqrelid) == RELPERSISTENCE_TEMP ||
            !read_sequence(form->seqrelid, &mark.last, &mark.is_called) ||
            mark.last == PG_INT64_MAX)
            continue;
        mark.first = mark.last + mark.is_called;
        board->marks[board->nmarks++] = mark;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
}

void
sequences_move_away(void)
{
    int64 distance = 0;

    for (Mark *mark = board->marks; mark < board->marks + board->nmarks; mark++)
    {
        if (!mark->drawn || is_shared(mark->sequence))
            continue;
        distance += RANGE;
        mark->first = mark->last + Min(distance, (mark->most - Max(mark->last, 0)) / 2);
        set_sequence(mark->sequence, mark->first, false);
    }
}

int64
sequence_end(const Mark *mark)
{
    int64 last;
    bool is_called;

    return read_sequence(mark->sequence, &last, &is_called) && is_called && last >= mark->first &&
                   last < PG_INT64_MAX && !is_shared(mark->sequence)
               ? last + 1
               : mark->first;
}

void
sequences_rewind(void)
{
    for (Mark *mark = board->marks; mark < board->marks + board->nmarks; mark++)
    {
        int64 last;
        bool is_called;

        if (!read_sequence(mark->sequence, &last, &is_called) ||
            (last == mark->last && is_called == mark->is_called) || is_shared(mark->sequence))
            continue;
        mark->drawn = true;
        mark->first = mark->last + mark->is_called;
        set_sequence(mark->sequence, mark->last, mark->is_called);
    }
}
