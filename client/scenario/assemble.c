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

/*
 * A new array of the script's statements, each with its semicolon and below its comments.
 * The comments that follow the last statement are added to "rest".
 */
static GPtrArray *
statements_of(const char *script, const char *what, GString *rest, GError **error)
{
    g_autofree char *typed = transcript_extract(script);

    /* On a line of its own, the semicolon cannot fall into a comment. */
    g_autofree char *text = g_strconcat(typed, "\n;", NULL);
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

/* The set-up and then the one script that is not blank, if that says itself whose steps it has. */
static char *
take_whole(const char *setup, const char *const *scripts)
{
    const char *only = "";

    for (; *scripts != NULL; scripts++)
    {
        if (*split_skip_space(*scripts) == '\0')
            continue;
        if (*only != '\0')
            return NULL;
        only = *scripts;
    }

    g_autofree char *both = g_strconcat(setup, *setup != '\0' ? "\n" : "", only, NULL);
    g_autofree char *text = transcript_extract(both);
    g_autoptr(Scenario) scenario = load_bytes("pasted.sql", text, strlen(text), NULL);

    return scenario != NULL && scenario->sessions->len > 1 ? g_steal_pointer(&text) : NULL;
}

char *
assemble_sql(const char *setup, const char *const *scripts, GError **error)
{
    char *whole = take_whole(setup, scripts);

    if (whole != NULL)
        return whole;

    g_autoptr(GString) rest = g_string_new(NULL);
    g_autoptr(GPtrArray) first = statements_of(setup, "the set-up", rest, error);
    g_autoptr(GPtrArray) sessions =
        g_ptr_array_new_with_free_func((GDestroyNotify) g_ptr_array_unref);
    g_autoptr(GString) text = g_string_new(NULL);

    if (first == NULL)
        return NULL;
    for (guint i = 0; scripts[i] != NULL; i++)
    {
        g_autofree char *name = g_strdup_printf("T%u", i + 1);
        GPtrArray *statements = NULL;

        if (i < SCENARIO_MAX_SESSIONS)
            statements = statements_of(scripts[i], name, rest, error);
        else
            status_fail(error, STATUS_BAD_INPUT, "a scenario has at most %d sessions",
                        SCENARIO_MAX_SESSIONS);
        if (statements == NULL)
            return NULL;
        g_ptr_array_add(sessions, statements);
    }
    for (guint i = 0; i < first->len; i++)
        g_string_append_printf(text, "%s\n%s", (char *) first->pdata[i],
                               i + 1 == first->len ? "\n" : "");

    gsize setup_length = text->len;

    add_turns(text, sessions);
    if (text->len == setup_length)
        return status_fail_null(error, STATUS_BAD_INPUT, "no session has a statement");
    g_string_append(text, rest->str);
    return g_string_free(g_steal_pointer(&text), FALSE);
}
