#include "record/accepted.h"
#include "record/location.h"
#include "report/json.h"
#include "report/results.h"

static const char *const lists[PATTERN_KINDS] = {[PATTERN_ANOMALY] = "anomalies",
                                                 [PATTERN_NOTE] = "notes",
                                                 [PATTERN_FAILURE] = "failures",
                                                 [PATTERN_DEADLOCK] = "deadlocks",
                                                 [PATTERN_COLLISION] = "collisions"};

/* A new array of the rows in one of a pattern's lists, with only those members. */
static json_t *
select_members(const Pattern *pattern, const char *list, const char *const *names)
{
    json_t *array = json_array();

    json_foreach(row, json_object_get(pattern->row, list))
        json_array_append_new(array, members_copy(json_object(), row, names));
    return array;
}

static json_t *
json_statements(const Pattern *pattern)
{
    return select_members(pattern, "statements", NAMES("action", "sql", "cause", "tags"));
}

json_t *
record_json_export(const char *path, const char *problem)
{
    if (path == NULL && problem == NULL)
        return json_null();
    return json_pack("{s:s?, s:b, s:s?}", "path", path, "replays", problem == NULL, "problem",
                     problem);
}

static json_t *
json_pattern(const Pattern *pattern)
{
    g_autofree char *route = pattern_route(pattern);
    g_autofree char *command = pattern_race_command(pattern);
    json_t *object = json_copy(pattern->row);
    json_t *steps = select_members(
        pattern, "steps", NAMES("transaction", "isolation", "sql", "parameters", "sqlstate"));

    json_t *export = record_json_export(pattern->export_path, pattern->export_problem);

    if (pattern->export_remark != NULL)
        json_object_set_new(export, "remark", json_string(pattern->export_remark));
    json_object_update_new(object, json_pack("{s:b, s:s?, s:o, s:s}", "refuted", pattern->refuted,
                                             "route", route, "locations",
                                             pattern_locations(pattern), "race", command));
    json_object_del(object, "kind");
    json_object_del(object, "start_times");
    json_object_update_new(object,
                           json_pack("{s:o, s:o, s:o}", "statements", json_statements(pattern),
                                     "steps", steps, "export", export));
    return object;
}

static json_t *
json_outdated(const RecordResult *result)
{
    json_t *list = json_array();

    json_foreach(entry, result->outdated)
    {
        json_t *now = json_array();

        ptr_array_foreach(const Pattern, pattern, result->patterns)
            if (accepted_was(entry, pattern))
                json_array_append_new(now, json_string(pattern->fingerprint));
        json_array_append_new(list, members_copy(json_pack("{s:o}", "now", now), entry,
                                                 NAMES("fingerprint", "line")));
    }
    return list;
}

json_t *
record_json(const RecordResult *result)
{
    Status status = record_result_status(result);
    Page collector = {.verdict = json_array()};
    json_t *members =
        json_pack("{s:b, s:i, s:b, s:o, s:o, s:s?, s:i, s:I, s:I, s:b, s:i}", "ok",
                  status == STATUS_PASSED, "status", (int) status, "complete",
                  record_result_is_complete(result), "gaps", json_report_texts(result->gaps),
                  "unrecorded_sessions", json_report_texts(result->strangers), "command_failure",
                  result->command_failure, "postgresql", result->server_major, "committed",
                  (json_int_t) result->committed, "aborted", (json_int_t) result->aborted,
                  "redacted", result->redacted, "filtered", (int) result->filtered);

    json_object_set_new(members, "outdated", json_outdated(result));
    json_object_set_new(members, "doubts", json_report_texts(result->doubts));
    json_object_set_new(members, "databases", json_report_texts(result->databases));
    for (PatternKind kind = 0; kind < PATTERN_KINDS; kind++)
        json_object_set_new(members, lists[kind], json_array());
    json_object_set_new(members, "accepted", json_array());
    ptr_array_foreach(const Pattern, pattern, result->patterns)
        json_array_append_new(
            json_object_get(members, pattern->accepted ? "accepted" : lists[pattern->kind]),
            json_pattern(pattern));
    record_text_summary(&collector, result);
    json_object_set_new(members, "verdict", collector.verdict);
    return members;
}

/* A replay's only problem is the anomaly itself, which its scenario does not declare. */
json_t *
record_html_finding(const char *title, json_int_t count, gboolean fails, json_t *statements,
                    const char *text, json_t *replay)
{
    json_t *copy = json_copy(replay);

    json_object_update_new(copy, json_pack("{s:[], s:n}", "problems", "description"));
    return json_pack("{s:s, s:I, s:b, s:o, s:s, s:o?}", "title", title, "count", count, "fails",
                     fails, "statements", statements, "text", text, "replay", copy);
}

static json_t *
finding_object(const Pattern *pattern, gboolean verbose)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *title = pattern_title(pattern);

    record_text_pattern(&(Page){.text = text, .width = HTML_TEXT_WIDTH}, pattern, verbose);
    return record_html_finding(title, member_number(pattern->row, "count"), pattern_fails(pattern),
                               json_statements(pattern), text->str, pattern->replay);
}

/* All of the text report is there, and each finding that could be replayed can be stepped. */
json_t *
record_html(const RecordResult *result, gboolean verbose)
{
    g_autoptr(GString) summary = g_string_new(NULL);
    json_t *objects = json_array();

    record_text_summary(&(Page){.text = summary, .width = HTML_TEXT_WIDTH}, result);
    for (guint i = 0; i < result->patterns->len; i++)
        json_array_append_new(objects, finding_object(result->patterns->pdata[i], verbose));
    return json_pack("{s:s, s:o}", "summary", summary->str, "findings", objects);
}
