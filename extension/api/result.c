#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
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

/* How many bytes at its start the server can send in the client's encoding. */
static int
sendable_length(const char *text, int length)
{
    int from = GetDatabaseEncoding();
    int to = pg_get_client_encoding();

    if (from == PG_SQL_ASCII)
        return pg_encoding_verifymbstr(to, text, length);

    Oid conversion = FindDefaultConversionProc(from, to);
    int room =
        Min(length, (int) (MaxAllocSize / MAX_CONVERSION_GROWTH) - 1) * MAX_CONVERSION_GROWTH + 1;
    unsigned char *converted = palloc(room);

    if (OidIsValid(conversion))
        length = pg_do_encoding_conversion_buf(conversion, from, to, (unsigned char *) text, length,
                                               converted, room, true);
    pfree(converted);
    return length;
}

/* One character that the client's encoding lacks would fail the query, so it goes as \xNN. */
static Datum
text_datum(const char *text)
{
    int client = pg_get_client_encoding();
    int left = (int) strlen(text);
    StringInfoData out;

    if (client == GetDatabaseEncoding() || client == PG_SQL_ASCII || pg_is_ascii(text))
        return CStringGetTextDatum(text);
    initStringInfo(&out);
    while (left > 0)
    {
        int good = sendable_length(text, left);
        int end = good < left
                      ? Min(good + pg_encoding_mblen(GetDatabaseEncoding(), text + good), left)
                      : left;

        appendBinaryStringInfo(&out, text, good);
        for (int i = good; i < end; i++)
            appendStringInfo(&out, "\\x%02x", (unsigned char) text[i]);
        text += end;
        left -= end;
        CHECK_FOR_INTERRUPTS();
    }
    return CStringGetTextDatum(out.data);
}

void
put_text(ResultSet *result, const char *text)
{
    put_datum(result, text ? text_datum(text) : (Datum) 0, text != NULL);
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
            values[i] =
                is_text ? text_datum(list_nth(items, i)) : Int32GetDatum(list_nth_int(items, i));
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
