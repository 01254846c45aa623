/*
 * What "isolate record" must know about the present, and cannot safely ask in SQL.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "api/result.h"
#include "compat.h"
#include "history/overlap.h"
#include "log/coverage.h"
#include "log/follow.h"
#include "log/recording.h"

SQL_FUNCTION(isolate_has_library);
SQL_FUNCTION(isolate_row_at);

/* The client declares these itself, as temporary functions. */
SQL_FUNCTION(isolate_follow);
SQL_FUNCTION(isolate_await_drop);
SQL_FUNCTION(isolate_followed);
SQL_FUNCTION(isolate_overlap);

Datum
isolate_follow(PG_FUNCTION_ARGS)
{
    follow_begin(text_to_cstring(PG_GETARG_TEXT_PP(0)), PG_GETARG_BOOL(1), PG_GETARG_INT64(2));
    PG_RETURN_VOID();
}

Datum
isolate_await_drop(PG_FUNCTION_ARGS)
{
    PG_RETURN_OID(follow_await_drop(PG_GETARG_INT32(0)));
}

Datum
isolate_followed(PG_FUNCTION_ARGS)
{
    static const char *const problems[] = {
        [FOLLOW_RECORDED] = NULL,
        [FOLLOW_TAKEN] = "someone else is recording it",
        [FOLLOW_NO_ROOM] =
            "only " CppAsString2(MAX_RECORDINGS) " databases can be recorded at once"};
    List *entries = follow_list();
    ResultSet result;

    result_begin(&result, fcinfo);
    foreach_ptr(const Followed, entry, entries)
    {
        put_datum(&result, ObjectIdGetDatum(entry->database), true);
        put_text(&result, NameStr(entry->name));
        put_text(&result, problems[entry->state]);
        result_end_row(&result);
    }
    return result_end(&result);
}

Datum
isolate_overlap(PG_FUNCTION_ARGS)
{
    Overlap overlap = recording_refresh() ? overlap_find() : (Overlap){0};
    ResultSet result;

    result_begin(&result, fcinfo);
    put_bool(&result, overlap.found);
    put_count(&result, overlap.wrapped);
    put_bool(&result, recording && recording->has_units);
    result_end_row(&result);
    return result_end(&result);
}

Datum
isolate_has_library(PG_FUNCTION_ARGS)
{
    PG_RETURN_BOOL(coverage_has_library(PG_GETARG_INT32(0)));
}

/* Fetches the visible version of the row that had this one, if that has not been pruned. */
static bool
fetch_latest(Relation table, ItemPointerData location, TransactionId xmin, TupleTableSlot *slot)
{
    TableScanDesc scan = table_beginscan_tid(table, GetActiveSnapshot());
    bool found =
        table_tuple_tid_valid(scan, &location) &&
        table_tuple_fetch_row_version(table, &location, SnapshotAny, slot) &&
        HeapTupleHeaderGetRawXmin(ExecFetchSlotHeapTuple(slot, false, NULL)->t_data) == xmin;

    if (found)
        table_tuple_get_latest_tid(scan, &location);
    table_endscan(scan);
    return found && table_tuple_fetch_row_version(table, &location, GetActiveSnapshot(), slot);
}

static Datum
values_as_text(TupleTableSlot *slot)
{
    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);

    slot_getallattrs(slot);
    for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
    {
        Form_pg_attribute column = TupleDescAttr(slot->tts_tupleDescriptor, i);
        Datum text = 0;
        Oid output;
        bool is_varlena;

        if (column->attisdropped)
            continue;
        getTypeOutputInfo(column->atttypid, &output, &is_varlena);
        if (!slot->tts_isnull[i])
            text = CStringGetTextDatum(OidOutputFunctionCall(output, slot->tts_values[i]));
        accumArrayResult(array, text, slot->tts_isnull[i], TEXTOID, CurrentMemoryContext);
    }
    return makeArrayResult(array, CurrentMemoryContext);
}

/* Planning a query on the table could call its owner's functions, with the caller's rights. */
Datum
isolate_row_at(PG_FUNCTION_ARGS)
{
    Datum values = 0;

    if (!superuser())
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("only a superuser may read a row by its location")));

    Relation table = try_table_open(PG_GETARG_OID(0), AccessShareLock);

    if (!table)
        PG_RETURN_NULL();
    if (table->rd_tableam == GetHeapamTableAmRoutine())
    {
        TupleTableSlot *slot = table_slot_create(table, NULL);

        if (fetch_latest(table, *(ItemPointer) PG_GETARG_POINTER(1),
                         DatumGetTransactionId(PG_GETARG_DATUM(2)), slot))
            values = values_as_text(slot);
        ExecDropSingleTupleTableSlot(slot);
    }
    table_close(table, AccessShareLock);
    if (!values)
        PG_RETURN_NULL();
    PG_RETURN_DATUM(values);
}
