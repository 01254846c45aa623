#include "replay/trace_values.h"

#include <string.h>

#include "common/protocol.h"
#include "replay/new_values.h"

/* A literal is known by its start: a uuid's first group, or a date. */
#define UUID_START 8
#define DATE_LENGTH 10

typedef struct Finds
{
    char *written; /* all the text of the scenario, in lower case */
    GHashTable *values;
} Finds;

guint
new_kinds_of(guint effects)
{
    return (effects & (EFFECT_START_TIME | EFFECT_CLOCK) ? NEW_TIME : 0) |
           (effects & EFFECT_UUID ? NEW_UUID : 0);
}

static void
append_values(GString *text, const GPtrArray *values)
{
    for (guint i = 0; values != NULL && i < values->len; i++)
        if (((const Value *) values->pdata[i])->text != NULL)
            g_string_append(text, ((const Value *) values->pdata[i])->text);
}

static char *
written_text(const Scenario *scenario)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < scenario->setup->len; i++)
        g_string_append(text, ((const Sql *) scenario->setup->pdata[i])->text);
    for (guint i = 0; i < scenario->steps->len; i++)
    {
        g_string_append(text, ((const Step *) scenario->steps->pdata[i])->sql.text);
        append_values(text, ((const Step *) scenario->steps->pdata[i])->arguments);
    }
    for (guint i = 0; i < scenario->sessions->len; i++)
        append_values(text, scenario->profiles[i].variables);
    append_values(text, scenario->common.variables);
    return g_string_free(g_string_ascii_down(text), FALSE);
}

static const char *
take_value(const NewValue *value, gpointer data)
{
    Finds *finds = data;
    g_autofree char *start =
        g_strndup(value->text, value->kind == NEW_TIME ? DATE_LENGTH : UUID_START);

    if (strstr(finds->written, start) == NULL)
        g_hash_table_add(finds->values, g_strdup(value->text));
    return NULL;
}

static void
take_result(Finds *finds, const Result *result, guint kinds)
{
    for (guint row = 0; row < result->rows->len; row++)
        for (guint i = 0; i < result->columns->len; i++)
            g_free(new_values_replace(result_value(result, row, i), kinds, take_value, finds));
}

GPtrArray *
trace_new_values(const Trace *trace)
{
    guint kinds = new_kinds_of(trace->effects);
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);

    if (kinds == 0)
        return list;

    g_autofree char *written = written_text(trace->scenario);
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Finds finds = {written, values};

    for (guint i = 0; i < trace->steps->len; i++)
    {
        const Reply *reply = ((const TraceStep *) trace->steps->pdata[i])->reply;

        for (guint j = 0; reply != NULL && j < reply->results->len; j++)
            take_result(&finds, reply->results->pdata[j], kinds);
    }
    for (guint i = 0; i < trace->tables->len; i++)
        take_result(&finds, ((const Table *) trace->tables->pdata[i])->contents, kinds);

    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(values), (GCompareFunc) strcmp);

    for (const GList *each = sorted; each != NULL; each = each->next)
        g_ptr_array_add(list, g_strdup(each->data));
    return list;
}
