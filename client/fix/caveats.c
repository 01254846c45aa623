#include "fix/caveats.h"

#include "containers.h"
#include "search/variant.h"
#include "fix/spans.h"
#include "run/schedule.h"
#include "sql/statement.h"

static void add_caveat(Fix *fix, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void
add_caveat(Fix *fix, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(fix->caveats, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* Adds "T1 line 6" to a list. */
static void
add_place(GString *places, const Scenario *variant, const Step *step)
{
    g_string_append_printf(places, "%s%s line %d", places->len > 0 ? ", " : "",
                           (const char *) variant->sessions->pdata[step->session], step->sql.line);
}

/* The error that the step claims, or NULL. */
static const char *
claimed_error(const Step *step)
{
    if (step->claims.sqlstate[0] != '\0')
        return step->claims.sqlstate;
    return step->claims.timeout ? SQLSTATE_LOCK_NOT_AVAILABLE : NULL;
}

void
caveats_commit_work(Fix *fix, const Verifier *verifier, Scenario *variant)
{
    gboolean failed[SCENARIO_MAX_SESSIONS] = {0};
    g_autoptr(GString) places = g_string_new(NULL);

    ptr_array_foreach(Step, step, variant->steps)
    {
        guint kinds = statement_kinds(step->sql.text);
        const char *sqlstate = claimed_error(step);

        if (kinds == STATEMENT_ROLLBACK && failed[step->session] && step->when.text == NULL)
        {
            variant_set_sql(step, g_strdup("COMMIT"));
            add_place(places, variant, step);
        }
        failed[step->session] |=
            sqlstate != NULL && !verifier_allows(verifier, variant, step, sqlstate);
        failed[step->session] &= !(kinds & STATEMENT_ENDS);
    }
    if (places->len > 0)
        add_caveat(fix,
                   "A ROLLBACK that follows a claimed error is a COMMIT here, so that the work "
                   "gets done (%s).",
                   places->str);
}

/* Did the step's SQL read a table in the counterexample, and its session write later on? */
static gboolean
precedes_write(const Trace *trace, const Step *step)
{
    const Recording *recording = trace->recording;
    int read_at = G_MAXINT;

    for (guint i = 0; i < recording->reads->len; i++)
    {
        int number = ((const Read *) recording->reads->pdata[i])->step;
        const Step *sent =
            number > 0 ? ((TraceStep *) trace->steps->pdata[number - 1])->step : NULL;

        if (sent != NULL && sent->session == step->session &&
            g_str_equal(sent->sql.text, step->sql.text))
            read_at = MIN(read_at, number);
    }
    ptr_array_foreach(const Version, version, recording->versions)
    {
        int number = version->step;

        if (number > read_at &&
            ((TraceStep *) trace->steps->pdata[number - 1])->step->session == step->session)
            return TRUE;
    }
    return FALSE;
}

static gboolean
result_is_used(const Scenario *variant, guint index)
{
    const Step *step = variant->steps->pdata[index];
    int next = spans_next_step(variant, step->session, (int) index);
    const char *condition = next >= 0 ? ((Step *) variant->steps->pdata[next])->when.text : NULL;

    return step->into != NULL || bind_uses(condition, VARIABLE_ROW_COUNT);
}

/* "SET balance = 30" stays 30 whatever the locked read now returns. */
static void
check_literals(Fix *fix, const Scenario *variant)
{
    g_autoptr(GString) places = g_string_new(NULL);

    ptr_array_foreach(const Step, step, variant->steps)
        if (statement_last_kind(step->sql.text) == STATEMENT_QUERY &&
            !result_is_used(variant, step_index) && precedes_write(fix->failure->trace, step))
            add_place(places, variant, step);
    if (places->len > 0)
        add_caveat(fix,
                   "No step uses what is read at %s, so the writes that follow stay as written "
                   "whatever it returns. Under a remedy, the read is up to date for them; that "
                   "the application then writes the right thing is not shown. To check that too, "
                   "read \"into\" a variable, use it, and add an invariant.",
                   places->str);
}

static void
check_endings(Fix *fix, const Scenario *variant)
{
    g_autoptr(GArray) spans = spans_find(variant, FALSE);
    g_autoptr(GString) places = g_string_new(NULL);

    array_foreach(const Span, span, spans)
    {
        guint kinds = 0;

        for (int j = (int) span->first; j >= 0 && j <= (int) span->last;
             j = spans_next_step(variant, span->session, j))
            kinds |= statement_kinds(((const Step *) variant->steps->pdata[j])->sql.text);
        if ((kinds & STATEMENT_BEGIN) && !(kinds & (STATEMENT_COMMIT | STATEMENT_PREPARE)))
            add_place(places, variant, variant->steps->pdata[span->first]);
    }
    if (places->len > 0)
        add_caveat(fix, "A transaction that the scenario never commits is left so (%s).",
                   places->str);
}

static void
check_errors(Fix *fix, const Verifier *verifier, const Scenario *variant)
{
    g_autoptr(GString) places = g_string_new(NULL);

    ptr_array_foreach(const Step, step, variant->steps)
        if (claimed_error(step) != NULL &&
            verifier_allows(verifier, variant, step, claimed_error(step)))
            add_place(places, variant, step);
    if (places->len > 0)
        add_caveat(fix,
                   "A claimed error may still occur if the session handles it, or meets it even "
                   "with the sessions one after the other (%s).",
                   places->str);
}

static void
drop_invariant(Scenario *variant, const char *title)
{
    for (guint i = variant->invariants->len; i-- > 0;)
    {
        g_autofree char *each = invariant_title(variant->invariants->pdata[i]);

        if (g_str_equal(each, title))
            g_ptr_array_remove_index(variant->invariants, i);
    }
}

gboolean
caveats_set_aside(Fix *fix, const Verifier *verifier, Scenario *variant)
{
    gboolean may_be_cured = TRUE;

    for (Order order = ORDER_IN_TURN;
         order <= ORDER_IN_REVERSE && may_be_cured && !variant_has_barriers(variant); order++)
    {
        g_autoptr(Scenario) serial = variant_reorder(variant, order);
        g_autoptr(Trace) trace = schedule_run(verifier->scratch, serial, &verifier->run_options);
        g_autoptr(GPtrArray) shown = violations_in(trace, NULL, FALSE);
        guint first = order == ORDER_IN_TURN ? 0 : variant->sessions->len - 1;

        for (guint i = 0; trace->error == NULL && i < shown->len; i++)
        {
            const Violation *violation = shown->pdata[i];
            g_autofree char *title = violation_title(violation);

            /* Sessions overlap even here if one leaves its transaction open. */
            if (violation->kind == VIOLATION_ANOMALY)
                continue;
            g_ptr_array_add(fix->incurable,
                            g_strdup_printf("%s, even with the sessions one after the other and %s "
                                            "first",
                                            title, (const char *) variant->sessions->pdata[first]));
            if (violation->kind == VIOLATION_INVARIANT)
                drop_invariant(variant, violation->code);
            else
                may_be_cured = FALSE;
        }
    }
    return may_be_cured;
}

void
caveats_add(Fix *fix, const Verifier *verifier, const Scenario *variant)
{
    if (fix->failure != NULL)
        check_literals(fix, variant);
    check_endings(fix, variant);
    check_errors(fix, verifier, variant);
    if (fix->failure != NULL && (fix->failure->trace->effects & EFFECT_IMPATIENT))
        add_caveat(fix, "The scenario sets a timeout, which a wait that a remedy adds may exceed.");
}
