#include "scenario/assemble.h"

#include <string.h>

#include "containers.h"
#include "scenario/load.h"
#include "scenario/tag.h"
#include "scenario/transcript.h"
#include "sql/split.h"
#include "sql/token.h"
#include "status.h"

/* Appends each comment of the gap on a line of its own, where it cannot be taken for a tag. */
static void
add_comments(GString *text, const char *gap, const char *end)
{
    for (const char *next; gap < end && (next = split_skip_blank(gap)) != NULL; gap = next)
    {
        g_autofree char *comment = g_strchomp(g_strndup(gap, next - gap));
        const char *words = comment + strspn(comment, "- \t");
        Tag tag = {0};

        if (*comment == '-')
            tag_parse(words, &tag, NULL);
        if (tag.session[0] != '\0' && *tag.note == '\0')
            g_string_append_printf(text, "/* %s */\n", words);
        else if (*comment != '\0')
            g_string_append_printf(text, "%s\n", comment);
    }
}

/* Past the comments that start on this line, if no statement follows them there. */
static const char *
skip_remarks(const char *text)
{
    const char *end = text;

    for (const char *next; *end != '\n' && (next = split_skip_blank(end)) != NULL;)
        end = next;
    return *end == '\n' ? end : text;
}

/* Whether its comments name two sessions; if "plainly", in words that can hardly be a remark. */
static gboolean
names_sessions(const char *script, gboolean plainly)
{
    g_autoptr(GArray) pieces = split_until_fault(script);
    Tag first = {0};
    Tag tag;

    array_foreach(const Piece, piece, pieces)
    {
        g_autofree char *words = g_strstrip(g_strndup(piece->start, piece->end - piece->start));

        if ((piece->kind != PIECE_COMMENT && piece->kind != PIECE_INNER_COMMENT) ||
            !tag_parse_loosely(words, &tag) || (plainly && !tag_is_plain(words)))
            continue;
        if (first.session[0] == '\0')
            first = tag;
        else if (!g_str_equal(first.session, tag.session))
            return TRUE;
    }
    return FALSE;
}

/*
 * A new array of the script's statements, each with its semicolon and below its comments.
 * The comments that follow the last statement are added to "rest".
 */
static GPtrArray *
statements_of(const char *script, const char *what, GString *rest, GError **error)
{
    if (names_sessions(script, TRUE))
        return status_fail_null(error, STATUS_BAD_INPUT,
                                "%s has the SQL of several sessions; paste that alone, or give "
                                "each session its own",
                                what);

    /* On a line of its own, the semicolon cannot fall into a comment. */
    g_autofree char *text = g_strconcat(script, "\n;", NULL);
    int line;
    g_autoptr(GArray) pieces = split_sql(text, &line, error);

    if (pieces == NULL)
    {
        g_prefix_error(error, "%s, line %d: ", what, line);
        return NULL;
    }

    GPtrArray *statements = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) comments = g_string_new(NULL);
    const char *gap = text;

    array_foreach(const Piece, piece, pieces)
    {
        if (piece->kind != PIECE_STATEMENT)
            continue;
        add_comments(comments, gap, piece->start);
        gap = skip_remarks(piece->end);
        add_comments(comments, piece->end, gap);
        if (*piece->start == ';')
            continue;

        g_autofree char *body = g_strchomp(g_strndup(piece->start, piece->end - piece->start - 1));

        g_ptr_array_add(statements, g_strconcat(comments->str, body,
                                                token_ends_in_comment(body) ? "\n;" : ";", NULL));
        g_string_truncate(comments, 0);
    }
    add_comments(comments, gap, gap + strlen(gap));
    g_string_append(rest, comments->str);
    return statements;
}

static void
add_turns(GString *text, const GPtrArray *sessions)
{
    gboolean any = TRUE;

    for (guint turn = 0; any; turn++)
    {
        any = FALSE;
        ptr_array_foreach(const GPtrArray, statements, sessions)
        {
            if (turn >= statements->len)
                continue;
            g_string_append_printf(text, "%s -- T%u\n", (char *) statements->pdata[turn],
                                   statements_index + 1);
            any = TRUE;
        }
    }
}

/* A new string of what was typed, as a file's reader would see it. */
static char *
typed_in(const char *pasted)
{
    g_autoptr(GString) text = g_string_new(pasted);

    if (g_str_has_prefix(pasted, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
    g_string_replace(text, "\r\n", "\n", 0);
    return transcript_extract(text->str);
}

/* The one script that has a statement, or NULL. */
static const char *
find_lone(const GPtrArray *scripts)
{
    const char *lone = NULL;

    ptr_array_foreach(const char, script, scripts)
    {
        if (*split_skip_space(script) == '\0')
            continue;
        if (lone != NULL)
            return NULL;
        lone = script;
    }
    return lone;
}

static gboolean
add_setup(GString *text, const char *setup, GString *rest, GError **error)
{
    g_autoptr(GPtrArray) statements = statements_of(setup, "the set-up", rest, error);

    if (statements == NULL)
        return FALSE;
    ptr_array_foreach(const char, statement, statements)
        g_string_append_printf(text, "%s\n", statement);
    if (text->len > 0)
        g_string_append_c(text, '\n');
    return TRUE;
}

static gboolean
add_sessions(GString *text, const GPtrArray *scripts, GString *rest, GError **error)
{
    g_autoptr(GPtrArray) sessions =
        g_ptr_array_new_with_free_func((GDestroyNotify) g_ptr_array_unref);
    gsize before = text->len;

    if (scripts->len > SCENARIO_MAX_SESSIONS)
        return status_fail(error, STATUS_BAD_INPUT, "a scenario has at most %d sessions",
                           SCENARIO_MAX_SESSIONS);
    ptr_array_foreach(const char, script, scripts)
    {
        g_autofree char *name = g_strdup_printf("T%u", script_index + 1);
        GPtrArray *statements = statements_of(script, name, rest, error);

        if (statements == NULL)
            return FALSE;
        g_ptr_array_add(sessions, statements);
    }
    add_turns(text, sessions);
    return text->len > before || status_fail(error, STATUS_BAD_INPUT, "no session has a statement");
}

/* A whole scenario is kept even if it is faulty, since its reader can name the line. */
char *
assemble_sql(const char *pasted_setup, const char *const *pasted, GError **error)
{
    g_autofree char *setup = typed_in(pasted_setup);
    g_autoptr(GPtrArray) scripts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) rest = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    gboolean any = FALSE;

    for (; *pasted != NULL; pasted++)
    {
        g_ptr_array_add(scripts, typed_in(*pasted));
        any |= *split_skip_space(*pasted) != '\0';
    }
    if (!any && names_sessions(setup, FALSE))
        return g_steal_pointer(&setup);

    const char *lone = find_lone(scripts);

    if (!add_setup(text, setup, rest, error))
        return NULL;
    if (lone != NULL && names_sessions(lone, FALSE))
        return g_strconcat(text->str, rest->str, lone, NULL);
    return add_sessions(text, scripts, rest, error) ? g_strconcat(text->str, rest->str, NULL)
                                                    : NULL;
}
