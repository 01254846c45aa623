/*
 * A semicolon ends a statement unless it is inside a compound one, such as a trigger's body.
 * The mysql program cannot tell, and has its user change the DELIMITER.  That works here too,
 * but is not needed: in a statement that can hold a body, the blocks are counted.
 */
#include "sql/mysql_lexer.h"

#include <string.h>

#include "status.h"

#define MAX_DEPTH 64

typedef struct Word
{
    const char *start;
    const char *end;
} Word;

typedef struct Splitter
{
    GArray *pieces;
    GArray *variables;
    Word delimiter;      /* empty while it is the semicolon */
    const char *counted; /* lines are counted up to here */
    int line;

    /* The statement being read. */
    const char *first; /* NULL between two */
    Word previous;
    gboolean has_body;
    int parentheses;
    int depth;
    guint64 cases; /* a bit for each open block that is a CASE */
} Splitter;

static gboolean
is_executable(const char *text)
{
    return g_str_has_prefix(text, "/*!") || g_str_has_prefix(text, "/*M!");
}

static const char *
skip_block_comment(const char *text)
{
    const char *close = strstr(text + 2, "*/");

    return close != NULL ? close + 2 : NULL;
}

const char *
mysql_lexer_skip_blank(const char *text)
{
    if (g_ascii_isspace(*text))
        return text + 1;
    if (*text == '#' || (text[0] == '-' && text[1] == '-' && (guchar) text[2] <= ' '))
        return text + strcspn(text, "\n");
    return text[0] == '/' && text[1] == '*' && !is_executable(text) ? skip_block_comment(text)
                                                                    : NULL;
}

static gboolean
is_word_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (guchar) c >= 0x80;
}

static const char *
skip_quoted(const char *text)
{
    char quote = *text++;

    for (; *text != '\0'; text++)
    {
        if ((quote != '`' && *text == '\\' && text[1] != '\0') ||
            (*text == quote && text[1] == quote))
            text++;
        else if (*text == quote)
            return text + 1;
    }
    return NULL;
}

const char *
mysql_lexer_skip_token(const char *text)
{
    const char *end = text + (*text == ':');

    if (text[0] == '/' && text[1] == '*')
        return skip_block_comment(text);
    while (*text == '@' && *end == '@')
        end++;
    if (*text != ':' && (*end == '\'' || *end == '"' || *end == '`'))
        return skip_quoted(end);
    while (is_word_character(*end))
        end++;
    return end == text && *text != '\0' ? end + 1 : end;
}

static Word
word_after(Word word)
{
    const char *start = word.end;

    for (const char *next; (next = mysql_lexer_skip_blank(start)) != NULL;)
        start = next;

    const char *end = mysql_lexer_skip_token(start);

    return (Word){start, end != NULL ? end : start + strlen(start)};
}

/* The choices are in lower case, each followed by a space. */
static gboolean
is_among(Word word, const char *choices)
{
    gsize length = word.end - word.start;

    for (; *choices != '\0'; choices = strchr(choices, ' ') + 1)
        if (g_ascii_strncasecmp(word.start, choices, length) == 0 && choices[length] == ' ')
            return TRUE;
    return FALSE;
}

/* MariaDB also runs a compound statement by itself. */
static gboolean
can_have_body(Word word)
{
    Word next = word_after(word);

    if (is_among(word, "begin "))
        return is_among(next, "not ");
    if (!is_among(word, "create alter "))
        return is_among(word, "if case loop while repeat for ");
    while (!is_among(next, "procedure function trigger event table view index ( ; ") &&
           *next.start != '\0')
        next = word_after(next);
    return is_among(next, "procedure function trigger event ");
}

/* Not the function IF(a, b, c), nor the IF EXISTS of a DROP. */
static gboolean
is_if_statement(Word next)
{
    Word test = is_among(next, "not ") ? word_after(next) : next;
    int commas = 0;

    if (is_among(test, "exists "))
        return *word_after(test).start == '(';
    for (int depth = *next.start == '('; depth > 0 && *next.start != '\0';)
    {
        next = word_after(next);
        depth += (*next.start == '(') - (*next.start == ')');
        commas += depth == 1 && *next.start == ',';
        if (depth == 1 && is_among(next, "select "))
            return TRUE;
    }
    return commas != 2;
}

/* BEGIN and END are not reserved, so either may name a column. */
static void
count_blocks(Splitter *splitter, Word word)
{
    if (is_among(splitter->previous, ". ") || splitter->parentheses > 0 ||
        !is_among(word, "begin end case if loop while repeat for "))
        return;

    Word next = word_after(word);

    if (is_among(word, "end "))
    {
        if (splitter->depth > 0 &&
            ((splitter->cases & 1) || is_among(splitter->previous, "; begin atomic ") ||
             is_among(next, "repeat ")))
        {
            splitter->depth--;
            splitter->cases >>= 1;
        }
        return;
    }
    if (is_among(splitter->previous, "end ") ||
        (is_among(word, "begin ") &&
         (is_among(splitter->previous, ", select set by ") || is_among(next, "= < > , ; "))) ||
        (is_among(word, "if ") && !is_if_statement(next)) ||
        (is_among(word, "repeat ") && *next.start == '(') ||
        (is_among(word, "for ") && !is_among(word_after(next), "in ")))
        return;
    splitter->depth = MIN(splitter->depth + 1, MAX_DEPTH);
    splitter->cases = splitter->cases << 1 | is_among(word, "case ");
}

static int
line_at(Splitter *splitter, const char *position)
{
    for (; splitter->counted < position; splitter->counted++)
        splitter->line += *splitter->counted == '\n';
    while (splitter->counted > position)
        splitter->line -= *--splitter->counted == '\n';
    return splitter->line;
}

static void
add_piece(Splitter *splitter, PieceKind kind, const char *start, const char *end)
{
    Piece piece = {.kind = kind, .start = start, .end = end};

    piece.line = line_at(splitter, start);
    piece.end_line = line_at(splitter, end);
    g_array_append_val(splitter->pieces, piece);
}

static void
end_statement(Splitter *splitter, const char *end)
{
    if (splitter->first != NULL)
        add_piece(splitter, PIECE_STATEMENT, splitter->first, end);
    splitter->first = NULL;
    splitter->parentheses = splitter->depth = 0;
}

/* No statement starts with two dashes, so between statements they need no space after them. */
static const char *
take_blank(Splitter *splitter, const char *text)
{
    gboolean between = splitter->first == NULL;
    const char *end = between && g_str_has_prefix(text, "--") ? text + strcspn(text, "\n")
                                                              : mysql_lexer_skip_blank(text);

    if (end != NULL && (*text == '-' || *text == '#') &&
        (between || (splitter->parentheses == 0 && splitter->depth == 0)))
        add_piece(splitter, between ? PIECE_COMMENT : PIECE_INNER_COMMENT,
                  text + (*text == '#' ? 1 : 2), end);
    return end;
}

/* The length of the delimiter other than a semicolon that the text starts with, or 0. */
static gsize
delimiter_at(const Splitter *splitter, const char *text)
{
    gsize length = splitter->delimiter.end - splitter->delimiter.start;

    if (text[0] == '\\' && g_ascii_tolower(text[1]) == 'g')
        return 2;
    return length > 0 && strncmp(text, splitter->delimiter.start, length) == 0 ? length : 0;
}

static const char *
take_delimiter(Splitter *splitter, Word command)
{
    const char *start = command.end + strspn(command.end, " \t");
    const char *end = start + strcspn(start, " \t\r\n");

    splitter->delimiter = (Word){start, *start == ';' && end == start + 1 ? start : end};
    return end;
}

static void
note_variable(Splitter *splitter, Word word)
{
    const char *end = word.end;

    if (word.end == word.start + 1 && *end == '\'')
    {
        for (end++; is_word_character(*end);)
            end++;
        end = *end == '\'' && end > word.end + 1 ? end + 1 : word.end;
    }

    Piece piece = {PIECE_VARIABLE, word.start, end, 0, 0};

    if (end > word.start + 1)
        g_array_append_val(splitter->variables, piece);
}

/* Returns where to go on. */
static const char *
take_word(Splitter *splitter, Word word)
{
    /* As in END$$. */
    for (const char *c = word.start + 1; is_word_character(*word.start) && c < word.end; c++)
        word.end = delimiter_at(splitter, c) > 0 ? c : word.end;
    if (splitter->first == NULL && is_among(word, "delimiter "))
        return take_delimiter(splitter, word);
    if (*word.start == ';' && splitter->depth == 0 &&
        (splitter->first == NULL || !splitter->has_body ||
         splitter->delimiter.start == splitter->delimiter.end))
    {
        end_statement(splitter, word.end);
        return word.end;
    }
    if (splitter->first == NULL)
    {
        splitter->first = word.start;
        splitter->previous = (Word){word.start, word.start};
        splitter->has_body = can_have_body(word);
    }

    /* A label's colon may run into the word after it. */
    if (splitter->has_body)
        count_blocks(splitter, (Word){word.start + (*word.start == ':'), word.end});
    if (*word.start == ':' && splitter->variables != NULL)
        note_variable(splitter, word);
    splitter->parentheses += (*word.start == '(') - (*word.start == ')');
    splitter->parentheses = MAX(splitter->parentheses, 0);
    splitter->previous = word;
    return word.end;
}

static gboolean
fail_open(Splitter *splitter, const char *start, const char *what, int *error_line, GError **error)
{
    *error_line = line_at(splitter, splitter->first != NULL ? splitter->first : start);
    return status_fail(error, STATUS_BAD_INPUT,
                       "the statement that starts here has a %s that is never closed", what);
}

gboolean
mysql_lexer_split(const char *text, GArray *pieces, GArray *variables, int *error_line,
                  GError **error)
{
    Splitter splitter = {pieces, variables, {text, text}, text, .line = 1};

    for (const char *end; *text != '\0'; text = end)
    {
        if ((end = text + delimiter_at(&splitter, text)) > text)
            end_statement(&splitter, text);
        else if ((end = take_blank(&splitter, text)) != NULL)
            continue;
        else if ((end = mysql_lexer_skip_token(text)) != NULL)
            end = take_word(&splitter, (Word){text, end});
        else
            return fail_open(&splitter, text,
                             *text == '/'   ? "comment"
                             : *text == '`' ? "quoted name"
                                            : "string",
                             error_line, error);
    }
    if (splitter.parentheses > 0 || splitter.depth > 0)
        return fail_open(&splitter, text, splitter.depth > 0 ? "block" : "parenthesis", error_line,
                         error);
    if (splitter.first != NULL)
        add_piece(&splitter, PIECE_UNFINISHED, splitter.first, text);
    return TRUE;
}
