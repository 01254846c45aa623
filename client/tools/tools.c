#include "tools/errands.h"

#include "tools/digest.h"
#include "mcp/resources.h"

/* clang-format off */
const char tools_instructions[] =
    "isolate runs concurrent transactions on a real PostgreSQL, in a scratch database, and reports "
    "what the server did. Use it to test a claim about locks, deadlocks or isolation levels.\n"
    "A scenario is a set-up and the steps of some sessions. The simplest is plain SQL, in which a "
    "trailing comment names each step's session:\n\n"
    "create table t (id int primary key, n int);\n"
    "insert into t values (1, 0);\n"
    "begin; -- T1\n"
    "begin; -- T2\n"
    "update t set n = 1 where id = 1; -- T1\n"
    "update t set n = 2 where id = 1; -- T2 blocks\n"
    "commit; -- T1\n"
    "commit; -- T2\n\n"
    "YAML adds variables, conditions, retries and claims about rows: read " RESOURCES_PREFIX
    "scenarios.md, or examples from list_scenarios. Tools take a scenario's \"text\", or its id as "
    "\"scenario\". run and step speak of one order of the steps only, so no anomaly there does not "
    "mean that the code is safe; explore tries every order.";

#define EXTRAS(...) (const ApiArgument[]) {__VA_ARGS__, {0}}
#define OFFSET {"offset", JSON_INTEGER, FALSE, "Where to go on: the last result's next_offset"}
#define BUDGET EXTRAS({"seconds", JSON_INTEGER, FALSE, "Stop after this long and give what was " \
    "found; " G_STRINGIFY(ERRAND_DEFAULT_SECONDS) " by default"})

static const Tool tools[] = {
    {"list_scenarios", "list",
     EXTRAS({"search", JSON_STRING, FALSE,
             "Words that must all be in its id, name, tags or description"}),
     errand_list, EFFECT_NONE,
     "List the saved scenarios and the built-in library of anomalies, deadlocks and their fixes. "
     "Gives ids and names and, with a search, tags and descriptions too."},
    {"read_scenario", "read", EXTRAS(OFFSET), errand_read, EFFECT_NONE,
     "Give a scenario's text. A long one comes in pieces."},
    {"check_scenario", "check", NULL, errand_forward, EFFECT_NONE,
     "Check a scenario's text without running it. Gives each problem with its line, and an outline "
     "of the sessions and steps as they were understood. The SQL itself is checked only by running."},
    {"save_scenario", "save", NULL, errand_forward, EFFECT_ADDS,
     "Save a text in the workbench's library, where the user can open it, and give its id. Earlier "
     "revisions of that name are kept. It writes no file of your choosing, and does not check the text."},

    {"run", "run", NULL, errand_run, EFFECT_NONE,
     "Run a scenario's steps in the order written. Gives each step's outcome, the dependency edges, "
     "anomalies, deadlocks, invariants and final tables, and a run number for inspect and diff. "
     "\"ok\" says whether every claim held with no undeclared anomaly; it is null with \"isolation\" "
     "or \"schedule\", since claims are not checked then."},
    {"start_run", "open", NULL, errand_start, EFFECT_ADDS,
     "Run a scenario's set-up and keep the run open, to be driven by step. Gives its handle and its "
     "steps. End it with close_run; one that is idle for long gets closed."},
    {"step", "step", NULL, errand_step, EFFECT_ADDS,
     "Send an open run's next step or, given \"session\" and \"sql\", your own SQL. Returns once every "
     "session has finished or is waiting. Gives the steps that were sent or released; the locks held "
     "now; the waits, which are the wait-for graph; the dependency edges that are new or changed; and "
     "all deadlocks, each with its cycle, anomalies and notes so far. An SQL error is an outcome of "
     "the step, not a failure of the tool. \"next\" is null when no step of the scenario can be sent."},
    {"step_back", "back", NULL, errand_back, EFFECT_ADDS,
     "Take back an open run's last step, by running the set-up and the earlier steps again."},
    {"inspect", NULL,
     EXTRAS({"handle", JSON_INTEGER, FALSE, "An open run's handle"},
            {"run", JSON_INTEGER, FALSE, "Or a finished run's number"},
            {"part", JSON_STRING, FALSE, "One of: " DIGEST_PARTS},
            {"step", JSON_INTEGER, FALSE, "Only what that part has for this step"}, OFFSET),
     errand_inspect, EFFECT_NONE,
     "Give the whole state of an open or finished run or, with \"part\", one part of its trace in full, "
     "a page at a time: such as steps, with their rows and plans; versions of rows; or visibility, "
     "which says why a statement saw a version. " RESOURCES_PREFIX "json.md describes the parts."},
    {"close_run", "close", NULL, errand_forward, EFFECT_ADDS,
     "End an open run, and remove its database."},

    {"explore", "explore", BUDGET, errand_search, EFFECT_NONE,
     "Try every order of the sessions' steps, looking for anomalies, broken invariants, deadlocks and "
     "errors. Each of the \"violations\" has, as \"scenario\", a text that shows it. Finding none "
     "proves that these steps are safe only if \"complete\" is true."},
    {"shrink", "shrink", BUDGET, errand_search, EFFECT_NONE,
     "Cut a scenario that fails, in its own order or another, down to the fewest steps and rows that "
     "fail in the same way. Gives each part with whether it was dropped, and as \"scenario\" the "
     "text of what is left."},
    {"fix", "fix", BUDGET, errand_search, EFFECT_NONE,
     "Find changes that remove a scenario's failure, such as a row lock, a lock order or another "
     "level. Each of the \"remedies\" held in every order of the steps, and comes with its changes, "
     "its price in waits and retries, and as \"scenario\" the changed text. \"rejected\" says why "
     "the others did not hold."},
    {"matrix", "matrix", NULL, errand_forward, EFFECT_NONE,
     "Run a scenario at each isolation level, and give what differs; each difference has a value for "
     "each side. With no scenario, measure which anomalies each level prevents."},
    {"diff", "diff", NULL, errand_forward, EFFECT_NONE,
     "Give what differs between two finished runs, such as a bug and its fix: findings, steps, "
     "transactions and final tables. Takes the numbers that run gave."},
};
/* clang-format on */

const Tool *
tools_find(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(tools); i++)
        if (g_strcmp0(tools[i].name, name) == 0)
            return &tools[i];
    return NULL;
}

static void
append_arguments(GArray *all, const ApiArgument *some)
{
    for (; some != NULL && some->name != NULL; some++)
        g_array_append_vals(all, some, 1);
}

/* A new list that ends with a NULL name. */
static ApiArgument *
list_arguments(const Tool *tool)
{
    GArray *all = g_array_new(TRUE, FALSE, sizeof(ApiArgument));

    if (tool->operation != NULL)
        append_arguments(all, api_find(tool->operation)->arguments);
    append_arguments(all, tool->extras);
    return (ApiArgument *) g_array_free(all, FALSE);
}

/* The only array is a schedule.  Some models' providers refuse an array of unstated items. */
static json_t *
describe_argument(const ApiArgument *argument)
{
    json_t *items =
        argument->type != JSON_ARRAY
            ? NULL
            : json_pack("{s:[{s:s}, {s:s, s:{s:{s:s}, s:{s:s}}, s:[s, s]}]}", "anyOf", "type",
                        "integer", "type", "object", "properties", "session", "type", "string",
                        "sql", "type", "string", "required", "session", "sql");

    return json_pack("{s:s, s:s, s:o*}", "type", api_type_name(argument->type), "description",
                     argument->description, "items", items);
}

static json_t *
describe_input(const Tool *tool)
{
    g_autofree ApiArgument *arguments = list_arguments(tool);
    json_t *properties = json_object();
    json_t *required = json_array();

    for (const ApiArgument *argument = arguments; argument->name != NULL; argument++)
    {
        json_object_set_new(properties, argument->name, describe_argument(argument));
        if (argument->required)
            json_array_append_new(required, json_string(argument->name));
    }
    return json_pack("{s:s, s:o, s:o, s:b}", "type", "object", "properties", properties, "required",
                     required, "additionalProperties", FALSE);
}

json_t *
tools_list(void)
{
    json_t *array = json_array();

    for (const Tool *tool = tools; tool < tools + G_N_ELEMENTS(tools); tool++)
        json_array_append_new(array, json_pack("{s:s, s:s, s:o, s:{s:b, s:b, s:b}}", "name",
                                               tool->name, "description", tool->description,
                                               "inputSchema", describe_input(tool), "annotations",
                                               "readOnlyHint", tool->effect == EFFECT_NONE,
                                               "destructiveHint", FALSE, "openWorldHint", FALSE));
    return array;
}

json_t *
tools_perform(const Errand *errand, GError **error)
{
    g_autofree ApiArgument *wanted = list_arguments(errand->tool);
    g_autoptr(json_t) arguments =
        api_check_arguments(errand->tool->name, wanted, errand->arguments, error);
    Errand checked = *errand;

    checked.arguments = arguments;
    return arguments != NULL ? errand->tool->perform(&checked, error) : NULL;
}
