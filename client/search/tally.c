#include "search/tally.h"

#include "search/outcome.h"

/* A violation that will not show again on a fresh schema is given up on after so many runs. */
#define MAX_UNCONFIRMED 5

#define ENOUGH_LIKE_POINTS 3

struct Tally
{
    Search *search;
    SearchSpace *space;
    GHashTable *outcomes; /* a set of digests */
    GHashTable *judged;   /* likewise, of what need not be put to a serial replay again */

    gboolean rehearsed;
    guint64 first_steps[EXECUTION_MAX_STEPS];
    guint64 first_exact[EXECUTION_MAX_STEPS]; /* with their times and uuids */
    guint64 first_tables;
    Untrusted untrusted;
    SessionSet left_open; /* in some run */

    Bits repeating;         /* written steps with many like points */
    GPtrArray *unordered;   /* warnings of switches that were not tried */
    GPtrArray *trying;      /* Violation: being confirmed; borrowed */
    GPtrArray *unconfirmed; /* Violation: once for each failure */
};

Tally *
tally_new(Search *search, SearchSpace *space)
{
    Tally *tally = g_new0(Tally, 1);

    tally->search = search;
    tally->space = space;
    tally->outcomes = g_hash_table_new(NULL, NULL);
    tally->judged = g_hash_table_new(NULL, NULL);
    tally->unordered = g_ptr_array_new_with_free_func(g_free);
    tally->trying = g_ptr_array_new();
    tally->unconfirmed = g_ptr_array_new_with_free_func((GDestroyNotify) violation_free);
    return tally;
}

void
tally_free(Tally *tally)
{
    g_hash_table_unref(tally->outcomes);
    g_hash_table_unref(tally->judged);
    g_ptr_array_unref(tally->unordered);
    g_ptr_array_unref(tally->trying);
    g_ptr_array_unref(tally->unconfirmed);
    g_free(tally);
}

void
tally_limit(Tally *tally, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *limit = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (!g_ptr_array_find_with_equal_func(tally->search->limits, limit, g_str_equal, NULL))
        g_ptr_array_add(tally->search->limits, g_steal_pointer(&limit));
}

/* The clock, random() and the server's own uuids do repeat. */
static const char *
likely_cause(guint effects)
{
    if (effects & EFFECT_IMPATIENT)
        return "a timeout, which goes by the real clock";
    if (effects & EFFECT_OPAQUE)
        return "a function that reads the server's state, such as txid_current(), or that draws "
               "random values in an extension";
    if (effects & EFFECT_IDENTITY)
        return "a process id or a setting";
    if (effects & EFFECT_UUID)
        return "a uuid from an extension";
    return "a transaction id, as in xmin, or a parallel plan";
}

static void
distrust(Tally *tally, const Trace *trace, const TraceStep *step)
{
    int index = space_index(tally->space, step);

    if (index == NONE)
        return;
    bits_add(&tally->untrusted.steps, tally->space->origins[index]);
    tally_limit(tally,
                "%s's step at line %d does not repeat: the same order gave it other results. "
                "The likely cause is %s",
                trace_session(trace, step), step->step->sql.line, likely_cause(trace->effects));
}

void
tally_rehearse(Tally *tally, const Attempt *attempt)
{
    const GPtrArray *steps = attempt->trace->steps;
    guint64 tables =
        outcome_of_tables(attempt->trace, attempt->iteration.changes, tally->space->effects);

    for (guint i = 0; i < MIN(steps->len, EXECUTION_MAX_STEPS); i++)
    {
        const TraceStep *step = steps->pdata[i];
        guint64 digest = outcome_of_step(step, tally->space->effects);

        if (tally->rehearsed && digest != tally->first_steps[i])
            distrust(tally, attempt->trace, step);
        else if (tally->rehearsed && tally->first_exact[i] != outcome_of_step(step, 0))
            g_ptr_array_add(tally->search->warnings,
                            g_strdup_printf("%s's step at line %d returns times or uuids that do "
                                            "not repeat, so those values are not compared",
                                            trace_session(attempt->trace, step),
                                            step->step->sql.line));
        tally->first_steps[i] = digest;
        tally->first_exact[i] = outcome_of_step(step, 0);
    }
    if (tally->rehearsed && tables != tally->first_tables)
    {
        tally->untrusted.tables = TRUE;
        g_ptr_array_add(tally->search->warnings,
                        g_strdup("the same order leaves other values in the tables each time, so "
                                 "outcomes are told apart by the steps' results alone"));
    }
    tally->first_tables = tables;
    tally->rehearsed = TRUE;
}

void
tally_divergence(Tally *tally, const Attempt *attempt, guint choice)
{
    const GArray *turns = attempt->execution.turns;
    const GPtrArray *steps = attempt->trace->steps;
    int last = NONE;

    for (guint i = 0; i < turns->len && g_array_index(turns, Turn, i).choice < choice; i++)
        last = (int) i;
    for (guint i = attempt->execution.nsteps; last != NONE && i-- > 0;)
        if (bits_has(&g_array_index(turns, Turn, last).steps, i))
        {
            distrust(tally, attempt->trace, steps->pdata[attempt->execution.owners[i]]);
            break;
        }
    if (tally->search->limits->len == 0)
        tally_limit(tally, "the same order did not give the same results twice");
}

static gboolean
would_have_waited(const Execution *execution, guint step)
{
    return execution->conflicts != NULL && step < execution->nsteps &&
           memchr(&execution->conflicts[step * execution->nsteps], CONFLICT_WAIT,
                  execution->nsteps) != NULL;
}

static void
add_price(Price *most, const Attempt *attempt)
{
    const GPtrArray *steps = attempt->trace->steps;
    SessionSet contenders = 0;
    Price price = {0};

    for (guint i = 0; i < steps->len; i++)
    {
        const TraceStep *step = steps->pdata[i];
        ErrorKind kind = step->reply != NULL ? step->reply->error_kind : 0;

        price.waits += step->blocked;
        price.retries += step->retried;
        price.deadlocks += (kind & ERROR_DEADLOCK) != 0;
        price.abandoned += (kind & ERROR_TRANSIENT) && !step->retried;
        if (would_have_waited(&attempt->execution, i))
            contenders |= SESSION_BIT(step->step->session);
    }

    /* Of the sessions that take one lock in turn, all but the first can be made to wait. */
    price.waits = MAX(price.waits, (guint) MAX(__builtin_popcountll(contenders), 1) - 1);
    *most = (Price){MAX(most->waits, price.waits), MAX(most->retries, price.retries),
                    MAX(most->deadlocks, price.deadlocks), MAX(most->abandoned, price.abandoned)};
}

static guint
count_like(const GPtrArray *violations, const Violation *like)
{
    guint count = 0;

    for (guint i = 0; i < violations->len; i++)
        count += violation_is_like(violations->pdata[i], like) &&
                 ((const Violation *) violations->pdata[i])->note == like->note;
    return count;
}

static void
check_gaps(Tally *tally, const Attempt *attempt)
{
    if (attempt->iteration.gap != NULL && *attempt->iteration.gap != '\0')
        tally_limit(tally, "the recording is incomplete: %s", attempt->iteration.gap);
    for (guint i = 0; i < attempt->trace->checks->len; i++)
        if (((const Check *) attempt->trace->checks->pdata[i])->unchecked->len > 0)
            tally_limit(tally,
                        "a table lock kept an invariant from being checked after some steps");
}

static const char *
describe_unordered(PointKind kind)
{
    switch (kind)
    {
        case POINTS_PASSED_OVER:
            return "repeats itself over many rows, and was paused at only a few of them";
        case NO_POINT_AFTER_COMMIT:
            return "commits and goes on, and no other session was let in just after that commit";
        case NO_POINT_AFTER_TIME:
            return "takes now() outside BEGIN, and no other session was let in between that and "
                   "its first snapshot or table lock";
        case NO_POINT_AFTER_READ:
            return "reads and writes in one statement, and no other session was let in between";
        case NO_CHOICE_OF_WAITER:
            return "was released together with another, and the server chose which went on first; "
                   "the "
                   "other choice may not have been tried";
        case NO_CHOICE_OF_PLACE:
            return "takes several sessions' new rows with no ORDER BY; only the order of their "
                   "writes was tried, and a busy server may store them in another";
        default:
            return "may lock several tables, and other sessions were not let in between every two "
                   "of those locks";
    }
}

static void
note_unordered(Tally *tally, const Step *step, PointKind kind)
{
    g_autofree char *warning = g_strdup_printf(
        "%s's step at line %d %s", (char *) tally->space->scenario.sessions->pdata[step->session],
        step->sql.line, describe_unordered(kind));

    if (!g_ptr_array_find_with_equal_func(tally->unordered, warning, g_str_equal, NULL))
        g_ptr_array_add(tally->unordered, g_steal_pointer(&warning));
}

/*
 * Where two long statements meet, a pause in one decides at which row the other waits, and
 * that row then looks worth a pause of its own.  There would be no end of those.
 */
static gboolean
has_enough_like(const Tally *tally, Split split)
{
    const SearchSpace *space = tally->space;
    guint like = 0;

    for (guint i = 0; i < space->nsplits; i++)
        like += space->splits[i].origin == split.origin &&
                space->splits[i].point.kind == split.point.kind;
    return bits_has(&tally->repeating, split.origin) && like >= ENOUGH_LIKE_POINTS;
}

static void
learn_points(Tally *tally, const Attempt *attempt)
{
    SearchSpace *space = tally->space;
    char *name;

    for (guint i = 0; !space->controls_chance && i < attempt->trace->steps->len; i++)
    {
        const TraceStep *step = attempt->trace->steps->pdata[i];

        if (step->raced)
            note_unordered(tally, step->step, NO_CHOICE_OF_WAITER);
    }
    for (const char *word = attempt->iteration.points; word != NULL && *word != '\0';
         word = strchr(name, ' ') + 1)
    {
        const TraceStep *step = attempt->trace->steps->pdata[g_ascii_strtoull(word, &name, 10) - 1];
        int index = space_index(space, step);

        if (index == NONE || space->phases[index] != PHASE_INTERLEAVED)
            continue;

        Split split = {space->origins[index], point_from_name(name)};
        const Step *written = space->scenario.steps->pdata[split.origin];

        if (!(space->effects & EFFECT_START_TIME) &&
            (split.point.kind == POINT_BEFORE_STATEMENT || split.point.kind == NO_POINT_AFTER_TIME))
            continue;
        if (split.point.kind == POINTS_PASSED_OVER)
            bits_add(&tally->repeating, split.origin);
        if (split.point.kind == NO_POINT_IN_ROUTINE)
            tally_limit(tally,
                        "the step at line %d runs a routine or a trigger, inside which this server "
                        "cannot pause; write its statements as steps, or give --whole-statements",
                        written->sql.line);
        else if (split.point.count == 0)
            note_unordered(tally, written, split.point.kind);
        else if (!has_enough_like(tally, split) && !space_learn_split(space, split))
            tally_limit(tally,
                        "the step at line %d has more points to pause at than a search can try; "
                        "--whole-statements tries none",
                        written->sql.line);
    }
}

/* Which steps raised what, whichever twin they belong to. */
static guint64
digest_raised(const Tally *tally, const Trace *trace)
{
    guint64 digest = 0;

    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];
        int index = space_index(tally->space, step);

        if (index != NONE && step->reply != NULL &&
            sqlstate_means(reply_code(step->reply), SQLSTATE_RAISED))
            digest += digest_text(tally->space->origins[index], step->reply->message);
    }
    return digest;
}

/*
 * Whether a cycle did harm turns on the exact outcome alone.  So one run speaks for all
 * that have its outcome, and a run without a cycle shows that some serial order has.
 */
static gboolean
is_worth_confirming(Tally *tally, const Attempt *attempt, Violation *violation, guint64 exact)
{
    const Search *search = tally->search;

    if (violations_find(search->violations, violation) != NULL ||
        count_like(tally->unconfirmed, violation) >= MAX_UNCONFIRMED)
        return FALSE;
    if (violation_is_raised(violation))
        return g_hash_table_add(tally->judged,
                                GSIZE_TO_POINTER(digest_raised(tally, attempt->trace)));
    if (violation->kind == VIOLATION_ANOMALY && !violation->note &&
        !g_hash_table_contains(tally->judged, GSIZE_TO_POINTER(exact)) &&
        g_hash_table_add(tally->judged, GSIZE_TO_POINTER(digest_text(exact, violation->code))))
        return TRUE;
    return violations_find(tally->trying, violation) == NULL &&
           violations_find(search->notes, violation) == NULL;
}

GPtrArray *
tally_add(Tally *tally, const Attempt *attempt)
{
    Search *search = tally->search;
    GPtrArray *found = violations_in(attempt->trace, attempt->iteration.anomalies, FALSE);
    double renamings;
    guint64 outcome = outcome_of_run(tally->space, attempt->trace, attempt->iteration.changes,
                                     &tally->untrusted, &renamings);

    search->runs++;
    search->product = attempt->trace->product;
    if (g_hash_table_add(tally->outcomes, GSIZE_TO_POINTER(outcome)))
        search->outcomes += renamings;
    add_price(&search->price, attempt);
    if (!search->allows_gaps)
        check_gaps(tally, attempt);
    tally->left_open |= trace_left_open(attempt->trace);
    learn_points(tally, attempt);

    gboolean repeats = !tally->untrusted.tables && search->warnings->len + search->limits->len == 0;
    guint64 exact = found->len == 0 || (repeats && !(tally->space->effects & ~NUMBER_EFFECTS))
                        ? outcome
                        : outcome_of_run(tally->space, attempt->trace, attempt->iteration.changes,
                                         NULL, &renamings);

    if (found->len == 0 && repeats && !(tally->space->effects & ~NUMBER_EFFECTS))
        g_hash_table_add(tally->judged, GSIZE_TO_POINTER(exact));
    for (guint i = found->len; i-- > 0;)
        if (is_worth_confirming(tally, attempt, found->pdata[i], exact))
            g_ptr_array_add(tally->trying, found->pdata[i]);
        else
            g_ptr_array_remove_index(found, i);
    return found;
}

void
tally_confirmation(Tally *tally, Violation *violation, Confirmation confirmation)
{
    GPtrArray *kept = confirmation == CONFIRMED ? tally->search->violations : tally->search->notes;

    g_ptr_array_remove(tally->trying, violation);
    if (confirmation == UNCONFIRMED)
        g_ptr_array_add(tally->unconfirmed, violation);
    else if (violation->trace != NULL && violations_find(kept, violation) == NULL)
        g_ptr_array_add(kept, violation);
    else
        violation_free(violation);
}

void
tally_finish(Tally *tally)
{
    const GPtrArray *sessions = tally->space->scenario.sessions;
    guint drawn = tally->space->effects & EFFECTS_SEEDED;

    for (guint i = 0; i < sessions->len; i++)
        if (tally->left_open & SESSION_BIT(i))
            g_ptr_array_add(tally->search->warnings,
                            g_strdup_printf("%s has no COMMIT step for its last transaction, which "
                                            "is rolled back",
                                            (char *) sessions->pdata[i]));
    if (drawn != 0 && !tally->space->controls_chance)
        g_ptr_array_add(
            tally->search->warnings,
            g_strdup("each order was tried with the random values that it happened to draw"));
    else if (drawn != 0)
        g_ptr_array_add(
            tally->search->warnings,
            g_strdup_printf("the verdict rests on the one sequence of %s that the search drew; "
                            "the setting " SEED_SETTING " picks another",
                            drawn == EFFECT_UUID ? "uuids" : "random values"));
    while (tally->unordered->len > 0)
        g_ptr_array_add(tally->search->warnings, g_ptr_array_steal_index(tally->unordered, 0));
    for (guint i = 0; i < tally->unconfirmed->len; i++)
    {
        const Violation *violation = tally->unconfirmed->pdata[i];
        g_autofree char *title = violation_title(violation);

        if (!violation->note && violations_find(tally->search->violations, violation) == NULL)
            tally_limit(tally, "a run showed %s, but its order did not show it on a fresh schema",
                        title);
    }
}
