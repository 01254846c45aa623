/*
 * InnoDB's rules only propose a view.  It is believed once the shadow, given those rows, answers
 * as the real statement did, and writes what the observer then saw.
 *
 * A plain read sees the dirty rows at READ UNCOMMITTED, and its transaction's snapshot at
 * REPEATABLE READ.  Anything else sees the latest commits.  But a statement that waited may have
 * passed a row before it changed, and a subquery of a locking statement may read without a lock.
 * So if the usual view fails, others are tried, the nearest first.  Where several statements
 * were released together, so is each of their orders.
 */
#include "engine/mysql/graph/views.h"

#include <string.h>

#include "containers.h"

/* Views tried in one interval. */
#define MAX_VIEWS 2000
#define MAX_CLOCKS 8

typedef struct Search
{
    History *history;
    GPtrArray *left; /* the statements that have no view yet */
    const Interval *interval;
    guint now;
    gboolean only_usual;
    int budget;
} Search;

/* Another version that a statement may have seen. */
typedef struct Option
{
    Row *row;
    const Change *change;
    gboolean skipped;
} Option;

static gboolean explain_rest(Search *search);

void
views_end_txn(History *history, Txn *txn, guint now, gboolean commits)
{
    txn->ended = now;
    if (!commits)
        return;
    g_ptr_array_add(history->committed, txn);
    txn->commit_position = (int) history->committed->len;
}

static gboolean
may_write(const Action *action, const Row *row)
{
    const Reach *reach = &action->entry->traits->reach;

    return action->txn != NULL && reach->writes && (reach->tables & row->table->bit);
}

/* A statement that is blocked, and may have written the row before it came to wait; or NULL. */
static Action *
blocked_writer(const History *history, const Row *row, const Change *newest)
{
    const Txn *holder =
        newest != NULL && newest->action->txn->ended == 0 ? newest->action->txn : NULL;

    ptr_array_foreach(Action, action, history->actions)
        if (action->ended == 0 && may_write(action, row) &&
            (holder == NULL || holder == action->txn))
            return action;
    return NULL;
}

static const Change *
newest_of(const History *history, const Row *row)
{
    const Chain *chain = history_chain(history, row);

    return chain != NULL ? chain_newest(chain) : NULL;
}

static gboolean
is_unexplained(const Search *search, const Row *row)
{
    return (search->interval->observed & row->table->bit) &&
           state_get(search->interval->rows, row) != image_of(row, newest_of(search->history, row));
}

static const Row *
find_stray_row(const Search *search)
{
    const History *history = search->history;

    for (guint i = 0; search->interval->observed != 0 && i < history->store->rows->len; i++)
    {
        const Row *row = history->store->rows->pdata[i];

        if (is_unexplained(search, row) && !blocked_writer(history, row, newest_of(history, row)))
            return row;
    }
    return NULL;
}

static Change *
live_partial(const Chain *chain)
{
    for (guint i = 0; chain != NULL && i < chain->changes->len; i++)
    {
        Change *change = chain->changes->pdata[i];

        if (change->partial && change->undoer == NULL)
            return change;
    }
    return NULL;
}

static int
compare_ids(gconstpointer a, gconstpointer b)
{
    return (*(const guint64 *) a > *(const guint64 *) b) -
           (*(const guint64 *) a < *(const guint64 *) b);
}

/* The automatic values that it drew are those of the new rows that nothing explains yet. */
static char *
list_ids(const Search *search, const Relation *table)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(guint64));
    GString *text = g_string_new(NULL);
    guint64 unused = 1;

    ptr_array_foreach(const Row, row, search->history->store->rows)
    {
        const Image *known = image_of(row, newest_of(search->history, row));
        const Change *partial = live_partial(history_chain(search->history, row));
        gboolean is_new = known == NULL && is_unexplained(search, row) &&
                          (partial == NULL || partial->action->ended != 0);
        const Image *image = is_new ? state_get(search->interval->rows, row) : known;

        if (row->table != table || image == NULL || image->cells[table->counter] == NULL ||
            *image->cells[table->counter] == '-')
            continue;

        guint64 id = g_ascii_strtoull(image->cells[table->counter], NULL, 10);

        unused = MAX(unused, id + 1);
        if (is_new)
            g_array_append_val(ids, id);
    }
    g_array_sort(ids, compare_ids);
    g_array_append_val(ids, unused);
    while (ids->len > 1 && g_array_index(ids, guint64, ids->len - 2) == --unused)
        g_array_set_size(ids, ids->len - 1);
    array_foreach(const guint64, id, ids)
        g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, id_index > 0 ? "," : "", *id);
    return g_string_free(text, FALSE);
}

static void
add_clock(Arena *arena, GPtrArray *clocks, const char *value)
{
    if (value == NULL || strlen(value) < strlen("2000-01-01 00:00:00") || value[4] != '-' ||
        value[strspn(value, "0123456789-:. ")] != '\0' || clocks->len >= MAX_CLOCKS)
        return;

    char *clock = arena_printf(arena, "UNIX_TIMESTAMP('%s')", value);

    if (!g_ptr_array_find_with_equal_func(clocks, clock, g_str_equal, NULL))
        g_ptr_array_add(clocks, clock);
}

/* The server's time is known to the second, or better from what the statement did with it. */
static GPtrArray *
list_clocks(const Search *search, const Action *action)
{
    Arena *arena = search->history->arena;
    const Entry *entry = action->entry;
    GPtrArray *clocks = g_ptr_array_new();

    if (!entry->traits->reach.clock)
    {
        g_ptr_array_add(clocks, NULL);
        return clocks;
    }
    for (gint64 time = entry->sent_at; time <= MIN(entry->ended_at, entry->sent_at + 1); time++)
        g_ptr_array_add(clocks, arena_printf(arena, "%" G_GINT64_FORMAT, time));
    for (guint i = 0; i < entry->values->len; i++)
        add_clock(arena, clocks, entry->values->pdata[i]);
    ptr_array_foreach(const Row, row, search->history->store->rows)
    {
        const Image *image =
            is_unexplained(search, row) ? state_get(search->interval->rows, row) : NULL;

        for (guint i = 0; image != NULL && i < row->table->columns->len; i++)
            if (images_differ_at(image, image_of(row, newest_of(search->history, row)), i))
                add_clock(arena, clocks, image->cells[i]);
    }
    return clocks;
}

/* Takes the view, if it gives the real answer and the statements that are left then find theirs. */
static gboolean
try_view(Search *search, Action *action)
{
    History *history = search->history;
    const Entry *entry = action->entry;
    Txn *txn = action->txn;
    const Effect *effect =
        --search->budget >= 0 ? shadow_try(history->shadow, &action->trial, action->state) : NULL;

    if (effect == NULL || !effect->possible || effect->answer != entry->answer)
        return FALSE;
    action->overwrote_unseen = FALSE;
    array_foreach(const Written, written, effect->written)
    {
        Change *change = history_add_change(history, action, written->row, written->image);

        action->overwrote_unseen |=
            image_of(change->row, change->previous) != state_get(action->state, change->row);
        g_ptr_array_add(action->changes, change);
    }
    if (!entry->in_transaction)
        views_end_txn(history, txn, search->now, entry->error == 0);
    action->effect = effect;
    if (explain_rest(search))
        return TRUE;

    action->effect = NULL;
    if (txn_committed(txn))
        g_ptr_array_remove(history->committed, txn);
    txn->ended = txn->commit_position = 0;
    ptr_array_foreach(Change, change, action->changes)
        g_ptr_array_remove(history_chain(history, change->row)->changes, change);
    g_ptr_array_set_size(action->changes, 0);
    return FALSE;
}

static void
see(Action *action, const Row *row, const Change *change)
{
    if (row->index >= action->seen->len)
        g_ptr_array_set_size(action->seen, (int) row->index + 1);
    action->seen->pdata[row->index] = (Change *) change;
    state_set(action->state, row, image_of(row, change));
}

static void
see_tables(const History *history, Action *action, TableSet tables, int horizon)
{
    ptr_array_foreach(const Chain, chain, history->chains)
        if (tables & chain->row->table->bit)
            see(action, chain->row, chain_at(chain, action->txn, horizon));
}

/* Tries each way of taking so many more of the options, from the first on. */
static gboolean
try_options(Search *search, Action *action, const GArray *options, guint first, guint count)
{
    if (count == 0)
        return try_view(search, action);
    for (guint i = first; i + count <= options->len && search->budget > 0; i++)
    {
        const Option *option = &g_array_index(options, Option, i);
        const Change *usual = action_saw(action, option->row);
        guint next = i + 1;

        while (next < options->len && g_array_index(options, Option, next).row == option->row)
            next++;
        see(action, option->row, option->change);
        if (option->skipped)
        {
            state_set(action->state, option->row, NULL);
            g_ptr_array_add(action->skipped, option->row);
        }
        if (try_options(search, action, options, next, count - 1))
            return TRUE;
        if (option->skipped)
            g_ptr_array_remove(action->skipped, option->row);
        see(action, option->row, usual);
    }
    return FALSE;
}

static void
add_option(GArray *options, const Action *action, Row *row, const Change *change)
{
    const Image *image = image_of(row, change);

    for (guint i = options->len; i-- > 0 && g_array_index(options, Option, i).row == row;)
        if (image_of(row, g_array_index(options, Option, i).change) == image)
            return;
    if (image != state_get(action->state, row))
        g_array_append_vals(options, &(Option){row, change, FALSE}, 1);
}

/* Whether another transaction's version was there, uncommitted, while the statement ran. */
static gboolean
was_dirty_for(const Change *change, const Action *action)
{
    const Txn *writer = change->action->txn;

    return writer != action->txn && (writer->ended == 0 || writer->ended >= action->sent) &&
           (change->undoer == NULL || change->undoer->ended == 0 ||
            change->undoer->ended >= action->sent);
}

static GArray *
list_options(const History *history, const Action *action)
{
    const Reach *reach = &action->entry->traits->reach;
    const Txn *txn = action->txn;
    int oldest =
        txn->snapshot != NULL ? txn->snapshot->commits_when_sent : action->commits_when_sent;
    GArray *options = g_array_new(FALSE, FALSE, sizeof(Option));

    ptr_array_foreach(Row, row, history->store->rows)
    {
        const Chain *chain = history_chain(history, row);

        if (!(reach->tables & row->table->bit))
            continue;
        if (chain != NULL)
        {
            add_option(options, action, row, chain_at(chain, txn, HORIZON_LATEST));
            for (int horizon = (int) history->committed->len; horizon >= oldest; horizon--)
                add_option(options, action, row, chain_at(chain, txn, horizon));
            ptr_array_foreach(const Change, change, chain->changes)
                if (txn->level == LEVEL_READ_UNCOMMITTED && was_dirty_for(change, action))
                    add_option(options, action, row, change);
        }
        if (reach->skips && state_get(action->state, row) != NULL)
            g_array_append_vals(options, &(Option){row, action_saw(action, row), TRUE}, 1);
    }
    return options;
}

static gboolean
try_views(Search *search, Action *action, int usual, int unlocked)
{
    const History *history = search->history;
    TableSet tables = action->entry->traits->reach.tables;

    action->mixed = FALSE;
    see_tables(history, action, tables, usual);
    if (try_view(search, action))
        return TRUE;
    if (search->only_usual)
        return FALSE;
    action->mixed = TRUE;
    ptr_array_foreach(const Relation, table, history->store->tables)
    {
        if (unlocked == usual || !(tables & table->bit))
            continue;
        see_tables(history, action, table->bit, unlocked);
        if (try_view(search, action))
            return TRUE;
        see_tables(history, action, table->bit, usual);
    }

    g_autoptr(GArray) options = list_options(history, action);

    for (guint count = 1; count <= options->len; count++)
        if (try_options(search, action, options, 0, count))
            return TRUE;
    return FALSE;
}

static void
prepare(const Search *search, Action *action)
{
    Arena *arena = search->history->arena;
    const Reach *reach = &action->entry->traits->reach;
    const GPtrArray *tables = search->history->store->tables;

    action->seen = arena_array(arena);
    action->state = arena_array(arena);
    action->changes = arena_array(arena);
    action->skipped = reach->skips ? arena_array(arena) : NULL;
    action->locks = reach->writes || reach->locks ||
                    (action->txn->level == LEVEL_SERIALIZABLE && action->entry->in_transaction);
    if (!reach->writes)
        return;
    action->trial.next_ids = arena_keep(arena, g_new0(const char *, tables->len), g_free);
    ptr_array_foreach(const Relation, table, tables)
        if (table->counter != NONE && (reach->tables & table->bit))
            action->trial.next_ids[table->index] =
                arena_keep(arena, list_ids(search, table), g_free);
}

static gboolean
explain(Search *search, Action *action)
{
    History *history = search->history;
    Txn *txn = action->txn;
    int latest = (int) history->committed->len;

    prepare(search, action);

    g_autoptr(GPtrArray) clocks = list_clocks(search, action);
    int unlocked = txn->level == LEVEL_READ_UNCOMMITTED ? HORIZON_DIRTY
                   : txn->snapshot != NULL              ? txn->snapshot->horizon
                                                        : latest;

    action->horizon = action->locks ? latest : unlocked;
    for (guint i = 0; i < clocks->len; i++)
    {
        action->trial.clock = clocks->pdata[i];
        if (!try_views(search, action, action->locks ? HORIZON_LATEST : unlocked, unlocked))
            continue;
        if (txn->level == LEVEL_REPEATABLE_READ && txn->snapshot == NULL && txn->ended == 0 &&
            shadow_takes_snapshot(history->shadow, &action->trial, action->state))
        {
            txn->snapshot = action;
            action->horizon = action->mixed ? action->commits_when_sent : latest;
        }
        return TRUE;
    }
    return FALSE;
}

static gboolean
explain_rest(Search *search)
{
    if (search->left->len == 0)
        return find_stray_row(search) == NULL;
    for (guint i = 0; i < search->left->len && search->budget > 0; i++)
    {
        Action *action = g_ptr_array_remove_index(search->left, i);
        gboolean explained = explain(search, action);

        g_ptr_array_insert(search->left, (int) i, action);
        if (explained)
            return TRUE;
    }
    return FALSE;
}

/* A partial version that is gone was written by a statement that has failed, if one has. */
static void
retire(const Search *search, Change *partial)
{
    ptr_array_foreach(Action, action, search->history->actions)
        if (partial->action->ended == 0 && action->ended == search->now &&
            action->entry->error != 0 && may_write(action, partial->row))
            partial->action = action;
    partial->undoer = partial->action;
}

static void
settle_partial(const Search *search, Row *row)
{
    History *history = search->history;
    const Chain *chain = history_chain(history, row);
    Change *partial = live_partial(chain);
    gboolean observed = (search->interval->observed & row->table->bit) != 0;

    for (guint i = 0; partial != NULL && i < chain->changes->len; i++)
    {
        Change *change = chain->changes->pdata[i];

        if (!change->partial && change->action->ended == search->now &&
            change->action->sent < search->now && change->image == partial->image)
        {
            partial->becomes = change;
            g_ptr_array_remove(chain->changes, g_steal_pointer(&partial));
        }
    }
    if (partial != NULL && (observed ? !is_unexplained(search, row) ||
                                           partial->image != state_get(search->interval->rows, row)
                                     : partial->action->ended != 0))
        retire(search, g_steal_pointer(&partial));
    if (partial == NULL && is_unexplained(search, row))
        history_add_change(history, blocked_writer(history, row, newest_of(history, row)), row,
                           state_get(search->interval->rows, row))
            ->partial = TRUE;
}

static void
report_gap(const Search *search)
{
    History *history = search->history;
    const Row *stray = find_stray_row(search);

    ptr_array_foreach(Action, action, search->left)
    {
        if (action->state == NULL)
            continue;

        const Effect *effect = shadow_try(history->shadow, &action->trial, action->state);

        if (effect->error != 0 && effect->error != action->entry->error)
            history_gap(history, action, "could not be repeated in the shadow database: %s",
                        effect->message);
        else if (effect->answer != action->entry->answer || action_index + 1 == search->left->len)
            history_gap(history, action,
                        "could not be repeated: no versions of the rows give what it %s",
                        effect->answer != action->entry->answer ? "returned" : "wrote");
    }
    history_gap(history, history->actions->pdata[history->actions->len - 1],
                "was followed by a change to %s that no statement explains",
                stray != NULL ? stray->table->name : "a table");
}

void
views_explain(History *history, GPtrArray *actions, const Interval *interval, guint now)
{
    Search search = {history, actions, interval, now, TRUE, MAX_VIEWS};

    if (!explain_rest(&search))
    {
        search = (Search){history, actions, interval, now, FALSE, MAX_VIEWS};
        if (!explain_rest(&search))
        {
            report_gap(&search);
            return;
        }
    }
    ptr_array_foreach(Row, row, history->store->rows)
        settle_partial(&search, row);
}
