#include "run/verdict.h"

#include "run/claims.h"
#include "run/owner.h"

static gboolean
is_typo(const TraceStep *step)
{
    const Reply *reply = step->reply;

    if (reply->sqlstate == NULL || step->step->may_err)
        return FALSE;
    return reply->wanted_input ||
           ((reply->error_kind & ERROR_BAD_SQL) && !claims_allow(step->step, reply));
}

static void
check_typos(Trace *trace)
{
    for (guint i = 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);
        TraceStep *step = event->step;

        if (event->kind != EVENT_ENDED || !is_typo(step))
            continue;

        g_autofree char *what =
            g_strdup_printf("step %d (%s)", step->number, trace_session(trace, step));

        /* Whatever cut the run short came later, and may well be a consequence. */
        g_clear_error(&trace->error);
        owner_blame_file(
            trace, &(Sql){step->bound != NULL ? step->bound->sql : step->sql, step->step->sql.line},
            what, step->reply);
        return;
    }
}

static Problem *
last_problem(Trace *trace)
{
    return &g_array_index(trace->problems, Problem, trace->problems->len - 1);
}

static void
check_blocked_end(Trace *trace, const TraceStep *step)
{
    g_autoptr(GPtrArray) names = trace_session_names(trace, trace_last_blockers(trace, step));
    g_autofree char *list = names_join(names, ", ");

    trace_add_problem(trace, STATUS_FAILED, step->step->sql.line,
                      "the schedule ends with %s blocked at step %d, waiting for %s",
                      trace_session(trace, step), step->number, list);
    last_problem(trace)->step = step;
}

static void
check_held_end(Trace *trace, const TraceStep *step)
{
    trace_add_problem(trace, STATUS_FAILED, step->step->sql.line,
                      "the schedule ends with %s held before step %d, at the barrier \"%s\"",
                      trace_session(trace, step), step->number, step->step->barrier);
    last_problem(trace)->step = step;
}

/* The code may have been mended since, so that the step has no such point. */
static void
check_pauses(Trace *trace, const TraceStep *step)
{
    const GArray *pauses = step->step->pauses;

    for (guint i = 0;
         pauses != NULL && step->pauses != NULL && step->reply != NULL && i < pauses->len; i++)
    {
        Point point = g_array_index(pauses, Pause, i).point;
        g_autofree char *where = point_describe(point);
        gboolean reached = FALSE;

        for (guint j = 0; j < trace->events->len; j++)
            reached |= g_array_index(trace->events, Event, j).step == step &&
                       point_equal(g_array_index(trace->events, Event, j).point, point);
        if (!reached)
            trace_add_problem(trace, STATUS_PASSED, step->step->sql.line,
                              "step %d did not pause %s, as it came to no such point", step->number,
                              where);
    }
}

void
verdict_check_run(Trace *trace)
{
    /* A spec may provoke any error on purpose. */
    if (trace->scenario->spec == NULL)
        check_typos(trace);
    if (trace->error != NULL)
        return;
    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        if (step->sent && step->reply == NULL)
            check_blocked_end(trace, step);
        else if (step->held)
            check_held_end(trace, step);
    }
    if (trace->recording->summary->len > 0 && !recording_is_complete(trace->recording))
    {
        const Summary *summary = trace->recording->summary->pdata[0];
        g_autofree char *gaps = names_join(summary->gaps, "; ");

        trace_add_problem(trace, trace->scenario->incomplete ? STATUS_PASSED : STATUS_NO_VERDICT, 0,
                          "the recording is incomplete: %s", gaps);
    }
}

static gboolean
same_level(Level a, Level b)
{
    return level_in_effect(a) == level_in_effect(b);
}

const Declaration *
verdict_find_declaration(const Scenario *scenario, const AnomalyKind *kind, Level level)
{
    for (guint i = 0; i < scenario->declarations->len; i++)
    {
        const Declaration *declared = &g_array_index(scenario->declarations, Declaration, i);

        if (declared->kind == kind &&
            (declared->level == LEVEL_UNSET || same_level(declared->level, level)))
            return declared;
    }
    return NULL;
}

static gboolean
was_harmless(const Trace *trace, const AnomalyKind *kind)
{
    for (guint i = 0; i < trace->recording->notes->len; i++)
    {
        const Finding *note = trace->recording->notes->pdata[i];

        if (note->harmless && g_str_equal(note->code, kind->code))
            return TRUE;
    }
    return FALSE;
}

static void
check_anomaly(Trace *trace, const AnomalyKind *kind, Level level)
{
    const Declaration *declared = verdict_find_declaration(trace->scenario, kind, level);
    const Finding *appeared = trace_find_anomaly(trace, kind);

    if (appeared && declared == NULL)
        trace_add_problem(trace, STATUS_FAILED, 0, "%s (%s), which the scenario does not declare",
                          appeared->name, kind->code);

    /* A declaration that names no level promises nothing at a level forced on the file. */
    if (!appeared && declared != NULL && !was_harmless(trace, kind) &&
        recording_is_complete(trace->recording) &&
        (declared->level != LEVEL_UNSET || trace->forced_level == LEVEL_UNSET))
        trace_add_problem(trace, STATUS_FAILED, declared->line,
                          "the declared %s (%s) did not appear", kind->name, kind->code);
}

static gboolean
breaks_at(const Invariant *invariant, Level level)
{
    for (Level each = LEVEL_READ_UNCOMMITTED; each <= LEVEL_SERIALIZABLE; each++)
        if ((invariant->broken & LEVEL_BIT(each)) != 0 && same_level(each, level))
            return TRUE;
    return FALSE;
}

gboolean
verdict_may_break(const Invariant *invariant, Level level)
{
    return (invariant->broken & LEVEL_BIT(LEVEL_UNSET)) != 0 || breaks_at(invariant, level);
}

char *
verdict_describe_break(const Check *check)
{
    const Invariant *invariant = check->invariant;
    g_autofree char *row =
        check->row != NULL ? claims_describe_row(check->row, check->columns) : NULL;
    GString *text = g_string_new(NULL);

    if (check->step == AT_THE_END || check->step == 0)
        g_string_append(text, check->step == 0 ? "by the set-up" : "at the end");
    else
        g_string_append_printf(text, "after step %d", check->step);
    if (row == NULL)
        g_string_append(text, ": it returned no row");
    else if (invariant->kind == INVARIANT_NEVER ? !g_str_equal(row, "(t)") : check->row->len > 1)
        g_string_append_printf(text, " by the row %s", row);
    return g_string_free(text, FALSE);
}

static void
judge_invariant(Trace *trace, const Check *check, Level level)
{
    const Invariant *invariant = check->invariant;
    gboolean allowed = verdict_may_break(invariant, level);
    gboolean required =
        breaks_at(invariant, level) || (allowed && trace->forced_level == LEVEL_UNSET);
    g_autofree char *text = invariant_title(invariant);
    g_autofree char *how = check->broken ? verdict_describe_break(check) : NULL;
    int line = invariant->sql.line;

    if (check->broken && !allowed)
        trace_add_problem(trace, STATUS_FAILED, line, "the invariant \"%s\" is broken %s", text,
                          how);
    else if (!check->broken && required)
        trace_add_problem(trace, STATUS_FAILED, line,
                          "the invariant \"%s\" is declared broken, but held", text);
    else if (!check->broken && check->unchecked->len > 0)
        trace_add_problem(trace, STATUS_PASSED, line,
                          "a table lock kept the invariant \"%s\" from being checked after step "
                          "%d%s",
                          text, g_array_index(check->unchecked, int, 0),
                          check->unchecked->len > 1 ? " and some later ones" : "");
    else
        return;
    last_problem(trace)->invariant = invariant;
}

/* One that stands for a declared anomaly is as expected as that would be. */
static void
fail_on_notes(Trace *trace, const AnomalyKind *kind, Level level)
{
    const GPtrArray *notes = trace->recording->notes;

    for (guint i = 0; i < notes->len; i++)
    {
        const Finding *note = notes->pdata[i];

        if (!g_str_equal(note->code, kind->code) ||
            verdict_find_declaration(trace->scenario, kind, level) != NULL)
            continue;
        trace_add_problem(trace, STATUS_FAILED, 0,
                          "a note of %s (%s), which --strict does not allow", note->name,
                          note->code);
        return;
    }
}

void
verdict_check_expectations(Trace *trace)
{
    Level level = trace_level(trace);

    if (trace->error != NULL)
        return;
    for (guint i = 0; i < trace->steps->len; i++)
    {
        claims_check(trace, trace->steps->pdata[i]);
        check_pauses(trace, trace->steps->pdata[i]);
    }
    for (guint i = 0; i < trace->checks->len; i++)
        judge_invariant(trace, trace->checks->pdata[i], level);
    for (int i = 0; i < ANOMALY_CODES; i++)
        check_anomaly(trace, &anomaly_kinds[i], level);
    for (int i = 0; trace->strict && i < ANOMALY_CODES; i++)
        fail_on_notes(trace, &anomaly_kinds[i], level);
}
