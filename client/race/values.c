/*
 * A token is a long word that looks random, so its first appearance shows who made it.  Any other
 * proves much less: a reply's "1" may be a count, and a later request's a quantity.  It is taken
 * for an id only if the reply gives it as one: in the Location, as its whole body, or in a JSON
 * member whose name ends with "id" or is "pk".  The rows then show whether it is new.
 *
 * To miss a value costs a search, and at worst a finding that no user could cause.  To see one
 * that is not there would hide a race, so doubt goes the first way.
 */
#include "race/values.h"

#include "race/finding.h"
#include "sql/statement.h"
#include "sql/token.h"

#define MIN_TOKEN_LENGTH 10

static GHashTable *
set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static gboolean
is_number(const char *word)
{
    return *word != '\0' && word[strspn(word, "0123456789")] == '\0';
}

/* Words such as "oauth2-callback" and "createOrder" seldom change their kind of character. */
gboolean
value_is_token(const char *word)
{
    guint changes = 0;

    for (const char *c = word; *c != '\0' && c[1] != '\0'; c++)
        changes += g_ascii_isalnum(*c) && g_ascii_isalnum(c[1]) &&
                   (g_ascii_isdigit(*c) != g_ascii_isdigit(c[1]) ||
                    (g_ascii_isupper(*c) && g_ascii_isupper(c[1])));
    return strlen(word) >= MIN_TOKEN_LENGTH && changes >= 3;
}

static void
add_words(GHashTable *set, const char *text, gsize length, gboolean with_all)
{
    for (gsize start = 0, end = 0; start < length; start = ++end)
    {
        while (end < length && (g_ascii_isalnum(text[end]) || text[end] == '-' || text[end] == '_'))
            end++;
        if (end == start)
            continue;

        g_autofree char *word = g_strndup(text + start, end - start);

        if (with_all || value_is_token(word))
            g_hash_table_add(set, g_steal_pointer(&word));
        if (end + 2 < length && text[end] == '%')
            end += 2; /* the digits of an escape are no part of the next word */
    }
}

/* As in /api/2.0/, where no digits are an id and none a file's extension. */
static gboolean
is_version(const char *part)
{
    return strchr(part, '.') != NULL && part[strspn(part, "0123456789.")] == '\0';
}

/* One that is in the body too may have come from there, as when "admin" logs in at /admin. */
static gboolean
is_key(const char *value, GHashTable *keys, const GString *body)
{
    g_autoptr(GList) list = g_hash_table_get_keys(keys);

    for (const GList *key = list; key != NULL && *value != '\0'; key = key->next)
        if (g_ascii_strcasecmp(strchr(key->data, '=') + 1, value) == 0)
            return strstr(body->str, value) == NULL;
    return FALSE;
}

char *
values_route(const HttpRequest *request, GHashTable *keys)
{
    g_autofree char *path = g_strndup(request->target, strcspn(request->target, "?"));
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    GString *route = g_string_new(request->method);

    for (guint i = 0; parts[i] != NULL; i++)
    {
        g_autofree char *stem = g_strndup(parts[i], strcspn(parts[i], "."));

        g_string_append_c(route, i == 0 ? ' ' : '/');
        if (value_is_token(parts[i]) || strchr(parts[i], '@') != NULL ||
            strchr(parts[i], '%') != NULL || is_key(parts[i], keys, request->body))
            g_string_append(route, ":id");
        else if ((is_number(stem) || is_key(stem, keys, request->body)) && !is_version(parts[i]))
            g_string_append_printf(route, ":id%s", parts[i] + strlen(stem));
        else
            g_string_append(route, parts[i]);
    }

    g_autofree char *bytes = g_string_free(route, FALSE);

    return g_utf8_make_valid(bytes, -1);
}

/* "Issues" is given away by "issue_id". */
static gboolean
is_given_away(const char *part, GHashTable *words)
{
    g_autofree char *word = g_ascii_strdown(part, -1);
    g_autofree char *plural = g_strconcat(word, "s", NULL);
    g_autofree char *singular = g_strndup(word, strlen(word) - g_str_has_suffix(word, "s"));

    return g_hash_table_contains(words, word) || g_hash_table_contains(words, plural) ||
           g_hash_table_contains(words, singular);
}

char *
values_redact_route(const char *route, const GPtrArray *statements)
{
    g_autoptr(GHashTable) words = set_new();
    g_auto(GStrv) parts = g_strsplit(route, "/", -1);
    GString *text = g_string_new_len(route, (gssize) strcspn(route, " ") + 1);

    ptr_array_foreach(const RaceStatement, statement, statements)
    {
        g_autofree char *sql = sql_without_values(statement->sql);
        g_auto(GStrv) found = g_strsplit_set(sql, " \"(),._", -1);

        for (char **word = found; *word != NULL; word++)
            g_hash_table_add(words, g_ascii_strdown(*word, -1));
    }
    for (char **part = parts + 1; *part != NULL; part++)
    {
        g_autofree char *stem = g_strndup(*part, strcspn(*part, "."));

        g_string_append_printf(
            text, "/%s",
            *stem == '\0' || g_str_equal(stem, ":id") || is_given_away(stem, words) ? stem : "*");
    }
    return g_string_free(text, FALSE);
}

GHashTable *
values_carried(const HttpRequest *request)
{
    GHashTable *values = set_new();

    add_words(values, request->target, strlen(request->target), TRUE);
    add_words(values, request->body->str, request->body->len, TRUE);
    for (guint i = 1; i < request->headers->len; i += 2)
        add_words(values, request->headers->pdata[i], strlen(request->headers->pdata[i]), FALSE);
    return values;
}

static void
add_ids(GHashTable *set, json_t *value, gboolean is_id)
{
    const char *name;
    size_t index;
    json_t *part;

    if (is_id && json_is_integer(value))
        g_hash_table_add(set, g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value)));
    if (is_id && json_is_string(value))
        g_hash_table_add(set, g_strdup(json_string_value(value)));
    json_array_foreach(value, index, part)
    {
        add_ids(set, part, is_id);
    }
    json_object_foreach(value, name, part)
    {
        g_autofree char *lower = g_ascii_strdown(name, -1);

        add_ids(set, part,
                g_str_equal(lower, "id") || g_str_equal(lower, "pk") ||
                    g_str_has_suffix(lower, "_id") || g_str_has_suffix(name, "Id"));
    }
}

static gboolean
is_stored(const char *word, const GPtrArray *statements)
{
    ptr_array_foreach(const RaceStatement, statement, statements)
    {
        if (strstr(statement->sql, word) != NULL ||
            (statement->parameters != NULL && strstr(statement->parameters, word) != NULL))
            return TRUE;
    }
    return FALSE;
}

/*
 * Rails and others seal a session's cookie anew for every reply, and the old one stays good.
 * So a cookie that the request had already counts only if its new value went to the database.
 */
static void
add_cookie(GHashTable *set, const char *cookie, const HttpRequest *request,
           const GPtrArray *statements)
{
    const char *sent = headers_find(request->headers, "Cookie");
    g_autofree char *name = g_strndup(cookie, strcspn(cookie, "=") + 1);
    g_autoptr(GHashTable) words = set_new();
    GHashTableIter iterator;
    gpointer word;

    add_words(words, cookie, strcspn(cookie, ";"), FALSE);
    g_hash_table_iter_init(&iterator, words);
    while (g_hash_table_iter_next(&iterator, &word, NULL))
        if (sent == NULL || strstr(sent, name) == NULL || is_stored(word, statements))
            g_hash_table_add(set, g_strdup(word));
}

/* Says whether the word was known before.  Others than tokens come again, so are never known. */
static gboolean
learn(gpointer word, gpointer value G_GNUC_UNUSED, gpointer known)
{
    return value_is_token(word) && !g_hash_table_add(known, g_strdup(word));
}

static gboolean
is_in(gpointer word, gpointer value G_GNUC_UNUSED, gpointer set)
{
    return g_hash_table_contains(set, word);
}

GHashTable *
values_issued(const HttpRequest *request, Exchange *reply, const GPtrArray *statements,
              GHashTable *known)
{
    GHashTable *values = set_new();
    g_autoptr(GHashTable) carried = values_carried(request);
    g_autoptr(GString) body = exchange_decoded_body(reply);
    json_t *document = json_loadb(body->str, body->len, JSON_DECODE_ANY, NULL);
    guint status;
    const GPtrArray *headers = exchange_await_head(reply, &status);

    add_words(values, body->str, body->len, FALSE);
    add_ids(values, document, TRUE);
    json_decref(document);
    for (guint i = 0; i < headers->len; i += 2)
    {
        const char *text = headers->pdata[i + 1];
        gboolean is_location = g_ascii_strcasecmp(headers->pdata[i], "Location") == 0;
        const char *host = is_location ? strstr(text, "//") : NULL;

        if (host != NULL)
            text = host + 2 + strcspn(host + 2, "/");
        if (g_ascii_strcasecmp(headers->pdata[i], "Set-Cookie") == 0)
            add_cookie(values, text, request, statements);
        else
            add_words(values, text, strlen(text), is_location);
    }

    /* A token that was stored may reach the test by another way, such as mail. */
    ptr_array_foreach(const RaceStatement, statement, statements)
    {
        g_autofree char *text = g_strjoin(" ", statement->sql, statement->parameters, NULL);

        if (statement_kind(statement->sql) == STATEMENT_WRITE)
            add_words(values, text, strlen(text), FALSE);
    }
    g_hash_table_foreach_remove(values, is_in, carried);
    g_hash_table_foreach_remove(carried, learn, known);
    g_hash_table_foreach_remove(values, learn, known);
    return values;
}

/* Each key maps to whether a write used it.  A quoted value is the same key as a bare one. */
static void
add_keys(GHashTable *keys, const RaceStatement *statement)
{
    g_autoptr(json_t) parameters = statement_parameters(statement);
    gboolean writes = statement_kind(statement->sql) == STATEMENT_WRITE;
    Token column = token_next(statement->sql);

    while (*column.start != '\0' && !token_is(column, "where"))
        column = token_next(column.end);
    for (Token sign; *column.start != '\0'; column = sign)
    {
        sign = token_next(column.end);

        Token value = token_next(sign.end);
        int quotes = *value.start == '\'';
        g_autofree char *text =
            *value.start == '$' ? g_strdup(json_string_value(json_array_get(
                                      parameters, strtoul(value.start + 1, NULL, 10) - 1)))
            : quotes || g_ascii_isdigit(*value.start)
                ? g_strndup(value.start + quotes, MAX(value.end - value.start - 2 * quotes, 0))
                : NULL;

        if (text == NULL || !token_is(sign, "="))
            continue;

        char *key =
            g_strdup_printf("%.*s=%s", (int) (column.end - column.start), column.start, text);

        g_hash_table_replace(keys, key, GINT_TO_POINTER(writes || g_hash_table_lookup(keys, key)));
    }
}

GHashTable *
values_keys(const GPtrArray *statements)
{
    GHashTable *keys = set_new();

    ptr_array_foreach(const RaceStatement, statement, statements)
        add_keys(keys, statement);
    return keys;
}

static gboolean
is_written_and_in(gpointer key, gpointer is_written, gpointer set)
{
    return is_written && g_hash_table_contains(set, key);
}

gboolean
values_keys_meet(GHashTable *a, GHashTable *b)
{
    return g_hash_table_find(a, is_written_and_in, b) || g_hash_table_find(b, is_written_and_in, a);
}
