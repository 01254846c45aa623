/*
 * The functions with which the client puts rows and sequences back after a race.  They are
 * declared as those of api/race.c are.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/result.h"
#include "capture/table.h"
#include "compat.h"
#include "log/recording.h"
#include "race/sequence.h"
#include "race/undo.h"

SQL_FUNCTION(isolate_race_sequences);
SQL_FUNCTION(isolate_race_share);
SQL_FUNCTION(isolate_race_draws);
SQL_FUNCTION(isolate_race_cells);
SQL_FUNCTION(isolate_race_change);

/* (action text) */
Datum
isolate_race_sequences(PG_FUNCTION_ARGS)
{
    const char *action = text_to_cstring(PG_GETARG_TEXT_PP(0));

    if (!board_enter())
        PG_RETURN_VOID();

    /* Only between two runs that take turns is it worth keeping. */
    if (strcmp(action, "rewind") != 0)
        recording_discard();
    if (strcmp(action, "mark") == 0)
        sequences_mark();
    else if (strcmp(action, "move away") == 0)
        sequences_move_away();
    else
        sequences_rewind(strcmp(action, "restore") == 0);
    PG_RETURN_VOID();
}

/* (relation oid) is a sequence or a table in which another session's change is to stay. */
Datum
isolate_race_share(PG_FUNCTION_ARGS)
{
    if (!board_enter())
        PG_RETURN_VOID();
    if (get_rel_relkind(PG_GETARG_OID(0)) == RELKIND_SEQUENCE)
        sequence_share(PG_GETARG_OID(0));
    else
        board_note_foreign_change(PG_GETARG_OID(0));
    PG_RETURN_VOID();
}

/* For each marked sequence, the first value that the run drew, and the first that it did not. */
Datum
isolate_race_draws(PG_FUNCTION_ARGS)
{
    StringInfoData out;

    board_conduct();
    initStringInfo(&out);
    for (const Mark *mark = board->marks; mark < board->marks + board->nmarks; mark++)
        appendStringInfo(&out, INT64_FORMAT " " INT64_FORMAT " ", mark->first, sequence_end(mark));
    PG_RETURN_TEXT_P(cstring_to_text(out.data));
}

/* (table oid, layout int, image bytea) returns a logged row, a column at a time. */
Datum
isolate_race_cells(PG_FUNCTION_ARGS)
{
    ResultSet result;

    board_enter();

    Relation table = table_open(PG_GETARG_OID(0), AccessShareLock);
    TupleTableSlot *row = undo_read_image(table, PG_GETARG_INT32(1), PG_GETARG_BYTEA_P(2));
    Bitmapset *key = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY);

    result_begin(&result, fcinfo);
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
    {
        Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
        Oid output;
        bool is_varlena;

        if (!column_is_stored(column))
            continue;
        getTypeOutputInfo(column->atttypid, &output, &is_varlena);
        put_text(&result, table_name(table->rd_rel));
        put_text(&result, NameStr(column->attname));
        put_bool(&result, bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, key));
        put_text(&result,
                 row->tts_isnull[i] ? NULL : OidOutputFunctionCall(output, row->tts_values[i]));
        result_end_row(&result);
    }
    ExecDropSingleTupleTableSlot(row);
    table_close(table, AccessShareLock);
    return result_end(&result);
}

/*
 * (table oid, layout int, image bytea, location tid, count bigint) calls undo_change(), and
 * returns where it inserted the row, if it did.  With a count of 0 it calls undo_verify(),
 * and with none undo_move().
 */
Datum
isolate_race_change(PG_FUNCTION_ARGS)
{
    board_enter();

    Relation table = undo_open(PG_GETARG_OID(0));
    ItemPointer location = PG_ARGISNULL(3) ? NULL : (ItemPointer) PG_GETARG_POINTER(3);
    int64 count = PG_ARGISNULL(4) ? 0 : PG_GETARG_INT64(4);

    if (!table)
        PG_RETURN_NULL();

    TupleTableSlot *row = undo_read_image(table, PG_GETARG_INT32(1), PG_GETARG_BYTEA_P(2));
    ItemPointer inserted = palloc(sizeof(ItemPointerData));

    if (PG_ARGISNULL(4))
        undo_move(table, row, location);
    else if (count == 0)
        undo_verify(table, row, location);
    else
        undo_change(table, row, location, count);
    *inserted = row->tts_tid;
    ExecDropSingleTupleTableSlot(row);
    table_close(table, NoLock);
    fcinfo->isnull = count <= 0;
    return PointerGetDatum(inserted);
}
