#include "report/json.h"
#include "report/record.h"

static const char *const lists[PATTERN_KINDS] = {[PATTERN_ANOMALY] = "anomalies",
                                                 [PATTERN_NOTE] = "notes",
                                                 [PATTERN_FAILURE] = "failures",
                                                 [PATTERN_DEADLOCK] = "deadlocks"};

json_t *
record_json_statement(gconstpointer data)
{
    const PatternStatement *statement = data;

    return json_pack("{s:s, s:s, s:s?, s:o}", "action", statement->action, "sql", statement->sql,
                     "cause", statement->cause, "tags", json_report_texts(statement->tags));
}

static json_t *
step_object(gconstpointer data)
{
    const ExampleStep *step = data;

    return json_pack("{s:s, s:s, s:s, s:o, s:s?}", "transaction", step->transaction, "isolation",
                     step->isolation, "sql", step->sql, "parameters",
                     json_report_texts(step->parameters), "sqlstate", step->sqlstate);
}

static json_t *
json_export(const Pattern *pattern)
{
    if (pattern->export_path == NULL && pattern->export_problem == NULL)
        return json_null();
    return json_pack("{s:s?, s:b, s:s?}", "path", pattern->export_path, "replays",
                     pattern->export_problem == NULL, "problem", pattern->export_problem);
}

static json_t *
json_pattern(const Pattern *pattern)
{
    return json_pack(
        "{s:s, s:s, s:s, s:b, s:I, s:o, s:o, s:o, s:o, s:o, s:s, s:o, s:o}", "fingerprint",
        pattern->fingerprint, "code", pattern->code, "name", pattern->name, "certain",
        pattern->certain, "count", (json_int_t) pattern->count, "needless",
        pattern->kind == PATTERN_FAILURE ? json_integer((json_int_t) pattern->needless)
                                         : json_null(),
        "tables", json_report_texts(pattern->tables), "roles", json_report_texts(pattern->roles),
        "applications", json_report_texts(pattern->applications), "statements",
        json_report_list(pattern->statements, record_json_statement), "explanation",
        pattern->explanation, "steps", json_report_list(pattern->steps, step_object), "export",
        json_export(pattern));
}

void
record_report_json(Report *report, const RecordResult *result)
{
    Status status = record_result_status(result);
    Page collector = {.verdict = json_array()};
    json_t *members =
        json_pack("{s:b, s:i, s:b, s:o, s:o, s:s?, s:i, s:I, s:I, s:b, s:i}", "ok",
                  status == STATUS_PASSED, "status", (int) status, "complete",
                  result->gaps->len == 0, "gaps", json_report_texts(result->gaps),
                  "unrecorded_sessions", json_report_texts(result->strangers), "command_failure",
                  result->command_failure, "postgresql", result->server_major, "committed",
                  (json_int_t) result->committed, "aborted", (json_int_t) result->aborted,
                  "redacted", result->redacted, "filtered", (int) result->filtered);

    for (PatternKind kind = 0; kind < PATTERN_KINDS; kind++)
        json_object_set_new(members, lists[kind], json_array());
    json_object_set_new(members, "accepted", json_array());
    for (guint i = 0; i < result->patterns->len; i++)
    {
        const Pattern *pattern = result->patterns->pdata[i];

        json_array_append_new(
            json_object_get(members, pattern->accepted ? "accepted" : lists[pattern->kind]),
            json_pattern(pattern));
    }
    record_text_summary(&collector, result);
    json_object_set_new(members, "verdict", collector.verdict);
    json_report_document(report->page.text, members);
}
