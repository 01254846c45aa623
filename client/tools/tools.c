#include "tools/tools.h"

#include <string.h>

#include "engine/interrupt.h"
#include "tools/abridge.h"
#include "tools/fit.h"

/* Under the minute after which most clients give up on a call. */
#define DEFAULT_SECONDS 45
#define MAX_SECONDS 3600

#define JOB_POLL (5 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_INTERVAL (G_TIME_SPAN_SECOND / 2)

/* Is lent arguments that fit the tool's list, and returns a new object or fails. */
#define TOOL_HANDLER(name) json_t *name(const ToolCall *call, GError **error)

typedef enum Effect
{
    EFFECT_NONE, /* beyond a scratch database that is gone afterwards */
    EFFECT_ADDS  /* a revision, or a change to an open run */
} Effect;

struct Tool
{
    const char *name;
    const char *operation;     /* whose arguments it takes; may be NULL */
    const ApiArgument *extras; /* its own; ends with a NULL name, and may be NULL */
    TOOL_HANDLER((*perform));
    Effect effect;
    const char *description;
};

/* Gives the operation those members that are its arguments. */
static json_t *
operate(const ToolCall *call, const char *name, const json_t *members, GError **error)
{
    const ApiOperation *operation = api_find(name);
    g_autoptr(json_t) arguments = json_object();

    for (const ApiArgument *argument = operation->arguments; argument->name != NULL; argument++)
        json_object_set(arguments, argument->name, json_object_get(members, argument->name));
    return api_call(call->workspace, operation, arguments, error);
}

static TOOL_HANDLER(tool_forward)
{
    return operate(call, call->tool->operation, call->arguments, error);
}

/* Leaves *value as it is if the argument is absent. */
static gboolean
read_number(const ToolCall *call, const char *name, int least, int most, json_int_t *value,
            GError **error)
{
    if (json_object_get(call->arguments, name) == NULL)
        return TRUE;
    *value = member_number(call->arguments, name);
    return (*value >= least && *value <= most) ||
           status_fail(error, STATUS_BAD_INPUT, "\"%s\" must be from %d to %d", name, least, most);
}

static gboolean
entry_matches(const json_t *entry, const char *search)
{
    g_autoptr(json_t) values =
        json_pack("[O, O, O, O]", json_object_get(entry, "id"), json_object_get(entry, "name"),
                  json_object_get(entry, "tags"), json_object_get(entry, "description"));
    g_autofree char *text = json_dumps(values, 0);

    return g_str_match_string(search, g_strdelimit(text, "\\", ' '), TRUE);
}

static TOOL_HANDLER(tool_list)
{
    const char *search = member_text(call->arguments, "search");
    g_autoptr(json_t) all = tool_forward(call, error);

    if (all == NULL)
        return NULL;

    json_t *chosen = json_array();

    json_foreach(entry, json_object_get(all, "scenarios"))
    {
        if (search == NULL)
            json_array_append_new(chosen, json_pack("{s:s, s:s}", "id", member_text(entry, "id"),
                                                    "name", member_text(entry, "name")));
        else if (entry_matches(entry, search))
            json_array_append(chosen, entry);
    }
    return json_pack("{s:o}", "scenarios", chosen);
}

/* The start of the character that holds that byte. */
static gsize
align(const char *text, gsize offset)
{
    return (gsize) (g_utf8_prev_char(text + offset + 1) - text);
}

/* Up to that many bytes, or as many as fit once JSON has spelt them. */
static json_t *
read_piece(const char *text, gsize start, gsize bytes)
{
    gsize end = align(text, MIN(start + bytes, strlen(text)));
    json_t *piece = json_pack("{s:s%, s:o?}", "text", text + start, end - start, "next_offset",
                              text[end] != '\0' ? json_integer((json_int_t) end) : NULL);

    if (fit_measure(piece) <= FIT_BYTES)
        return piece;
    json_decref(piece);
    return read_piece(text, start, bytes * 3 / 4);
}

/* A draft is the user's unsaved work, and no tool runs it. */
static TOOL_HANDLER(tool_read)
{
    g_autoptr(json_t) result = tool_forward(call, error);
    const char *text = member_text(result, "text");
    json_int_t offset = 0;

    if (result != NULL && text == NULL)
        status_fail(error, STATUS_BAD_INPUT, "that scenario is not saved");
    if (text == NULL || !read_number(call, "offset", 0, (int) strlen(text), &offset, error))
        return NULL;

    return read_piece(text, align(text, (gsize) offset), FIT_BYTES);
}

static TOOL_HANDLER(tool_run)
{
    g_autoptr(json_t) result = tool_forward(call, error);

    return result != NULL ? abridge_finished(result) : NULL;
}

/* If the call was cancelled, nobody will learn the handle. */
static TOOL_HANDLER(tool_start)
{
    g_autoptr(json_t) view = tool_forward(call, error);

    if (view == NULL)
        return NULL;
    if (interrupt_check(error))
        return abridge_open(view);
    json_decref(operate(call, "close", view, NULL));
    return NULL;
}

/* Taking back a step that was cut short ends its SQL, and leaves the run fit to go on. */
static void
undo_if_cancelled(const ToolCall *call, const json_t *view)
{
    const gint *flag = interrupt_followed();

    if (member_text(json_object_get(view, "trace"), "error") == NULL || interrupt_check(NULL))
        return;
    interrupt_follow(NULL);
    json_decref(operate(call, "back", view, NULL));
    interrupt_follow(flag);
}

static TOOL_HANDLER(tool_step)
{
    g_autoptr(json_t) before = operate(call, "inspect", call->arguments, error);
    g_autoptr(json_t) after = before != NULL ? tool_forward(call, error) : NULL;

    undo_if_cancelled(call, after);
    return after != NULL ? abridge_move(before, after) : NULL;
}

static TOOL_HANDLER(tool_back)
{
    g_autoptr(json_t) view = tool_forward(call, error);

    return view != NULL ? abridge_open(view) : NULL;
}

static gboolean
check_inspection(const json_t *arguments, GError **error)
{
    if ((json_object_get(arguments, "handle") == NULL) ==
        (json_object_get(arguments, "run") == NULL))
        return status_fail(error, STATUS_BAD_INPUT, "give either \"handle\" or \"run\"");
    if (json_object_get(arguments, "part") == NULL && json_object_size(arguments) > 1)
        return status_fail(error, STATUS_BAD_INPUT, "\"step\" and \"offset\" need a \"part\"");
    if (json_object_get(arguments, "handle") != NULL &&
        g_strcmp0(member_text(arguments, "part"), "tables") == 0)
        return status_fail(error, STATUS_BAD_INPUT,
                           "an open run has no final tables; inspect \"versions\", or step with a "
                           "SELECT on a new session");
    return TRUE;
}

static TOOL_HANDLER(tool_inspect)
{
    const char *part = member_text(call->arguments, "part");
    gboolean open = json_object_get(call->arguments, "handle") != NULL;
    json_int_t step = 0;
    json_int_t offset = 0;

    if (!check_inspection(call->arguments, error) ||
        !read_number(call, "step", 1, G_MAXINT, &step, error) ||
        !read_number(call, "offset", 0, G_MAXINT, &offset, error))
        return NULL;

    g_autoptr(json_t) result = operate(call, open ? "inspect" : "recall", call->arguments, error);

    if (result == NULL)
        return NULL;
    if (part != NULL)
        return abridge_part(json_object_get(result, "trace"), part, step, (gsize) offset, error);
    return open ? abridge_open(result) : abridge_finished(result);
}

/* Takes over the job's record, and returns the one with which it ended. */
static json_t *
await_job(const ToolCall *call, json_t *job, gint64 deadline, GError **error)
{
    gint64 due = 0;

    while (g_strcmp0(member_text(job, "state"), "running") == 0)
    {
        g_autoptr(json_t) earlier = job;
        gint64 now = g_get_monotonic_time();

        if (now >= due && member_text(earlier, "progress") != NULL)
        {
            call->report(member_text(earlier, "progress"), call->data);
            due = now + PROGRESS_INTERVAL;
        }
        g_usleep(JOB_POLL);
        job =
            operate(call, now < deadline && interrupt_check(NULL) ? "job" : "stop", earlier, error);
    }
    return job;
}

/* Traces, and the text of a remedy that does not hold, would crowd the findings out of a result. */
static TOOL_HANDLER(tool_search)
{
    json_int_t seconds = DEFAULT_SECONDS;

    if (!read_number(call, "seconds", 1, MAX_SECONDS, &seconds, error))
        return NULL;

    gint64 deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    g_autoptr(json_t) job = await_job(call, tool_forward(call, error), deadline, error);

    if (job == NULL || (member_text(job, "failure") != NULL &&
                        !status_fail(error, STATUS_NO_VERDICT, "%s", member_text(job, "failure"))))
        return NULL;

    json_t *result = json_deep_copy(json_object_get(job, "result"));

    json_object_set(result, "state", json_object_get(job, "state"));
    json_object_del(result, "trace");
    json_object_del(json_object_get(result, "failure"), "trace");
    for (const char *const *list = NAMES("violations", "declared", "notes", "rejected");
         *list != NULL; list++)
        json_foreach(item, json_object_get(result, *list))
            json_object_del(item, g_str_equal(*list, "rejected") ? "scenario" : "trace");
    return result;
}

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
    "A first line of \"-- @engine mysql\" or \"-- @engine mariadb\" runs it there instead.\n"
    "YAML adds variables, conditions, retries and claims about rows: read " TOOLS_MANUAL
    "scenarios.md, or examples from list_scenarios. Tools take a scenario's \"text\", or its id as "
    "\"scenario\". run and step speak of one order of the steps only, so no anomaly there does not "
    "mean that the code is safe; explore tries every order.";

#define OFFSET {"offset", JSON_INTEGER, FALSE, "Where to go on: the last result's next_offset"}
#define BUDGET ARGUMENTS({"seconds", JSON_INTEGER, FALSE, "Stop after this long and give what was " \
    "found; " G_STRINGIFY(DEFAULT_SECONDS) " by default"})

static const Tool tools[] = {
    {"list_scenarios", "list",
     ARGUMENTS({"search", JSON_STRING, FALSE,
             "Words that must all be in its id, name, tags or description"}),
     tool_list, EFFECT_NONE,
     "List the saved scenarios and the built-in library of anomalies, deadlocks and their fixes. "
     "Gives ids and names and, with a search, tags and descriptions too."},
    {"read_scenario", "read", ARGUMENTS(OFFSET), tool_read, EFFECT_NONE,
     "Give a scenario's text. A long one comes in pieces."},
    {"check_scenario", "check", NULL, tool_forward, EFFECT_NONE,
     "Check a scenario's text without running it. Gives each problem with its line, and an outline "
     "of the sessions and steps as they were understood. The SQL itself is checked only by running."},
    {"save_scenario", "save", NULL, tool_forward, EFFECT_ADDS,
     "Save a text in the workbench's library, where the user can open it, and give its id. Earlier "
     "revisions of that name are kept. It writes no file of your choosing, and does not check the text."},

    {"run", "run", NULL, tool_run, EFFECT_NONE,
     "Run a scenario's steps in the order written. Gives each step's outcome, the dependency edges, "
     "anomalies, deadlocks, invariants and final tables, and a run number for inspect and diff. "
     "\"ok\" says whether every claim held with no undeclared anomaly. A \"schedule\" drops "
     "the scenario's claims and declarations."},
    {"start_run", "open", NULL, tool_start, EFFECT_ADDS,
     "Run a scenario's set-up and keep the run open, to be driven by step. Gives its handle and its "
     "steps. End it with close_run; one that is idle for long gets closed."},
    {"step", "step", NULL, tool_step, EFFECT_ADDS,
     "Send an open run's next step or, given \"session\" and \"sql\", your own SQL. Returns once every "
     "session has finished or is waiting. Gives the steps that were sent or released; the locks held "
     "now; the waits, which are the wait-for graph; the dependency edges that are new or changed; and "
     "all deadlocks, each with its cycle, anomalies and notes so far. An SQL error is an outcome of "
     "the step, not a failure of the tool. \"next\" is null when no step of the scenario can be sent."},
    {"step_back", "back", NULL, tool_back, EFFECT_ADDS,
     "Take back an open run's last step, by running the set-up and the earlier steps again."},
    {"inspect", NULL,
     ARGUMENTS({"handle", JSON_INTEGER, FALSE, "An open run's handle"},
            {"run", JSON_INTEGER, FALSE, "Or a finished run's number"},
            {"part", JSON_STRING, FALSE, "One of: " ABRIDGE_PARTS},
            {"step", JSON_INTEGER, FALSE, "Only what that part has for this step"}, OFFSET),
     tool_inspect, EFFECT_NONE,
     "Give the whole state of an open or finished run or, with \"part\", one part of its trace in full, "
     "a page at a time: such as steps, with their rows and plans; versions of rows; or visibility, "
     "which says why a statement saw a version. " TOOLS_MANUAL "json.md describes the parts."},
    {"close_run", "close", NULL, tool_forward, EFFECT_ADDS,
     "End an open run, and remove its database."},

    {"explore", "explore", BUDGET, tool_search, EFFECT_NONE,
     "Try every order of the sessions' steps, looking for anomalies, broken invariants, deadlocks and "
     "errors. Each of the \"violations\" has, as \"scenario\", a text that shows it; those that "
     "the scenario expects are under \"declared\". Finding none "
     "proves that these steps are safe only if \"complete\" is true."},
    {"shrink", "shrink", BUDGET, tool_search, EFFECT_NONE,
     "Cut a scenario that fails, in its own order or another, down to the fewest steps and rows that "
     "fail in the same way. Gives each part with whether it was dropped, and as \"scenario\" the "
     "text of what is left."},
    {"fix", "fix", BUDGET, tool_search, EFFECT_NONE,
     "Find changes that remove a scenario's failure, such as a row lock, a lock order or another "
     "level. Each of the \"remedies\" held in every order of the steps, and comes with its changes, "
     "its price in waits and retries, and as \"scenario\" the changed text. \"rejected\" says why "
     "the others did not hold."},
    {"matrix", "matrix", NULL, tool_forward, EFFECT_NONE,
     "Run a scenario at each isolation level, and give what differs; each difference has a value for "
     "each side. With no scenario, measure which anomalies each level prevents."},
    {"diff", "diff", NULL, tool_forward, EFFECT_NONE,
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
tools_perform(const ToolCall *call, GError **error)
{
    g_autofree ApiArgument *wanted = list_arguments(call->tool);
    g_autoptr(json_t) arguments =
        api_check_arguments(call->tool->name, wanted, call->arguments, error);
    ToolCall checked = *call;

    checked.arguments = arguments;
    return arguments != NULL ? call->tool->perform(&checked, error) : NULL;
}
