/*
 * Copies the extension's views into C.  A view and its columns are named as the
 * members that they fill, but for the exceptions here.
 */
#include "containers.h"
#include "engine/postgres/scratch.h"

static const char *const renamed_columns[][2] = {
    {"table", "table_name"},  {"row", "row_id"}, {"from", "from_transaction"},
    {"to", "to_transaction"}, {"text", "plan"},
};

#define HAS(view) "EXISTS (SELECT FROM isolate." view ")"

/* What follows FROM for a member of Recording, in full and in brief. */
static const char *const sources[][3] = {
    {"summary", "status", "status"},
    {"statements", "statements", "statements LIMIT 0"},
    {"reads", "reads", "reads LIMIT 0"},
    {"versions", "versions ORDER BY row_id, version",
     "versions WHERE " HAS("anomalies") " OR " HAS("notes")},
    {"visibility", "visibility", "visibility LIMIT 0"},
    {"edges", "edges", "edges WHERE " HAS("anomalies") " OR " HAS("notes")},
    {"anomalies", "get_findings() WHERE anomaly", "get_findings() WHERE anomaly"},
    {"failures", "failures", "failures LIMIT 0"},
};

G_GNUC_PRINTF(3, 4)
static void
add_select(GString *sql, const View *view, const char *source, ...)
{
    va_list arguments;

    for (const Field *field = view->fields; field->name != NULL; field++)
    {
        const char *column = field->name;

        for (gsize i = 0; i < G_N_ELEMENTS(renamed_columns); i++)
            if (g_str_equal(field->name, renamed_columns[i][0]))
                column = renamed_columns[i][1];
        g_string_append_printf(sql, FIELD_IS_LIST(field) ? "%s array_to_json(\"%s\")" : "%s \"%s\"",
                               field == view->fields ? "SELECT" : ",", column);
    }
    g_string_append(sql, " FROM isolate.");
    va_start(arguments, source);
    g_string_append_vprintf(sql, source, arguments);
    va_end(arguments);
}

static GPtrArray *
parse_list(const char *json, FieldType type)
{
    GPtrArray *list = g_ptr_array_new_with_free_func(type == FIELD_TEXTS ? g_free : NULL);
    g_autoptr(json_t) array = json != NULL ? json_loads(json, 0, NULL) : NULL;

    json_foreach(element, array)
        g_ptr_array_add(list, type == FIELD_TEXTS ? g_strdup(json_string_value(element))
                                                  : GINT_TO_POINTER(json_integer_value(element)));
    return list;
}

static void
store(gpointer row, const Field *field, const char *value)
{
    if (field->type == FIELD_TEXT)
        G_STRUCT_MEMBER(char *, row, field->offset) = g_strdup(value);
    else if (FIELD_IS_LIST(field))
        G_STRUCT_MEMBER(GPtrArray *, row, field->offset) = parse_list(value, field->type);
    else if (value == NULL)
        G_STRUCT_MEMBER(int, row, field->offset) = NONE;
    else if (field->type == FIELD_BOOLEAN)
        G_STRUCT_MEMBER(gboolean, row, field->offset) = *value == 't';
    else
        G_STRUCT_MEMBER(int, row, field->offset) = MIN(g_ascii_strtoll(value, NULL, 10), G_MAXINT);
}

static void
add_rows(GPtrArray *rows, const View *view, const Result *result)
{
    for (guint i = 0; i < result->rows->len; i++)
    {
        gpointer row = g_malloc0(view->size);

        for (const Field *field = view->fields; field->name != NULL; field++)
            store(row, field, result_value(result, i, field - view->fields));
        g_ptr_array_add(rows, row);
    }
}

gboolean
views_read_recording(Scratch *scratch, Recording *recording, gboolean brief, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    for (const View *view = recording_views; view->name != NULL; view++)
    {
        const char *source = view->name;

        for (gsize i = 0; i < G_N_ELEMENTS(sources); i++)
            if (g_str_equal(view->name, sources[i][0]))
                source = sources[i][brief ? 2 : 1];
        add_select(sql, view, "%s;", source);
    }

    g_autoptr(Reply) reply = connection_query(scratch->observer, error, "%s", sql->str);

    for (const View *view = recording_views; reply != NULL && view->name != NULL; view++)
        add_rows(recording_rows(recording, view), view,
                 reply->results->pdata[view - recording_views]);
    return reply != NULL;
}

/* No lock of PostgreSQL's lies between keys. */
#define NO_INDEX "(SELECT NULL AS index) AS none"

gboolean
views_read_locks(Scratch *scratch, LockReading *reading, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    const GPtrArray *plans = reading->plans;

    add_select(sql, &lock_view, "get_deadlocks(%u), " NO_INDEX ";", reading->known_deadlocks);
    add_select(sql, &lock_view, "get_locks(%d), " NO_INDEX ";", MAX_ROW_LOCKS);
    add_select(sql, &plan_view, "get_plans(%d)",
               plans->len > 0 ? ((Plan *) plans->pdata[plans->len - 1])->statement : 0);

    g_autoptr(Reply) reply = connection_query(scratch->observer, error, "%s", sql->str);

    if (reply == NULL)
        return FALSE;
    add_rows(reading->deadlocks, &lock_view, reply->results->pdata[0]);
    add_rows(reading->locks, &lock_view, reply->results->pdata[1]);
    add_rows(reading->plans, &plan_view, reply->results->pdata[2]);
    return TRUE;
}
