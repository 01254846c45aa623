/*
 * The definitions of indexes.  entries.c has their contents.
 */
#include "engine/mysql/locks/indexes.h"

#define COLUMNS_SQL                                                                                \
    "SELECT table_name, " COLUMN_FACTS " FROM information_schema.columns"                          \
    " WHERE table_schema = database() ORDER BY ordinal_position"

#define PARTS_SQL                                                                                  \
    "SELECT table_name, index_name, column_name, sub_part, collation, non_unique, nullable,"       \
    " index_type, seq_in_index FROM information_schema.statistics"                                 \
    " WHERE table_schema = database() AND index_type IN ('BTREE', 'HASH')"

enum
{
    TABLE,
    INDEX,
    COLUMN,
    PREFIX,
    DIRECTION,
    NON_UNIQUE,
    NULLABLE,
    TYPE,
    POSITION
};

static void
entry_free(gpointer data)
{
    Entry *entry = data;

    g_ptr_array_unref(entry->values);
    g_free(entry->key);
    g_free(entry->rest);
    g_free(entry);
}

static void
index_free(gpointer data)
{
    Index *index = data;

    g_free(index->name);
    g_array_unref(index->parts);
    g_hash_table_unref(index->entries);
    g_clear_pointer(&index->order, g_ptr_array_unref);
    g_free(index);
}

static void
table_free(gpointer data)
{
    IndexedTable *table = data;

    g_free(table->name);
    g_ptr_array_unref(table->indexes);
    g_ptr_array_unref(table->columns);
    g_free(table);
}

static IndexedTable *
find_table(const GPtrArray *tables, const char *name)
{
    for (guint i = 0; tables != NULL && i < tables->len; i++)
        if (g_strcmp0(((IndexedTable *) tables->pdata[i])->name, name) == 0)
            return tables->pdata[i];
    return NULL;
}

Index *
indexes_find(const GPtrArray *tables, const char *table_name, const char *name)
{
    const IndexedTable *table = find_table(tables, table_name);

    if (table != NULL)
        ptr_array_foreach(Index, index, table->indexes)
            if (g_strcmp0(index->name, name) == 0)
                return index;
    return NULL;
}

static void
add_column(GPtrArray *tables, char *const *row)
{
    IndexedTable *table = find_table(tables, row[TABLE]);

    if (table == NULL)
    {
        table = g_new(IndexedTable, 1);
        *table = (IndexedTable){g_strdup(row[TABLE]), g_ptr_array_new_with_free_func(column_free),
                                g_ptr_array_new_with_free_func(index_free), FALSE, FALSE};
        g_ptr_array_add(tables, table);
    }
    g_ptr_array_add(table->columns, column_new(row + 1));
}

static void
add_part(const GPtrArray *tables, char *const *row)
{
    IndexedTable *table = find_table(tables, row[TABLE]);
    Index *index = indexes_find(tables, row[TABLE], row[INDEX]);
    KeyPart part = {NULL, 0, (int) number_of(row[PREFIX]), g_strcmp0(row[DIRECTION], "D") == 0};
    guint position = (guint) MAX(number_of(row[POSITION]), 1);

    if (table == NULL)
        return;
    if (index == NULL)
    {
        index = g_new(Index, 1);
        *index =
            (Index){.table = table,
                    .name = g_strdup(row[INDEX]),
                    .is_unique = number_of(row[NON_UNIQUE]) == 0,
                    .parts = g_array_new(FALSE, TRUE, sizeof(KeyPart)),
                    .entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free)};
        g_ptr_array_add(table->indexes, index);
    }

    /* MariaDB's long unique key holds a hash of its columns. */
    ptr_array_foreach(const IndexColumn, column, table->columns)
        if (g_strcmp0(column->name, row[COLUMN]) == 0 && g_str_equal(row[TYPE], "BTREE"))
            part = (KeyPart){column, column_index, part.prefix, part.descends};
    index->is_unique &= part.column != NULL && g_strcmp0(row[NULLABLE], "YES") != 0 &&
                        (part.prefix == 0 || g_str_equal(index->name, "PRIMARY"));
    g_array_set_size(index->parts, MAX(index->parts->len, position));
    g_array_index(index->parts, KeyPart, position - 1) = part;
}

static gboolean
has_whole_column(const Index *index, const IndexColumn *column)
{
    array_foreach(const KeyPart, part, index->parts)
        if (part->column == column && part->prefix == 0)
            return TRUE;
    return FALSE;
}

/* With no primary key, it is the first unique index of whole columns that cannot be null. */
static void
choose_clustered(IndexedTable *table)
{
    guint chosen = table->indexes->len;

    ptr_array_foreach(const Index, index, table->indexes)
        if (index->is_unique &&
            (chosen == table->indexes->len || g_str_equal(index->name, "PRIMARY")))
            chosen = index_index;
    if (chosen == table->indexes->len)
        return;

    Index *clustered = g_ptr_array_steal_index(table->indexes, chosen);

    clustered->is_clustered = TRUE;
    ptr_array_foreach(Index, index, table->indexes)
        array_foreach(const KeyPart, part, clustered->parts)
            if (!has_whole_column(index, part->column))
                g_array_append_val(index->parts, *part);
    g_ptr_array_insert(table->indexes, 0, clustered);
}

static void
inherit_entries(Index *index, const Index *old)
{
    if (old == NULL || old->parts->len != index->parts->len)
        return;
    array_foreach(const KeyPart, part, index->parts)
    {
        const IndexColumn *was = g_array_index(old->parts, KeyPart, part_index).column;

        if (was == NULL || part->column == NULL || !g_str_equal(was->name, part->column->name) ||
            was->storage != part->column->storage)
            return;
    }
    g_hash_table_unref(index->entries);
    index->entries = g_hash_table_ref(old->entries);
}

static int
compare_names(gconstpointer a, gconstpointer b)
{
    return g_strcmp0((*(IndexedTable *const *) a)->name, (*(IndexedTable *const *) b)->name);
}

GPtrArray *
indexes_define(Connection *reader, GPtrArray *old, GError **error)
{
    g_autoptr(Reply) reply = connection_query(reader, error, COLUMNS_SQL ";" PARTS_SQL);

    if (reply == NULL)
        return NULL;

    GPtrArray *tables = g_ptr_array_new_with_free_func(table_free);

    ptr_array_foreach(const GPtrArray, row, ((Result *) reply->results->pdata[0])->rows)
        add_column(tables, (char **) row->pdata);
    ptr_array_foreach(const GPtrArray, row, reply_result(reply)->rows)
        add_part(tables, (char **) row->pdata);
    g_ptr_array_sort(tables, compare_names);
    ptr_array_foreach(IndexedTable, table, tables)
    {
        choose_clustered(table);
        ptr_array_foreach(Index, index, table->indexes)
            inherit_entries(index, indexes_find(old, table->name, index->name));
    }
    return tables;
}
