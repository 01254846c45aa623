#include "report/cases.h"

#include "report/page.h"

#define TITLE_LENGTH 70

static void
case_free(gpointer data)
{
    Case *test = data;

    g_free(test->name);
    g_string_free(test->message, TRUE);
    g_free(test);
}

static Case *
add_case(GPtrArray *cases, const char *prefix, const char *title, int line)
{
    Case *test = g_new(Case, 1);
    g_autofree char *flat = g_strdelimit(g_strdup(title), "\n", ' ');
    g_autofree char *brief = page_abridge(flat, TITLE_LENGTH);
    g_autofree char *name = g_strconcat(prefix, brief, NULL);

    *test =
        (Case){g_strdelimit(page_harmless(name), "\n", ' '), line, CASE_PASSED, g_string_new(NULL)};
    g_ptr_array_add(cases, test);
    return test;
}

static void
mark(Case *test, CaseResult result, const char *reason)
{
    g_autofree char *harmless = page_harmless(reason);

    if (test->result == CASE_SKIPPED)
        g_string_truncate(test->message, 0);
    test->result = MAX(test->result, result);
    g_string_append_printf(test->message, "%s%s", test->message->len > 0 ? "\n" : "", harmless);
}

GPtrArray *
cases_new(void)
{
    return g_ptr_array_new_with_free_func(case_free);
}

void
cases_add(GPtrArray *cases, const char *name, CaseResult result, const char *reason)
{
    mark(add_case(cases, name, "", 0), result, reason != NULL ? reason : "");
}

static void
add_step(GPtrArray *cases, const Trace *trace, const TraceStep *step)
{
    g_autofree char *prefix =
        g_strdup_printf("step %d (%s): ", step->number, trace_session(trace, step));
    Case *test = add_case(cases, prefix, step->step->name != NULL ? step->step->name : step->sql,
                          step->step->sql.line);

    if (!step->sent)
        mark(test, CASE_SKIPPED, step->skipped ? "its condition was not true" : "it never ran");
}

static void
add_problem(GPtrArray *cases, const Trace *trace, const Problem *problem)
{
    guint index = cases->len - 1;

    if (problem->step != NULL)
        index = problem->step->number - 1;
    else if (g_ptr_array_find(trace->scenario->invariants, problem->invariant, &index))
        index += trace->steps->len;
    if (problem->status != STATUS_PASSED)
        mark(cases->pdata[index], problem->status == STATUS_FAILED ? CASE_FAILED : CASE_ERROR,
             problem->message);
}

GPtrArray *
cases_of(const Trace *trace)
{
    GPtrArray *cases = cases_new();
    const GPtrArray *invariants = trace->scenario->invariants;

    if (trace->error != NULL)
    {
        cases_add(cases, "the scenario runs", trace->skipped ? CASE_SKIPPED : CASE_ERROR,
                  trace->error->message);
        return cases;
    }
    for (guint i = 0; i < trace->steps->len; i++)
        add_step(cases, trace, trace->steps->pdata[i]);
    ptr_array_foreach(const Invariant, invariant, invariants)
    {
        g_autofree char *title = invariant_title(invariant);

        add_case(cases, invariant->broken != 0 ? "invariant, as declared: " : "invariant: ", title,
                 invariant->sql.line);
    }
    add_case(cases, "", "anomalies are as declared", 0);
    for (guint i = 0; i < trace->problems->len; i++)
        add_problem(cases, trace, &g_array_index(trace->problems, Problem, i));
    return cases;
}
