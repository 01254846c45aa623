#include "replay/stale.h"

#include "containers.h"
#include "replay/units.h"

static gboolean
holds(const GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *) names, name, g_str_equal, NULL);
}

/*
 * Is it a column of each row that the step read too early, and one that no write changed?
 * Its value must be that column's too, since an expression can take any name.
 */
static gboolean
is_unchanged(const Recording *recording, int step, const Result *result, guint index)
{
    const char *column = result->columns->pdata[index];
    gboolean known = FALSE;

    ptr_array_foreach(const Edge, edge, recording->edges)
    {
        for (guint j = 0; edge->guarded && edge->from_step == step && j < recording->versions->len;
             j++)
        {
            const Version *version = recording->versions->pdata[j];
            guint at;

            if (version->row != edge->row || version->step == NONE)
                continue;
            if (edge->predicate ||
                !g_ptr_array_find_with_equal_func(version->columns, column, g_str_equal, &at) ||
                holds(version->changed, column) || g_strcmp0(version->operation, "update") != 0)
                return FALSE;
            known |= result->rows->len > 0 && at < version->values->len &&
                     g_strcmp0(version->values->pdata[at], result_value(result, 0, index)) == 0;
        }
    }
    return known;
}

static gboolean
kept_write(const Recording *recording, const TraceStep *step)
{
    ptr_array_foreach(const Version, version, recording->versions)
        if (version->step == step->number && (g_str_equal(version->state, "committed") ||
                                              g_str_equal(version->state, "intermediate")))
            return TRUE;

    const Result *result = reply_result(step->reply);

    return recording->summary->len == 0 && result != NULL &&
           (step->reply->results->len > 1 || !g_str_has_suffix(result->tag, " 0"));
}

gboolean
stale_uses_any(const char *sql, const GPtrArray *variables)
{
    g_autoptr(Bound) bound = sql != NULL ? bind_sql(sql, NULL, variables) : NULL;

    return bound != NULL && bound->used->len > 0;
}

static void
set_stale(GPtrArray *stale, const char *name, gboolean is_stale)
{
    const Value *known = values_find(stale, name);

    if (is_stale)
        values_set(stale, name, NULL, TYPE_UNKNOWN);
    else if (known != NULL)
        g_ptr_array_remove(stale, (Value *) known);
}

/* Did the step meet a newer version of a row that the other step read too early? */
static gboolean
meets_stale_row(const Recording *recording, int step, int stale_step)
{
    ptr_array_foreach(const Edge, stale, recording->edges)
    {
        if (!stale->guarded || stale->from_step != stale_step)
            continue;
        ptr_array_foreach(const Edge, edge, recording->edges)
            if (edge->to_step == step && edge->row == stale->row)
                return TRUE;
    }
    return FALSE;
}

static void
set_ending_stale(GPtrArray *stale, gboolean is_stale)
{
    set_stale(stale, VARIABLE_ROW_COUNT, is_stale);
    set_stale(stale, VARIABLE_SQLSTATE, is_stale);
}

/*
 * A step that rests on a stale value passes it on in its row count and SQLSTATE too, unless
 * it met the row anew: that is how a program learns that its read was stale.
 */
void
stale_find_writes(const Trace *trace, int stale_step, GHashTable *writes)
{
    if (stale_step < 1 || (guint) stale_step > trace->steps->len)
        return;

    const TraceStep *read = trace->steps->pdata[stale_step - 1];
    const Result *result = read->reply != NULL ? reply_result(read->reply) : NULL;
    g_autoptr(GPtrArray) attempts = units_last_attempts(trace);
    g_autoptr(GPtrArray) stale = values_new();
    guint position;

    /* A retry takes its variables back. */
    if (!g_ptr_array_find(attempts, read, &position))
        return;
    for (guint i = 0; read->step->into != NULL && read->step->into[i] != NULL; i++)
        set_stale(stale, read->step->into[i],
                  result == NULL || i >= result->columns->len ||
                      !is_unchanged(trace->recording, stale_step, result, i));
    set_ending_stale(stale, TRUE);
    while (++position < attempts->len)
    {
        TraceStep *step = attempts->pdata[position];

        if (step == NULL || step->step->session != read->step->session)
            continue;

        gboolean rests = stale_uses_any(step->step->sql.text, stale) ||
                         stale_uses_any(step->step->when.text, stale);

        if (rests && kept_write(trace->recording, step))
            g_hash_table_add(writes, step);
        set_ending_stale(stale,
                         rests && !meets_stale_row(trace->recording, step->number, stale_step));
        for (char **name = step->step->into; name != NULL && *name != NULL; name++)
            set_stale(stale, *name, rests);
    }
}
