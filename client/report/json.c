#include "report/json.h"

#include "replay/stamps.h"
#include "report/locks.h"
#include "spec/transcript.h"

#define FORMAT 1

static int
append(const char *buffer, size_t size, void *text)
{
    g_string_append_len(text, buffer, (gssize) size);
    return 0;
}

/* Takes over the value.  In ASCII, no text in it can command a terminal. */
static void
dump(GString *text, json_t *value)
{
    json_dump_callback(value, append, text, JSON_ENSURE_ASCII);
    json_decref(value);
}

static json_t *
text_or_null(const char *text)
{
    return text != NULL ? json_string(text) : json_null();
}

static json_t *
texts(const GPtrArray *list)
{
    json_t *array = json_array();

    for (guint i = 0; i < list->len; i++)
        json_array_append_new(array, text_or_null(list->pdata[i]));
    return array;
}

json_t *
json_report_texts(const GPtrArray *list)
{
    return texts(list);
}

static json_t *
integers(const GPtrArray *list)
{
    json_t *array = json_array();

    for (guint i = 0; i < list->len; i++)
        json_array_append_new(array, json_integer(GPOINTER_TO_INT(list->pdata[i])));
    return array;
}

static json_t *
field_value(gconstpointer row, const Field *field)
{
    if (field->type == FIELD_TEXT)
        return text_or_null(G_STRUCT_MEMBER(char *, row, field->offset));
    if (field->type == FIELD_TEXTS)
        return texts(G_STRUCT_MEMBER(GPtrArray *, row, field->offset));
    if (field->type == FIELD_INTS)
        return integers(G_STRUCT_MEMBER(GPtrArray *, row, field->offset));

    int number = G_STRUCT_MEMBER(int, row, field->offset);

    if (number == NONE)
        return json_null();
    return field->type == FIELD_BOOLEAN ? json_boolean(number) : json_integer(number);
}

static json_t *
view_rows(const Recording *recording, const View *view)
{
    const GPtrArray *rows = recording_rows(recording, view);
    json_t *array = json_array();

    for (guint i = 0; i < rows->len; i++)
    {
        json_t *object = json_object();

        for (const Field *field = view->fields; field->name != NULL; field++)
            json_object_set_new(object, field->name, field_value(rows->pdata[i], field));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *
result_rows(const Result *result)
{
    json_t *rows = json_array();

    for (guint i = 0; result != NULL && i < result->rows->len; i++)
        json_array_append_new(rows, texts(result->rows->pdata[i]));
    return rows;
}

/* With no result, the members are there all the same. */
static json_t *
result_object(const Result *result)
{
    return json_pack("{s:s?, s:o, s:o, s:I}", "tag", result != NULL ? result->tag : NULL, "columns",
                     result != NULL ? texts(result->columns) : json_array(), "rows",
                     result_rows(result), "row_count",
                     (json_int_t) (result != NULL ? result->row_count : 0));
}

static json_t *
number_or_null(int number)
{
    return number != 0 ? json_integer(number) : json_null();
}

static json_t *
program_members(const TraceStep *step)
{
    json_t *values = json_object();

    for (guint i = 0; step->bound != NULL && i < step->bound->used->len; i++)
    {
        const Value *value = step->bound->used->pdata[i];

        json_object_set_new(values, value->name, text_or_null(value->text));
    }
    return json_pack("{s:o, s:i, s:b, s:o, s:o}", "values", values, "attempt",
                     MAX(step->attempt, 1), "retried", step->retried, "repeats",
                     number_or_null(step->repeats), "undoes", number_or_null(step->undoes));
}

static json_t *
invariants(const Trace *trace)
{
    json_t *array = json_array();

    for (guint i = 0; trace->error == NULL && i < trace->checks->len; i++)
    {
        const Check *check = trace->checks->pdata[i];
        const Invariant *invariant = check->invariant;
        json_t *unchecked = json_array();

        for (guint j = 0; j < check->unchecked->len; j++)
            json_array_append_new(unchecked, json_integer(g_array_index(check->unchecked, int, j)));
        json_array_append_new(
            array, json_pack("{s:s, s:s?, s:s, s:i, s:b, s:o, s:o, s:o}", "kind",
                             invariant_kind_names[invariant->kind], "name", invariant->name, "sql",
                             invariant->sql.text, "line", invariant->sql.line, "holds",
                             !check->broken, "step",
                             check->broken && check->step != AT_THE_END ? json_integer(check->step)
                                                                        : json_null(),
                             "row", check->row != NULL ? texts(check->row) : json_null(),
                             "unchecked", unchecked));
    }
    return array;
}

static json_t *
step_object(const Trace *trace, const TraceStep *step)
{
    const Reply *reply = step->reply;
    const Result *last = reply != NULL ? reply_result(reply) : NULL;
    json_t *earlier = json_array();
    json_t *object = json_pack(
        "{s:i, s:s, s:s, s:i, s:s?, s:s, s:b, s:b, s:s?, s:s?, s:s?, s:s?, s:o}", "number",
        step->number, "session", trace_session(trace, step), "sql", step->sql, "line",
        step->step->sql.line, "note", step->step->note, "state",
        reply != NULL   ? "ended"
        : step->sent    ? "blocked"
        : step->skipped ? "skipped"
                        : "not run",
        "blocked", step->blocked, "raced", step->raced, "sqlstate",
        reply != NULL ? reply->sqlstate : NULL, "message", reply != NULL ? reply->message : NULL,
        "detail", reply != NULL ? reply->detail : NULL, "hint", reply != NULL ? reply->hint : NULL,
        "notices", reply != NULL ? texts(reply->notices) : json_array());

    if (step->step->name != NULL)
        json_object_set_new(object, "name", json_string(step->step->name));
    json_object_update_new(object, program_members(step));
    json_object_update_new(object, result_object(last));
    for (guint i = 0; reply != NULL && i < reply->results->len; i++)
        if (reply->results->pdata[i] != last)
            json_array_append_new(earlier, result_object(reply->results->pdata[i]));
    json_object_set_new(object, "earlier_results", earlier);
    return object;
}

static void
add_steps(json_t *object, const Trace *trace)
{
    static const char *const kinds[] = {
        [EVENT_SENT] = "sent", [EVENT_WAITS] = "waits", [EVENT_ENDED] = "ended"};
    json_t *steps = json_array();
    json_t *events = json_array();

    for (guint i = 0; i < trace->steps->len; i++)
        json_array_append_new(steps, step_object(trace, trace->steps->pdata[i]));
    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);
        g_autoptr(GPtrArray) blockers = trace_session_names(trace, event->blockers);

        json_array_append_new(events, json_pack("{s:i, s:s, s:o*}", "step", event->step->number,
                                                "event", kinds[event->kind], "for",
                                                blockers->len > 0 ? texts(blockers) : NULL));
    }
    json_object_set_new(object, "steps", steps);
    json_object_set_new(object, "events", events);
}

static void
add_tables(json_t *object, const Trace *trace)
{
    json_t *tables = json_object();
    json_t *counts = json_object();

    for (guint i = 0; i < trace->tables->len; i++)
    {
        const Table *table = trace->tables->pdata[i];

        json_object_set_new(tables, table->name, result_rows(table->contents));
        json_object_set_new(counts, table->name, json_integer(table->contents->row_count));
    }
    json_object_set_new(object, "tables", tables);
    json_object_set_new(object, "row_counts", counts);
}

static json_t *
problems(const Trace *trace, gboolean warnings)
{
    json_t *array = json_array();

    for (guint i = 0; i < trace->problems->len; i++)
    {
        const Problem *problem = &g_array_index(trace->problems, Problem, i);

        if ((problem->status == STATUS_PASSED) == warnings)
            json_array_append_new(
                array, json_pack("{s:o, s:s}", "line",
                                 problem->line > 0 ? json_integer(problem->line) : json_null(),
                                 "message", problem->message));
    }
    return array;
}

json_t *
json_report_trace(const Trace *trace)
{
    const Recording *recording = trace->recording;
    const Summary *summary = recording->summary->len > 0 ? recording->summary->pdata[0] : NULL;
    g_autofree char *error = trace->error ? g_utf8_make_valid(trace->error->message, -1) : NULL;
    g_autoptr(GPtrArray) stamps = stamps_list(trace);
    json_t *object =
        json_pack("{s:s, s:s, s:b, s:i, s:b, s:o, s:s?, s:o, s:o, s:i, s:s?, s:s, s:o}", "name",
                  trace->scenario->name, "source", trace->scenario->source, "ok",
                  trace_status(trace) == STATUS_PASSED, "status", trace_status(trace), "complete",
                  error == NULL && recording_is_complete(recording), "gaps",
                  summary != NULL ? texts(summary->gaps) : json_array(), "error", error, "problems",
                  problems(trace, FALSE), "warnings", problems(trace, TRUE), "postgresql",
                  trace->server_major, "isolation", level_name(trace_level(trace)), "unit",
                  unit_name(trace->unit), "sessions", texts(trace->scenario->sessions));

    if (trace->transcript != NULL)
        json_object_set_new(object, "permutation",
                            json_pack("{s:i, s:o}", "number", trace->transcript->number, "steps",
                                      texts(trace->transcript->names)));
    json_object_set_new(object, "skipped", json_boolean(trace->skipped));
    add_steps(object, trace);
    json_object_set_new(object, "invariants", invariants(trace));
    for (const View *view = recording_views + 1; view->name != NULL; view++)
        json_object_set_new(object, view->name, view_rows(recording, view));
    json_object_set_new(object, "serial_order",
                        trace->serial_order->len > 0 ? texts(trace->serial_order) : json_null());
    json_object_set_new(object, "replayed", json_boolean(trace->replayed));
    add_tables(object, trace);
    json_object_set_new(object, "stamps", texts(stamps));
    json_add_inspection(object, trace);
    return object;
}

void
json_report_begin(GString *text)
{
    g_string_append_printf(text, "{\"format\": %d, \"scenarios\": [", FORMAT);
}

void
json_report_add(GString *text, json_t *trace, gboolean first)
{
    g_string_append(text, first ? "\n" : ",\n");
    dump(text, trace);
}

void
json_report_end(GString *text)
{
    g_string_append(text, "\n]}\n");
}

void
json_report_document(GString *text, json_t *members)
{
    json_t *document = json_pack("{s:i}", "format", FORMAT);

    json_object_update_new(document, members);
    dump(text, document);
    g_string_append_c(text, '\n');
}

static json_t *
cell_object(const AnomalyKind *kind, Level level, const Cell *cell)
{
    json_t *sources = json_array();
    const Scenario *example = NULL; /* the shortest that shows what the cell says */

    for (guint i = cell->traces->len; i-- > 0;)
    {
        const Trace *trace = cell->traces->pdata[i];

        json_array_insert_new(sources, 0, json_string(trace->scenario->source));
        if ((cell->observed != OBSERVED_APPEARED || trace_has_anomaly(trace, kind)) &&
            (example == NULL || trace->scenario->steps->len <= example->steps->len))
            example = trace->scenario;
    }
    return json_pack(
        "{s:s, s:s, s:s?, s:s, s:o, s:b, s:o}", "code", kind->code, "name", kind->name, "example",
        example != NULL ? example->source : NULL, "isolation", level_name(level), "appeared",
        cell->observed == OBSERVED_NOTHING ? json_null()
                                           : json_boolean(cell->observed == OBSERVED_APPEARED),
        "published", cell->published == OBSERVED_APPEARED, "scenarios", sources);
}

void
json_report_matrix(GString *text, const Matrix *matrix)
{
    json_t *cells = json_array();

    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        for (int column = 0; column < MATRIX_LEVELS; column++)
            json_array_append_new(cells, cell_object(&anomaly_kinds[kind], MATRIX_LEVEL(column),
                                                     &matrix->cells[kind][column]));
    json_report_document(text,
                         json_pack("{s:b, s:i, s:o}", "ok", matrix_status(matrix) == STATUS_PASSED,
                                   "postgresql", matrix->server_major, "cells", cells));
}
