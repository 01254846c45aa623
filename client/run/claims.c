#include "run/claims.h"

#include <string.h>

#define ROWS_SHOWN 5
#define VALUE_SHOWN 60

G_STATIC_ASSERT(SCENARIO_MAX_ROWS <= TRACE_MAX_ROWS);

G_GNUC_PRINTF(3, 4)
static void
fail(Trace *trace, const TraceStep *step, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    trace_add_problem(trace, STATUS_FAILED, step->step->sql.line, "step %d %s", step->number, text);
    g_array_index(trace->problems, Problem, trace->problems->len - 1).step = step;
}

char *
claims_describe_row(const GPtrArray *row, const GPtrArray *columns)
{
    GString *text = g_string_new("(");

    for (guint i = 0; i < row->len; i++)
    {
        const char *value = row->pdata[i] != NULL ? row->pdata[i] : "NULL";
        const char *name = columns != NULL ? columns->pdata[i] : "?column?";
        glong length = g_utf8_strlen(value, -1);
        g_autofree char *start = g_utf8_substring(value, 0, MIN(length, VALUE_SHOWN));

        g_string_append(text, i > 0 ? ", " : "");
        if (!g_str_equal(name, "?column?"))
            g_string_append_printf(text, "%s=", name);
        g_string_append_printf(text, "%s%s", length > 0 ? start : "''",
                               length > VALUE_SHOWN ? "..." : "");
    }
    return g_string_free(g_string_append_c(text, ')'), FALSE);
}

static char *
describe_rows(const GPtrArray *rows, guint64 count)
{
    GString *text = g_string_new(count == 0 ? "no rows" : "");

    for (guint i = 0; i < MIN(rows->len, ROWS_SHOWN); i++)
    {
        g_autofree char *row = claims_describe_row(rows->pdata[i], NULL);

        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", row);
    }
    if (count > ROWS_SHOWN)
        g_string_append_printf(text, " and %" G_GUINT64_FORMAT " more", count - ROWS_SHOWN);
    return g_string_free(text, FALSE);
}

static gboolean
value_matches(const char *claimed, const char *actual, guint type)
{
    if (claimed != NULL && actual != NULL && type == TYPE_BOOLEAN &&
        value_literal_type(claimed) == TYPE_BOOLEAN)
        return g_ascii_tolower(*claimed) == *actual;
    return g_strcmp0(claimed, actual) == 0;
}

static gboolean
row_matches(const GPtrArray *claimed, const Result *result, guint row)
{
    if (claimed->len != result->columns->len)
        return FALSE;
    for (guint i = 0; i < claimed->len; i++)
        if (!value_matches(claimed->pdata[i], result_value(result, row, i),
                           g_array_index(result->types, guint, i)))
            return FALSE;
    return TRUE;
}

static gboolean
rows_match(const GPtrArray *claimed, const Result *result)
{
    g_autofree gboolean *taken = g_new0(gboolean, claimed->len);

    if (claimed->len != result->row_count)
        return FALSE;
    for (guint i = 0; i < claimed->len; i++)
    {
        guint row = result->ordered ? i : 0;
        guint end = result->ordered ? i + 1 : claimed->len;

        while (row < end && (taken[row] || !row_matches(claimed->pdata[i], result, row)))
            row++;
        if (row == end)
            return FALSE;
        taken[row] = TRUE;
    }
    return TRUE;
}

static void
check_result(Trace *trace, const TraceStep *step, const Result *result)
{
    const Claims *claims = &step->step->claims;

    if (claims->counts && claims->row_count != result_count(result))
        fail(trace, step,
             "should have a row count of %" G_GUINT64_FORMAT ", but had %" G_GUINT64_FORMAT,
             claims->row_count, result_count(result));
    if (claims->rows == NULL)
        return;

    g_autofree char *claimed = describe_rows(claims->rows, claims->rows->len);
    g_autofree char *actual = describe_rows(result->rows, result->row_count);

    if (!rows_match(claims->rows, result))
        fail(trace, step, "should return %s, but returned %s", claimed, actual);
}

/* A new array of what reached its session since its last step ended, as rows that borrow. */
static GPtrArray *
notified_by(const Trace *trace, const TraceStep *step)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify) g_ptr_array_unref);

    for (guint i = 0; i < trace->events->len; i++)
    {
        const TraceStep *ended = g_array_index(trace->events, Event, i).step;

        if (g_array_index(trace->events, Event, i).kind != EVENT_ENDED)
            continue;
        for (guint j = 0; ended->deliveries != NULL && j < ended->deliveries->len; j++)
        {
            const Delivery *delivery = &g_array_index(ended->deliveries, Delivery, j);

            if (delivery->listener != step->step->session)
                continue;
            g_ptr_array_add(rows, g_ptr_array_new());
            g_ptr_array_add(rows->pdata[rows->len - 1], delivery->channel);
            g_ptr_array_add(rows->pdata[rows->len - 1], delivery->payload);
        }
        if (ended == step)
            break;
        if (ended->step->session == step->step->session)
            g_ptr_array_set_size(rows, 0);
    }
    return rows;
}

static void
check_notified(Trace *trace, const TraceStep *step, const GPtrArray *claimed)
{
    g_autoptr(GPtrArray) rows = notified_by(trace, step);
    g_autofree char *wanted = describe_rows(claimed, claimed->len);
    g_autofree char *actual = describe_rows(rows, rows->len);
    gboolean same = claimed->len == rows->len;

    for (guint i = 0; same && i < rows->len * 2; i++)
        same = g_str_equal(((GPtrArray *) claimed->pdata[i / 2])->pdata[i % 2],
                           ((GPtrArray *) rows->pdata[i / 2])->pdata[i % 2]);
    if (!same)
        fail(trace, step, "should have been notified of %s, but was of %s",
             claimed->len > 0 ? wanted : "nothing", rows->len > 0 ? actual : "nothing");
}

gboolean
claims_allow(const Step *step, const Reply *reply)
{
    return step_allows_error(step, reply_code(reply)) || step_allows_error(step, reply->sqlstate);
}

gboolean
claims_name_error(const char *code, const Reply *reply)
{
    return sqlstate_means(reply_code(reply), code) || g_strcmp0(reply->sqlstate, code) == 0 ||
           (reply->sqlstate != NULL && sqlstate_means(code, reply_code(reply)));
}

static gboolean
is_unclaimed_error(const TraceStep *step)
{
    return step->reply != NULL && step->reply->sqlstate != NULL &&
           !claims_allow(step->step, step->reply);
}

/* A retry answers an error, and 25P02 only follows from one. */
static gboolean
is_left_unanswered(const TraceStep *step)
{
    return is_unclaimed_error(step) && !step->retried && !step->step->may_err &&
           !(step->reply->error_kind & ERROR_AFTER_FAILURE);
}

char *
claims_describe_unclaimed(const Trace *trace)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    guint repeated = 0;

    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        if (!is_left_unanswered(step) || (step->reply->error_kind & ERROR_DEADLOCK))
            continue;
        if (!g_hash_table_add(named, (char *) reply_code(step->reply)))
            repeated++;
        else
            g_string_append_printf(text, "%s%s at step %d", text->len > 0 ? ", " : "",
                                   reply_code(step->reply), step->number);
    }
    if (repeated > 0)
        g_string_append_printf(text, ", and %u more of the same", repeated);
    return text->len > 0 ? g_strconcat("unclaimed error ", text->str, NULL) : NULL;
}

static void
check_outcome(Trace *trace, const TraceStep *step)
{
    const Claims *claims = &step->step->claims;
    const char *sqlstate = reply_code(step->reply);
    const char *outcome = sqlstate != NULL ? "failed with " : "succeeded";

    if (claims->sqlstate[0] != '\0' && !claims_name_error(claims->sqlstate, step->reply))
        fail(trace, step, "should fail with %s, but %s%s", claims->sqlstate, outcome,
             sqlstate != NULL ? sqlstate : "");
    else if (claims->timeout && !(step->reply->error_kind & ERROR_TIMEOUT))
        fail(trace, step, "should time out, but %s%s", outcome, sqlstate != NULL ? sqlstate : "");
    else if (is_unclaimed_error(step) && (claims->ok || claims->counts || claims->rows != NULL))
        fail(trace, step, "should succeed, but failed with %s", sqlstate);
    else if (reply_result(step->reply) != NULL)
        check_result(trace, step, reply_result(step->reply));
}

void
claims_check(Trace *trace, const TraceStep *step)
{
    const Claims *claims = &step->step->claims;

    if (step->skipped && claims_any(claims))
        fail(trace, step, "has claims, but was skipped, as its condition was not true");
    if (is_left_unanswered(step) && (step->reply->error_kind & ERROR_DEADLOCK))
        fail(trace, step, "was the victim of a deadlock (%s), which it does not claim",
             reply_code(step->reply));
    if (!step->sent || step->repeats != 0)
        return;
    if (claims->blocks && !step->blocked)
        fail(trace, step, "should block, but did not");
    if (step->blocked && (claims->no_wait || (claims->ok && !claims->blocks)))
        fail(trace, step, "should not block, but did");
    if (step->reply != NULL)
        check_outcome(trace, step);
    if (step->reply != NULL && claims->notified != NULL)
        check_notified(trace, step, claims->notified);
}
