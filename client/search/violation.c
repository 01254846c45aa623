#include "search/violation.h"

#include "containers.h"
#include "common/protocol.h"
#include "replay/serial.h"
#include "replay/new_values.h"
#include "replay/stale.h"
#include "replay/trace_values.h"
#include "search/counterexample.h"
#include "search/outcome.h"
#include "run/claims.h"
#include "run/verdict.h"

const char *const violation_kind_names[] = {[VIOLATION_ANOMALY] = "anomaly",
                                            [VIOLATION_INVARIANT] = "invariant",
                                            [VIOLATION_DEADLOCK] = "deadlock",
                                            [VIOLATION_ERROR] = "error"};

void
violation_free(Violation *violation)
{
    g_clear_pointer(&violation->trace, trace_free);
    g_clear_pointer(&violation->scenario, scenario_free);
    g_free(violation->code);
    g_free(violation);
}

gboolean
violation_is_like(const Violation *a, const Violation *b)
{
    return a->kind == b->kind && g_strcmp0(a->code, b->code) == 0;
}

gboolean
violation_is_raised(const Violation *violation)
{
    return violation->kind == VIOLATION_ERROR && sqlstate_means(violation->code, SQLSTATE_RAISED);
}

Violation *
violations_find(const GPtrArray *violations, const Violation *like)
{
    for (guint i = 0; i < violations->len; i++)
        if (violation_is_like(violations->pdata[i], like))
            return violations->pdata[i];
    return NULL;
}

static void
add_like(GPtrArray *violations, Violation like)
{
    Violation *known = violations_find(violations, &like);

    if (known != NULL)
    {
        known->certain |= like.certain;
        known->note &= like.note;
        return;
    }
    like.code = g_strdup(like.code);
    g_ptr_array_add(violations, g_memdup2(&like, sizeof(like)));
}

static void
add(GPtrArray *violations, ViolationKind kind, const char *code, gboolean certain)
{
    add_like(violations, (Violation){kind, (char *) code, .certain = certain});
}

/* A claim on one step allows the error to any with the same SQL, as either may be the loser. */
static gboolean
is_claimed(const Scenario *scenario, const TraceStep *step)
{
    ptr_array_foreach(const Step, written, scenario->steps)
        if (g_str_equal(written->sql.text, step->step->sql.text) &&
            claims_allow(written, step->reply))
            return TRUE;
    return FALSE;
}

static void
add_from_step(GPtrArray *violations, const Trace *trace, const TraceStep *step,
              gboolean claimed_too)
{
    const char *sqlstate = step->reply != NULL ? reply_code(step->reply) : NULL;

    if (step->held || (step->sent && step->reply == NULL))
        add(violations, VIOLATION_DEADLOCK, NULL, TRUE);
    if (sqlstate == NULL || step->retried ||
        (step->reply->error_kind & (ERROR_SERIALIZATION | ERROR_AFTER_FAILURE)) ||
        (!claimed_too && is_claimed(trace->scenario, step)))
        return;
    add(violations, step->reply->error_kind & ERROR_DEADLOCK ? VIOLATION_DEADLOCK : VIOLATION_ERROR,
        sqlstate, TRUE);
}

static void
add_listed_cycles(GPtrArray *violations, const Trace *trace, const char *list)
{
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    g_autoptr(GHashTable) stale_writes = g_hash_table_new(NULL, NULL);

    for (char **word = words; *word != NULL && **word != '\0'; word++)
    {
        char *last = *word + strlen(*word) - 1;
        gboolean note = *last == CYCLE_BY_SESSION ||
                        (*last == CYCLE_GUARDED && g_hash_table_size(stale_writes) == 0);

        if (*last == CYCLE_STALE_READ)
        {
            stale_find_writes(trace, (int) g_ascii_strtoll(*word, NULL, 10), stale_writes);
            continue;
        }
        *last = '\0';
        add_like(violations, (Violation){VIOLATION_ANOMALY, *word, .note = note});
    }
}

static void
add_anomalies(GPtrArray *violations, const Trace *trace, const char *anomalies)
{
    if (anomalies != NULL && *anomalies != '\0')
        add_listed_cycles(violations, trace, anomalies);
    ptr_array_foreach(const Finding, finding, trace->recording->anomalies)
        add(violations, VIOLATION_ANOMALY, finding->code, finding->certain);
}

GPtrArray *
violations_in(const Trace *trace, const char *anomalies, gboolean claimed_too)
{
    GPtrArray *violations = g_ptr_array_new_with_free_func((GDestroyNotify) violation_free);

    add_anomalies(violations, trace, anomalies);
    ptr_array_foreach(const Check, check, trace->checks)
    {
        g_autofree char *title = check->broken ? invariant_title(check->invariant) : NULL;

        if (check->broken)
            add(violations, VIOLATION_INVARIANT, title, TRUE);
    }
    for (guint i = 0; i < trace->steps->len; i++)
        add_from_step(violations, trace, trace->steps->pdata[i], claimed_too);
    return violations;
}

gboolean
violations_end_blocked(const Trace *trace)
{
    g_autoptr(GPtrArray) violations = violations_in(trace, NULL, TRUE);

    return violations_find(violations, &(Violation){.kind = VIOLATION_DEADLOCK}) != NULL;
}

char *
violation_title(const Violation *violation)
{
    if (violation->left_open != 0)
    {
        g_autoptr(GPtrArray) names = trace_session_names(violation->trace, violation->left_open);

        return g_strdup_printf("a wait for %s, which has no COMMIT step", (char *) names->pdata[0]);
    }
    switch (violation->kind)
    {
        case VIOLATION_ANOMALY:
            return g_strdup_printf("%s (%s)", anomaly_kind_parse(violation->code, NULL)->name,
                                   violation->code);
        case VIOLATION_INVARIANT:
            return g_strdup_printf("the invariant \"%s\" is broken", violation->code);
        case VIOLATION_DEADLOCK:
            return g_strdup(violation->code != NULL ? "deadlock" : "a wait that never ends");
        default:
            return g_strdup_printf("error %s", violation->code);
    }
}

gboolean
violation_is_declared(const Violation *violation, const Scenario *scenario, Level level)
{
    if (violation->kind == VIOLATION_ANOMALY)
        return verdict_find_declaration(scenario, anomaly_kind_parse(violation->code, NULL),
                                        level) != NULL;
    for (guint i = 0; violation->kind == VIOLATION_INVARIANT && i < scenario->invariants->len; i++)
    {
        g_autofree char *title = invariant_title(scenario->invariants->pdata[i]);

        if (g_str_equal(title, violation->code))
            return verdict_may_break(scenario->invariants->pdata[i], level);
    }
    return FALSE;
}

void
violation_declare(const Violation *violation, Scenario *scenario)
{
    if (violation->kind == VIOLATION_ANOMALY)
        g_array_append_vals(scenario->declarations,
                            &(Declaration){.kind = anomaly_kind_parse(violation->code, NULL)}, 1);
    for (guint i = 0; violation->kind == VIOLATION_INVARIANT && i < scenario->invariants->len; i++)
    {
        Invariant *invariant = scenario->invariants->pdata[i];
        g_autofree char *title = invariant_title(invariant);

        if (g_str_equal(title, violation->code))
            invariant->broken = LEVEL_BIT(LEVEL_UNSET);
    }
}

static gboolean
has_note(const Trace *trace, const Violation *violation)
{
    for (guint i = 0; violation->kind == VIOLATION_ANOMALY && i < trace->recording->notes->len; i++)
        if (g_str_equal(((const Finding *) trace->recording->notes->pdata[i])->code,
                        violation->code))
            return TRUE;
    return FALSE;
}

/* Where the server picks among waiters, the same order may well have gone another way. */
static gboolean
went_alike(const Trace *seen, const Trace *trace)
{
    guint64 difference = 0;

    ptr_array_foreach(const TraceStep, step, seen->steps)
        if (step->sent)
            difference += outcome_of_step(step, G_MAXUINT);
    for (guint i = 0; i < trace->steps->len; i++)
        if (!((const TraceStep *) trace->steps->pdata[i])->skipped)
            difference -= outcome_of_step(trace->steps->pdata[i], G_MAXUINT);
    return difference == 0 || !trace_has_race(trace);
}

static gboolean
all_are_raised_serially(const Scenario *written, const Trace *seen, Scratch *scratch,
                        const RunOptions *options)
{
    ptr_array_foreach(const TraceStep, step, seen->steps)
        if (step->reply != NULL && sqlstate_means(reply_code(step->reply), SQLSTATE_RAISED) &&
            !is_claimed(written, step) && !serial_raises(scratch, seen, step, options))
            return FALSE;
    return TRUE;
}

Confirmation
violation_confirm(Violation *violation, const Trace *seen, Scratch *scratch,
                  const RunOptions *options)
{
    RunOptions telling = *options;

    if (violation_is_raised(violation) &&
        all_are_raised_serially(seen->scenario, seen, scratch, options))
        return SETTLED;

    /* Only the locks can explain a deadlock. */
    telling.inspect |= violation->kind == VIOLATION_DEADLOCK;
    for (int try = 0; try < TRIES_AT_A_RACE; try++)
    {
        g_autoptr(Scenario) scenario = replay_scenario(seen, "counterexample");

        if ((seen->effects & EFFECTS_SEEDED) && scratch->engine->search->controls_chance &&
            profile_find_setting(&scenario->common, SEED_SETTING) == NULL)
            profile_add_setting(&scenario->common, SEED_SETTING, G_STRINGIFY(SEARCH_SEED), 0);

        g_autoptr(Trace) trace = replay_with_fresh_claims(scenario, seen, scratch, &telling);
        g_autoptr(GPtrArray) shown = violations_in(trace, NULL, TRUE);
        gboolean stands = violations_find(shown, violation) != NULL;

        /* A time in the message was of the search's own clock, which no replay matches. */
        if (stands && violation_is_raised(violation) && new_kinds_of(trace->effects) & NEW_TIME &&
            went_alike(seen, trace) &&
            all_are_raised_serially(seen->scenario, trace, scratch, options))
            return SETTLED;
        if (trace->error == NULL &&
            (stands || (has_note(trace, violation) && went_alike(seen, trace))))
        {
            violation->declared =
                violation_is_declared(violation, seen->scenario, trace_level(trace));
            for (guint i = 0; violation->code == NULL && i < trace->steps->len; i++)
                violation->left_open |=
                    trace_last_blockers(trace, trace->steps->pdata[i]) & trace_left_open(seen);
            violation->scenario = g_steal_pointer(&scenario);
            violation->trace = g_steal_pointer(&trace);
            return stands ? CONFIRMED : SETTLED;
        }
        if (!trace_has_race(trace))
            break;
    }
    return UNCONFIRMED;
}
