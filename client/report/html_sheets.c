/*
 * A sheet is one table for as long as it stays the same.  The page draws each written row
 * from its chain of versions, which lets it show what is not yet committed.  So a sheet has
 * only what the chains do not tell: the rows that no step wrote, and the values that the
 * server held where they are not the chain's, as after DDL.
 *
 * Rows are paired with chains by their values, or else by key.  A wrong pairing could
 * misplace a lock or an uncommitted change, but the committed rows are always the server's.
 */
#include "report/html_sheets.h"

#include <string.h>

#include "report/json.h"
#include "run/glances.h"
#include "run/inspection.h"

/* The page shows no more of a table, apart from rows that are locked. */
#define UNWRITTEN_SHOWN 10

typedef struct Chain
{
    Version **versions;
    guint length;
} Chain;

/* All that is looked up while the sheets of one trace are made. */
typedef struct Lookup
{
    const Trace *trace;
    GHashTable *chains;     /* a GArray of Chain for each table's name in the recording */
    GHashTable *names;      /* that name, by the table's id, since it may have had others */
    GHashTable *last_steps; /* of each transaction */
    guint *sent;            /* for each step, how many events it took; 0 if it never was */
    guint *ended;
} Lookup;

/* One table's rows, as they are paired. */
typedef struct Pairing
{
    const Result *contents;
    gboolean taken[GLANCE_MAX_ROWS];
    json_t *held;
} Pairing;

static void
index_recording(Lookup *lookup, const Recording *recording)
{
    Version **versions = (Version **) recording->versions->pdata;

    for (guint i = 0; i < recording->versions->len; i++)
    {
        GArray *chains = g_hash_table_lookup(lookup->chains, versions[i]->table);

        if (chains == NULL)
            g_hash_table_insert(lookup->chains, versions[i]->table,
                                chains = g_array_new(FALSE, FALSE, sizeof(Chain)));
        if (chains->len == 0 || versions[i]->row != versions[i - 1]->row)
            g_array_append_vals(chains, &(Chain){&versions[i], 0}, 1);
        g_array_index(chains, Chain, chains->len - 1).length++;
    }
    ptr_array_foreach(const Transaction, transaction, recording->transactions)
        g_hash_table_insert(lookup->last_steps, transaction->name,
                            GINT_TO_POINTER(transaction->last_step));
}

static void
lookup_init(Lookup *lookup, const Trace *trace)
{
    *lookup = (Lookup){
        trace,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_array_unref),
        g_hash_table_new(NULL, NULL),
        g_hash_table_new(g_str_hash, g_str_equal),
        g_new0(guint, trace->steps->len + 1),
        g_new0(guint, trace->steps->len + 1)};
    index_recording(lookup, trace->recording);
    array_foreach(const Event, event, trace->events)
        if (event->kind == EVENT_SENT || event->kind == EVENT_ENDED)
            (event->kind == EVENT_SENT ? lookup->sent : lookup->ended)[event->step->number] =
                event_index + 1;
    ptr_array_foreach(const Glance, glance, trace->glances)
        for (guint i = 0; glance->tables != NULL && i < glance->tables->len; i++)
        {
            const Table *table = glance->tables->pdata[i];

            if (g_hash_table_contains(lookup->chains, table->name))
                g_hash_table_insert(lookup->names, GUINT_TO_POINTER(table->id), table->name);
        }
}

static void
lookup_clear(Lookup *lookup)
{
    g_hash_table_unref(lookup->chains);
    g_hash_table_unref(lookup->names);
    g_hash_table_unref(lookup->last_steps);
    g_free(lookup->sent);
    g_free(lookup->ended);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookup, lookup_clear)

/* The newest committed version whose last step has its moment among the events; NULL if no row. */
static const Version *
committed_by(const Lookup *lookup, const Chain *chain, const guint *moments, guint events)
{
    for (guint i = chain->length; i-- > 0;)
    {
        const Version *version = chain->versions[i];
        guint step =
            version->transaction != NULL
                ? GPOINTER_TO_UINT(g_hash_table_lookup(lookup->last_steps, version->transaction))
                : 0;

        if (version->transaction == NULL ||
            (g_str_equal(version->state, "committed") && step <= lookup->trace->steps->len &&
             moments[step] > 0 && moments[step] <= events))
            return version->values->len > 0 ? version : NULL;
    }
    return NULL;
}

/* How many columns they share, if they are equal in all of those; else 0. */
static guint
count_equal(const Version *version, const GPtrArray *columns, const GPtrArray *row)
{
    guint count = 0;
    guint place;

    ptr_array_foreach(const char, name, columns)
    {
        if (!g_ptr_array_find_with_equal_func(version->columns, name, g_str_equal, &place))
            continue;
        if (g_strcmp0(version->values->pdata[place], row->pdata[name_index]) != 0)
            return 0;
        count++;
    }
    return count;
}

/* Whether the row is the one that a key such as "a=1, b=x" names. */
static gboolean
has_key(const GPtrArray *columns, const GPtrArray *row, const char *key)
{
    ptr_array_foreach(const char, name, columns)
    {
        const char *value = row->pdata[name_index] != NULL ? row->pdata[name_index] : "null";

        if (!g_str_has_prefix(key, name) || key[strlen(name)] != '=' ||
            !g_str_has_prefix(key + strlen(name) + 1, value))
            continue;

        const char *rest = key + strlen(name) + 1 + strlen(value);

        return *rest == '\0' || (g_str_has_prefix(rest, ", ") && has_key(columns, row, rest + 2));
    }
    return FALSE;
}

static void
hold(Pairing *pairing, const Version *version, json_t *values)
{
    g_autofree char *row = g_strdup_printf("%d", version->row);

    json_object_set_new(pairing->held, row, values);
}

/* The ways to pair a chain with a row, in the order in which they are tried. */
typedef enum Way
{
    BY_VALUES,
    BY_COMING_VALUES, /* its step has committed, and now waits */
    BY_KEY
} Way;

static gboolean
pair(Pairing *pairing, const Version *version, Way way)
{
    const GPtrArray *columns = pairing->contents->columns;

    ptr_array_foreach(const GPtrArray, row, pairing->contents->rows)
    {
        guint equal = pairing->taken[row_index] ? 0 : count_equal(version, columns, row);

        if (pairing->taken[row_index] ||
            !(way == BY_KEY ? has_key(columns, row, version->key) : equal > 0))
            continue;
        if (way != BY_VALUES || equal < columns->len)
            hold(pairing, version, json_report_texts(row));
        return pairing->taken[row_index] = TRUE;
    }
    return FALSE;
}

/* Returns how many of the chains stand for rows that were not read. */
static guint
pair_chains(Pairing *pairing, const Lookup *lookup, const GArray *chains, guint events)
{
    gboolean whole = pairing->contents->row_count == pairing->contents->rows->len;
    g_autofree gboolean *paired = g_new0(gboolean, chains->len);
    guint unread = 0;

    /* Where a rewrite has given a row a second chain, the later one counts. */
    for (Way way = BY_VALUES; way <= BY_KEY; way++)
        for (guint i = chains->len; i-- > 0;)
        {
            const Chain *chain = &g_array_index(chains, Chain, i);
            const Version *current = committed_by(lookup, chain, lookup->ended, events);
            const Version *coming = committed_by(lookup, chain, lookup->sent, events);
            const Version *version = way != BY_COMING_VALUES ? current
                                     : coming != current     ? coming
                                                             : NULL;

            if (version == NULL || paired[i] || (paired[i] = pair(pairing, version, way)) ||
                way != BY_KEY)
                continue;
            if (whole)
                hold(pairing, version, json_null());
            else
                unread++;
        }
    return unread;
}

/* A new set of the keys of the table's rows that were locked and never written. */
static GHashTable *
locked_keys(const Inspection *inspection, const char *table)
{
    GHashTable *keys = g_hash_table_new(g_str_hash, g_str_equal);

    ptr_array_foreach(const Lock, lock, inspection->locks)
        if (lock->key != NULL && lock->row <= 0 && g_strcmp0(lock->table, table) == 0)
            g_hash_table_add(keys, lock->key);
    return keys;
}

static const char *
take_key(GHashTable *keys, const GPtrArray *columns, const GPtrArray *row)
{
    GHashTableIter iterator;
    gpointer key;

    for (g_hash_table_iter_init(&iterator, keys); g_hash_table_iter_next(&iterator, &key, NULL);)
        if (has_key(columns, row, key))
        {
            g_hash_table_iter_remove(&iterator);
            return key;
        }
    return NULL;
}

static json_t *
make_sheet(const Lookup *lookup, const Table *table, guint events)
{
    const Result *contents = table->contents;
    const char *recorded = g_hash_table_lookup(lookup->names, GUINT_TO_POINTER(table->id));
    const GArray *chains = recorded != NULL ? g_hash_table_lookup(lookup->chains, recorded) : NULL;
    g_autoptr(GHashTable) keys = locked_keys(lookup->trace->inspection, table->name);
    Pairing pairing = {contents, .held = json_object()};
    guint64 written = chains != NULL ? pair_chains(&pairing, lookup, chains, events) : 0;
    json_t *rows = json_array();

    ptr_array_foreach(const GPtrArray, row, contents->rows)
    {
        const char *key = pairing.taken[row_index] ? NULL : take_key(keys, contents->columns, row);

        if (pairing.taken[row_index])
            written++;
        else if (key != NULL || json_array_size(rows) < UNWRITTEN_SHOWN)
            json_array_append_new(
                rows, json_pack("{s:o, s:s?}", "values", json_report_texts(row), "key", key));
    }
    return json_pack("{s:s, s:s?, s:o, s:o, s:I, s:o}", "name", table->name, "recorded_as",
                     recorded, "columns", json_report_texts(contents->columns), "unwritten", rows,
                     "unwritten_count", (json_int_t) (MAX(contents->row_count, written) - written),
                     "held", pairing.held);
}

/* A new sheet for a table that could not be read: its last, or else an empty one. */
static json_t *
make_stale(json_t *last, const char *name)
{
    json_t *sheet = last != NULL
                        ? json_copy(last)
                        : json_pack("{s:s, s:s, s:[], s:[], s:i}", "name", name, "recorded_as",
                                    name, "columns", "unwritten", "unwritten_count", 0);

    json_object_set_new(sheet, "stale", json_true());
    return sheet;
}

/* A new object of the glance's sheets, by their tables' ids. */
static json_t *
make_sheets(const Lookup *lookup, const Glance *glance, json_t *last)
{
    json_t *sheets = json_object();
    const char *key;
    json_t *sheet;

    if (glance->tables == NULL)
    {
        json_object_foreach(last, key, sheet)
        {
            json_object_set_new(sheets, key, make_stale(sheet, NULL));
        }
        return sheets;
    }
    ptr_array_foreach(const Table, table, glance->tables)
    {
        g_autofree char *id = g_strdup_printf("%u", table->id);

        json_object_set_new(sheets, id,
                            table->contents != NULL
                                ? make_sheet(lookup, table, glance->events)
                                : make_stale(json_object_get(last, id), table->name));
    }
    return sheets;
}

json_t *
html_sheets(const Trace *trace)
{
    json_t *all = json_array();

    if (trace->glances == NULL)
        return all;

    g_auto(Lookup) lookup;
    g_autoptr(json_t) last = json_object();
    g_autoptr(json_t) given = json_object(); /* the same, each with its time */

    lookup_init(&lookup, trace);
    ptr_array_foreach(const Glance, glance, trace->glances)
    {
        json_t *sheets = make_sheets(&lookup, glance, last);
        const char *id;
        json_t *sheet;

        json_object_foreach(last, id, sheet)
        {
            if (!json_equal(sheet, json_object_get(sheets, id)))
                json_object_set_new(json_object_get(given, id), "until",
                                    json_integer(glance->events));
        }
        json_object_foreach(sheets, id, sheet)
        {
            if (json_equal(sheet, json_object_get(last, id)))
                continue;

            json_t *timed = json_copy(sheet);

            json_object_set_new(timed, "from", json_integer(glance->events));
            json_object_set(given, id, timed);
            json_array_append_new(all, timed);
        }
        json_decref(last);
        last = sheets;
    }
    return all;
}
