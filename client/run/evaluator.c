#include "run/evaluator.h"

#include <string.h>

#include "run/owner.h"
#include "sql/statement.h"
#include "sql/token.h"

gboolean
evaluator_is_needed(const Scenario *scenario)
{
    for (guint i = 0; i < scenario->steps->len; i++)
    {
        const Step *step = scenario->steps->pdata[i];

        if (step->when.text != NULL || step->into != NULL)
            return TRUE;
    }
    return scenario->invariants->len > 0;
}

/* Returns NULL after a failure of the server, but not after an error in the SQL. */
static Reply *
evaluate(Evaluator *evaluator, Trace *trace, gboolean hide_tables, const Sql *sql,
         const GPtrArray *variables, const char *what)
{
    Connection *connection = evaluator->connection;
    g_autoptr(Bound) bound = bind_sql(sql->text, NULL, variables);
    Message message = {bound->sql, ALL_ROWS, .parameters = bound->parameters};
    g_autoptr(Reply) reply = NULL;
    GError *error = NULL;

    if (trace->error == NULL &&
        evaluator->sessions->scratch->engine->owner->begin_check(connection, hide_tables, &error))
        reply = owner_query(connection, &message, trace, sql->line, what, evaluator->timeout);
    if (reply != NULL)
        trace_add_flows(trace, reply, bound, NULL);
    if (reply != NULL && connection_execute(connection, &error, "ROLLBACK"))
        return g_steal_pointer(&reply);
    if (error != NULL)
        trace_fail(trace, sql->line, error);
    return NULL;
}

/* Tables are hidden: what a condition read there would steer its session, and not be recorded. */
gboolean
evaluator_test(Evaluator *evaluator, Trace *trace, const TraceStep *step,
               const GPtrArray *variables)
{
    const Sql *when = &step->step->when;
    int length = (int) strlen(when->text) - g_str_has_suffix(when->text, ";");
    g_autofree char *text = g_strdup_printf("SELECT (%.*s\n) IS TRUE", length, when->text);
    g_autofree char *what = g_strdup_printf("the condition of step %d", step->number);
    g_autoptr(Reply) reply =
        evaluate(evaluator, trace, TRUE, &(Sql){text, when->line}, variables, what);
    const Result *result = reply != NULL ? reply_result(reply) : NULL;

    if (reply != NULL && (reply->error_kind & ERROR_NO_SUCH_TABLE))
        trace_fail(trace, when->line,
                   g_error_new(ISOLATE_ERROR, STATUS_BAD_INPUT,
                               "%s: it can use only variables; read the table \"into\" one first",
                               what));
    else if (reply != NULL && result == NULL)
        owner_blame_file(trace, when, what, reply);
    return result != NULL && result->rows->len > 0 && result->columns->len > 0 &&
           g_strcmp0(result_value(result, 0, 0), "t") == 0;
}

void
evaluator_restyle(Evaluator *evaluator, Trace *trace, const TraceStep *step, Value *value)
{
    const Sessions *sessions = evaluator->sessions;
    GError *error = NULL;

    if (sessions->scratch->engine->owner->restyle != NULL &&
        !sessions->scratch->engine->owner->restyle(
            evaluator->connection, sessions->connections[step->step->session], value, &error))
        trace_fail(trace, step->step->sql.line, error);
}

static gboolean
starts_with_boolean(const Result *result)
{
    return result->types->len > 0 && g_array_index(result->types, guint, 0) == TYPE_BOOLEAN;
}

/* Sets the check's evidence if the result breaks its invariant. */
static gboolean
is_broken_by(Check *check, const Result *result)
{
    gboolean never = check->invariant->kind == INVARIANT_NEVER;
    gboolean verdicts = starts_with_boolean(result) && (!never || result->columns->len == 1);

    for (guint i = 0; i < result->rows->len; i++)
    {
        if (verdicts && (g_strcmp0(result_value(result, i, 0), "t") == 0) != never)
            continue;
        check->columns = g_ptr_array_ref(result->columns);
        check->row = g_ptr_array_ref(result->rows->pdata[i]);
        return TRUE;
    }
    return !never && result->rows->len == 0;
}

static void
check_invariant(Evaluator *evaluator, Trace *trace, Check *check, const GPtrArray *variables,
                int step)
{
    const Invariant *invariant = check->invariant;
    const Sql *sql = &invariant->sql;

    /* After a parenthesis may come the rest of an expression: "(SELECT ...) > 0". */
    gboolean is_query =
        statement_kind(sql->text) == STATEMENT_QUERY && *token_next(sql->text).start != '(';
    g_autofree char *text = g_strconcat(is_query ? "" : "SELECT ", sql->text, NULL);
    g_autoptr(Reply) reply =
        evaluate(evaluator, trace, FALSE, &(Sql){text, sql->line}, variables, "invariant");
    const Result *result = reply != NULL ? reply_result(reply) : NULL;

    if (reply == NULL)
        return;
    if ((reply->error_kind & ERROR_LOCK_TIMEOUT) && step != AT_THE_END)
        g_array_append_val(check->unchecked, step);
    else if (result == NULL)
        owner_blame_file(trace, sql, "invariant", reply);
    else if (invariant->kind != INVARIANT_NEVER && !starts_with_boolean(result))
        trace_fail(trace, sql->line,
                   g_error_new(ISOLATE_ERROR, STATUS_BAD_INPUT,
                               "invariant: the first column of \"%s\" must be true or false",
                               invariant_kind_names[invariant->kind]));
    else if (is_broken_by(check, result))
    {
        check->broken = TRUE;
        check->step = step;
        check->events = trace->events->len;
    }
}

void
evaluator_check_invariants(Evaluator *evaluator, Trace *trace, const GPtrArray *variables, int step)
{
    const GPtrArray *invariants = trace->scenario->invariants;

    for (guint i = 0; i < invariants->len; i++)
    {
        Check *check = i < trace->checks->len ? trace->checks->pdata[i]
                                              : trace_add_check(trace, invariants->pdata[i]);

        if (!check->broken &&
            (step == AT_THE_END || check->invariant->kind != INVARIANT_EVENTUALLY))
            check_invariant(evaluator, trace, check, variables, step);
    }
}
