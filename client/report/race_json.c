#include "report/race.h"

#include "report/json.h"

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
finding_json(gconstpointer data)
{
    const Race *race = data;
    g_autofree char *first = g_utf8_make_valid(race->requests[0], -1);
    g_autofree char *second = g_utf8_make_valid(race->requests[1], -1);

    return json_pack("{s:s, s:[s, s], s:s, s:s?, s:b, s:o, s:[o, o]}", "kind",
                     race_kind_name(race->kind), "requests", first, second, "order",
                     race->run->order, "cycle", race->cycle, "only_wording", race->only_wording,
                     "run", run_json(race->run), "serial", run_json(race->serial[0]),
                     run_json(race->serial[1]));
}

json_t *
race_json(const RaceResult *result)
{
    Status status = race_result_status(result);
    Page collector = {.verdict = json_array()};

    race_text_summary(&collector, result);
    return json_pack("{s:b, s:i, s:b, s:i, s:i, s:i, s:o, s:o, s:o, s:o, s:o}", "ok",
                     status == STATUS_PASSED, "status", (int) status, "complete",
                     result->gaps->len == 0, "pairs", (int) result->pairs, "runs",
                     (int) result->runs, "serial_runs", (int) result->serial_runs, "races",
                     json_report_list(result->races, finding_json), "gaps",
                     json_report_texts(result->gaps), "masked", json_report_texts(result->masked),
                     "notes", json_report_texts(result->notes), "verdict", collector.verdict);
}
