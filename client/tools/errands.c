#include "tools/errands.h"

#include <string.h>

#include "tools/digest.h"
#include "tools/fit.h"
#include "engine/interrupt.h"

#define JOB_POLL (5 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_INTERVAL (G_TIME_SPAN_SECOND / 2)

/* Gives the operation those members that are its arguments. */
static json_t *
call(const Errand *errand, const char *name, const json_t *members, GError **error)
{
    const ApiOperation *operation = api_find(name);
    g_autoptr(json_t) arguments = json_object();

    for (const ApiArgument *argument = operation->arguments; argument->name != NULL; argument++)
        json_object_set(arguments, argument->name, json_object_get(members, argument->name));
    return api_call(errand->workspace, operation, arguments, error);
}

ERRAND(errand_forward)
{
    return call(errand, errand->tool->operation, errand->arguments, error);
}

/* Leaves *value as it is if the argument is absent. */
static gboolean
read_number(const Errand *errand, const char *name, int least, int most, json_int_t *value,
            GError **error)
{
    if (json_object_get(errand->arguments, name) == NULL)
        return TRUE;
    *value = api_number(errand->arguments, name);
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

ERRAND(errand_list)
{
    const char *search = api_text(errand->arguments, "search");
    g_autoptr(json_t) all = errand_forward(errand, error);
    json_t *entry;
    size_t index;

    if (all == NULL)
        return NULL;

    json_t *chosen = json_array();

    json_array_foreach(json_object_get(all, "scenarios"), index, entry)
    {
        if (search == NULL)
            json_array_append_new(chosen, json_pack("{s:s, s:s}", "id", api_text(entry, "id"),
                                                    "name", api_text(entry, "name")));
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
ERRAND(errand_read)
{
    g_autoptr(json_t) result = errand_forward(errand, error);
    const char *text = api_text(result, "text");
    json_int_t offset = 0;

    if (result != NULL && text == NULL)
        status_fail(error, STATUS_BAD_INPUT, "that scenario is not saved");
    if (text == NULL || !read_number(errand, "offset", 0, (int) strlen(text), &offset, error))
        return NULL;

    return read_piece(text, align(text, (gsize) offset), FIT_BYTES);
}

ERRAND(errand_run)
{
    g_autoptr(json_t) result = errand_forward(errand, error);

    return result != NULL ? digest_finished(result) : NULL;
}

/* If the call was cancelled, nobody will learn the handle. */
ERRAND(errand_start)
{
    g_autoptr(json_t) view = errand_forward(errand, error);

    if (view == NULL)
        return NULL;
    if (interrupt_check(error))
        return digest_open(view);
    json_decref(call(errand, "close", view, NULL));
    return NULL;
}

/* Taking back a step that was cut short ends its SQL, and leaves the run fit to go on. */
static void
undo_if_cancelled(const Errand *errand, const json_t *view)
{
    const gint *flag = interrupt_followed();

    if (api_text(json_object_get(view, "trace"), "error") == NULL || interrupt_check(NULL))
        return;
    interrupt_follow(NULL);
    json_decref(call(errand, "back", view, NULL));
    interrupt_follow(flag);
}

ERRAND(errand_step)
{
    g_autoptr(json_t) before = call(errand, "inspect", errand->arguments, error);
    g_autoptr(json_t) after = before != NULL ? errand_forward(errand, error) : NULL;

    undo_if_cancelled(errand, after);
    return after != NULL ? digest_move(before, after) : NULL;
}

ERRAND(errand_back)
{
    g_autoptr(json_t) view = errand_forward(errand, error);

    return view != NULL ? digest_open(view) : NULL;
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
        g_strcmp0(api_text(arguments, "part"), "tables") == 0)
        return status_fail(error, STATUS_BAD_INPUT,
                           "an open run has no final tables; inspect \"versions\", or step with a "
                           "SELECT on a new session");
    return TRUE;
}

ERRAND(errand_inspect)
{
    const char *part = api_text(errand->arguments, "part");
    gboolean open = json_object_get(errand->arguments, "handle") != NULL;
    json_int_t step = 0;
    json_int_t offset = 0;

    if (!check_inspection(errand->arguments, error) ||
        !read_number(errand, "step", 1, G_MAXINT, &step, error) ||
        !read_number(errand, "offset", 0, G_MAXINT, &offset, error))
        return NULL;

    g_autoptr(json_t) result = call(errand, open ? "inspect" : "recall", errand->arguments, error);

    if (result == NULL)
        return NULL;
    if (part != NULL)
        return digest_part(json_object_get(result, "trace"), part, step, (gsize) offset, error);
    return open ? digest_open(result) : digest_finished(result);
}

/* Takes over the job's record, and returns the one with which it ended. */
static json_t *
await_job(const Errand *errand, json_t *job, gint64 deadline, GError **error)
{
    gint64 due = 0;

    while (g_strcmp0(api_text(job, "state"), "running") == 0)
    {
        g_autoptr(json_t) earlier = job;
        gint64 now = g_get_monotonic_time();

        if (now >= due && api_text(earlier, "progress") != NULL)
        {
            errand->report(api_text(earlier, "progress"), errand->data);
            due = now + PROGRESS_INTERVAL;
        }
        g_usleep(JOB_POLL);
        job =
            call(errand, now < deadline && interrupt_check(NULL) ? "job" : "stop", earlier, error);
    }
    return job;
}

static void
delete_from_each(const json_t *report, const char *list, const char *member)
{
    json_t *item;
    size_t index;

    json_array_foreach(json_object_get(report, list), index, item)
        json_object_del(item, member);
}

/* Traces, and the text of a remedy that does not hold, would crowd the findings out of a result. */
ERRAND(errand_search)
{
    json_int_t seconds = ERRAND_DEFAULT_SECONDS;

    if (!read_number(errand, "seconds", 1, ERRAND_MAX_SECONDS, &seconds, error))
        return NULL;

    gint64 deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    g_autoptr(json_t) job = await_job(errand, errand_forward(errand, error), deadline, error);

    if (job == NULL || (api_text(job, "failure") != NULL &&
                        !status_fail(error, STATUS_NO_VERDICT, "%s", api_text(job, "failure"))))
        return NULL;

    json_t *result = json_deep_copy(json_object_get(job, "result"));

    json_object_set(result, "state", json_object_get(job, "state"));
    json_object_del(result, "trace");
    json_object_del(json_object_get(result, "failure"), "trace");
    delete_from_each(result, "violations", "trace");
    delete_from_each(result, "rejected", "scenario");
    return result;
}
