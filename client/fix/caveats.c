#include "fix/caveats.h"

#include "containers.h"
#include "search/variant.h"
#include "fix/derive.h"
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

static gboolean
reads_only_catalogs(Subject *subject, guint step)
{
    g_autoptr(GArray) uses = subject_uses(subject, step, NULL, NULL);
    Token first = token_next(subject_step(subject, step)->sql.text);

    /* A driver asks these as it connects, or to see that it still is connected. */
    if (token_is(first, "show") ||
        (token_starts(first, "select 1") && *token_next(token_next(first.end).end).start == '\0'))
        return TRUE;
    array_foreach(const Use, use, uses)
        if (!g_str_has_prefix(member_text(use->source, "name"), "pg_"))
            return FALSE;
    return !subject_may_write(subject, step) && uses->len > 0;
}

void
caveats_drop_introspection(Fix *fix, Scratch *scratch)
{
    GPtrArray *steps = fix->variant->steps;
    guint written = steps->len;
    Subject subject;

    if (fix->original->serial_outcomes->len == 0 || written > EXECUTION_MAX_STEPS)
        return;
    subject_init(&subject, scratch, fix->variant, fix->original->serial_outcomes);
    for (guint i = written; i-- > 0;)
        if (result_is_unused(fix->variant, i) && reads_only_catalogs(&subject, i))
            g_ptr_array_remove_index(steps, i);
    subject_clear(&subject);
    if (steps->len < written)
        add_caveat(fix, "The steps that only read the catalogs or settings are left out.");
}

static guint
kinds_in(const Scenario *variant, const Span *span)
{
    guint kinds = 0;

    for (int i = (int) span->first; i >= 0 && i <= (int) span->last;
         i = spans_next_step(variant, span->session, i))
        kinds |= statement_kinds(((const Step *) variant->steps->pdata[i])->sql.text);
    return kinds;
}

/* An export has no more of a deadlock's victim than it had sent by then. */
static gboolean
commit_victims(Fix *fix, Scenario *variant)
{
    g_autoptr(GArray) spans = spans_find(variant, SPAN_TRANSACTION);
    guint written = variant->steps->len;

    array_foreach(const Span, span, spans)
    {
        const Step *last = variant->steps->pdata[span->last];
        guint kinds = kinds_in(variant, span);

        if (fix->original->serial_outcomes->len == 0 || !(kinds & STATEMENT_BEGIN) ||
            (kinds & STATEMENT_ENDS))
            continue;

        Step *commit = step_new(span->session, "COMMIT", last->sql.line);

        commit->position = G_MAXUINT16;
        g_ptr_array_add(variant->steps, commit);
        add_caveat(
            fix,
            "The export has only the start of %s's transaction, which commits here after line %d.",
            (char *) variant->sessions->pdata[span->session], last->sql.line);
    }
    return variant->steps->len > written;
}

gboolean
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
    return commit_victims(fix, variant) || places->len > 0;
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

/* "SET balance = 30" stays 30 whatever the locked read now returns. */
static void
check_literals(Fix *fix, const Scenario *variant)
{
    g_autoptr(GString) places = g_string_new(NULL);

    ptr_array_foreach(const Step, step, variant->steps)
        if (statement_last_kind(step->sql.text) == STATEMENT_QUERY &&
            result_is_unused(variant, step_index) && precedes_write(fix->failure->trace, step))
            add_place(places, variant, step);
    if (places->len > 0)
        add_caveat(fix,
                   "No step uses what is read at %s. A lock or a level keeps the read up to date, "
                   "but that the application then writes the right thing is not shown.",
                   places->str);
}

static void
check_endings(Fix *fix, const Scenario *variant)
{
    g_autoptr(GArray) spans = spans_find(variant, SPAN_TRANSACTION);
    g_autoptr(GString) places = g_string_new(NULL);

    array_foreach(const Span, span, spans)
    {
        guint kinds = kinds_in(variant, span);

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

gboolean
caveats_set_aside(Fix *fix, const Verifier *verifier, GPtrArray *invariants)
{
    gboolean may_be_cured = TRUE;

    for (guint i = 0; i < SERIAL_RUNS && may_be_cured && !variant_has_barriers(fix->variant); i++)
    {
        const Trace *trace = verifier->serial[i];
        g_autoptr(GPtrArray) shown = violations_in(trace, NULL, FALSE);
        const GPtrArray *sessions = fix->variant->sessions;

        for (guint j = 0; trace->error == NULL && j < shown->len; j++)
        {
            const Violation *violation = shown->pdata[j];
            g_autofree char *title = violation_title(violation);

            /* Sessions overlap even here if one leaves its transaction open. */
            if (violation->kind == VIOLATION_ANOMALY || violation_is_raised(violation) ||
                g_ptr_array_find_with_equal_func(
                    invariants, violation->code != NULL ? violation->code : "", g_str_equal, NULL))
                continue;
            g_ptr_array_add(fix->incurable,
                            g_strdup_printf("%s, even with the sessions one after the other and %s "
                                            "first",
                                            title,
                                            (char *) sessions->pdata[i * (sessions->len - 1)]));
            if (violation->kind == VIOLATION_INVARIANT)
                g_ptr_array_add(invariants, g_strdup(violation->code));
            else
                may_be_cured = FALSE;
        }
    }
    return may_be_cured;
}

void
caveats_add(Fix *fix, const Verifier *verifier, const Scenario *variant)
{
    gboolean only_waits = FALSE;

    ptr_array_foreach(const Remedy, remedy, fix->remedies)
        only_waits |= !remedy->adds_logic;
    if (only_waits)
        check_literals(fix, variant);
    if (only_waits && g_hash_table_size(verifier->literal_errors) > 0)
        add_caveat(fix, "The sessions insert the same key as a literal, so one still fails under a "
                        "lock. Its reads are then up to date, and the application is taken to act "
                        "on them.");
    if (verifier->met_gap)
        add_caveat(fix,
                   "Not all that the steps do can be recorded. The remedies are shown to end "
                   "the deadlock and to leave the same tables, but not to be free of anomalies.");
    check_endings(fix, variant);
    check_errors(fix, verifier, variant);
    if (fix->failure != NULL && (fix->failure->trace->effects & EFFECT_IMPATIENT))
        add_caveat(fix, "The scenario sets a timeout, which a wait that a remedy adds may exceed.");
}
