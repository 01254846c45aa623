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

#define PROMPT(marks) "^\\h*+(?!--)([\\w.$@-]+?)[" marks "][*!?]?[#>](?:\\h|$)"

typedef enum Pattern
{
    FIRST_PROMPT,
    ANY_PROMPT,
    IDLE_TYPING,
    ANSWER,
    ANSWER_ENDS,
    STATEMENT_ENDS,
    PATTERNS
} Pattern;

static const char *const patterns[PATTERNS] = {
    [FIRST_PROMPT] = PROMPT("="),
    [ANY_PROMPT] = PROMPT("-=('\"$*"),
    [IDLE_TYPING] = "\\A\\h*+(?:--.*|\\\\(?:d\\w*|[lqx]|timing|pset|conninfo|echo|!)\\b.*)?$",
    [ANSWER] = "^\\h*+(?:[A-Z][A-Za-z]++(?: \\d++)?: |-++[-+]*+$|-\\[ RECORD)",
    [ANSWER_ENDS] = "^\\s*+(?:\\(\\d++ \\w++\\)\\s*+)?$",
    [STATEMENT_ENDS] = ";\\s*+(?:--.*)?$",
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

static gboolean
matches(Pattern pattern, const char *text)
{
    return g_regex_match(compiled(pattern), text, 0, NULL);
}

/* The reader takes such a line as a heading, or refuses it. */
static gboolean
names_session(const char *line)
{
    return tag_is_heading(line) || (!g_ascii_isspace(*line) && strpbrk(line, ";|") == NULL &&
                                    !matches(ANSWER, line) && tag_directs_elsewhere(line, ""));
}

/* Of an answer, only comments and headings are kept, and statements that were given no prompt. */
static void
append_answer(GString *out, const char *answer)
{
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    g_autofree gboolean *is_kept = g_new0(gboolean, g_strv_length(lines));
    guint paragraph = 0;
    gboolean in_table = FALSE;

    for (guint i = 0; lines[i] != NULL; i++)
    {
        gboolean has_dashes = g_str_has_prefix(lines[i] + strspn(lines[i], " \t"), "--");
        gboolean is_answer = matches(ANSWER, lines[i]);

        is_kept[i] = has_dashes;
        if (is_answer)
            in_table = has_dashes || g_str_has_prefix(lines[i], "-[");
        else
            in_table &= lines[i][0] == ' ' || strchr(lines[i], '|') != NULL;
        if (!has_dashes && names_session(lines[i]))
        {
            g_autofree char *heading = lines[i];

            lines[i] = g_strconcat("-- ", heading, NULL);
            is_kept[i] = TRUE;
            paragraph = i + 1;
        }
        else if (is_answer || in_table || matches(ANSWER_ENDS, lines[i]))
            paragraph = i + 1;
        else if (!has_dashes && matches(STATEMENT_ENDS, lines[i]))
            while (paragraph <= i)
                is_kept[paragraph++] = TRUE;
    }
    for (guint i = 0; lines[i] != NULL; i++)
        g_string_append_printf(out, "%s%s", i > 0 ? "\n" : "", is_kept[i] ? lines[i] : "");
}

/*
 * Typing that is not whole statements is kept, for the reader to say what is wrong with it.
 * Sets *typed to the end of the last whole one, or NULL.
 */
static const char *
find_answer(const char *turn, gboolean prompted, const char **typed)
{
    *typed = NULL;
    if (prompted && matches(IDLE_TYPING, turn))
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
    *typed = end;
    return line_end(end);
}

/* A turn's prompts all name one database, which tells them from the start of "data-> 'key'". */
static gboolean
remove_prompt(const GMatchInfo *match, GString *out, gpointer data)
{
    char **database = data;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *whole = g_match_info_fetch(match, 0);

    if (*database == NULL)
        *database = g_strdup(name);
    if (strcmp(name, *database) != 0)
        g_string_append(out, whole);
    return FALSE;
}

/* One such name may be a database's.  Two are sessions'. */
static gboolean
prompts_name_sessions(const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *first = NULL;

    for (g_regex_match(compiled(FIRST_PROMPT), text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
    {
        g_autofree char *name = g_match_info_fetch(match, 1);

        if (!tag_is_plain(name))
            continue;
        if (first == NULL)
            first = g_steal_pointer(&name);
        else if (strcmp(name, first) != 0)
            return TRUE;
    }
    return FALSE;
}

/* If "tags" is set, a prompt that names a session becomes its statement's tag. */
static void
append_turn(GString *out, const char *start, const char *end, gboolean prompted, gboolean tags)
{
    g_autofree char *database = prompted ? NULL : g_strdup("");
    g_autofree char *turn = g_regex_replace_eval(compiled(ANY_PROMPT), start, end - start, 0, 0,
                                                 remove_prompt, &database, NULL);
    const char *typed;
    const char *answer = find_answer(turn, prompted, &typed);

    g_string_append_len(out, turn, answer - turn);
    if (tags && typed != NULL && database != NULL && tag_is_plain(database))
    {
        g_autofree char *tag = g_strdup_printf(" -- %s%s", database, typed < answer ? ":" : "");

        g_string_insert(out, (gssize) out->len - (answer - typed), tag);
    }
    append_answer(out, answer);
}

/* In the open parentheses or quotes of a turn, "days=> 1" is SQL unless its prompt is "days=>". */
static gboolean
continues_turn(const char *start, const char *end, const char *name)
{
    g_autofree char *database = NULL;
    g_autofree char *turn = g_regex_replace_eval(compiled(ANY_PROMPT), start, end - start, 0, 0,
                                                 remove_prompt, &database, NULL);
    const char *typed;

    if (g_strcmp0(name, database) == 0 || *find_answer(turn, TRUE, &typed) != '\0')
        return FALSE;

    int line;
    g_autoptr(GArray) pieces = split_sql(turn, &line, NULL);

    return pieces == NULL;
}

char *
transcript_extract(const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    GString *out = g_string_new(NULL);
    int start = 0;
    gboolean prompted = FALSE;
    gboolean tags = prompts_name_sessions(text);

    for (g_regex_match(compiled(FIRST_PROMPT), text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
    {
        g_autofree char *name = g_match_info_fetch(match, 1);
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
        else if (continues_turn(text + start, text + next, name))
            continue;
        append_turn(out, text + start, text + next, prompted, tags);
        start = next;
        prompted = TRUE;
    }
    if (prompted)
        append_turn(out, text + start, text + strlen(text), TRUE, tags);
    else
        g_string_append(out, text);
    return g_string_free(out, FALSE);
}
