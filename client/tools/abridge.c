#include "tools/abridge.h"

#include "tools/fit.h"

/* Of a step's result or a table.  The count of all goes with them. */
#define SAMPLE_ROWS 20

/* Leaves room for the members around the items. */
#define PAGE_BYTES (FIT_BYTES - 1000)

static gboolean
says_nothing(const json_t *value)
{
    return value == NULL || json_is_null(value) || json_is_false(value) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

static json_t *
copy_telling_members(json_t *to, const json_t *from, const char *const *names)
{
    for (; *names != NULL; names++)
        if (!says_nothing(json_object_get(from, *names)))
            json_object_set(to, *names, json_object_get(from, *names));
    return to;
}

typedef json_t *(*Abridger)(const json_t *trace, json_t *item);

/* Leaves out an item for which the abridger gives NULL. */
static json_t *
abridge_each(const json_t *trace, const json_t *items, Abridger abridger)
{
    json_t *array = json_array();

    json_foreach(item, items)
        json_array_append_new(array, abridger(trace, item));
    return array;
}

/* Steps and locks are numbered from 1, in their order. */
static json_t *
look_up(const json_t *trace, const char *part, const json_t *number)
{
    return json_array_get(json_object_get(trace, part), (size_t) json_integer_value(number) - 1);
}

static json_t *
sample(const json_t *rows)
{
    json_t *array = json_array();

    for (gsize i = 0; i < MIN(json_array_size(rows), SAMPLE_ROWS); i++)
        json_array_append(array, json_array_get(rows, i));
    return array;
}

static json_t *
add_result(json_t *object, const json_t *result)
{
    copy_telling_members(object, result, NAMES("tag", "columns"));
    if (json_object_get(object, "columns") != NULL)
        json_object_update_new(
            object, json_pack("{s:o, s:O}", "rows", sample(json_object_get(result, "rows")),
                              "row_count", json_object_get(result, "row_count")));
    return object;
}

static json_t *
abridge_result(const json_t *trace G_GNUC_UNUSED, json_t *result)
{
    return add_result(json_object(), result);
}

static json_t *
abridge_step(const json_t *trace, json_t *step)
{
    const json_t *earlier = json_object_get(step, "earlier_results");
    json_t *object = copy_telling_members(json_object(), step,
                                          NAMES("number", "session", "sql", "values", "state",
                                                "blocked", "raced", "retried", "repeats", "undoes",
                                                "sqlstate", "error_number", "message", "detail",
                                                "hint", "notices", "notifications"));

    if (!says_nothing(earlier))
        json_object_set_new(object, "earlier_results",
                            abridge_each(trace, earlier, abridge_result));
    return add_result(object, step);
}

static json_t *
abridge_edge(const json_t *trace G_GNUC_UNUSED, json_t *edge)
{
    return copy_telling_members(
        members_copy(json_object(), edge,
                     NAMES("id", "from", "to", "kind", "certain", "from_step", "to_step")),
        edge, NAMES("table", "key", "predicate", "guarded", "provisional", "explanation"));
}

static json_t *
abridge_lock(const json_t *trace, json_t *id)
{
    const json_t *lock = look_up(trace, "locks", id);
    json_t *object =
        copy_telling_members(json_object(), lock, NAMES("session", "target", "mode", "step"));

    if (!member_is_true(lock, "granted"))
        json_object_set_new(object, "granted", json_false());
    return object;
}

static json_t *
abridge_wait(const json_t *trace, json_t *wait)
{
    json_t *object = abridge_lock(trace, json_object_get(wait, "request"));

    json_object_del(object, "granted");
    json_object_set_new(object, "blocked_by",
                        abridge_each(trace, json_object_get(wait, "blocked_by"), abridge_lock));
    return object;
}

static json_t *
abridge_deadlock(const json_t *trace, json_t *deadlock)
{
    json_t *object = members_copy(json_object(), deadlock, NAMES("victim", "step"));

    json_object_set_new(object, "cycle",
                        abridge_each(trace, json_object_get(deadlock, "cycle"), abridge_wait));
    return object;
}

/* While a run is open, an invariant that is not broken may only be yet to be checked. */
static json_t *
keep_if_broken(const json_t *trace G_GNUC_UNUSED, json_t *invariant)
{
    return member_is_true(invariant, "holds") ? NULL : json_incref(invariant);
}

static void
add_part(json_t *object, const json_t *trace, const char *part, Abridger abridger)
{
    json_object_set_new(object, part, abridge_each(trace, json_object_get(trace, part), abridger));
}

static json_t *
add_findings(json_t *object, const json_t *trace)
{
    add_part(object, trace, "deadlocks", abridge_deadlock);
    members_copy(object, trace, NAMES("anomalies", "notes", "complete"));
    return copy_telling_members(object, trace,
                                NAMES("gaps", "failures", "problems", "warnings", "error"));
}

static json_t *
add_moment(json_t *object, const json_t *trace)
{
    const json_t *states = json_object_get(trace, "states");
    const json_t *now = json_array_get(states, json_array_size(states) - 1);

    json_object_update_new(
        object, json_pack("{s:o, s:o}", "locks",
                          abridge_each(trace, json_object_get(now, "held"), abridge_lock), "waits",
                          abridge_each(trace, json_object_get(now, "waits"), abridge_wait)));
    return object;
}

static json_t *
abridge_tables(const json_t *trace)
{
    json_t *tables = json_object();
    const char *name;
    json_t *rows;

    json_object_foreach(json_object_get(trace, "tables"), name, rows)
        json_object_set_new(tables, name,
                            json_pack("{s:o, s:O}", "rows", sample(rows), "row_count",
                                      json_object_get(json_object_get(trace, "row_counts"), name)));
    return tables;
}

json_t *
abridge_finished(const json_t *result)
{
    const json_t *trace = json_object_get(result, "trace");
    json_t *object = members_copy(json_object(), result, NAMES("run"));

    members_copy(object, trace, NAMES("name", "ok", "postgresql", "server", "isolation"));
    add_part(object, trace, "steps", abridge_step);
    add_part(object, trace, "edges", abridge_edge);
    json_object_set_new(object, "tables", abridge_tables(trace));
    copy_telling_members(object, trace, NAMES("invariants", "serial_order"));
    return add_findings(object, trace);
}

/* Takes over the steps and the edges. */
static json_t *
abridge_view(const json_t *view, json_t *steps, json_t *edges)
{
    const json_t *trace = json_object_get(view, "trace");
    const json_t *next = look_up(trace, "steps", json_object_get(view, "next"));
    g_autoptr(json_t) broken =
        abridge_each(trace, json_object_get(trace, "invariants"), keep_if_broken);
    json_t *object = json_pack(
        "{s:O, s:o, s:o?}", "handle", json_object_get(view, "handle"), "steps",
        abridge_each(trace, steps, abridge_step), "next",
        next != NULL ? members_copy(json_object(), next, NAMES("number", "session", "sql")) : NULL);

    add_moment(object, trace);
    json_object_set_new(object, "edges", abridge_each(trace, edges, abridge_edge));
    if (json_array_size(broken) > 0)
        json_object_set(object, "broken_invariants", broken);
    json_decref(steps);
    json_decref(edges);
    add_findings(object, trace);

    /* Until a step is sent, there is no recording to be complete. */
    if (says_nothing(json_object_get(trace, "events")))
        json_object_del(object, "complete");
    return object;
}

json_t *
abridge_open(const json_t *view)
{
    const json_t *trace = json_object_get(view, "trace");

    return members_copy(abridge_view(view, json_incref(json_object_get(trace, "steps")),
                                     json_incref(json_object_get(trace, "edges"))),
                        trace, NAMES("name", "postgresql", "server", "isolation", "sessions"));
}

/* A new array of the steps that events tell of, from that index on. */
static json_t *
steps_since(const json_t *trace, gsize first)
{
    const json_t *events = json_object_get(trace, "events");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    json_t *steps = json_array();

    for (gsize i = first; i < json_array_size(events); i++)
    {
        json_t *step = look_up(trace, "steps", json_object_get(json_array_get(events, i), "step"));

        if (g_hash_table_add(seen, step))
            json_array_append(steps, step);
    }
    return steps;
}

/* A new string.  An edge's id moves on when another comes before it. */
static char *
edge_signature(json_t *edge)
{
    g_autoptr(json_t) brief = abridge_edge(NULL, edge);

    json_object_del(brief, "id");
    return json_dumps(brief, JSON_COMPACT);
}

static json_t *
edges_since(const json_t *trace, const json_t *earlier)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *edges = json_array();

    json_foreach(edge, json_object_get(earlier, "edges"))
        g_hash_table_add(known, edge_signature(edge));
    json_foreach(edge, json_object_get(trace, "edges"))
        if (g_hash_table_add(known, edge_signature(edge)))
            json_array_append(edges, edge);
    return edges;
}

json_t *
abridge_move(const json_t *before, const json_t *after)
{
    const json_t *earlier = json_object_get(before, "trace");
    const json_t *trace = json_object_get(after, "trace");

    return abridge_view(after,
                        steps_since(trace, json_array_size(json_object_get(earlier, "events"))),
                        edges_since(trace, earlier));
}

/* A new array, with an item for each row. */
static json_t *
list_table_rows(const json_t *trace)
{
    json_t *items = json_array();
    const char *name;
    json_t *rows;

    json_object_foreach(json_object_get(trace, "tables"), name, rows)
        json_foreach(row, rows)
            json_array_append_new(items, json_pack("{s:s, s:O}", "table", name, "values", row));
    return items;
}

static gboolean
concerns_step(const json_t *item, json_int_t step)
{
    return member_number(item, "number") == step || member_number(item, "step") == step ||
           member_number(item, "from_step") == step || member_number(item, "to_step") == step;
}

static json_t *
list_items(const json_t *trace, const char *part, json_int_t step)
{
    g_autoptr(json_t) all = g_str_equal(part, "tables") ? list_table_rows(trace)
                                                        : json_incref(json_object_get(trace, part));
    json_t *items = json_array();

    json_foreach(item, all)
        if (step == 0 || concerns_step(item, step))
            json_array_append(items, item);
    return items;
}

json_t *
abridge_part(const json_t *trace, const char *part, json_int_t step, gsize offset, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(ABRIDGE_PARTS, ", ", -1);

    if (!g_strv_contains((const char *const *) parts, part))
        return status_fail_null(error, STATUS_BAD_INPUT, "\"part\" must be one of: " ABRIDGE_PARTS);

    g_autoptr(json_t) items = list_items(trace, part, step);
    gsize total = json_array_size(items);
    json_t *page = json_array();

    for (gsize bytes = 0; offset < total; offset++)
    {
        bytes += fit_measure(json_array_get(items, offset)) + 1;
        if (bytes > PAGE_BYTES && json_array_size(page) > 0)
            break;
        json_array_append(page, json_array_get(items, offset));
    }
    return json_pack("{s:o, s:I, s:o?}", part, page, "total", (json_int_t) total, "next_offset",
                     offset < total ? json_integer((json_int_t) offset) : NULL);
}
