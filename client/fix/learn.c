#include "fix/learn.h"

#include "containers.h"
#include "search/variant.h"
#include "fix/spans.h"

/* What an application would allow, however few its rivals. */
#define LEAST_RETRIES 3

/* Adds the variant's steps that the recipe gives the SQL of this step of a counterexample. */
static void
add_steps_like(Bits *steps, const Recipe *recipe, const Trace *trace, int number,
               gboolean but_for_values)
{
    if (number < 1 || (guint) number > trace->steps->len)
        return;

    const TraceStep *sent = trace->steps->pdata[number - 1];

    for (guint i = 0; i < recipe->variant->steps->len; i++)
    {
        g_autofree char *sql = recipe_sql(recipe, i);

        if (but_for_values ? rewrite_same_but_for_values(sql, sent->step->sql.text)
                           : g_str_equal(sql, sent->step->sql.text))
            bits_add(steps, i);
    }
}

/* A new array of the edges on an anomaly's cycle; for another failure, of all. */
static GPtrArray *
edges_behind(const Violation *failure)
{
    const Recording *recording = failure->trace->recording;
    g_autoptr(GHashTable) on_cycles = findings_edges(recording->anomalies);
    GPtrArray *edges = g_ptr_array_new();

    ptr_array_foreach(Edge, edge, recording->edges)
        if (failure->kind != VIOLATION_ANOMALY ||
            g_hash_table_contains(on_cycles, GINT_TO_POINTER(edge->id)))
            g_ptr_array_add(edges, edge);
    return edges;
}

static gboolean
has_written(const Recording *recording, const char *transaction)
{
    ptr_array_foreach(const Version, version, recording->versions)
        if (g_strcmp0(version->transaction, transaction) == 0)
            return TRUE;
    return FALSE;
}

/* It may be only the cause of the failure, as when the lost work breaks an invariant. */
static gboolean
has_transient_error(const Trace *trace)
{
    ptr_array_foreach(const TraceStep, step, trace->steps)
    {
        const Reply *reply = step->reply;

        if (reply != NULL && (reply->error_kind & ERROR_TRANSIENT))
            return TRUE;
    }
    return FALSE;
}

/* Counts only a lock that changes the text: an UPDATE has no place for one. */
static gboolean
lock_step(Recipe *recipe, guint step, RowLock lock)
{
    g_autofree char *before = recipe_sql(recipe, step);

    recipe->row_locks[step] = MAX(recipe->row_locks[step], lock);

    g_autofree char *after = recipe_sql(recipe, step);

    return !g_str_equal(before, after);
}

gboolean
learn_row_locks(Recipe *recipe, const Violation *failure)
{
    g_autoptr(GPtrArray) edges = edges_behind(failure);
    Bits readers = {0};
    Bits writers = {0};
    gboolean learnt = FALSE;

    if (failure->kind != VIOLATION_ANOMALY && has_transient_error(failure->trace))
        return FALSE;
    ptr_array_foreach(const Edge, edge, edges)
        if (g_str_equal(edge->kind, "rw"))
            add_steps_like(has_written(failure->trace->recording, edge->from) ? &writers : &readers,
                           recipe, failure->trace, edge->from_step, TRUE);

    /* Two that share a row's lock and then both write it would deadlock. */
    bits_foreach(step, &writers)
        learnt |= lock_step(recipe, step, ROW_LOCK_UPDATE);
    bits_foreach(step, &readers)
        learnt |= lock_step(recipe, step, ROW_LOCK_SHARE);
    return learnt;
}

/* The row, if all the edges are on one, as "account id=1"; else the first of their tables. */
static char *
name_for_edges(const GPtrArray *edges)
{
    const Edge *first = edges->pdata[0];
    const char *table = first->table;
    gboolean one_row = first->key != NULL;

    ptr_array_foreach(const Edge, edge, edges)
    {
        one_row &= !edge->predicate && edge->row == first->row;
        if (table == NULL || (edge->table != NULL && g_strcmp0(edge->table, table) < 0))
            table = edge->table;
    }
    return one_row ? g_strjoin(" ", table, first->key, NULL) : g_strdup(table);
}

/* Of the sessions' reads and writes, the tables and the steps. */
typedef struct Touch
{
    const char *table;
    int step;
} Touch;

static GArray *
touches_in(const Trace *trace)
{
    const Recording *recording = trace->recording;
    GArray *touches = g_array_new(FALSE, FALSE, sizeof(Touch));

    ptr_array_foreach(const Read, read, recording->reads)
        if (read->step > 0 && read->table != NULL)
            g_array_append_vals(touches, &(Touch){read->table, read->step}, 1);
    ptr_array_foreach(const Version, version, recording->versions)
        if (version->step > 0 && version->table != NULL)
            g_array_append_vals(touches, &(Touch){version->table, version->step}, 1);
    return touches;
}

/* A failure with no cycle has these to blame: steps on a table that several sessions use. */
static char *
find_contention(const Recipe *recipe, const Trace *trace, Bits *steps)
{
    g_autoptr(GArray) touches = touches_in(trace);
    g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);
    const char *name = NULL;
    Bits numbers = {0};

    for (int pass = 0; pass < 2; pass++)
        array_foreach(const Touch, touch, touches)
        {
            const TraceStep *step = trace->steps->pdata[touch->step - 1];
            SessionSet sessions = GPOINTER_TO_SIZE(g_hash_table_lookup(users, touch->table)) |
                                  SESSION_BIT(step->step->session);

            g_hash_table_insert(users, (char *) touch->table, GSIZE_TO_POINTER(sessions));
            if (sessions == SESSION_BIT(step->step->session))
                continue;
            bits_add(&numbers, touch->step - 1);
            name = name == NULL || g_strcmp0(touch->table, name) < 0 ? touch->table : name;
        }
    for (guint i = 0; i < trace->steps->len; i++)
        if (bits_has(&numbers, i) || ((const TraceStep *) trace->steps->pdata[i])->blocked)
            add_steps_like(steps, recipe, trace, (int) i + 1, FALSE);
    return g_strdup(name);
}

static gboolean
add_to_advisory_lock(Recipe *recipe, const char *name, const Bits *steps)
{
    gboolean learnt = FALSE;

    if (name == NULL || bits_next(steps, 0) == NONE)
        return FALSE;

    AdvisoryLock *lock = recipe_advisory_lock(recipe, name);

    bits_foreach(step, steps)
        learnt |= !bits_has(&lock->steps, step);
    bits_join(&lock->steps, steps);
    return learnt;
}

gboolean
learn_advisory_lock(Recipe *recipe, const Violation *failure)
{
    g_autoptr(GPtrArray) edges = edges_behind(failure);
    gboolean has_cycle = failure->kind == VIOLATION_ANOMALY && edges->len > 0;
    Bits steps = {0};
    g_autofree char *name =
        has_cycle ? name_for_edges(edges) : find_contention(recipe, failure->trace, &steps);

    for (guint i = 0; has_cycle && i < edges->len; i++)
    {
        add_steps_like(&steps, recipe, failure->trace, ((Edge *) edges->pdata[i])->from_step,
                       FALSE);
        add_steps_like(&steps, recipe, failure->trace, ((Edge *) edges->pdata[i])->to_step, FALSE);
    }
    return add_to_advisory_lock(recipe, name, &steps);
}

gboolean
learn_retry(Recipe *recipe, const Violation *failure)
{
    if (recipe->retries > 0 || (failure != NULL && !has_transient_error(failure->trace)))
        return FALSE;

    g_autoptr(GArray) spans = spans_find(recipe->variant, FALSE);

    /* A transaction can lose to each of the others in turn. */
    recipe->retries = CLAMP((int) spans->len - 1, LEAST_RETRIES, SCENARIO_MAX_RETRIES);
    return TRUE;
}

gboolean
learn_no_barriers(Recipe *recipe, const Violation *failure)
{
    if (recipe->no_barriers || !violations_end_blocked(failure->trace))
        return FALSE;
    return recipe->no_barriers = variant_has_barriers(recipe->variant);
}

gboolean
learn_early_locks(Recipe *recipe)
{
    if (recipe->advisory_locks->len == 0 || recipe->early_locks)
        return FALSE;
    return recipe->early_locks = TRUE;
}

gboolean
learn_whole_sessions(Recipe *recipe)
{
    g_autoptr(GArray) spans = spans_find(recipe->variant, recipe->whole_sessions);

    if (recipe->advisory_locks->len == 0 || spans->len <= recipe->variant->sessions->len ||
        recipe->whole_sessions)
        return FALSE;
    return recipe->whole_sessions = TRUE;
}
