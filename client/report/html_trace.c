#include "report/html_trace.h"

#include "report/html_sheets.h"
#include "report/json.h"
#include "report/text.h"
#include "run/guess.h"

/* A snapshot holds every commit before some moment, and "sees" names the last writers of those. */
static void
add_horizons(json_t *objects, const Recording *recording)
{
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);

    ptr_array_foreach(const Transaction, transaction, recording->transactions)
        g_hash_table_insert(positions, transaction->name,
                            GINT_TO_POINTER(transaction->commit_position));
    ptr_array_foreach(const Statement, statement, recording->statements)
    {
        const GPtrArray *sees = statement->sees;
        int horizon = 0;

        for (guint j = 0; j < sees->len; j++)
            horizon = MAX(horizon, GPOINTER_TO_INT(g_hash_table_lookup(positions, sees->pdata[j])));
        json_object_set_new(json_array_get(objects, statement_index), "horizon",
                            json_integer(horizon));
    }
}

static void
add_answers(json_t *objects, const Trace *trace)
{
    ptr_array_foreach(const TraceStep, step, trace->steps)
    {
        g_autoptr(GPtrArray) answers = guess_answers(step);

        if (answers->len > 0)
            json_object_set_new(json_array_get(objects, step_index), "answers",
                                json_report_texts(answers));
    }
}

json_t *
html_trace(const Trace *trace)
{
    json_t *object = json_report_trace(trace);

    json_object_update_new(
        object, json_pack("{s:s?, s:s*, s:o}", "description", trace->scenario->description, "level",
                          trace_level(trace) != LEVEL_UNSET ? text_level(trace) : NULL, "sheets",
                          html_sheets(trace)));
    add_horizons(json_object_get(object, "statements"), trace->recording);
    add_answers(json_object_get(object, "steps"), trace);
    return object;
}
