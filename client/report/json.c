#include "report/json.h"

#include "replay/trace_values.h"
#include "report/text.h"
#include "run/inspection.h"
#include "spec/transcript.h"

static int
append(const char *buffer, size_t size, void *text)
{
    g_string_append_len(text, buffer, (gssize) size);
    return 0;
}

/* In ASCII, no text in it can command a terminal. */
void
json_report_dump(GString *text, json_t *value)
{
    json_dump_callback(value, append, text, JSON_ENSURE_ASCII);
    json_decref(value);
}

static json_t *
text_or_null(gconstpointer text)
{
    return text != NULL ? json_string(text) : json_null();
}

json_t *
json_report_list(const GPtrArray *items, json_t *(*convert)(gconstpointer item))
{
    json_t *array = json_array();

    for (guint i = 0; items != NULL && i < items->len; i++)
        json_array_append_new(array, convert(items->pdata[i]));
    return array;
}

static json_t *
texts(gconstpointer list)
{
    return json_report_list(list, text_or_null);
}

json_t *
json_report_texts(const GPtrArray *list)
{
    return texts(list);
}

static json_t *
integer(gconstpointer number)
{
    return json_integer(GPOINTER_TO_INT(number));
}

static json_t *
field_value(gconstpointer row, const Field *field)
{
    if (field->type == FIELD_TEXT)
        return text_or_null(G_STRUCT_MEMBER(char *, row, field->offset));
    if (field->type == FIELD_TEXTS)
        return texts(G_STRUCT_MEMBER(GPtrArray *, row, field->offset));
    if (field->type == FIELD_INTS)
        return json_report_list(G_STRUCT_MEMBER(GPtrArray *, row, field->offset), integer);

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

/* With no result, the members are there all the same. */
static json_t *
result_object(const Result *result)
{
    return json_pack("{s:s?, s:o, s:o, s:I}", "tag", result != NULL ? result->tag : NULL, "columns",
                     texts(result != NULL ? result->columns : NULL), "rows",
                     json_report_list(result != NULL ? result->rows : NULL, texts), "row_count",
                     (json_int_t) (result != NULL ? result->row_count : 0));
}

static json_t *
number_or_null(int number)
{
    return number > 0 ? json_integer(number) : json_null();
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
notifications(const Trace *trace, const GArray *deliveries)
{
    gpointer *names = trace->scenario->sessions->pdata;
    json_t *array = json_array();

    for (guint i = 0; i < deliveries->len; i++)
    {
        const Delivery *delivery = &g_array_index(deliveries, Delivery, i);

        json_array_append_new(
            array, json_pack("{s:s, s:s?, s:s, s:s}", "to", names[delivery->listener], "from",
                             delivery->sender != NONE ? names[delivery->sender] : NULL, "channel",
                             delivery->channel, "payload", delivery->payload));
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
        reply != NULL            ? "ended"
        : step->paused.kind != 0 ? "paused"
        : step->sent             ? "blocked"
        : step->skipped          ? "skipped"
                                 : "not run",
        "blocked", step->blocked, "raced", step->raced, "sqlstate",
        reply != NULL ? reply->sqlstate : NULL, "message", reply != NULL ? reply->message : NULL,
        "detail", reply != NULL ? reply->detail : NULL, "hint", reply != NULL ? reply->hint : NULL,
        "notices", reply != NULL ? texts(reply->notices) : json_array());

    if (dialect_habits(trace->scenario->dialect).numbers_errors ||
        (reply != NULL && reply->error_number != 0))
        json_object_set_new(object, "error_number",
                            reply != NULL && reply->error_number != 0
                                ? json_integer(reply->error_number)
                                : json_null());
    if (step->step->name != NULL)
        json_object_set_new(object, "name", json_string(step->step->name));
    if (step->deliveries != NULL)
        json_object_set_new(object, "notifications", notifications(trace, step->deliveries));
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
    static const char *const kinds[] = {[EVENT_SENT] = "sent",
                                        [EVENT_WAITS] = "waits",
                                        [EVENT_PAUSED] = "paused",
                                        [EVENT_RESUMED] = "resumed",
                                        [EVENT_ENDED] = "ended"};
    json_t *steps = json_array();
    json_t *events = json_array();

    for (guint i = 0; i < trace->steps->len; i++)
        json_array_append_new(steps, step_object(trace, trace->steps->pdata[i]));
    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);
        g_autoptr(GPtrArray) blockers = trace_session_names(trace, event->blockers);
        g_autofree char *point = event->point.kind != 0 ? point_describe(event->point) : NULL;

        json_array_append_new(events,
                              json_pack("{s:i, s:s, s:o*, s:s*}", "step", event->step->number,
                                        "event", kinds[event->kind], "for",
                                        blockers->len > 0 ? texts(blockers) : NULL, "at", point));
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

        json_object_set_new(tables, table->name, json_report_list(table->contents->rows, texts));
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
            json_array_append_new(array,
                                  json_pack("{s:o, s:s}", "line", number_or_null(problem->line),
                                            "message", problem->message));
    }
    return array;
}

static json_t *
lock_object(gconstpointer data)
{
    const Lock *lock = data;

    return json_pack("{s:i, s:s, s:s?, s:s, s:s?, s:s?, s:s?, s:o, s:s, s:s, s:b, s:o, s:s?, s:s*}",
                     "id", lock->id, "session", lock->session, "transaction", lock->transaction,
                     "kind", lock->kind, "granularity", lock->granularity, "table", lock->table,
                     "key", lock->key, "row", number_or_null(lock->row), "target", lock->target,
                     "mode", lock->mode, "granted", lock->granted, "step",
                     number_or_null(lock->step), "sentence", lock->sentence, "index", lock->index);
}

static json_t *
lock_id(gconstpointer lock)
{
    return json_integer(((const Lock *) lock)->id);
}

static json_t *
wait_object(gconstpointer data)
{
    const Wait *wait = data;

    return json_pack("{s:s, s:i, s:o, s:o}", "session", wait->request->session, "request",
                     wait->request->id, "position", number_or_null(wait->position), "blocked_by",
                     json_report_list(wait->blockers, lock_id));
}

static json_t *
state_object(gconstpointer data)
{
    const State *state = data;

    return json_pack("{s:i, s:i, s:o, s:o, s:o, s:o, s:o*}", "step", state->step, "events",
                     state->events, "held", json_report_list(state->held, lock_id), "taken",
                     json_report_list(state->taken, lock_id), "released",
                     json_report_list(state->released, lock_id), "waits",
                     json_report_list(state->waits, wait_object), "indexes",
                     state->indexes->len > 0 ? json_report_list(state->indexes, integer) : NULL);
}

static json_t *
deadlock_object(gconstpointer data)
{
    const Deadlock *deadlock = data;
    const Wait *victim = deadlock->cycle->len > 0 ? deadlock->cycle->pdata[0] : NULL;

    return json_pack("{s:s?, s:o, s:i, s:o}", "victim", victim ? victim->request->session : NULL,
                     "step", number_or_null(victim ? victim->request->step : 0), "events",
                     deadlock->events, "cycle", json_report_list(deadlock->cycle, wait_object));
}

static void
add_to_steps(json_t *steps, const Trace *trace)
{
    for (guint i = 0; i < trace->steps->len; i++)
    {
        const GPtrArray *protocol = ((const TraceStep *) trace->steps->pdata[i])->protocol;

        json_object_set_new(json_array_get(steps, i), "plans", json_array());
        if (protocol != NULL)
            json_object_set_new(json_array_get(steps, i), "protocol", texts(protocol));
    }
    for (guint i = 0; i < trace->inspection->plans->len; i++)
    {
        const Plan *plan = trace->inspection->plans->pdata[i];

        json_array_append_new(json_object_get(json_array_get(steps, plan->step - 1), "plans"),
                              json_pack("{s:i, s:b, s:s}", "statement", plan->statement, "nested",
                                        plan->nested, "plan", plan->text));
    }
}

static void
add_inspection(json_t *object, const Trace *trace)
{
    const Inspection *inspection = trace->inspection;

    if (inspection == NULL)
        return;
    add_to_steps(json_object_get(object, "steps"), trace);
    json_object_set_new(object, "locks", json_report_list(inspection->locks, lock_object));
    json_object_set_new(object, "states", json_report_list(inspection->states, state_object));
    if (json_array_size(inspection->indexes) > 0)
        json_object_set(object, "indexes", inspection->indexes);
    json_object_set_new(object, "deadlocks",
                        json_report_list(inspection->deadlocks, deadlock_object));
}

json_t *
json_report_trace(const Trace *trace)
{
    const Recording *recording = trace->recording;
    Page collector = {.verdict = json_array()};
    const Summary *summary = recording->summary->len > 0 ? recording->summary->pdata[0] : NULL;
    g_autofree char *error = trace->error ? g_utf8_make_valid(trace->error->message, -1) : NULL;
    g_autoptr(GPtrArray) new_values = trace_new_values(trace);
    json_t *object =
        json_pack("{s:s, s:s, s:b, s:i, s:b, s:o, s:s?, s:o, s:o, s:i, s:s?, s:s, s:o}", "name",
                  trace->scenario->name, "source", trace->scenario->source, "ok",
                  trace_status(trace) == STATUS_PASSED, "status", trace_status(trace), "complete",
                  error == NULL && recording_is_complete(recording), "gaps",
                  summary != NULL ? texts(summary->gaps) : json_array(), "error", error, "problems",
                  problems(trace, FALSE), "warnings", problems(trace, TRUE), "postgresql",
                  trace->engine == ENGINE_POSTGRES ? trace->server_major : 0, "isolation",
                  level_name(trace_level(trace)), "unit", unit_name(trace->unit), "sessions",
                  texts(trace->scenario->sessions));

    json_object_set_new(object, "server",
                        trace->product != NULL ? json_string(trace->product) : json_null());
    if (trace->transcript != NULL)
        json_object_set_new(object, "permutation",
                            json_pack("{s:i, s:o}", "number", trace->permutation, "steps",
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
    json_object_set_new(object, "stamps", texts(new_values));
    add_inspection(object, trace);
    text_verdict(&collector, trace, FALSE);
    json_object_set_new(object, "verdict", collector.verdict);
    return object;
}

json_t *
json_report_with_format(json_t *members)
{
    json_t *document = members != NULL ? json_pack("{s:i}", "format", JSON_FORMAT) : NULL;

    json_object_update_new(document, members);
    return document;
}

void
json_report_document(GString *text, json_t *members)
{
    json_report_dump(text, json_report_with_format(members));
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
        if ((cell->observed <= OBSERVED_PREVENTED || trace_has_anomaly(trace, kind)) &&
            (example == NULL || trace->scenario->steps->len <= example->steps->len))
            example = trace->scenario;
    }
    return json_pack(
        "{s:s, s:s, s:s?, s:s, s:o, s:b, s:o, s:i, s:b, s:b}", "code", kind->code, "name",
        kind->name, "example", example != NULL ? example->source : NULL, "isolation",
        level_name(level), "appeared",
        cell->observed == OBSERVED_NOTHING ? json_null()
                                           : json_boolean(cell->observed != OBSERVED_PREVENTED),
        "published", cell->published != OBSERVED_PREVENTED, "scenarios", sources, "notes",
        (int) cell->notes, "only_if_writing", cell->observed == OBSERVED_WITH_WRITES, "matches",
        cell_status(cell) == STATUS_PASSED);
}

json_t *
json_report_matrix(const Matrix *matrix)
{
    json_t *cells = json_array();

    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        for (int column = 0; column < matrix->levels; column++)
            json_array_append_new(cells, cell_object(&anomaly_kinds[kind], matrix->weakest + column,
                                                     &matrix->cells[kind][column]));
    return json_pack("{s:b, s:i, s:s, s:o}", "ok", matrix_status(matrix) == STATUS_PASSED,
                     "postgresql", matrix->postgresql, "server", matrix->product, "cells", cells);
}
