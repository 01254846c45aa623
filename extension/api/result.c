#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/result.h"

void
result_begin(ResultSet *result, FunctionCallInfo fcinfo)
{
    InitMaterializedSRF(fcinfo, 0);
    result->set = (ReturnSetInfo *) fcinfo->resultinfo;
    result->count = 0;
    result->row =
        AllocSetContextCreate(CurrentMemoryContext, "isolate row", ALLOCSET_DEFAULT_SIZES);
    result->caller = MemoryContextSwitchTo(result->row);
}

void
result_end_row(ResultSet *result)
{
    if (result->count != result->set->setDesc->natts)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("the isolate library does not match the installed extension"),
                        errhint("Run ALTER EXTENSION isolate UPDATE.")));
    tuplestore_putvalues(result->set->setResult, result->set->setDesc, result->values,
                         result->nulls);
    result->count = 0;
    MemoryContextReset(result->row);
    CHECK_FOR_INTERRUPTS();
}

Datum
result_end(ResultSet *result)
{
    Assert(result->count == 0); /* no row is half built */
    MemoryContextSwitchTo(result->caller);
    MemoryContextDelete(result->row);
    return (Datum) 0;
}

void
put_datum(ResultSet *result, Datum value, bool present)
{
    Assert(result->count < MAX_RESULT_COLUMNS);
    result->values[result->count] = value;
    result->nulls[result->count++] = !present;
}

void
put_bool(ResultSet *result, bool value)
{
    put_datum(result, BoolGetDatum(value), true);
}

void
put_count(ResultSet *result, int64 value)
{
    put_datum(result, Int64GetDatum(value), true);
}

void
put_number(ResultSet *result, int value)
{
    put_datum(result, Int32GetDatum(value), value != 0);
}

void
put_text(ResultSet *result, const char *text)
{
    put_datum(result, text ? CStringGetTextDatum(text) : (Datum) 0, text != NULL);
}

void
put_sqlstate(ResultSet *result, int sqlstate)
{
    put_text(result, sqlstate != 0 ? unpack_sql_state(sqlstate) : NULL);
}

static void
put_array(ResultSet *result, List *items, Oid type)
{
    int count = list_length(items);
    int first = 1;
    bool is_text = type == TEXTOID;
    Datum *values = palloc((count + 1) * sizeof(Datum));
    bool *nulls = palloc((count + 1) * sizeof(bool));

    for (int i = 0; i < count; i++)
    {
        nulls[i] = is_text && !list_nth(items, i);
        if (!nulls[i])
            values[i] = is_text ? CStringGetTextDatum(list_nth(items, i))
                                : Int32GetDatum(list_nth_int(items, i));
    }
    put_datum(result,
              PointerGetDatum(construct_md_array(values, nulls, 1, &count, &first, type,
                                                 is_text ? -1 : (int) sizeof(int32), !is_text,
                                                 TYPALIGN_INT)),
              true);
}

void
put_texts(ResultSet *result, List *texts)
{
    put_array(result, texts, TEXTOID);
}

void
put_numbers(ResultSet *result, List *numbers)
{
    put_array(result, numbers, INT4OID);
}
