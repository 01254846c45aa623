#include "engine/mysql/graph/lookup.h"

#include <string.h>

#include "containers.h"
#include "engine/mysql/graph/traits.h"

static Token
after(Token token)
{
    return token_next(token.end);
}

static const Object *
object_of(Token token, GHashTable *objects)
{
    g_autofree char *name = traits_name(token);

    return g_hash_table_lookup(objects, name);
}

static const Column *
column_of(Token token, const Relation *table)
{
    g_autofree char *name = traits_name(token);

    ptr_array_foreach(const Column, column, table->columns)
    {
        g_autofree char *lower = g_utf8_strdown(column->name, -1);

        if (g_str_equal(lower, name))
            return column;
    }
    return NULL;
}

/* The server may tell two tables apart by the case of their names. */
static const Relation *
table_of(Token token, GHashTable *objects)
{
    const Object *object = object_of(token, objects);
    g_autofree char *text = g_strndup(token.start, token.end - token.start);
    const Relation *table = object != NULL && !object->has_trigger ? object->table : NULL;

    return table != NULL && (g_str_equal(text, table->name) || g_str_equal(text, table->quoted))
               ? table
               : NULL;
}

/* A column that sets itself is written by every UPDATE, so it too must stand alone. */
static gboolean
has_whole_key(const Relation *table, const Column *key)
{
    ptr_array_foreach(const Column, column, table->columns)
        if (column != key && (column->in_key || (column->sets_itself && !column->stands_alone)))
            return FALSE;
    return key != NULL && key->in_key && key->is_integer;
}

static gboolean
is_whole_number(Token token)
{
    Token next = after(token);

    return *token.start >= '1' && *token.start <= '9' &&
           token.start + strspn(token.start, "0123456789") == token.end &&
           (*next.start == '\0' || *next.start == ';' || token_is(next, "and") ||
            token_is(next, "limit") || token_is(next, "for") || token_is(next, "lock"));
}

/*
 * A call in a query may be an aggregate, which gives a row even if there is none.  The server
 * takes _rowid for the key.
 */
static gboolean
may_widen(Token token, gboolean selects)
{
    g_autofree char *name = traits_name(token);

    return g_str_equal(name, "_rowid") || token_is(token, "or") || token_is(token, "xor") ||
           token_is(token, "select") || *token.start == '|' || token_is_comment(token) ||
           (selects && *token.start == '(');
}

const Lookup *
lookup_of(Arena *arena, const char *sql, GHashTable *objects)
{
    Token verb = token_next(sql);
    gboolean selects = token_is(verb, "select");
    Token name = after(selects ? token_find(verb, "from") : verb);
    const Relation *table = table_of(name, objects);
    Token first = after(token_find(name, "where"));
    Token key = *after(first).start == '.' ? after(after(first)) : first;
    Token number = after(after(key));

    if (table == NULL || !(selects || token_is(verb, "update")) ||
        !token_is(after(name), selects ? "where" : "set") || *key.start == '"' ||
        !has_whole_key(table, column_of(key, table)) || *after(key).start != '=' ||
        !is_whole_number(number))
        return NULL;
    token_foreach(token, verb.end)
    {
        const Column *column =
            token.start > name.start && token.start != key.start ? column_of(token, table) : NULL;

        if (may_widen(token, selects) || (column != NULL && !column->stands_alone) ||
            (token.start != name.start && *after(token).start != '.' && object_of(token, objects)))
            return NULL;
    }

    GString *hexadecimal = g_string_new(NULL);
    Lookup *lookup = arena_alloc(arena, Lookup);

    for (const char *digit = number.start; digit < number.end; digit++)
        g_string_append_printf(hexadecimal, "%X", *digit);
    *lookup = (Lookup){table, arena_keep(arena, g_string_free(hexadecimal, FALSE), g_free)};
    return lookup;
}
