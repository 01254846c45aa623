#include "fix/evidence.h"

#include "run/inspection.h"
#include "search/variant.h"

/* The table locks that keep writers or other DDL out, the weakest first. */
static const char *const table_modes[] = {"SHARE UPDATE EXCLUSIVE", "SHARE", "SHARE ROW EXCLUSIVE",
                                          "EXCLUSIVE", "ACCESS EXCLUSIVE"};

typedef struct Learner
{
    Evidence *evidence;
    Subject *subject;
    const Trace *trace;
    const Scenario *scenario;
    GHashTable *origins;
} Learner;

/* A counterexample has copies of the steps, so they are known by their session, line and text. */
static int
origin_of(const Learner *learner, int number)
{
    if (number < 1 || (guint) number > learner->trace->steps->len)
        return NONE;

    const Step *sent = ((const TraceStep *) learner->trace->steps->pdata[number - 1])->step;
    gpointer origin;

    ptr_array_foreach(const Step, step, learner->scenario->steps)
    {
        if (step->session != sent->session || step->sql.line != sent->sql.line ||
            !g_str_equal(step->sql.text, sent->sql.text))
            continue;
        if (learner->origins == NULL)
            return (int) step_index;
        if (g_hash_table_lookup_extended(learner->origins, step, NULL, &origin))
            return GPOINTER_TO_INT(origin);
    }
    return NONE;
}

int
evidence_step_in(const Subject *subject, const Trace *trace, int number)
{
    return origin_of(&(Learner){.trace = trace, .scenario = subject->variant}, number);
}

static void
add_alike(const Learner *learner, Bits *steps, int number)
{
    const Subject *subject = learner->subject;
    int origin = origin_of(learner, number);

    if (origin == NONE)
        return;
    if (subject_is_control(subject, origin))
        bits_add(steps, origin);
    else
        for (guint i = 0; i < subject->variant->steps->len; i++)
            if (subject->shapes[i] == subject->shapes[origin])
                bits_add(steps, i);
}

static void
add_table(const Learner *learner, const char *title)
{
    GPtrArray *tables = learner->evidence->tables;

    if (title != NULL && !g_ptr_array_find_with_equal_func(tables, title, g_str_equal, NULL))
        g_ptr_array_add(tables, (char *) subject_text(learner->subject, "%s", title));
}

static void
keep_stale_read(GArray *reads, StaleRead read)
{
    array_foreach(StaleRead, known, reads)
        if (known->step == read.step && known->sql == read.sql && known->table == read.table)
        {
            known->found_nothing |= read.found_nothing;
            return;
        }
    g_array_append_val(reads, read);
}

/* The subject keeps one copy of each text, so that pointers can be compared. */
static const char *
inner_sql(const Learner *learner, const Read *read)
{
    ptr_array_foreach(const Statement, statement, learner->trace->recording->statements)
        if (statement->id == read->statement && statement->cause != NULL && statement->sql != NULL)
            return subject_text(learner->subject, "%s", statement->sql);
    return NULL;
}

static void
add_stale_reads(const Learner *learner, int number, const char *title, gboolean is_phantom)
{
    const json_t *table = subject_table(learner->subject, title);
    Bits steps = {0};

    add_alike(learner, &steps, number);
    if (learner->subject->schema == NULL)
        bits_foreach(step, &steps)
            keep_stale_read(learner->evidence->stale_reads,
                            (StaleRead){.step = step, .is_phantom = is_phantom});
    ptr_array_foreach(const Read, read, learner->trace->recording->reads)
        if (table != NULL && read->step == number && g_strcmp0(read->table, title) == 0)
            bits_foreach(step, &steps)
                keep_stale_read(learner->evidence->stale_reads,
                                (StaleRead){step, inner_sql(learner, read), table, is_phantom,
                                            read->rows_returned == 0});
}

/* Of an anomaly, the edges on its cycle; of another failure, all.  Says whether any was rw. */
static gboolean
learn_from_edges(const Learner *learner, gboolean is_anomaly)
{
    const Recording *recording = learner->trace->recording;
    g_autoptr(GHashTable) on_cycles = findings_edges(recording->anomalies);
    gboolean has_stale = FALSE;

    ptr_array_foreach(const Edge, edge, recording->edges)
    {
        if (is_anomaly && !g_hash_table_contains(on_cycles, GINT_TO_POINTER(edge->id)))
            continue;
        add_table(learner, edge->table);
        add_alike(learner, &learner->evidence->steps, edge->from_step);
        add_alike(learner, &learner->evidence->steps, edge->to_step);
        if (g_str_equal(edge->kind, "rw"))
            add_stale_reads(learner, edge->from_step, edge->table, edge->predicate);
        has_stale |= g_str_equal(edge->kind, "rw");
    }
    return has_stale;
}

static guint
session_of(const Trace *trace, int number)
{
    return ((const TraceStep *) trace->steps->pdata[number - 1])->step->session;
}

/* Whether another session than this step's wrote the table. */
static gboolean
has_rival(const Trace *trace, int number, const char *table)
{
    ptr_array_foreach(const Version, version, trace->recording->versions)
        if (number > 0 && version->step > 0 && g_strcmp0(version->table, table) == 0 &&
            session_of(trace, version->step) != session_of(trace, number))
            return TRUE;
    return FALSE;
}

/* A failure with no cycle has these to blame: steps on a table that another session wrote. */
static void
learn_from_contention(const Learner *learner, gboolean reads_are_stale)
{
    const Trace *trace = learner->trace;

    ptr_array_foreach(const Read, read, trace->recording->reads)
        if (has_rival(trace, read->step, read->table))
        {
            add_table(learner, read->table);
            add_alike(learner, &learner->evidence->steps, read->step);
            if (reads_are_stale)
                add_stale_reads(learner, read->step, read->table, read->rows_returned == 0);
        }
    ptr_array_foreach(const Version, version, trace->recording->versions)
        if (g_ptr_array_find_with_equal_func(learner->evidence->tables, version->table, g_str_equal,
                                             NULL) ||
            has_rival(trace, version->step, version->table))
        {
            add_table(learner, version->table);
            add_alike(learner, &learner->evidence->steps, version->step);
        }
}

static int
table_strength(const char *mode)
{
    for (gsize i = 0; i < G_N_ELEMENTS(table_modes); i++)
        if (g_strcmp0(table_modes[i], mode) == 0)
            return (int) i;
    return NONE;
}

static void
learn_from_locks(const Learner *learner, const Inspection *inspection)
{
    Evidence *evidence = learner->evidence;

    ptr_array_foreach(const Deadlock, deadlock, inspection->deadlocks)
        ptr_array_foreach(const Wait, wait, deadlock->cycle)
        {
            add_table(learner, wait->request->table);
            ptr_array_foreach(const Lock, blocker, wait->blockers)
                add_alike(learner, &evidence->steps, blocker->step);
        }
    ptr_array_foreach(const Lock, lock, inspection->locks)
    {
        int strength = g_strcmp0(lock->kind, "table") == 0 ? table_strength(lock->mode) : NONE;

        if (strength == NONE)
            continue;
        add_table(learner, lock->table);
        add_alike(learner, &evidence->table_lockers, lock->step);
        if (strength > table_strength(evidence->table_mode))
            evidence->table_mode = table_modes[strength];
    }
}

/* Says whether a step failed with 40001 or 40P01.  That may be only the cause of the failure. */
static gboolean
learn_from_steps(const Learner *learner, gboolean is_anomaly)
{
    Evidence *evidence = learner->evidence;
    gboolean has_transient = FALSE;

    ptr_array_foreach(const TraceStep, step, learner->trace->steps)
    {
        const char *sqlstate = step->reply != NULL ? reply_code(step->reply) : NULL;

        if (!is_anomaly && (step->blocked ||
                            (sqlstate != NULL && !(step->reply->error_kind & ERROR_AFTER_FAILURE))))
            add_alike(learner, &evidence->steps, step->number);
        if (sqlstate == NULL)
            continue;
        has_transient |= (step->reply->error_kind & ERROR_TRANSIENT) != 0;
        if (sqlstate_is_duplicate(sqlstate))
        {
            add_alike(learner, &evidence->duplicates, step->number);
            evidence->duplicate = subject_text(learner->subject, "%s", step->reply->message);
        }
    }
    return has_transient;
}

void
evidence_add(Evidence *evidence, Subject *subject, const Violation *failure,
             const Scenario *scenario, GHashTable *origins)
{
    Learner learner = {evidence, subject, failure->trace, scenario, origins};
    gboolean is_anomaly = failure->kind == VIOLATION_ANOMALY;
    gboolean has_transient = learn_from_steps(&learner, is_anomaly);

    evidence->has_transient |= has_transient;
    evidence->waits_at_barrier |=
        violations_end_blocked(failure->trace) && variant_has_barriers(subject->variant);
    if (failure->kind == VIOLATION_DEADLOCK && failure->trace->inspection != NULL)
        learn_from_locks(&learner, failure->trace->inspection);
    if (is_anomaly)
        learn_from_edges(&learner, TRUE);
    else if (!has_transient)
        learn_from_contention(&learner, !learn_from_edges(&learner, FALSE));
    else if (failure->kind != VIOLATION_DEADLOCK || evidence->tables->len == 0)
        learn_from_contention(&learner, FALSE);
}

Evidence *
evidence_new(Subject *subject, const Violation *failure)
{
    Evidence *evidence = g_new(Evidence, 1);
    Level level = trace_level(failure->trace);

    *evidence =
        (Evidence){failure->kind, level, level, g_array_new(FALSE, FALSE, sizeof(StaleRead)),
                   .tables = g_ptr_array_new()};
    ptr_array_foreach(const Transaction, transaction, failure->trace->recording->transactions)
        if (transaction->isolation != NULL && level_parse(transaction->isolation, &level, NULL))
            evidence->least_level = MIN(evidence->least_level, level);
    evidence_add(evidence, subject, failure, subject->variant, NULL);
    return evidence;
}

Evidence *
evidence_copy(const Evidence *evidence)
{
    Evidence *copy = g_memdup2(evidence, sizeof(Evidence));

    copy->stale_reads = g_array_copy(evidence->stale_reads);
    copy->tables = g_ptr_array_copy(evidence->tables, NULL, NULL);
    return copy;
}

void
evidence_free(Evidence *evidence)
{
    g_array_unref(evidence->stale_reads);
    g_ptr_array_unref(evidence->tables);
    g_free(evidence);
}

GPtrArray *
evidence_spans(const Evidence *evidence, const Subject *subject, SpanKind kind)
{
    GPtrArray *spans = g_ptr_array_new();

    bits_foreach(step, &evidence->steps)
        if (!g_ptr_array_find(spans, subject_span(subject, kind, step), NULL))
            g_ptr_array_add(spans, (Span *) subject_span(subject, kind, step));
    return spans;
}
