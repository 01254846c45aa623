/*
 * A census, as the engine's rows.  The server does not know which step took a lock.  A new
 * one is usually the work of the last step that its session was sent, but not always:
 *
 *  - a write's lock on an entry that it added or removed shows only when another meets it, so
 *    it is given the step at which the entry came or went;
 *  - an idle session inherits a gap lock when a record comes or goes, and that has no step.
 */
#include <string.h>

#include "engine/mysql/locks/status.h"
#include "engine/mysql/locks/survey.h"
#include "engine/mysql/locks/words.h"

#define HIDDEN_INDEX "GEN_CLUST_INDEX"

/* Named for each session.  A row that is found through an index has a lock there too. */
#define MAX_RECORD_LOCKS (3 * MAX_ROW_LOCKS)

/* A lock that is to be reported. */
typedef struct Item
{
    const ServerLock *lock;
    int session;
    Index *index;
    gboolean is_in_wait;
    Lock *row;
    gboolean is_placed; /* among its index's entries */
} Item;

typedef struct Look
{
    Survey *survey;
    const Sessions *sessions;
    SessionSet moved; /* since the last reading */
    GHashTable *lock_steps;
} Look;

/* Statements also lock their schema and the server as a whole, which only matters in a wait. */
static gboolean
is_worth_listing(const MyScratch *scratch, const ServerLock *lock)
{
    if (lock->reach == REACH_METADATA && !g_str_equal(lock->object_type, "TABLE"))
        return g_str_equal(lock->object_type, "USER LEVEL LOCK");
    return g_strcmp0(lock->schema, scratch->database) == 0 && *lock->name != '#';
}

static char *
name_hidden_row(Survey *survey, const ServerLock *lock)
{
    char *id = lock->fields->len > 0
                   ? column_decode(NULL, (KeyField *) (gpointer) lock->fields->data)
                   : g_strdup(lock->place);
    int number = GPOINTER_TO_INT(g_hash_table_lookup(survey->hidden_rows, id));

    if (number == 0)
        number = (int) g_hash_table_size(survey->hidden_rows) + 1;
    g_hash_table_insert(survey->hidden_rows, id, GINT_TO_POINTER(number));
    return g_strdup_printf("#%d", number);
}

/* Every page ends in a supremum.  The rows of a small table fit one, unless they are wide. */
static gboolean
is_on_last_page(const Census *census, const Item *item)
{
    const ServerLock *lock = item->lock;

    ptr_array_foreach(const ServerLock, other, census->locks)
        if (other->is_supremum && g_strcmp0(other->index, lock->index) == 0 &&
            g_str_equal(other->name, lock->name) &&
            g_strcmp0(other->partition, lock->partition) == 0 &&
            !g_str_equal(other->place, lock->place))
            return FALSE;
    return item->index == NULL || !item->index->table->is_large;
}

static int
find_step(const Look *look, const Item *item, const Entry *entry)
{
    const ServerLock *lock = item->lock;
    char *identity = g_strdup_printf("%d %d %s %s", item->session, lock->granted, item->row->mode,
                                     item->row->target);
    gpointer known;
    int step =
        look->moved & SESSION_BIT(item->session) ? look->survey->progress.steps[item->session] : 0;

    if (g_hash_table_lookup_extended(look->survey->lock_steps, identity, NULL, &known))
        step = GPOINTER_TO_INT(known);
    else if (lock->granted && lock->reach == REACH_UNLISTED)
        step = 0;
    else if (lock->granted && lock->reach == REACH_RECORD && g_str_equal(lock->mode, "X") &&
             entry != NULL && entry->is_live != entry->is_committed)
        step = entry->progress.steps[item->session];
    g_hash_table_insert(look->lock_steps, identity, GINT_TO_POINTER(step));
    return lock->granted ? step : look->survey->progress.steps[item->session];
}

static void
describe(const Look *look, const Census *census, Item *item)
{
    const ServerLock *lock = item->lock;
    gboolean is_hidden = g_strcmp0(lock->index, HIDDEN_INDEX) == 0;
    gboolean has_key = lock->index != NULL && !lock->is_supremum;
    Entry *entry = has_key && item->index != NULL ? index_find_entry(item->index, lock) : NULL;
    g_autofree char *key = !has_key        ? NULL
                           : entry != NULL ? g_strdup(entry->key)
                           : is_hidden     ? name_hidden_row(look->survey, lock)
                                           : index_name_key(item->index, lock);
    Whereabouts where = {key, is_hidden || (item->index != NULL && item->index->is_clustered),
                         lock->is_supremum && is_on_last_page(census, item)};

    if (entry != NULL)
        entry->is_locked = TRUE;
    item->is_placed = entry != NULL || where.is_last_page;
    item->row = words_describe(lock, where);
    item->row->step = find_step(look, item, entry);
}

/* The servers' own orders vary.  This is roughly that in which a statement takes its locks. */
static int
compare_items(gconstpointer a, gconstpointer b)
{
    const Item *left = a;
    const Item *right = b;
    const ServerLock *l = left->lock;
    const ServerLock *r = right->lock;
    int order[] = {left->session - right->session,
                   g_strcmp0(l->name, r->name),
                   (int) MAX(r->reach, REACH_UNLISTED) - (int) MAX(l->reach, REACH_UNLISTED),
                   g_strcmp0(l->partition, r->partition),
                   g_strcmp0(l->index, r->index),
                   l->is_supremum - r->is_supremum,
                   left->row != NULL ? strverscmp(left->row->key != NULL ? left->row->key : "",
                                                  right->row->key != NULL ? right->row->key : "")
                                     : strverscmp(l->place, r->place),
                   (int) l->reach - (int) r->reach,
                   strcmp(l->mode, r->mode),
                   r->granted - l->granted};

    for (gsize i = 0; i < G_N_ELEMENTS(order); i++)
        if (order[i] != 0)
            return order[i];
    return 0;
}

/* The sessions' locks, in order; of a deadlock's, only those in its waits. */
static GArray *
list_items(const Look *look, const Census *census, gboolean all)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_autoptr(GHashTable) in_waits = g_hash_table_new(NULL, NULL);

    ptr_array_foreach(ServerLock, lock, census->locks)
    {
        if (!lock->granted)
            g_hash_table_add(in_waits, lock);
        ptr_array_foreach(ServerLock, blocker, lock->blockers)
            g_hash_table_add(in_waits, blocker);
    }
    ptr_array_foreach(const ServerLock, lock, census->locks)
    {
        Item item = {lock,
                     sessions_find_thread(look->sessions, lock->thread),
                     indexes_find(look->survey->tables, lock->name, lock->index),
                     g_hash_table_contains(in_waits, lock),
                     NULL,
                     FALSE};

        if (item.session != NONE &&
            (item.is_in_wait ||
             (all && is_worth_listing(MY_SCRATCH(look->sessions->scratch), lock))))
            g_array_append_val(items, item);
    }
    g_array_sort(items, compare_items);
    return items;
}

static int
find_position(const GArray *items, const ServerLock *request)
{
    int position = 0;

    array_foreach(const Item, item, items)
        position += !item->lock->granted && item->lock->turn <= request->turn &&
                    g_str_equal(item->lock->place, request->place);
    return position;
}

/* Locks that read alike become one row.  Sets each item's row to the one that is kept. */
static void
add_rows(GArray *items, GPtrArray *rows)
{
    guint first = rows->len;
    g_autoptr(GPtrArray) twins = g_ptr_array_new();

    g_array_sort(items, compare_items);
    array_foreach(Item, item, items)
    {
        Item *last = item_index > 0 ? item - 1 : NULL;

        if (last != NULL && compare_items(last, item) == 0 &&
            g_str_equal(last->lock->place, item->lock->place))
        {
            g_ptr_array_add(twins, item->row);
            item->row = last->row;
            continue;
        }
        g_ptr_array_add(rows, item->row);
        item->row->id = (int) (rows->len - first);
    }
    view_free_rows(&lock_view, g_steal_pointer(&twins));
    array_foreach(const Item, request, items)
    {
        if (request->lock->granted)
            continue;
        request->row->queue_position = find_position(items, request->lock);
        array_foreach(const Item, item, items)
            if (g_ptr_array_find(request->lock->blockers, item->lock, NULL) &&
                !g_ptr_array_find(request->row->blocked_by, GINT_TO_POINTER(item->row->id), NULL))
                g_ptr_array_add(request->row->blocked_by, GINT_TO_POINTER(item->row->id));
    }
}

/* Each member waits for the next.  MariaDB also lists what else was in the way. */
static void
keep_cycle(Census *census)
{
    array_foreach(const Holder, holder, census->holders)
    {
        ServerLock *request = census_find_request(census, holder->thread);
        int next = g_array_index(census->holders, Holder, (holder_index + 1) % census->holders->len)
                       .thread;
        ServerLock *kept = NULL;

        if (request == NULL)
            continue;
        ptr_array_foreach(ServerLock, blocker, request->blockers)
            if (blocker->thread == next && (kept == NULL || (blocker->granted && !kept->granted)))
                kept = blocker;
        g_ptr_array_set_size(request->blockers, 0);
        g_ptr_array_add(
            request->blockers,
            kept != NULL ? kept : census_add_beside(census, request, next, REACH_UNLISTED, ""));
    }
}

/* This comes before the entries are read again, as the victim's have since been undone. */
static gboolean
read_deadlock(const Look *look, GPtrArray *rows, GError **error)
{
    MyLocks *locks = MY_SCRATCH(look->sessions->scratch)->locks;
    g_autofree char *status = status_fetch(look->sessions->scratch->observer, error);
    g_autofree char *section = status != NULL ? status_find_deadlock(status) : NULL;
    g_autoptr(Census) census = census_new();

    if (section == NULL || g_strcmp0(section, locks->deadlock) == 0)
        return status != NULL;

    int victim = sessions_find_thread(look->sessions, status_read_deadlock(section, census));

    g_free(locks->deadlock);
    locks->deadlock = g_steal_pointer(&section);
    if (victim == NONE || !(look->moved & SESSION_BIT(victim)) ||
        !look->sessions->connections[victim]->news.deadlocked)
        return TRUE;
    census_link_innodb(census);
    keep_cycle(census);

    g_autoptr(GArray) items = list_items(look, census, FALSE);

    array_foreach(Item, item, items)
        describe(look, census, item);
    add_rows(items, rows);
    array_foreach(const Item, item, items)
        if (item->session == victim)
            item->row->queue_position = NONE;
    return TRUE;
}

/* Keeps the first of each session's record locks, and counts the rest. */
static GArray *
name_some(const Look *look, const Census *census, guint *unnamed)
{
    g_autoptr(GArray) items = list_items(look, census, TRUE);
    GArray *named = g_array_new(FALSE, FALSE, sizeof(Item));
    guint counts[SCENARIO_MAX_SESSIONS] = {0};

    array_foreach(Item, item, items)
    {
        if (item->lock->index != NULL && ++counts[item->session] > MAX_RECORD_LOCKS &&
            !item->is_in_wait)
        {
            unnamed[item->session]++;
            continue;
        }
        describe(look, census, item);
        g_array_append_val(named, *item);
    }
    return named;
}

static void
add_rest(const Look *look, const Census *census, const guint *unnamed, GPtrArray *rows)
{
    for (guint i = 0; i < look->sessions->count; i++)
    {
        const Connection *connection = look->sessions->connections[i];
        gboolean is_cut = census->is_cut && (connection->busy || connection->in_transaction);

        array_foreach(const Holder, holder, census->holders)
            is_cut |= holder->thread == connection->pid && holder->is_cut;
        if (is_cut || unnamed[i] > 0)
            g_ptr_array_add(rows, words_describe_rest(connection->pid, is_cut ? 0 : unnamed[i]));
    }
}

/* An index is drawn only if every lock on it has a place in the picture. */
static gboolean
can_draw(const GArray *items, const guint *unnamed, const Index *index, gboolean *is_locked)
{
    array_foreach(const Item, item, items)
    {
        if (item->index == NULL || item->index->table != index->table)
            continue;
        *is_locked = TRUE;
        if (item->lock->partition != NULL || unnamed[item->session] > 0 ||
            (item->index == index && !item->is_placed))
            return FALSE;
    }
    return TRUE;
}

static void
add_indexes(const Look *look, const GArray *items, const guint *unnamed, json_t *indexes)
{
    ptr_array_foreach(const IndexedTable, table, look->survey->tables)
    {
        int stalled[SCENARIO_MAX_SESSIONS] = {0};

        array_foreach(const Item, item, items)
            if (!item->lock->granted && item->index != NULL && item->index->table == table &&
                !item->index->is_clustered)
                stalled[item->session] = item->row->step;
        ptr_array_foreach(Index, index, table->indexes)
        {
            gboolean is_locked = FALSE;
            json_t *picture = can_draw(items, unnamed, index, &is_locked) && is_locked
                                  ? index_describe(index, look->survey->reader, stalled)
                                  : NULL;

            if (picture != NULL)
                json_array_append_new(indexes, picture);
        }
    }
}

/* Returns whether any that moved met a deadlock. */
static gboolean
follow_sessions(Look *look)
{
    Survey *survey = look->survey;
    gboolean met_deadlock = FALSE;

    look->moved = survey->busy;
    survey->busy = survey->progress.sent = 0;
    for (guint i = 0; i < look->sessions->count; i++)
    {
        const Connection *connection = look->sessions->connections[i];

        if (MY(connection)->step != 0 && MY(connection)->step != survey->progress.steps[i])
        {
            survey->progress.steps[i] = MY(connection)->step;
            survey->progress.sent |= SESSION_BIT(i);
            look->moved |= SESSION_BIT(i);
        }
        survey->busy |= connection->busy ? SESSION_BIT(i) : 0;
        met_deadlock |= (look->moved & SESSION_BIT(i)) && connection->news.deadlocked;
    }
    return met_deadlock;
}

gboolean
locks_read(Scratch *scratch, LockReading *reading, GError **error)
{
    g_autoptr(GHashTable) steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Look look = {survey_get(MY_SCRATCH(scratch)->locks, error), reading->sessions, 0, steps};
    g_autoptr(Census) census = NULL;
    guint unnamed[SCENARIO_MAX_SESSIONS] = {0};

    if (look.survey == NULL ||
        (follow_sessions(&look) && !read_deadlock(&look, reading->deadlocks, error)) ||
        (census = watch_take_census(look.sessions, TRUE, error)) == NULL)
        return FALSE;
    g_hash_table_remove_all(steps);
    survey_read_tables(look.survey, census);

    g_autoptr(GArray) items = name_some(&look, census, unnamed);

    add_rows(items, reading->locks);
    add_rest(&look, census, unnamed, reading->locks);
    add_indexes(&look, items, unnamed, reading->indexes);
    while (look.survey->plans->len > 0)
        g_ptr_array_add(reading->plans, g_ptr_array_steal_index(look.survey->plans, 0));
    g_hash_table_unref(look.survey->lock_steps);
    look.survey->lock_steps = g_steal_pointer(&steps);
    return TRUE;
}
