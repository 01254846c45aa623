#include "engine/mysql/text.h"

#include <string.h>

#include "common/protocol.h"
#include "containers.h"
#include "engine/mysql/connection.h"
#include "scenario/value.h"
#include "sql/statement.h"
#include "sql/token.h"

/* The client's own lists, such as :committed, become JSON, as MySQL has no arrays. */
static char *
write_literal(const Connection *connection, const Value *value)
{
    const char *text = value->text;
    char *end = NULL;

    if (text != NULL && value->type == TYPE_BOOLEAN)
        return g_strdup(g_ascii_tolower(*text) == 't' ? "TRUE" : "FALSE");
    if (text != NULL && value->type == TYPE_TEXT_ARRAY && *text == '{')
    {
        g_autofree char *list = g_strdup_printf("[%.*s]", (int) strlen(text) - 2, text + 1);

        return my_quote(connection, list);
    }
    if (text == NULL || value->type == TYPE_TEXT || value->type == TYPE_UNKNOWN)
        return my_quote(connection, text);
    if (value->type == MY_TYPE_BYTES)
        return g_str_has_prefix(text, "0x") ? g_strdup(text) : my_quote(connection, text);
    g_ascii_strtod(text, &end);
    return *text != '\0' && *end == '\0' ? g_strdup(text) : my_quote(connection, text);
}

static char *
write_values(const Connection *connection, const char *sql, const GPtrArray *parameters)
{
    GString *out = g_string_new(NULL);
    const char *copied = sql;
    guint64 marks = 0;

    token_foreach(token, sql)
    {
        char *end = NULL;
        guint64 number = *token.start == '?'   ? ++marks
                         : *token.start == '$' ? g_ascii_strtoull(token.start + 1, &end, 10)
                                               : 0;

        if (number == 0 || number > parameters->len || (end != NULL && end != token.end))
            continue;

        g_autofree char *literal = write_literal(connection, parameters->pdata[number - 1]);

        g_string_append(g_string_append_len(out, copied, token.start - copied), literal);
        copied = token.end;
    }
    return g_string_free(g_string_append(out, copied), FALSE);
}

/* SQL of the client's own can be long, and is most often one statement. */
GPtrArray *
my_text_statements(const Connection *connection, const char *sql, const GPtrArray *parameters)
{
    g_autofree char *written = parameters != NULL && parameters->len > 0
                                   ? write_values(connection, sql, parameters)
                                   : NULL;
    const char *text = written != NULL ? written : sql;

    dialect_use(DIALECT_MYSQL);
    if (MY(connection)->is_owner || strchr(text, ';') != NULL)
        return statement_split(text);

    GPtrArray *one = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(one, g_strdup(text));
    return one;
}

/* The verb after a WITH's tables. */
static Token
find_verb(const char *statement)
{
    Token first = token_next(statement);

    if (!token_is(first, "with"))
        return first;
    token_foreach(token, statement)
    {
        if (token_is(token, "update") || token_is(token, "delete") || token_is(token, "select"))
            return token;
        token = token_close(token);
    }
    return first;
}

char *
my_text_tag(const char *statement, gboolean has_rows, guint64 count)
{
    Token verb = find_verb(statement);
    Token object = token_next(verb.end);
    g_autofree char *word = g_ascii_strup(verb.start, verb.end - verb.start);
    gboolean inserts = token_is(verb, "insert") || token_is(verb, "replace");

    if (inserts || token_is(verb, "update") || token_is(verb, "delete"))
        return g_strdup_printf("%s %" G_GUINT64_FORMAT, inserts ? "INSERT 0" : word, count);
    if (token_is(verb, "show"))
        return g_steal_pointer(&word);
    if (has_rows || token_is(verb, "select"))
        return g_strdup_printf("SELECT %" G_GUINT64_FORMAT, count);
    if (token_starts(verb, "create table") || token_starts(verb, "alter table") ||
        token_starts(verb, "drop table") || token_starts(verb, "start transaction"))
    {
        g_autofree char *second = g_ascii_strup(object.start, object.end - object.start);

        return g_strconcat(word, " ", second, NULL);
    }
    return g_ascii_isalpha(*word) ? g_steal_pointer(&word) : g_strdup("DO");
}

/* A set-up's tokens count too, so a default or a trigger that calls one of these is seen. */
guint
my_text_effects(const char *sql)
{
    static const struct
    {
        const char *words;
        StepEffect effect;
    } calls[] = {
        {"now (", EFFECT_CLOCK},
        {"sysdate", EFFECT_CLOCK},
        {"current_timestamp", EFFECT_CLOCK},
        {"current_time", EFFECT_CLOCK},
        {"curtime (", EFFECT_CLOCK},
        {"localtime", EFFECT_CLOCK},
        {"localtimestamp", EFFECT_CLOCK},
        {"utc_time", EFFECT_CLOCK},
        {"utc_timestamp", EFFECT_CLOCK},
        {"unix_timestamp ( )", EFFECT_CLOCK},
        {"rand (", EFFECT_RANDOM},
        {"random_bytes (", EFFECT_RANDOM},
        {"uuid (", EFFECT_UUID},
        {"uuid_short (", EFFECT_UUID},
        {"connection_id (", EFFECT_IDENTITY},
    };
    guint effects = 0;

    token_foreach(token, sql)
        for (gsize i = 0; i < G_N_ELEMENTS(calls); i++)
            effects |= token_starts(token, calls[i].words) ? calls[i].effect : 0;
    return effects;
}

gboolean
my_text_is_ordered(const char *statement)
{
    token_foreach(token, statement)
    {
        if (token_starts(token, "order by"))
            return TRUE;
        token = token_close(token);
    }
    return FALSE;
}
