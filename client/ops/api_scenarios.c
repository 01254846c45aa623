#include "ops/api_scenarios.h"

#include <string.h>

#include "report/json.h"
#include "scenario/arrange.h"
#include "scenario/assemble.h"
#include "scenario/lint.h"
#include "scenario/load.h"
#include "scenario/yaml_writer.h"
#include "store/library.h"

#define UNTITLED "untitled"
#define NAME_PATTERN "\\A(?=\\S)[^/\\p{Cc}]{1,100}(?<=\\S)\\z"
#define MAX_NAMESAKES 1000
#define STEM_LENGTH 88 /* of a name that is to take a number too */

static const char *
saved_name(const char *id)
{
    return id != NULL && g_str_has_prefix(id, STORE_SAVED) ? id + strlen(STORE_SAVED) : NULL;
}

/* A new object with the scenario's "text" and whether it is "deleted"; empty if there is none. */
static json_t *
find_text(Workspace *workspace, const char *id, GError **error)
{
    if (library_text(library_files, id) != NULL)
        return json_pack("{s:s}", "text", library_text(library_files, id));

    g_autoptr(json_t) rows =
        store_query(workspace->store, QUERY_NEWEST, json_pack("[s?]", saved_name(id)), error);

    return rows != NULL
               ? members_copy(json_object(), json_array_get(rows, 0), NAMES("text", "deleted"))
               : NULL;
}

static gboolean
fail_unknown(const char *id, GError **error)
{
    return status_fail(error, STATUS_BAD_INPUT, "there is no scenario \"%s\"", id);
}

/* A new string.  It has no ending, so that what is typed or pasted picks its own format. */
static char *
stem_of(const char *id)
{
    const char *name = saved_name(id) != NULL ? saved_name(id) : id != NULL ? id : UNTITLED;
    char *stem = g_strdup(name);

    while (load_knows_ending(stem))
        *strrchr(stem, '.') = '\0';
    return stem;
}

/* A new string.  A saved name's ending picks the format, unless the text is good only without. */
static char *
source_for(const char *id, const char *text)
{
    const char *name = saved_name(id);
    g_autofree char *stem = stem_of(id);

    if (name == NULL || g_str_equal(load_ending(name, text), load_ending(stem, text)))
        return g_steal_pointer(&stem);

    g_autoptr(Scenario) with = load_bytes(name, text, strlen(text), NULL);
    g_autoptr(Scenario) without = load_bytes(stem, text, strlen(text), NULL);

    return g_strdup(with == NULL && without != NULL ? stem : name);
}

static Scenario *
load_text(const char *id, const char *text, GError **error)
{
    g_autofree char *source = source_for(id, text);

    return load_bytes(source, text, strlen(text), error);
}

static gboolean
arrange(Scenario *scenario, const json_t *schedule, GError **error)
{
    g_autoptr(GArray) placements = g_array_new(FALSE, FALSE, sizeof(Placement));

    json_foreach(item, schedule)
    {
        Placement placement = {json_integer_value(item), NULL, NULL, 0};
        json_int_t resumed = 0;

        if (!json_is_integer(item) &&
            json_unpack(item, "{s:s, s:s, s?I !}", "session", &placement.session, "sql",
                        &placement.sql, "resumed", &resumed) != 0)
            return status_fail(error, STATUS_BAD_INPUT,
                               "item %u of the schedule is neither a step's number nor an "
                               "object of \"session\" and \"sql\"",
                               item_index + 1);
        placement.resumed = resumed;
        g_array_append_val(placements, placement);
    }
    return arrange_steps(scenario, placements, error);
}

static Scenario *
load_subject(Workspace *workspace, json_t *arguments, GError **error)
{
    const char *id = member_text(arguments, "scenario");

    if (member_text(arguments, "text") != NULL)
        return load_text(id, member_text(arguments, "text"), error);
    if (id == NULL)
        return status_fail_null(error, STATUS_BAD_INPUT, "give either \"scenario\" or \"text\"");

    g_autoptr(json_t) found = find_text(workspace, id, error);

    if (found == NULL || (json_object_size(found) == 0 && !fail_unknown(id, error)))
        return NULL;
    if (member_number(found, "deleted"))
        return status_fail_null(error, STATUS_BAD_INPUT, "\"%s\" is in the bin", id);
    if (saved_name(id) != NULL)
        members_copy(arguments, found, NAMES("text"));
    return load_text(id, member_text(found, "text"), error);
}

Scenario *
api_load(Workspace *workspace, json_t *arguments, GError **error)
{
    const json_t *schedule = json_object_get(arguments, "schedule");
    const json_t *permutation = json_object_get(arguments, "permutation");
    g_autoptr(Scenario) scenario = load_subject(workspace, arguments, error);

    if (scenario != NULL && (scenario->spec != NULL || permutation != NULL))
    {
        g_autoptr(Scenario) whole = scenario;

        scenario = ops_pick_permutation(
            whole, permutation != NULL ? json_integer_value(permutation) : 1, error);
    }
    if (scenario == NULL || (schedule != NULL && !arrange(scenario, schedule, error)))
        return NULL;
    return g_steal_pointer(&scenario);
}

Scenario *
api_load_to_search(Workspace *workspace, json_t *arguments, GError **error)
{
    gboolean narrowed = json_object_get(arguments, "schedule") != NULL ||
                        json_object_get(arguments, "permutation") != NULL;

    return (narrowed ? api_load : load_subject)(workspace, arguments, error);
}

gboolean
api_options(const Workspace *workspace, const json_t *arguments, OpsOptions *options,
            GError **error)
{
    const char *level = member_text(arguments, "isolation");

    *options = workspace->options;
    options->run.strict |= member_is_true(arguments, "strict");
    return level == NULL || level_parse(level, &options->run.level, error);
}

static json_t *
describe(const Scenario *scenario)
{
    return json_pack("{s:s, s:s?, s:o}", "name", scenario->name, "description",
                     scenario->description, "tags", json_report_texts(scenario->tags));
}

/* One of a spec's permutations, as the names of its steps. */
static json_t *
permutation_names(gconstpointer data)
{
    const GArray *moves = data;
    json_t *names = json_array();

    array_foreach(const Move, move, moves)
        json_array_append_new(names, json_string(move->step->name));
    return names;
}

static json_t *
outline(const Scenario *scenario)
{
    json_t *object = describe(scenario);
    json_t *setup = json_array();
    json_t *steps = json_array();

    ptr_array_foreach(const Sql, sql, scenario->setup)
        json_array_append_new(setup, json_string(sql->text));
    ptr_array_foreach(const Step, step, scenario->steps)
        json_array_append_new(steps, json_pack("{s:s, s:s}", "session",
                                               scenario->sessions->pdata[step->session], "sql",
                                               step->sql.text));
    json_object_update_new(
        object,
        json_pack("{s:o, s:o, s:o, s:o}", "setup", setup, "sessions",
                  json_report_texts(scenario->sessions), "steps", steps, "permutations",
                  json_report_list(scenario->spec != NULL ? scenario->spec->permutations : NULL,
                                   permutation_names)));
    return object;
}

/* A saved text need not be a good scenario, and is listed all the same. */
static json_t *
entry(const char *id, const char *text)
{
    g_autoptr(Scenario) scenario = load_text(id, text, NULL);
    g_autofree char *source = stem_of(id);
    json_t *object = scenario != NULL
                         ? describe(scenario)
                         : json_pack("{s:s, s:n, s:[]}", "name", source, "description", "tags");

    json_object_set_new(object, "id", json_string(id));
    return object;
}

static json_t *
api_list(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) saved = store_query(workspace->store, QUERY_SAVED, NULL, error);
    json_t *drafts =
        saved != NULL ? store_query(workspace->store, QUERY_DRAFTED, NULL, error) : NULL;
    json_t *bin = drafts != NULL ? store_query(workspace->store, QUERY_BIN, NULL, error) : NULL;
    json_t *scenarios = json_array();

    json_foreach(row, saved)
    {
        g_autofree char *id = g_strconcat(STORE_SAVED, member_text(row, "name"), NULL);

        json_array_append_new(scenarios, entry(id, member_text(row, "text")));
    }
    for (const LibraryFile *file = library_files; file->path != NULL; file++)
        json_array_append_new(scenarios, entry(file->path, file->text));
    return json_pack("{s:o, s:o, s:o}", "scenarios", scenarios, "drafts", drafts, "bin", bin);
}

static API_HANDLER(api_drafts)
{
    json_t *id = json_pack("[s]", member_text(arguments, "scenario"));

    return json_pack("{s:o}", "drafts", store_query(workspace->store, QUERY_DRAFTS, id, error));
}

static API_HANDLER(api_read)
{
    const char *id = member_text(arguments, "scenario");
    g_autoptr(json_t) found = find_text(workspace, id, error);
    g_autoptr(json_t) drafts = found != NULL ? api_drafts(workspace, arguments, error) : NULL;
    const char *text = member_text(found, "text");
    const char *draft = member_text(json_array_get(json_object_get(drafts, "drafts"), 0), "text");

    if (drafts == NULL ||
        (text == NULL && draft == NULL && !g_str_equal(id, UNTITLED) && !fail_unknown(id, error)))
        return NULL;
    return json_pack("{s:s?, s:s?, s:o*}", "text", text, "draft", draft, "deleted",
                     member_number(found, "deleted") ? json_true() : NULL);
}

/* Takes the "source:line: " off the front of the message. */
static json_t *
problem(const Lint *lint, const char *source)
{
    const char *place = lint->message + strlen(source);
    char *rest = lint->message;
    guint64 line = 0;

    if (g_str_has_prefix(lint->message, source) && *place == ':')
        line = g_ascii_strtoull(place + 1, &rest, 10);
    return json_pack("{s:I, s:b, s:s}", "line", (json_int_t) MAX(line, 1), "warning",
                     lint->status == STATUS_PASSED, "message", rest + strspn(rest, ": "));
}

static json_t *
api_check(Workspace *workspace G_GNUC_UNUSED, json_t *arguments, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) flaw = NULL;
    const char *text = member_text(arguments, "text");
    g_autofree char *source = source_for(member_text(arguments, "scenario"), text);
    g_autoptr(Scenario) scenario = load_bytes(source, text, strlen(text), &flaw);
    g_autoptr(GPtrArray) lints = lints_new();
    json_t *problems = json_array();

    if (scenario != NULL)
        lint_scenario(scenario, lints);
    else
        lints_add(lints, STATUS_BAD_INPUT, flaw->message);
    for (guint i = 0; i < lints->len; i++)
        json_array_append_new(problems, problem(lints->pdata[i], source));
    return json_pack("{s:o, s:o?, s:s}", "problems", problems, "outline",
                     scenario != NULL ? outline(scenario) : NULL, "ending",
                     load_ending(source, text));
}

static API_HANDLER(api_compose)
{
    g_autoptr(Scenario) scenario = api_load(workspace, arguments, error);
    g_autofree char *text = scenario != NULL ? yaml_writer_write(scenario) : NULL;

    return text != NULL ? json_pack("{s:o, s:s}", "outline", outline(scenario), "text", text)
                        : NULL;
}

static json_t *
api_assemble(Workspace *workspace G_GNUC_UNUSED, json_t *arguments, GError **error)
{
    const json_t *sessions = json_object_get(arguments, "sessions");
    g_autofree const char **scripts = g_new0(const char *, json_array_size(sessions) + 1);

    json_foreach(item, sessions)
        if ((scripts[item_index] = json_string_value(item)) == NULL)
            return status_fail_null(error, STATUS_BAD_INPUT, "each session's SQL must be a string");

    g_autofree char *text = assemble_sql(member_text(arguments, "setup"), scripts, error);

    return text != NULL ? json_pack("{s:s}", "text", text) : NULL;
}

static gboolean
check_name(const char *name, GError **error)
{
    return g_regex_match_simple(NAME_PATTERN, name, 0, 0) ||
           status_fail(error, STATUS_BAD_INPUT,
                       "a name has 1 to 100 characters, with no / and no space at either end");
}

/* Sets *written to whether the query added a revision. */
static gboolean
write_revision(Workspace *workspace, Query query, const char *name, const char *text,
               gboolean *written, GError **error)
{
    g_autoptr(json_t) rows =
        check_name(name, error)
            ? store_query(workspace->store, query, json_pack("[s, s]", name, text), error)
            : NULL;

    *written = json_array_size(rows) > 0;
    if (*written)
        workspace_announce(workspace, TOPIC_LIBRARY);
    return rows != NULL;
}

static API_HANDLER(api_save)
{
    const char *name = member_text(arguments, "name");
    gboolean written;

    if (!write_revision(workspace, QUERY_SAVE, name, member_text(arguments, "text"), &written,
                        error))
        return NULL;
    return json_pack("{s:s+, s:b}", "scenario", STORE_SAVED, name, "changed", written);
}

/* The name keeps its ending only if the text would be taken for another format without it. */
static API_HANDLER(api_import)
{
    const char *wanted = member_text(arguments, "name");
    const char *text = member_text(arguments, "text");
    g_autofree char *stem = stem_of(wanted);
    const char *ending =
        g_str_equal(load_ending(wanted, text), load_ending(stem, text)) ? "" : strrchr(wanted, '.');
    g_autofree char *start = g_utf8_substring(stem, 0, MIN(g_utf8_strlen(stem, -1), STEM_LENGTH));
    g_autofree char *name = g_strconcat(stem, ending, NULL);
    gboolean written;

    for (int copy = 2; copy <= MAX_NAMESAKES; copy++)
    {
        if (!write_revision(workspace, QUERY_CREATE, name, text, &written, error))
            return NULL;
        if (written)
            return json_pack("{s:s+}", "scenario", STORE_SAVED, name);
        g_free(name);
        name = g_strdup_printf("%s (%d)%s", start, copy, ending);
    }
    return status_fail_null(error, STATUS_BAD_INPUT, "too many scenarios are called \"%s\"", stem);
}

static API_HANDLER(api_revisions)
{
    json_t *name = json_pack("[s?]", saved_name(member_text(arguments, "scenario")));

    return json_pack("{s:o}", "revisions",
                     store_query(workspace->store, QUERY_REVISIONS, name, error));
}

/* The query gives a row if the scenario is in the place named. */
static json_t *
dispose(Workspace *workspace, Query query, const json_t *arguments, const char *place,
        GError **error)
{
    const char *id = member_text(arguments, "scenario");
    g_autoptr(json_t) rows =
        store_query(workspace->store, query, json_pack("[s?]", saved_name(id)), error);

    if (rows == NULL || (json_array_size(rows) == 0 &&
                         !status_fail(error, STATUS_BAD_INPUT, "\"%s\" is not %s", id, place)))
        return NULL;
    workspace_announce(workspace, TOPIC_LIBRARY);
    return json_object();
}

static API_HANDLER(api_delete)
{
    return dispose(workspace, QUERY_DELETE, arguments, "a saved scenario", error);
}

static API_HANDLER(api_undelete)
{
    return dispose(workspace, QUERY_UNDELETE, arguments, "in the bin", error);
}

static API_HANDLER(api_purge)
{
    return dispose(workspace, QUERY_PURGE, arguments, "in the bin", error);
}

/* The new draft is kept before the one that it replaces is dropped, so a crash loses neither. */
static API_HANDLER(api_draft)
{
    const char *id = member_text(arguments, "scenario");
    const char *text = member_text(arguments, "text");
    const char *replaced = member_text(arguments, "replaces");
    const char *editor =
        member_text(arguments, "editor") != NULL ? member_text(arguments, "editor") : "";
    g_autoptr(json_t) kept = text != NULL
                                 ? store_query(workspace->store, QUERY_KEEP_DRAFT,
                                               json_pack("[s, s, s]", id, editor, text), error)
                                 : json_array();
    g_autoptr(json_t) dropped =
        kept != NULL ? store_query(workspace->store, QUERY_DROP_DRAFT,
                                   json_pack("[s, s?, s?]", id, text == NULL ? editor : NULL,
                                             g_strcmp0(replaced, text) != 0 ? replaced : NULL),
                                   error)
                     : NULL;

    workspace_announce(workspace, TOPIC_DRAFTS);
    return dropped != NULL ? json_object() : NULL;
}

/* clang-format off */
#define NAME {"name", JSON_STRING, TRUE, "The name to keep it under; its id is saved/NAME"}

const ApiOperation scenario_operations[] = {
    {"list", "List the library's scenarios, the saved ones, the drafts and the bin",
     NO_ARGUMENTS, FALSE, api_list},
    {"read", "Give a scenario's text, and its newest draft if it has one",
     ARGUMENTS(SCENARIO(TRUE)), FALSE, api_read},
    {"check", "Find what is wrong with a scenario's text, without running it",
     ARGUMENTS(TEXT(TRUE), SCENARIO(FALSE)), FALSE, api_check},
    {"compose", "Give the steps and the text of a scenario under another schedule, without running it",
     ARGUMENTS(SUBJECT), FALSE, api_compose},
    {"assemble", "Make a scenario's text of each session's plain SQL, a statement of each in turn",
     ARGUMENTS({"setup", JSON_STRING, TRUE, "SQL to run first"},
               {"sessions", JSON_ARRAY, TRUE, "A string of SQL for each session"}), FALSE, api_assemble},
    {"save", "Save a text as the newest revision of that name",
     ARGUMENTS(NAME, TEXT(TRUE)), FALSE, api_save},
    {"import", "Save a text under that name or, if it is taken, under a new one",
     ARGUMENTS(NAME, TEXT(TRUE)), FALSE, api_import},
    {"revisions", "List every revision of a saved scenario, newest first",
     ARGUMENTS(SCENARIO(TRUE)), FALSE, api_revisions},
    {"delete", "Move a saved scenario to the bin, with its revisions and its draft",
     ARGUMENTS(SCENARIO(TRUE)), FALSE, api_delete},
    {"undelete", "Take a scenario out of the bin", ARGUMENTS(SCENARIO(TRUE)), FALSE, api_undelete},
    {"purge", "Destroy a scenario that is in the bin, with its revisions and its draft",
     ARGUMENTS(SCENARIO(TRUE)), FALSE, api_purge},
    {"drafts", "List a scenario's drafts, newest first", ARGUMENTS(SCENARIO(TRUE)), FALSE, api_drafts},
    {"draft", "Keep a scenario's unsaved text or, with no text, forget it",
     ARGUMENTS(SCENARIO(TRUE), TEXT(FALSE),
               {"editor", JSON_STRING, FALSE, "Any name; each editor has a draft of its own"},
               {"replaces", JSON_STRING, FALSE, "The text of another editor's draft, to be forgotten"}),
     FALSE, api_draft},
    {0}};
/* clang-format on */
