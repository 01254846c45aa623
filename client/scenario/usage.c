#include "scenario/usage.h"

#include "containers.h"
#include "scenario/bind.h"
#include "sql/statement.h"
#include "scenario/suggest.h"
#include "status.h"

typedef struct Usage
{
    GPtrArray *variables[SCENARIO_MAX_SESSIONS];
    guint count;
    int *line;
    GError **error;
} Usage;

static Usage
usage_new(const Scenario *scenario, int *line, GError **error)
{
    Usage usage = {.error = error};

    usage.line = line;
    for (; usage.count < scenario->sessions->len; usage.count++)
        usage.variables[usage.count] = bind_first_variables(scenario, usage.count);
    return usage;
}

static void
usage_clear(Usage *usage)
{
    for (guint i = 0; i < usage->count; i++)
        g_ptr_array_unref(usage->variables[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Usage, usage_clear)

static gboolean
fail_unknown(Usage *usage, const char *name, const GPtrArray *arguments, const GPtrArray *variables)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    ptr_array_foreach(const Value, value, variables)
        g_ptr_array_add(known, value->name);
    for (guint i = 0; arguments != NULL && i < arguments->len; i++)
        g_ptr_array_add(known, ((Value *) arguments->pdata[i])->name);

    g_autofree char *suggestion = suggest(name, known);

    return status_fail(usage->error, STATUS_BAD_INPUT, "nothing sets the variable :%.60s; %s", name,
                       suggestion);
}

/* "lone" names what must be one statement whether it has values or not. */
static gboolean
check_sql(Usage *usage, const Sql *sql, const char *lone, const GPtrArray *arguments,
          const GPtrArray *variables)
{
    g_autoptr(Bound) bound = bind_sql(sql->text, arguments, variables);
    g_autoptr(GPtrArray) statements = statement_split(sql->text);

    *usage->line = sql->line;
    if (bound->references > BIND_MAX_REFERENCES)
        return status_fail(usage->error, STATUS_BAD_INPUT,
                           "a statement may use variables at most %d times", BIND_MAX_REFERENCES);
    if (bound->unknown != NULL)
        return fail_unknown(usage, bound->unknown, arguments, variables);
    if ((lone != NULL || bound->used->len > 0) && statements->len > 1)
        return status_fail(usage->error, STATUS_BAD_INPUT, "%s must be one statement",
                           lone != NULL ? lone : "a step with variables or arguments");
    return TRUE;
}

gboolean
usage_check_steps(const Scenario *scenario, int *error_line, GError **error)
{
    g_auto(Usage) usage = usage_new(scenario, error_line, error);

    ptr_array_foreach(const Step, step, scenario->steps)
    {
        const GPtrArray *variables = usage.variables[step->session];

        *error_line = step->sql.line;
        if (variables->len > SCENARIO_MAX_VALUES)
            return status_fail(error, STATUS_BAD_INPUT, "a session has at most %d variables",
                               SCENARIO_MAX_VALUES);
        if (!check_sql(&usage, &step->sql, NULL, step->arguments, variables) ||
            (step->when.text != NULL &&
             !check_sql(&usage, &step->when, "a condition", NULL, variables)))
            return FALSE;
    }
    return TRUE;
}

gboolean
usage_check_invariants(const Scenario *scenario, int *error_line, GError **error)
{
    if (scenario->invariants->len == 0)
        return TRUE;

    g_auto(Usage) usage = usage_new(scenario, error_line, error);
    g_autoptr(GPtrArray) variables = bind_invariant_variables(scenario, usage.variables, NULL);

    ptr_array_foreach(const Invariant, invariant, scenario->invariants)
        if (!check_sql(&usage, &invariant->sql, "an invariant", NULL, variables))
            return FALSE;
    return TRUE;
}
