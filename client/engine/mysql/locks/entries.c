/*
 * The contents of indexes, worked out from their tables' rows.  Only the server knows its
 * collations, so it is given the keys to sort.
 */
#include "engine/mysql/locks/indexes.h"

#include <string.h>

#define MAX_ROWS 100
#define PAGE_BYTES 15000
#define ROW_OVERHEAD 20
#define MAX_SHOWN_LENGTH 40

static char *
identify(const GPtrArray *values)
{
    GString *text = g_string_new(NULL);

    ptr_array_foreach(const char, value, values)
        g_string_append_printf(text, "%d:%s", value != NULL ? (int) strlen(value) : NONE,
                               value != NULL ? value : "");
    return g_string_free(text, FALSE);
}

static const IndexColumn *
column_at(const Index *index, guint field)
{
    return index != NULL && field < index->parts->len
               ? g_array_index(index->parts, KeyPart, field).column
               : NULL;
}

static void
append_value(GString *text, const IndexColumn *column, const char *value)
{
    g_string_append_printf(text, "%s%s%s%s", text->len > 0 ? ", " : "",
                           column != NULL ? column->name : "", column != NULL ? "=" : "",
                           value != NULL ? value : "NULL");
}

static char *
name_key(const Index *index, const GPtrArray *values)
{
    GString *text = g_string_new(NULL);

    ptr_array_foreach(const char, value, values)
        append_value(text, column_at(index, value_index), value);
    return g_string_free(text, FALSE);
}

/* Takes over the values. */
static Entry *
add_entry(Index *index, GPtrArray *values)
{
    g_autofree char *identity = identify(values);
    Entry *entry = g_hash_table_lookup(index->entries, identity);

    if (entry != NULL)
    {
        g_ptr_array_unref(values);
        return entry;
    }
    entry = g_new(Entry, 1);
    *entry = (Entry){.values = values, .key = name_key(index, values)};
    g_hash_table_insert(index->entries, g_steal_pointer(&identity), entry);
    g_clear_pointer(&index->order, g_ptr_array_unref);
    return entry;
}

static gboolean
can_be_ordered(const Index *index)
{
    array_foreach(const KeyPart, part, index->parts)
        if (part->column == NULL || part->column->storage == STORED_OPAQUE)
            return FALSE;
    return ((const Index *) index->table->indexes->pdata[0])->is_clustered;
}

static char *
name_rest(const Index *index, char *const *row)
{
    GString *text = g_string_new(NULL);

    ptr_array_foreach(const IndexColumn, column, index->table->columns)
    {
        gboolean in_key = FALSE;
        g_autofree char *value = column_from_row(column, row[column_index], MAX_SHOWN_LENGTH);
        g_autofree char *whole = column_from_row(column, row[column_index], 0);
        g_autofree char *shown =
            g_strconcat(value, g_strcmp0(value, whole) != 0 ? CUT_VALUE : "", NULL);

        array_foreach(const KeyPart, part, index->parts)
            in_key |= part->column == column && part->prefix == 0;
        if (!in_key)
            append_value(text, column, shown);
    }
    return g_string_free(text, FALSE);
}

/* A new set of the entries that the rows have. */
static GHashTable *
add_rows(Index *index, const Result *result)
{
    GHashTable *found = g_hash_table_new(NULL, NULL);

    ptr_array_foreach(const GPtrArray, row, result->rows)
    {
        GPtrArray *values = g_ptr_array_new_with_free_func(g_free);

        array_foreach(const KeyPart, part, index->parts)
            g_ptr_array_add(
                values, column_from_row(part->column, row->pdata[part->position], part->prefix));

        Entry *entry = add_entry(index, values);

        g_free(entry->rest);
        entry->rest = name_rest(index, (char **) row->pdata);
        g_hash_table_add(found, entry);
    }
    return found;
}

static void
update_entries(Index *index, const Result *committed_rows, const Result *rows,
               const Progress *progress)
{
    g_autoptr(GHashTable) committed = add_rows(index, committed_rows);
    g_autoptr(GHashTable) live = add_rows(index, rows);
    GHashTableIter iterator;
    Entry *entry;

    g_hash_table_iter_init(&iterator, index->entries);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *) &entry))
    {
        if (entry->is_live != g_hash_table_contains(live, entry))
            entry->progress = *progress;
        entry->is_live = g_hash_table_contains(live, entry);
        entry->is_committed = g_hash_table_contains(committed, entry);
        entry->was_committed |= entry->is_committed;
        entry->is_locked = FALSE;
    }
}

/* Roughly the bytes that the rows take in a page. */
static gsize
measure(const Result *result)
{
    gsize size = 0;

    ptr_array_foreach(const GPtrArray, row, result->rows)
    {
        size += ROW_OVERHEAD;
        ptr_array_foreach(const char, value, row)
            size += value != NULL ? MAX(strlen(value), sizeof(gint64)) : 0;
    }
    return size;
}

void
indexes_read_entries(IndexedTable *table, Connection *reader, const Progress *progress)
{
    g_autoptr(GString) query = g_string_new("SELECT ");
    g_autofree char *name = my_quote_name(table->name);

    table->is_read = FALSE;
    if (table->indexes->len == 0 || !((Index *) table->indexes->pdata[0])->is_clustered)
        return;
    ptr_array_foreach(const IndexColumn, column, table->columns)
    {
        g_string_append(query, column_index > 0 ? ", " : "");
        column_append_selection(query, column);
    }

    /* Only the clustered index has the row of an insert that waits at another. */
    g_string_append_printf(query, " FROM %s USE INDEX () LIMIT %d", name, MAX_ROWS + 1);

    g_autoptr(Reply) reply =
        connection_query(reader, NULL, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; %s; %s",
                         query->str, query->str);
    const Result *committed = reply != NULL ? reply->results->pdata[1] : NULL;

    table->is_read =
        reply != NULL && MAX(committed->rows->len, reply_result(reply)->rows->len) <= MAX_ROWS;
    if (reply != NULL)
        table->is_large = !table->is_read || measure(reply_result(reply)) > PAGE_BYTES;
    ptr_array_foreach(Index, index, table->indexes)
        if (table->is_read && can_be_ordered(index))
            update_entries(index, committed, reply_result(reply), progress);
}

/* A record of the clustered index goes on with the rest of its row. */
static GPtrArray *
decode_key(const Index *index, const ServerLock *lock, gboolean *is_cut)
{
    GPtrArray *values = g_ptr_array_new_with_free_func(g_free);

    *is_cut = FALSE;
    array_foreach(const KeyField, field, lock->fields)
    {
        if (index != NULL && field_index >= index->parts->len)
            break;

        char *value = column_decode(column_at(index, field_index), field);

        *is_cut |= field->is_cut && g_str_has_suffix(value, CUT_VALUE);
        g_ptr_array_add(values, value);
    }
    return values;
}

static gboolean
could_be(const GPtrArray *values, const ServerLock *lock, const Entry *entry)
{
    ptr_array_foreach(const char, value, values)
    {
        const char *whole = entry->values->pdata[value_index];

        if (g_strcmp0(value, whole) != 0 &&
            !(g_array_index(lock->fields, KeyField, value_index).is_cut && whole != NULL &&
              g_str_has_suffix(value, CUT_VALUE) &&
              strncmp(value, whole, strlen(value) - strlen(CUT_VALUE)) == 0))
            return FALSE;
    }
    return TRUE;
}

Entry *
index_find_entry(Index *index, const ServerLock *lock)
{
    gboolean is_cut;
    g_autoptr(GPtrArray) values = decode_key(index, lock, &is_cut);
    GHashTableIter iterator;
    Entry *entry;
    Entry *found = NULL;

    if (!index->table->is_read || !can_be_ordered(index) || values->len != index->parts->len)
        return NULL;
    if (!is_cut)
        return add_entry(index, g_steal_pointer(&values));
    g_hash_table_iter_init(&iterator, index->entries);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *) &entry))
    {
        if (!could_be(values, lock, entry))
            continue;
        if (found != NULL)
            return NULL;
        found = entry;
    }
    return found;
}

char *
index_name_key(const Index *index, const ServerLock *lock)
{
    gboolean is_cut;
    g_autoptr(GPtrArray) values = decode_key(index, lock, &is_cut);

    return name_key(index, values);
}

/* Keys that the collation takes for equal, as after an update of a letter's case, go by bytes. */
static int
compare_keys(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Entry *const *) a)->key, (*(Entry *const *) b)->key);
}

static GPtrArray *
sort_entries(const Index *index, Connection *reader)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_autoptr(GString) sql = g_string_new(NULL);
    GHashTableIter iterator;
    gpointer next;

    g_hash_table_iter_init(&iterator, index->entries);
    while (g_hash_table_iter_next(&iterator, NULL, &next))
        g_ptr_array_add(entries, next);
    if (entries->len < 2)
        return g_steal_pointer(&entries);
    g_ptr_array_sort(entries, compare_keys);
    ptr_array_foreach(const Entry, entry, entries)
    {
        g_string_append_printf(sql, "%sSELECT %u", entry_index > 0 ? " UNION ALL " : "",
                               entry_index);
        ptr_array_foreach(const char, value, entry->values)
        {
            g_string_append(sql, ", ");
            column_append_sortable(sql, column_at(index, value_index), value);
            g_string_append_printf(sql, " AS c%u", value_index);
        }
    }
    g_string_append(sql, " ORDER BY ");
    array_foreach(const KeyPart, part, index->parts)
        g_string_append_printf(sql, "c%u%s, ", part_index, part->descends ? " DESC" : "");

    g_autoptr(Reply) reply = connection_query(reader, NULL, "%s1", sql->str);
    GPtrArray *order = reply != NULL ? g_ptr_array_new() : NULL;

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
        g_ptr_array_add(order, entries->pdata[number_of(result_value(reply_result(reply), i, 0))]);
    return order;
}

/*
 * An insert that is rolled back takes its entry with it.  One that waits at a secondary index
 * has its row in the clustered index, but not yet in that one.
 */
static gboolean
is_present(const Index *index, const Entry *entry, const int *stalled)
{
    if (entry->was_committed || entry->is_locked)
        return TRUE;
    for (guint i = 0; !index->is_clustered && i < SCENARIO_MAX_SESSIONS; i++)
        if ((entry->progress.sent & SESSION_BIT(i)) && entry->progress.steps[i] == stalled[i])
            return FALSE;
    return entry->is_live;
}

json_t *
index_describe(Index *index, Connection *reader, const int *stalled)
{
    if (!index->table->is_read || !can_be_ordered(index) ||
        (index->order == NULL && (index->order = sort_entries(index, reader)) == NULL))
        return NULL;

    json_t *entries = json_array();

    ptr_array_foreach(const Entry, entry, index->order)
        if (is_present(index, entry, stalled))
            json_array_append_new(entries, json_pack("{s:s, s:s, s:s}", "key", entry->key, "rest",
                                                     entry->is_live ? entry->rest : "", "state",
                                                     !entry->is_live       ? "deleted"
                                                     : entry->is_committed ? "committed"
                                                                           : "uncommitted"));
    return json_pack("{s:s, s:s, s:o}", "table", index->table->name, "index", index->name,
                     "entries", entries);
}
