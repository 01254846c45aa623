#include "report/text.h"

#define MAX_ROWS 8
#define MAX_VERSIONS 12
#define MAX_STEPS 8
#define DETAIL_COLUMN 9

/* The versions of one row: a span of the recording's. */
typedef struct Chain
{
    Version **versions;
    guint length;
    gboolean on_cycle;
} Chain;

/* The statements of one transaction that saw a version, or missed it, for one reason. */
typedef struct Audience
{
    const Visibility *first;
    GString *steps;
    int count;
    int last_step;
} Audience;

static void
audience_clear(gpointer data)
{
    g_string_free(((Audience *) data)->steps, TRUE);
}

static void
join_audience(GArray *audiences, const Visibility *visibility)
{
    Audience *audience = NULL;

    for (guint i = 0; i < audiences->len && audience == NULL; i++)
    {
        const Visibility *first = g_array_index(audiences, Audience, i).first;

        if (first->seen == visibility->seen &&
            g_str_equal(first->transaction, visibility->transaction) &&
            g_strcmp0(first->reason, visibility->reason) == 0)
            audience = &g_array_index(audiences, Audience, i);
    }
    if (audience == NULL)
    {
        g_array_append_vals(audiences, &(Audience){visibility, g_string_new(NULL), 0, 0}, 1);
        audience = &g_array_index(audiences, Audience, audiences->len - 1);
    }
    if (visibility->step == audience->last_step)
        return;
    audience->last_step = visibility->step;
    if (audience->count < MAX_STEPS)
        g_string_append_printf(audience->steps, "%s%d", audience->count > 0 ? ", " : "",
                               visibility->step);
    else if (audience->count == MAX_STEPS)
        g_string_append(audience->steps, ", ...");
    audience->count++;
}

static void
write_audiences(Page *page, const GPtrArray *visibilities, int version)
{
    g_autoptr(GArray) audiences = g_array_new(FALSE, FALSE, sizeof(Audience));

    g_array_set_clear_func(audiences, audience_clear);
    ptr_array_foreach(const Visibility, visibility, visibilities)
        if (visibility->version == version)
            join_audience(audiences, visibility);
    array_foreach(const Audience, audience, audiences)
    {
        const Visibility *first = audience->first;

        /* That the set-up's version was seen needs no reason. */
        const char *reason = first->seen && version <= 0 ? NULL : first->reason;

        page_say(page, DETAIL_COLUMN, 2, first->seen ? INK_PLAIN : INK_WARNING,
                 "%s %s at step%s %s%s%s", first->seen ? "seen by" : "hidden from",
                 first->transaction, plural(audience->count), audience->steps->str,
                 reason != NULL ? ": " : "", reason != NULL ? reason : "");
    }
}

/* A first version shows every column; an update, those that it changed. */
static GString *
describe_values(const Version *version)
{
    GString *values = g_string_new(NULL);
    gboolean update = g_str_equal(version->operation, "update");

    for (guint i = 0; i < version->values->len; i++)
    {
        const char *column = version->columns->pdata[i];

        if (!update ||
            g_ptr_array_find_with_equal_func(version->changed, column, g_str_equal, NULL))
            text_append_value(values, column, version->values->pdata[i]);
    }
    if (values->len == 0)
        g_string_assign(values, update ? "the same values" : "no row");
    return values;
}

static void
write_version(Page *page, const Version *version)
{
    g_autoptr(GString) values = describe_values(version);
    g_autoptr(GString) origin = g_string_new(NULL);
    g_autofree char *label = g_strdup_printf("v%d", version->version);

    if (version->transaction == NULL)
        g_string_append(origin, "from the set-up");
    else
        g_string_printf(origin, "%s's %s at step %d", version->transaction, version->operation,
                        version->step);
    if (version->previous != NONE && version->previous != version->version - 1)
        g_string_append_printf(origin, " of v%d", version->previous);
    if (g_str_equal(version->state, "rolled back") || g_str_equal(version->state, "open"))
        g_string_append_printf(origin, ", %s", version->state);
    page_put(page, 2, INK_PLAIN, label);
    page_put(page, 0, INK_PLAIN, " ");
    page_say(page, DETAIL_COLUMN - 2, 4, INK_PLAIN, "%s  (%s)", values->str, origin->str);
}

static void
write_chain(Page *page, const Chain *chain, const GPtrArray *all_visibilities)
{
    const Version *first = chain->versions[0];
    g_autoptr(GPtrArray) visibilities = g_ptr_array_new();

    ptr_array_foreach(Visibility, visibility, all_visibilities)
        if (visibility->row == first->row)
            g_ptr_array_add(visibilities, visibility);

    page_end_line(page);
    page_say(page, 0, 2, INK_STRONG, "Versions of %s, %s", first->table, first->key);
    ptr_array_foreach(const Visibility, visibility, visibilities)
        if (visibility->version == NONE)
        {
            page_say(page, DETAIL_COLUMN - 2, 0, INK_PLAIN, "no row yet");
            write_audiences(page, visibilities, NONE);
            break;
        }
    for (guint i = 0; i < MIN(chain->length, MAX_VERSIONS); i++)
    {
        write_version(page, chain->versions[i]);
        write_audiences(page, visibilities, chain->versions[i]->version);
    }
    if (chain->length > MAX_VERSIONS)
        page_say(page, 2, 0, INK_FAINT, "and %u more; --format json has them all",
                 chain->length - MAX_VERSIONS);
}

static GHashTable *
rows_on_cycles(const Recording *recording)
{
    g_autoptr(GHashTable) cycles = findings_edges(recording->anomalies);
    GHashTable *rows = g_hash_table_new(NULL, NULL);

    ptr_array_foreach(const Edge, edge, recording->edges)
        if (g_hash_table_contains(cycles, GINT_TO_POINTER(edge->id)))
            g_hash_table_add(rows, GINT_TO_POINTER(edge->row));
    return rows;
}

static int
compare_chains(gconstpointer a, gconstpointer b)
{
    return ((const Chain *) b)->on_cycle - ((const Chain *) a)->on_cycle;
}

void
text_versions(Page *page, const Trace *trace)
{
    const Recording *recording = trace->recording;
    Version **versions = (Version **) recording->versions->pdata;
    g_autoptr(GHashTable) on_cycles = rows_on_cycles(recording);
    g_autoptr(GArray) chains = g_array_new(FALSE, FALSE, sizeof(Chain));

    for (guint i = 0; i < recording->versions->len; i++)
    {
        Chain chain = {&versions[i], 0,
                       g_hash_table_contains(on_cycles, GINT_TO_POINTER(versions[i]->row))};

        if (i == 0 || versions[i]->row != versions[i - 1]->row)
            g_array_append_val(chains, chain);
        g_array_index(chains, Chain, chains->len - 1).length++;
    }
    g_array_sort(chains, compare_chains);
    for (guint i = 0; i < MIN(chains->len, MAX_ROWS); i++)
        write_chain(page, &g_array_index(chains, Chain, i), recording->visibility);
    if (chains->len > MAX_ROWS)
    {
        page_end_line(page);
        page_say(page, 0, 0, INK_FAINT,
                 "Rows written but not shown: %u; --format json has them all",
                 chains->len - MAX_ROWS);
    }
}
