#include "report/race.h"

#include "race/finding.h"
#include "report/json.h"
#include "report/results.h"

static json_t *
statement_json(gconstpointer data)
{
    const RaceStatement *statement = data;

    return json_pack("{s:i, s:s, s:s?, s:s?, s:b, s:b}", "request", (int) statement->side, "sql",
                     statement->sql, "parameters", statement->parameters, "sqlstate",
                     statement->sqlstate, "waited", statement->waited, "matters",
                     statement->matters);
}

static json_t *
change_json(gconstpointer data)
{
    const RaceChange *change = data;

    return json_pack("{s:s, s:s?, s:s?}", "table", change->table, "before", change->before, "after",
                     change->after);
}

static json_t *
response_json(const Response *response)
{
    return json_pack("{s:i, s:s}", "status", response->status, "text", response->text);
}

static json_t *
run_json(const RaceRun *run)
{
    return json_pack("{s:[o, o], s:o, s:o, s:s?}", "responses", response_json(run->responses[0]),
                     response_json(run->responses[1]), "changes",
                     json_report_list(run->changes, change_json), "statements",
                     json_report_list(run->statements, statement_json), "check_failure",
                     run->check_failure);
}

static json_t *
finding_json(const Race *race)
{
    g_autofree char *first = g_utf8_make_valid(race->requests[0], -1);
    g_autofree char *second = g_utf8_make_valid(race->requests[1], -1);

    return json_pack("{s:s, s:[s, s], s:s, s:s?, s:b, s:o, s:[o, o], s:s, s:[s*, s*], s:i, s:o}",
                     "kind", race_kind_name(race->kind), "requests", first, second, "order",
                     race->run->order, "cycle", race->cycle, "only_wording", race->only_wording,
                     "run", run_json(race->run), "serial", run_json(race->serial[0]),
                     run_json(race->serial[1]), "fingerprint", race->fingerprint, "routes",
                     race->routes[0], race->routes[1], "count", (int) race->count, "export",
                     record_json_export(race->export_path, race->export_problem));
}

static json_t *
findings_json(const RaceResult *result, gboolean accepted)
{
    json_t *array = json_array();

    ptr_array_foreach(const Race, race, result->races)
        if (race->accepted == accepted)
            json_array_append_new(array, finding_json(race));
    return array;
}

json_t *
race_json(const RaceResult *result)
{
    Status status = race_result_status(result);
    Page collector = {.verdict = json_array()};

    race_text_summary(&collector, result);
    return json_pack("{s:b, s:i, s:b, s:i, s:i, s:i, s:o, s:o, s:s?, s:o, s:o, s:o, s:o}", "ok",
                     status == STATUS_PASSED, "status", (int) status, "complete",
                     result->gaps->len == 0, "pairs", (int) result->pairs, "runs",
                     (int) result->runs, "serial_runs", (int) result->serial_runs, "races",
                     findings_json(result, FALSE), "accepted", findings_json(result, TRUE),
                     "command_failure", result->command_failure, "gaps",
                     json_report_texts(result->gaps), "masked", json_report_texts(result->masked),
                     "notes", json_report_texts(result->notes), "verdict", collector.verdict);
}

static json_t *
finding_html(const RaceResult *result, const Race *race, gboolean verbose)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *title = finding_title(race);
    json_t *statements = json_array();

    ptr_array_foreach(const RaceStatement, statement, race->run->statements)
        if (statement->matters)
            json_array_append_new(statements, json_pack("{s:s, s:s, s:n, s:[]}", "action",
                                                        statement->side == 0 ? "A" : "B", "sql",
                                                        statement->sql, "cause", "tags"));
    race_text_race(&(Page){.text = text, .width = HTML_TEXT_WIDTH}, result, race, verbose);
    return record_html_finding(title, race->count, !race->accepted, statements, text->str,
                               race->replay);
}

json_t *
race_html(const RaceResult *result, gboolean verbose)
{
    g_autoptr(GString) summary = g_string_new(NULL);
    json_t *findings = json_array();

    race_text_summary(&(Page){.text = summary, .width = HTML_TEXT_WIDTH}, result);
    ptr_array_foreach(const Race, race, result->races)
        json_array_append_new(findings, finding_html(result, race, verbose));
    return json_pack("{s:b, s:s, s:o}", "raced", TRUE, "summary", summary->str, "findings",
                     findings);
}
