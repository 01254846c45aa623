/*
 * SARIF 2.1.0, from which a code host marks the lines of a pull request.  All who can read that
 * will see it, so it holds no row value or literal, whether or not the result is redacted.
 */
#include "record/location.h"
#include "report/json.h"
#include "report/results.h"

#define SCHEMA                                                                                     \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

/* Braces would begin a placeholder. */
static json_t *
message(const char *text)
{
    g_autofree char *harmless = page_harmless(text);
    g_autoptr(GString) escaped = g_string_new(harmless);

    g_string_replace(escaped, "{", "{{", 0);
    g_string_replace(escaped, "}", "}}", 0);
    return json_pack("{s:s}", "text", escaped->str);
}

/* Relative to the working directory where it can be.  A tag keeps some of its URL-encoding. */
static char *
uri_of(const char *file)
{
    g_autofree char *decoded = g_uri_unescape_string(file, NULL);
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *prefix = g_strconcat(directory, "/", NULL);
    const char *path = decoded != NULL ? decoded : file;

    path += g_str_has_prefix(path, "file://") ? strlen("file://") : 0;
    path += g_str_has_prefix(path, prefix) ? strlen(prefix) : 0;
    path += g_str_has_prefix(path, "./") ? strlen("./") : 0;

    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);

    return g_strconcat(*path == '/' ? "file://" : "", escaped, NULL);
}

static json_t *
physical_location(const json_t *location)
{
    g_autofree char *uri = uri_of(member_text(location, "file"));
    json_int_t line = member_number(location, "line");

    return json_pack("{s:{s:{s:s}, s:o*}}", "physicalLocation", "artifactLocation", "uri", uri,
                     "region", line > 0 ? json_pack("{s:I}", "startLine", line) : NULL);
}

static json_t *
related_locations(const Pattern *pattern)
{
    json_t *related = json_array();

    json_foreach(statement, json_object_get(pattern->row, "statements"))
    {
        g_autoptr(json_t) locations = statement_locations(statement);
        g_autofree char *text = g_strdup_printf("%s: %s", member_text(statement, "action"),
                                                member_text(statement, "folded"));

        json_foreach(location, locations)
        {
            json_t *entry = physical_location(location);

            json_object_update_new(entry,
                                   json_pack("{s:i, s:o}", "id", (int) json_array_size(related),
                                             "message", message(text)));
            json_array_append_new(related, entry);
        }
    }
    return related;
}

static json_t *
describe(const Pattern *pattern)
{
    g_autofree char *line = record_text_line(pattern);
    g_autofree char *command = pattern_race_command(pattern);
    g_autoptr(GString) text = g_string_new(line);

    json_foreach(statement, json_object_get(pattern->row, "statements"))
        g_string_append_printf(text, "\n%s: %s", member_text(statement, "action"),
                               member_text(statement, "folded"));
    g_string_append_printf(text, "\nTo settle it: %s", command);
    return message(text->str);
}

/* A host shows only a result's first location, so each line gets a result of its own. */
static void
add_results(json_t *results, const Pattern *pattern)
{
    g_autoptr(json_t) locations = pattern_locations(pattern);
    g_autofree char *tables = member_join(pattern->row, "tables");

    for (gsize i = 0; i < MAX(1, json_array_size(locations)); i++)
    {
        json_t *where = i < json_array_size(locations)
                            ? physical_location(json_array_get(locations, i))
                            : json_pack("{s:[{s:s}]}", "logicalLocations", "name", tables);

        json_array_append_new(
            results,
            json_pack("{s:s, s:s, s:o, s:[o], s:o, s:{s:s}, s:I, s:o}", "ruleId",
                      member_text(pattern->row, "code"), "level", pattern->grave ? "error" : "note",
                      "message", describe(pattern), "locations", where, "relatedLocations",
                      related_locations(pattern), "partialFingerprints", "isolate/v2",
                      pattern->fingerprint, "occurrenceCount", member_number(pattern->row, "count"),
                      "suppressions",
                      pattern->accepted ? json_pack("[{s:s}]", "kind", "external") : json_array()));
    }
}

static json_t *
notifications(const RecordResult *result)
{
    g_autoptr(json_t) verdict = json_array();
    json_t *list = json_array();

    record_text_caveats(&(Page){.verdict = verdict}, result);
    json_foreach(line, verdict)
        json_array_append_new(
            list, json_pack("{s:s, s:o}", "level",
                            member_equals(line, "label", "warning") ? "warning" : "error",
                            "message", message(member_text(line, "text"))));
    return list;
}

void
record_sarif(GString *text, const RecordResult *result)
{
    g_autoptr(json_t) known = json_object();
    json_t *rules = json_array();
    json_t *results = json_array();

    ptr_array_foreach(const Pattern, pattern, result->patterns)
    {
        const char *code = member_text(pattern->row, "code");

        if (json_object_get(known, code) == NULL)
            json_array_append_new(rules, json_pack("{s:s, s:o}", "id", code, "shortDescription",
                                                   message(member_text(pattern->row, "name"))));
        json_object_set_new(known, code, json_true());
        add_results(results, pattern);
    }

    json_t *invocation = json_pack(
        "{s:b, s:i, s:o}", "executionSuccessful",
        record_result_is_complete(result) && result->command_failure == NULL, "exitCode",
        (int) record_result_status(result), "toolExecutionNotifications", notifications(result));
    json_t *run = json_pack("{s:{s:{s:s, s:s, s:o}}, s:[o], s:o}", "tool", "driver", "name",
                            "isolate", "version", ISOLATE_VERSION, "rules", rules, "invocations",
                            invocation, "results", results);

    json_report_dump(
        text, json_pack("{s:s, s:s, s:[o]}", "$schema", SCHEMA, "version", "2.1.0", "runs", run));
    g_string_append_c(text, '\n');
}
