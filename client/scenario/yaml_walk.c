#include "scenario/yaml_walk.h"

#include <string.h>

#include "scenario/bind.h"
#include "sql/token.h"
#include "scenario/suggest.h"
#include "status.h"

#define LONGEST_SESSION_NAME 40

#define LONGEST_NAME 63

static const char *const kind_names[] = {
    [NODE_NULL] = "nothing",
    [NODE_TEXT] = "text",
    [NODE_LIST] = "a list",
    [NODE_MAPPING] = "a mapping",
};

gboolean
walk_fail(Walk *walk, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return status_fail(walk->error, STATUS_BAD_INPUT, "%s", message);
}

static gboolean
expect(Walk *walk, const Node *node, NodeKind kind, const char *what)
{
    *walk->line = node->line;
    return node->kind == kind ||
           walk_fail(walk, "%s should be %s, not %s%s", what, kind_names[kind],
                     kind_names[node->kind],
                     kind == NODE_TEXT && node->kind == NODE_MAPPING
                         ? "; put quotes around text that holds \": \" or starts with {"
                         : "");
}

/* Letter case is ignored, and "-" or a space may stand for "_". */
static gboolean
is_key(const char *written, const char *name)
{
    for (; *name != '\0'; written++, name++)
        if (g_ascii_tolower(*written) != *name &&
            !(*name == '_' && (*written == '-' || *written == ' ')))
            return FALSE;
    return *written == '\0';
}

static gboolean
check_key(Walk *walk, const Node *key, const Node *value, const char *what, const Key *keys)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (; keys->name != NULL; keys++)
    {
        if (is_key(key->text, keys->name))
            return TRUE;
        g_ptr_array_add(known, (char *) keys->name);
    }

    gboolean cut_off = value->kind == NODE_NULL && value->line == key->line;
    g_autofree char *suggestion = suggest(key->text, known);

    *walk->line = key->line;
    return walk_fail(walk, "unknown key \"%.60s\" in %s; %s", key->text, what,
                     cut_off && !g_str_has_suffix(suggestion, "?")
                         ? "inside {...}, put quotes around text that holds a comma"
                         : suggestion);
}

gboolean
walk_keys(Walk *walk, const Node *node, const char *what, const Key *keys)
{
    if (!expect(walk, node, NODE_MAPPING, what))
        return FALSE;

    Node *const *items = (Node *const *) node->items->pdata;

    for (guint i = 0; i < node->items->len; i += 2)
        if (!check_key(walk, items[i], items[i + 1], what, keys))
            return FALSE;
    for (const Key *key = keys; key->name != NULL; key++)
    {
        for (guint i = 0; i < node->items->len; i += 2)
        {
            const Node *value = items[i + 1];

            if (value->kind == NODE_NULL || !is_key(items[i]->text, key->name))
                continue;
            walk->key = key->name;
            *walk->line = value->line;
            if (!(key->read_node != NULL ? key->read_node(walk, value)
                                         : walk_text(walk, value, key->read_text)))
                return FALSE;
        }
    }
    *walk->line = node->line;
    return TRUE;
}

gboolean
walk_pairs(Walk *walk, const Node *node, PairReader read)
{
    if (!expect(walk, node, NODE_MAPPING, walk->key))
        return FALSE;
    for (guint i = 0; i < node->items->len; i += 2)
    {
        const Node *key = node->items->pdata[i];

        *walk->line = key->line;
        if (!read(walk, key->text, node->items->pdata[i + 1]))
            return FALSE;
    }
    return TRUE;
}

static guint
count_items(const Node *node)
{
    return node->kind == NODE_LIST ? node->items->len : 1;
}

static const Node *
go_to_item(Walk *walk, const Node *node, guint index)
{
    const Node *item = node->kind == NODE_LIST ? node->items->pdata[index] : node;

    *walk->line = item->line;
    return item;
}

gboolean
walk_items(Walk *walk, const Node *node, NodeReader read)
{
    for (guint i = 0; i < count_items(node); i++)
        if (!read(walk, go_to_item(walk, node, i)))
            return FALSE;
    return TRUE;
}

gboolean
walk_texts(Walk *walk, const Node *node, TextReader read)
{
    for (guint i = 0; i < count_items(node); i++)
        if (!walk_text(walk, go_to_item(walk, node, i), read))
            return FALSE;
    return TRUE;
}

gboolean
walk_text(Walk *walk, const Node *node, TextReader read)
{
    if (!expect(walk, node, NODE_TEXT, walk->key))
        return FALSE;

    g_autofree char *text = g_strstrip(g_strdup(node->text));

    return read(walk, text);
}

gboolean
walk_boolean(Walk *walk, const char *text, gboolean *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    {
        if (g_ascii_strcasecmp(text, words[i]) == 0)
        {
            *value = i % 2 == 1;
            return TRUE;
        }
    }
    return walk_fail(walk, "%s is true or false, not \"%.60s\"", walk->key, text);
}

gboolean
walk_sql(Walk *walk, const Node *node, Sql *sql)
{
    if (!expect(walk, node, NODE_TEXT, walk->key))
        return FALSE;
    if (node->folded && token_last_comment(node->text) != NULL)
        return walk_fail(walk,
                         "YAML joins these lines, so a \"--\" comment would swallow the rest; "
                         "start them with \"%s: |\"",
                         walk->key);
    if (*token_next(node->text).start == '\0')
        return walk_fail(walk, "%s holds no SQL", walk->key);
    sql->line = node->line;
    for (const char *c = node->text; g_ascii_isspace(*c); c++)
        sql->line += *c == '\n';
    sql->text = g_strstrip(g_strdup(node->text));
    return TRUE;
}

gboolean
walk_value(Walk *walk, const char *name, const Node *node, GPtrArray *values)
{
    if (node->kind != NODE_NULL && !expect(walk, node, NODE_TEXT, "a value"))
        return FALSE;
    if (values->len >= SCENARIO_MAX_VALUES)
        return walk_fail(walk, "there can be at most %d values here", SCENARIO_MAX_VALUES);
    values_add(values, name, node->kind == NODE_TEXT ? node->text : NULL,
               node->plain ? value_literal_type(node->text) : TYPE_UNKNOWN);
    return TRUE;
}

gboolean
walk_variable_name(Walk *walk, const char *name)
{
    static const char *const taken[] = {VARIABLE_ROW_COUNT, VARIABLE_SQLSTATE, VARIABLE_ATTEMPT,
                                        VARIABLE_COMMITTED};
    gboolean valid = *name != '\0' && !g_ascii_isdigit(*name) && strlen(name) <= LONGEST_NAME;

    for (const char *c = name; *c != '\0'; c = g_utf8_next_char(c))
        valid &= g_unichar_isalnum(g_utf8_get_char(c)) || *c == '_';
    if (!valid)
        return walk_fail(walk, "\"%.60s\" cannot name a variable; use letters, digits and _", name);
    for (gsize i = 0; i < G_N_ELEMENTS(taken); i++)
        if (g_ascii_strcasecmp(name, taken[i]) == 0)
            return walk_fail(walk, ":%s is set by isolate; choose another name", taken[i]);
    return TRUE;
}

gboolean
walk_keep(char **field, const char *text)
{
    if (*text != '\0')
    {
        g_free(*field);
        *field = g_strdup(text);
    }
    return TRUE;
}

gboolean
walk_session(Walk *walk, const char *name, guint *index)
{
    const GPtrArray *sessions = walk->scenario->sessions;
    gboolean valid = *name != '\0' && strlen(name) <= LONGEST_SESSION_NAME;

    for (*index = 0; *index < sessions->len; ++*index)
        if (g_ascii_strcasecmp(name, sessions->pdata[*index]) == 0)
            return TRUE;
    if (walk->sessions_listed)
    {
        g_autofree char *suggestion = suggest(name, sessions);

        return walk_fail(walk, "\"%.60s\" is not among the sessions; %s", name, suggestion);
    }
    for (const char *c = name; *c != '\0'; c = g_utf8_next_char(c))
        valid &= g_unichar_isalnum(g_utf8_get_char(c)) || strchr("_- ", *c) != NULL;
    if (!valid)
        return walk_fail(walk,
                         "\"%.60s\" cannot name a session; use up to %d letters, digits, _ and -",
                         name, LONGEST_SESSION_NAME);
    return scenario_add_session(walk->scenario, name, index, walk->error);
}
