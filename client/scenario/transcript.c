/*
 * A transcript is a series of turns: a first prompt, what was typed, and psql's answer.  Later
 * lines of the typing may have prompts too, but not if they were pasted, so the lexer decides
 * where the typing ends.  Outside parentheses and quotes no SQL looks like a prompt, so no
 * other file is taken for a transcript.
 */
#include "scenario/transcript.h"

#include <string.h>

#include "containers.h"
#include "scenario/tag.h"
#include "sql/split.h"

#define PROMPT(marks) "^\\h*+[\\w.$@-]+[" marks "][*!?]?[#>](?:\\h|$)"

typedef enum Pattern
{
    FIRST_PROMPT,
    ANY_PROMPT,
    IDLE_TYPING,
    ANSWER,
    PATTERNS
} Pattern;

static const char *const patterns[PATTERNS] = {
    [FIRST_PROMPT] = PROMPT("="),
    [ANY_PROMPT] = PROMPT("-=('\"$*"),
    [IDLE_TYPING] = "\\A\\h*+(?:--.*|\\\\(?:d\\w*|[lqx]|timing|pset|conninfo|echo|!)\\b.*)?$",
    [ANSWER] = "^\\h*+(?:[A-Z][A-Za-z]++(?: \\d++)?: |-++[-+]*+$|-\\[ RECORD)",
};

static GRegex *
compiled(Pattern pattern)
{
    static GRegex *all[PATTERNS];

    if (g_once_init_enter(&all[pattern]))
        g_once_init_leave(&all[pattern],
                          g_regex_new(patterns[pattern], G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL));
    return all[pattern];
}

static const char *
line_end(const char *text)
{
    return text + strcspn(text, "\n");
}

/* Of an answer, only comments and headings are kept. */
static void
append_answer(GString *out, const char *answer)
{
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);

    for (char **line = lines; *line != NULL; line++)
    {
        if (line != lines)
            g_string_append_c(out, '\n');
        if (g_str_has_prefix(*line + strspn(*line, " \t"), "--"))
            g_string_append(out, *line);
        else if (tag_is_heading(*line))
            g_string_append_printf(out, "-- %s", *line);
    }
}

/* Typing that is not whole statements is kept, for the reader to say what is wrong with it. */
static const char *
find_answer(const char *turn, gboolean prompted)
{
    if (prompted && g_regex_match(compiled(IDLE_TYPING), turn, 0, NULL))
        return turn;

    g_autoptr(GArray) pieces = split_until_fault(turn);
    const char *end = NULL;

    array_foreach(const Piece, piece, pieces)
    {
        if (piece->kind != PIECE_STATEMENT)
            continue;
        if (prompted && end != NULL &&
            g_regex_match_full(compiled(ANSWER), piece->start, piece->end - piece->start, 0, 0,
                               NULL, NULL))
            break;
        end = piece->end;
    }
    if (end == NULL)
        return prompted ? turn + strlen(turn) : turn;
    return line_end(end);
}

static void
append_turn(GString *out, const char *start, const char *end, gboolean prompted)
{
    g_autofree char *turn =
        g_regex_replace_literal(compiled(ANY_PROMPT), start, end - start, 0, "", 0, NULL);
    const char *answer = find_answer(turn, prompted);

    g_string_append_len(out, turn, answer - turn);
    append_answer(out, answer);
}

char *
transcript_extract(const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    GString *out = g_string_new(NULL);
    int start = 0;
    gboolean prompted = FALSE;

    for (g_regex_match(compiled(FIRST_PROMPT), text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
    {
        int next;
        int line;

        g_match_info_fetch_pos(match, 0, &next, NULL);
        if (!prompted)
        {
            g_autofree char *before = g_strndup(text, next);
            g_autoptr(GArray) pieces = split_sql(before, &line, NULL);

            if (pieces == NULL)
                break;
        }
        append_turn(out, text + start, text + next, prompted);
        start = next;
        prompted = TRUE;
    }
    if (prompted)
        append_turn(out, text + start, text + strlen(text), TRUE);
    else
        g_string_append(out, text);
    return g_string_free(out, FALSE);
}
