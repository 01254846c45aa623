#include "engine/mysql/graph/relation.h"

#include <string.h>

#include "containers.h"
#include "engine/mysql/connection.h"
#include "engine/recording.h"
#include "sql/token.h"

/* The columns of SHOW COLUMNS. */
enum
{
    SHOWN_NAME,
    SHOWN_TYPE,
    SHOWN_KEY = 3,
    SHOWN_EXTRA = 5
};

static gboolean
type_is(const char *type, const char *const *names)
{
    g_autofree char *name = g_strndup(type, strcspn(type, "( "));

    return g_strv_contains(names, name);
}

/* A constraint may spell the name in another case. */
static guint
count_mentions(const char *definition, const char *quoted)
{
    g_autofree char *name = g_utf8_strdown(quoted, -1);
    guint count = 0;

    token_foreach(token, definition)
    {
        g_autofree char *word = g_utf8_strdown(token.start, token.end - token.start);

        count += g_str_equal(word, name);
    }
    return count;
}

static Column *
column_new(Arena *arena, const char *definition, const Result *shown, guint i)
{
    const char *type = result_value(shown, i, SHOWN_TYPE);
    const char *extra = result_value(shown, i, SHOWN_EXTRA);
    Column *column = arena_alloc(arena, Column);
    const char *suffix = "";

    column->name = arena_text(arena, result_value(shown, i, SHOWN_NAME));
    column->quoted = arena_keep(arena, my_quote_name(column->name), g_free);
    column->in_key = g_strcmp0(result_value(shown, i, SHOWN_KEY), "PRI") == 0;
    column->generated = extra != NULL && strstr(extra, " GENERATED") != NULL;
    column->is_integer =
        type_is(type, NAMES("tinyint", "smallint", "mediumint", "int", "bigint")) &&
        strstr(type, "zerofill") == NULL;
    column->sets_itself = extra != NULL && strstr(extra, "on update") != NULL;
    column->stands_alone = count_mentions(definition, column->quoted) == 1;

    /* A FLOAT prints only six digits. */
    if (type_is(type, NAMES("float", "bit")))
        suffix = *type == 'f' ? " + 0e0" : " + 0";
    if (*suffix != '\0' || type_is(type, NAMES("tinyint", "smallint", "mediumint", "int", "bigint",
                                               "decimal", "double", "year")))
        column->notation = NOTATION_NUMBER;
    else if (type_is(type, NAMES("binary", "varbinary", "tinyblob", "blob", "mediumblob",
                                 "longblob", "vector", "geometry", "point", "linestring", "polygon",
                                 "multipoint", "multilinestring", "multipolygon",
                                 "geometrycollection", "geomcollection")))
        column->notation = NOTATION_BYTES;
    column->selected =
        column->notation == NOTATION_BYTES
            ? arena_printf(arena, "HEX(%s)", column->quoted)
            : arena_printf(arena, "CAST(%s%s AS CHAR CHARSET utf8mb4)", column->quoted, suffix);
    return column;
}

static guint
image_hash(gconstpointer data)
{
    const Image *image = data;
    guint64 digest = image->row->index;

    for (guint i = 0; i < image->row->table->columns->len; i++)
        digest = digest_text(digest, image->cells[i]);
    return (guint) digest;
}

static gboolean
image_equal(gconstpointer left, gconstpointer right)
{
    const Image *a = left;
    const Image *b = right;
    gboolean equal = a->row == b->row;

    for (guint i = 0; equal && i < a->row->table->columns->len; i++)
        equal = !images_differ_at(a, b, i);
    return equal;
}

Relation *
relation_add(Store *store, const char *name, const char *definition, const Result *columns)
{
    Arena *arena = store->arena;
    Relation *table = arena_alloc(arena, Relation);
    gboolean has_key = FALSE;

    *table = (Relation){store,
                        arena_text(arena, name),
                        arena_keep(arena, my_quote_name(name), g_free),
                        store->tables->len,
                        (TableSet) 1 << (store->tables->len % 64),
                        arena_array(arena),
                        NONE,
                        arena_table(arena),
                        arena_keep(arena, g_hash_table_new(image_hash, image_equal),
                                   (GDestroyNotify) g_hash_table_unref)};
    for (guint i = 0; i < columns->rows->len; i++)
    {
        Column *column = column_new(arena, definition, columns, i);
        const char *extra = result_value(columns, i, SHOWN_EXTRA);

        g_ptr_array_add(table->columns, column);
        has_key |= column->in_key;
        if (extra != NULL && strstr(extra, "auto_increment") != NULL)
            table->counter = (int) i;
    }
    if (!has_key)
        return NULL;
    g_ptr_array_add(store->tables, table);
    return table;
}

char *
relation_key_sql(const Relation *table, const char *prefix)
{
    GString *sql = g_string_new("CONCAT_WS(','");

    ptr_array_foreach(const Column, column, table->columns)
        if (column->in_key)
            g_string_append_printf(sql, ", HEX(CAST(%s%s AS BINARY))", prefix, column->quoted);
    return g_string_free(g_string_append_c(sql, ')'), FALSE);
}

static Row *
row_get(Relation *table, const char *key)
{
    Row *row = g_hash_table_lookup(table->rows, key);
    Store *store = table->store;

    if (row != NULL)
        return row;
    row = arena_alloc(store->arena, Row);
    *row = (Row){table, store->rows->len, .key = arena_text(store->arena, key)};
    g_ptr_array_add(store->rows, row);
    g_hash_table_insert(table->rows, (char *) row->key, row);
    return row;
}

/* Most rows only ever have one, so a row's first is not among the table's. */
static const Image *
image_get(Row *row, const char *const *cells)
{
    Relation *table = row->table;
    Arena *arena = table->store->arena;
    Image wanted = {row, .cells = (const char **) cells};
    const Image *known = row->any == NULL || image_equal(row->any, &wanted)
                             ? row->any
                             : g_hash_table_lookup(table->images, &wanted);

    if (known != NULL)
        return known;

    Image *image = arena_alloc(arena, Image);

    *image = (Image){row, ++table->store->images,
                     arena_keep(arena, g_new(const char *, table->columns->len), g_free)};
    for (guint i = 0; i < table->columns->len; i++)
        image->cells[i] = arena_text(arena, cells[i]);
    if (row->any == NULL)
        row->any = image;
    else
        g_hash_table_add(table->images, image);
    return image;
}

const Image *
image_with(const Image *image, guint column, const Image *source)
{
    g_autofree const char **cells =
        g_memdup2(image->cells, image->row->table->columns->len * sizeof(char *));

    cells[column] = source->cells[column];
    return image_get(image->row, cells);
}

const Image *
state_get(const State *state, const Row *row)
{
    return row->index < state->len ? state->pdata[row->index] : row->initial;
}

void
state_set(State *state, const Row *row, const Image *image)
{
    const GPtrArray *rows = row->table->store->rows;

    while (state->len <= row->index)
        g_ptr_array_add(state, (Image *) ((const Row *) rows->pdata[state->len])->initial);
    state->pdata[row->index] = (Image *) image;
}

void
store_append_queries(const Store *store, TableSet tables, GString *sql)
{
    ptr_array_foreach(const Relation, table, store->tables)
    {
        if (!(tables & table->bit))
            continue;

        g_autofree char *key = relation_key_sql(table, "");

        g_string_append_printf(sql, "SELECT %s", key);
        ptr_array_foreach(const Column, column, table->columns)
            g_string_append_printf(sql, ", %s", column->selected);
        g_string_append_printf(sql, " FROM %s LIMIT %d;", table->quoted, MAX_FOLLOWED_ROWS + 1);
    }
}

State *
state_read(Store *store, TableSet tables, const Reply *reply, guint first)
{
    State *state = g_ptr_array_new();

    g_ptr_array_set_size(state, (int) store->rows->len);
    ptr_array_foreach(Relation, table, store->tables)
    {
        if (!(tables & table->bit))
            continue;

        const Result *result = reply->results->pdata[first++];

        ptr_array_foreach(const GPtrArray, cells, result->rows)
        {
            Row *row = row_get(table, cells->pdata[0]);

            state_set(state, row, image_get(row, (const char *const *) cells->pdata + 1));
        }
    }
    return state;
}

/* Hexadecimal means the same in any sql_mode and character set. */
static void
append_literal(GString *sql, const Column *column, const char *cell)
{
    if (cell == NULL || column->notation == NOTATION_NUMBER)
        g_string_append(sql, cell != NULL ? cell : "NULL");
    else if (column->notation == NOTATION_BYTES)
        g_string_append_printf(sql, "x'%s'", cell);
    else
    {
        const char *digits = "0123456789abcdef";

        g_string_append(sql, "_utf8mb4 x'");
        for (; *cell != '\0'; cell++)
        {
            g_string_append_c(sql, digits[(guchar) *cell >> 4]);
            g_string_append_c(sql, digits[*cell & 0xf]);
        }
        g_string_append_c(sql, '\'');
    }
}

/* The values of the key, or of the stored columns, in parentheses; with no image, their names. */
static void
append_tuple(GString *sql, const Relation *table, const Image *image, gboolean key)
{
    const char *separator = "(";

    ptr_array_foreach(const Column, column, table->columns)
    {
        if (key ? !column->in_key : column->generated)
            continue;
        g_string_append(sql, separator);
        separator = ", ";
        if (image == NULL)
            g_string_append(sql, column->quoted);
        else
            append_literal(sql, column, image->cells[column_index]);
    }
    g_string_append_c(sql, ')');
}

static void
append_list(GString *sql, const Relation *table, const GPtrArray *images, gboolean key)
{
    if (images->len == 0)
        return;
    g_string_append_printf(sql, key ? "DELETE FROM %s WHERE " : "INSERT INTO %s ", table->quoted);
    append_tuple(sql, table, NULL, key);
    g_string_append(sql, key ? " IN (" : " VALUES ");
    ptr_array_foreach(const Image, image, images)
        append_tuple(g_string_append(sql, image_index > 0 ? ", " : ""), table, image, key);
    g_string_append(sql, key ? ");" : ";");
}

void
state_append_load(const Store *store, const State *state, TableSet tables, gboolean from_empty,
                  GString *sql)
{
    ptr_array_foreach(const Relation, table, store->tables)
    {
        g_autoptr(GPtrArray) removed = g_ptr_array_new();
        g_autoptr(GPtrArray) added = g_ptr_array_new();

        for (guint i = 0; (tables & table->bit) && i < store->rows->len; i++)
        {
            const Row *row = store->rows->pdata[i];
            const Image *there = from_empty ? NULL : row->initial;
            const Image *wanted = state_get(state, row);

            if (row->table != table || there == wanted)
                continue;
            if (there != NULL)
                g_ptr_array_add(removed, (Image *) there);
            if (wanted != NULL)
                g_ptr_array_add(added, (Image *) wanted);
        }
        append_list(sql, table, removed, TRUE);
        append_list(sql, table, added, FALSE);
    }
}
