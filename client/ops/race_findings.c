#include "ops/race_findings.h"

#include "ops/record_export.h"
#include "race/expectation.h"
#include "race/finding.h"
#include "record/accepted.h"
#include "sql/token.h"

/*
 * The steps hold their own BEGINs and COMMITs.  Each is therefore named as a transaction of its
 * own, so that the export adds none, and makes each request a unit of work.
 */
static json_t *
steps_of(const RaceRun *run)
{
    json_t *steps = json_array();

    ptr_array_foreach(const RaceStatement, statement, run->statements)
        if (!strchr(";", *token_next(statement->sql).start))
            json_array_append_new(
                steps, json_pack("{s:o, s:s, s:s, s:o, s:s?}", "transaction",
                                 json_sprintf("%c.%u", 'A' + statement->side, statement_index),
                                 "isolation", "read committed", "sql", statement->sql, "parameters",
                                 statement_parameters(statement), "sqlstate", statement->sqlstate));
    return steps;
}

/* From "id=1, name=Ann".  A value that holds such text only makes the row a worse likeness. */
static json_t *
row_made(const RaceChange *change)
{
    g_auto(GStrv) pairs = g_regex_split_simple(", (?=[^ ,=]+=)", change->after, G_REGEX_RAW, 0);
    json_t *values = json_object();

    for (char **pair = pairs; *pair != NULL; pair++)
    {
        g_auto(GStrv) sides = g_strsplit(*pair, "=", 2);

        if (sides[0] != NULL && sides[1] != NULL)
            json_object_set_new(values, sides[0],
                                g_str_equal(sides[1], "NULL") ? json_null()
                                                              : json_string(sides[1]));
    }
    return json_pack("{s:s, s:o}", "table", change->table, "values", values);
}

static Pattern *
pattern_of(const Race *race)
{
    Pattern *pattern = g_new0(Pattern, 1);
    g_autofree char *title = finding_title(race);
    json_t *statements = json_array();
    json_t *new_rows = json_array();
    json_t *made = json_array();
    const char *sqlstate = NULL;

    ptr_array_foreach(const RaceStatement, statement, race->run->statements)
    {
        g_autofree char *sql = sql_without_values(statement->sql);

        if (statement->matters)
            json_array_append_new(statements, json_pack("{s:s}", "sql", sql));
        if (sqlstate == NULL && (race->kind == RACE_ERROR || race->kind == RACE_DEADLOCK))
            sqlstate = statement->sqlstate;
    }
    ptr_array_foreach(const RaceChange, change, race->run->changes)
        if (change->before == NULL)
        {
            json_array_append_new(new_rows, json_pack("[s, s]", change->table, change->after));
            json_array_append_new(made, row_made(change));
        }
    pattern->fingerprint = race->fingerprint;
    pattern->kind = sqlstate == NULL              ? PATTERN_ANOMALY
                    : race->kind == RACE_DEADLOCK ? PATTERN_DEADLOCK
                                                  : PATTERN_FAILURE;
    pattern->grave = TRUE;
    pattern->row =
        json_pack("{s:s, s:s, s:s*, s:o, s:o, s:o}", "title", title, "name",
                  sqlstate != NULL ? "such error" : "anomaly", "code", sqlstate, "statements",
                  statements, "steps", steps_of(race->run), "new_rows", new_rows);
    json_object_set_new(pattern->row, "made", made);
    return pattern;
}

void
findings_settle(Race *race, gpointer data)
{
    const Findings *findings = data;
    const RecordOptions *record = findings->record;
    g_autoptr(RecordResult) one = record_result_new();
    g_autoptr(GError) error = NULL;
    Pattern *pattern = pattern_of(race);

    if (record->export_directory != NULL)
        json_object_set_new(pattern->row, "serial_outcomes",
                            expectations_spell(race, racer_observer(findings->racer)));
    g_ptr_array_add(one->patterns, pattern);
    accepted_mark(findings->accepted, one);
    if (record->export_directory != NULL || (findings->options->run.inspect && !record->redact))
        record_export(one, racer_observer(findings->racer), findings->options,
                      record->export_directory);
    if (record->accept_all && !accepted_extend(record->accepted_path, one, &error))
        race_result_add(findings->result->notes, "%s", error->message);
    race->accepted = pattern->accepted && error == NULL;
    race->export_path = g_steal_pointer(&pattern->export_path);
    race->export_problem = g_steal_pointer(&pattern->export_problem);
    race->replay = g_steal_pointer(&pattern->replay);
}
