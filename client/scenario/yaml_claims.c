#include "scenario/yaml_claims.h"

#include <string.h>

#include "scenario/attribute.h"
#include "scenario/suggest.h"

#define SQLSTATE_CHARACTERS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static gboolean
read_blocks(Walk *walk, const char *text)
{
    Claims *claims = &walk->step->claims;
    gboolean blocks;

    if (!walk_boolean(walk, text, &blocks))
        return FALSE;
    claims->blocks |= blocks;
    claims->no_wait |= !blocks;
    return TRUE;
}

/* Only "blocks" has an opposite that says something. */
static gboolean
read_true(Walk *walk, const char *text, gboolean *claim)
{
    return walk_boolean(walk, text, claim) &&
           (*claim ||
            walk_fail(walk, "\"%s: false\" claims nothing; say what happens instead", walk->key));
}

static gboolean
read_ok(Walk *walk, const char *text)
{
    return read_true(walk, text, &walk->step->claims.ok);
}

static gboolean
read_timeout(Walk *walk, const char *text)
{
    return read_true(walk, text, &walk->step->claims.timeout);
}

static gboolean
check_sqlstate(Walk *walk, const char *code, const char *written)
{
    return sqlstate_is_number(code) ||
           (strlen(code) == SQLSTATE_LENGTH &&
            strspn(code, SQLSTATE_CHARACTERS) == SQLSTATE_LENGTH &&
            strpbrk(code, "0123456789") != NULL) ||
           walk_fail(walk, "error takes a SQLSTATE such as 40001, or MySQL's number, not \"%.60s\"",
                     written);
}

static gboolean
read_allowed(Walk *walk, const char *text)
{
    g_autofree char *code = g_ascii_strup(text, -1);

    return check_sqlstate(walk, code, text) && allowed_add(&walk->step->allowed, code, walk->error);
}

static gboolean
read_allowed_item(Walk *walk, const Node *node)
{
    return walk_text(walk, node, read_allowed);
}

static gboolean
read_may_error(Walk *walk, const Node *node)
{
    return walk_items(walk, node, read_allowed_item);
}

static gboolean
read_error(Walk *walk, const char *text)
{
    char *claimed = walk->step->claims.sqlstate;
    g_autofree char *code = g_ascii_strup(text, -1);

    if (!check_sqlstate(walk, code, text))
        return FALSE;
    if (*claimed != '\0' && !g_str_equal(claimed, code))
        return walk_fail(walk, "a step can claim only one error");
    g_strlcpy(claimed, code, SQLSTATE_LENGTH + 1);
    return TRUE;
}

static gboolean
read_deadlock(Walk *walk, const char *text)
{
    gboolean claimed;

    return read_true(walk, text, &claimed) && read_error(walk, SQLSTATE_DEADLOCK);
}

static gboolean
read_row_count(Walk *walk, const char *text)
{
    Claims *claims = &walk->step->claims;

    if (claims->counts)
        return walk_fail(walk, "a step can claim only one row_count");
    claims->counts = g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &claims->row_count, NULL);
    return claims->counts || walk_fail(walk, "row_count is a number, not \"%.60s\"", text);
}

static gboolean
read_cell(Walk *walk, const Node *node)
{
    const GPtrArray *rows = walk->step->claims.rows;

    if (node->text == NULL)
        return walk_fail(walk, "a row is a list of values; put quotes around an array or JSON");
    g_ptr_array_add(rows->pdata[rows->len - 1],
                    node->kind == NODE_TEXT ? g_strdup(node->text) : NULL);
    return TRUE;
}

static gboolean
read_row(Walk *walk, const Node *node)
{
    GPtrArray *rows = walk->step->claims.rows;

    if (rows->len >= SCENARIO_MAX_ROWS)
        return walk_fail(walk, "a step can claim at most %d rows", SCENARIO_MAX_ROWS);
    g_ptr_array_add(rows, g_ptr_array_new_with_free_func(g_free));
    return walk_items(walk, node, read_cell);
}

static gboolean
read_rows(Walk *walk, const Node *node)
{
    Claims *claims = &walk->step->claims;

    if (claims->rows != NULL)
        return walk_fail(walk, "a step can claim only one list of rows");
    if (node->kind != NODE_LIST)
        return walk_fail(walk, "rows is a list, such as [[1, Ann]]; row_count takes a number");
    claims->rows = g_ptr_array_new_with_free_func((GDestroyNotify) g_ptr_array_unref);
    return walk_items(walk, node, read_row);
}

static gboolean
read_notification_part(Walk *walk, const char *text)
{
    const GPtrArray *all = walk->step->claims.notified;
    GPtrArray *parts = all->pdata[all->len - 1];

    g_ptr_array_add(parts, g_strdup(text));
    return parts->len <= 2 || walk_fail(walk, "a notification has only a channel and a payload");
}

static gboolean
read_notification_item(Walk *walk, const Node *node)
{
    return walk_text(walk, node, read_notification_part);
}

static gboolean
read_notification(Walk *walk, const Node *node)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(walk->step->claims.notified, parts);
    if (!walk_items(walk, node, read_notification_item))
        return FALSE;
    if (parts->len == 1)
        g_ptr_array_add(parts, g_strdup(""));
    return parts->len == 2 || walk_fail(walk, "a notification needs a channel");
}

static gboolean
read_notified(Walk *walk, const Node *node)
{
    Claims *claims = &walk->step->claims;

    if (claims->notified != NULL || node->kind != NODE_LIST)
        return walk_fail(walk, "notified takes one list, such as [[channel, payload]]");
    claims->notified = g_ptr_array_new_with_free_func((GDestroyNotify) g_ptr_array_unref);
    return walk_items(walk, node, read_notification);
}

static const Key claim_keys[] = {
    {"ok", NULL, read_ok},
    {"blocks", NULL, read_blocks},
    {"error", NULL, read_error},
    {"deadlock", NULL, read_deadlock},
    {"timeout", NULL, read_timeout},
    {"row_count", NULL, read_row_count},
    {"may_error", read_may_error, read_allowed},
    {"rows", read_rows, NULL},
    {"notified", read_notified, NULL},
    {0},
};

static const Key *
find_claim(Walk *walk, const char *word)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (const Key *key = claim_keys; key->read_text != NULL; key++)
    {
        if (g_ascii_strcasecmp(word, key->name) == 0)
            return key;
        g_ptr_array_add(known, (char *) key->name);
    }

    g_autofree char *suggestion = suggest(word, known);

    walk_fail(walk, "unknown claim \"%.60s\"; %s", word, suggestion);
    return NULL;
}

/* "blocks, error 40001, may error 23505" */
static gboolean
read_words(Walk *walk, const char *text)
{
    g_auto(GStrv) words = attribute_words(text);

    for (char **word = words; *word != NULL; word++)
    {
        gboolean may = g_ascii_strcasecmp(*word, "may") == 0 && word[1] != NULL &&
                       g_ascii_strcasecmp(word[1], "error") == 0;
        const Key *key = find_claim(walk, may ? "may_error" : *word);
        const char *value = "true";

        if (key == NULL)
            return FALSE;
        word += may;
        if (key->read_text == read_error || key->read_text == read_allowed ||
            key->read_text == read_row_count)
            value = word[1] != NULL ? *++word : "";
        if (!key->read_text(walk, value))
            return FALSE;
    }
    return TRUE;
}

/* Elsewhere a key without a value is as good as absent.  Here it would check nothing. */
static gboolean
check_has_value(Walk *walk, const char *key, const Node *value)
{
    return value->kind != NODE_NULL ||
           walk_fail(walk, "%.60s needs a value here; for no rows, write \"rows: []\"", key);
}

static gboolean
read_claim(Walk *walk, const Node *node)
{
    walk->key = "a claim";
    if (node->kind != NODE_MAPPING)
        return walk_text(walk, node, read_words);
    return walk_keys(walk, node, "expect", claim_keys) && walk_pairs(walk, node, check_has_value);
}

gboolean
yaml_claims_read(Walk *walk, const Node *node)
{
    const Claims *claims = &walk->step->claims;

    if (!walk_items(walk, node, read_claim))
        return FALSE;
    if (claims->blocks && claims->no_wait)
        return walk_fail(walk, "a step cannot both block and not block");
    if (claims->ok && walk->step->allowed.sqlstates[0] != '\0')
        return walk_fail(walk, "a step that may fail is not sure to be ok");
    if (claims->timeout && claims->sqlstate[0] != '\0' && !sqlstate_is_timeout(claims->sqlstate))
        return walk_fail(walk, "%s is not a timeout", claims->sqlstate);
    if ((claims->timeout || claims->sqlstate[0] != '\0') &&
        (claims->ok || claims->counts || claims->rows != NULL))
        return walk_fail(walk, "a step that fails is not ok, and has no rows");
    return TRUE;
}
