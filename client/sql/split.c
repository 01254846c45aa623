/*
 * psqlscan reports neither positions nor comments.  It does copy its input to
 * a buffer, whose length gives the position; and it says whether it stands in
 * a quote, so the text is fed to it up to each "--" to ask whether that one
 * starts a comment.
 */
#include "postgres_fe.h"

#include "fe_utils/psqlscan.h"
#include "mb/pg_wchar.h"

#include "sql/dialect.h"
#include "sql/mysql_lexer.h"
#include "sql/split.h"
#include "status.h"

typedef struct Splitter
{
    PsqlScanState lexer;
    PQExpBuffer echo;
    PsqlScanResult state;
    promptStatus_t prompt;
    GArray *pieces;
    GArray *variables;   /* NULL if they are not wanted */
    const char *echoed;  /* where the text in the echo starts */
    const char *first;   /* the first token of the statement being read */
    const char *counted; /* lines are counted up to here */
    int line;
} Splitter;

static const char *const left_open[] = {
    [PROMPT_CONTINUE] = "BEGIN ATOMIC",    [PROMPT_COMMENT] = "comment",
    [PROMPT_SINGLEQUOTE] = "string",       [PROMPT_DOUBLEQUOTE] = "quoted name",
    [PROMPT_DOLLARQUOTE] = "dollar quote", [PROMPT_PAREN] = "parenthesis",
};

/* Returns NULL if the comment is never closed. */
static const char *
skip_block_comment(const char *text)
{
    int depth = 0;

    while (*text != '\0')
    {
        int change = strncmp(text, "/*", 2) == 0 ? 1 : strncmp(text, "*/", 2) == 0 ? -1 : 0;

        text += change != 0 ? 2 : 1;
        depth += change;
        if (depth == 0)
            return text;
    }
    return NULL;
}

const char *
split_skip_blank(const char *text)
{
    if (dialect_now() == DIALECT_MYSQL)
        return mysql_lexer_skip_blank(text);
    if (g_ascii_isspace(*text))
        return text + 1;
    if (strncmp(text, "--", 2) == 0)
        return text + strcspn(text, "\n");
    return strncmp(text, "/*", 2) == 0 ? skip_block_comment(text) : NULL;
}

const char *
split_skip_space(const char *text)
{
    for (const char *next; (next = split_skip_blank(text)) != NULL;)
        text = next;
    return text;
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

/* The lexer's way of asking for a variable's value.  With none, it copies the reference. */
static char *
note_variable(const char *name, PsqlScanQuoteType quote, void *data)
{
    Splitter *splitter = data;
    const char *start = splitter->echoed + splitter->echo->len - 1;
    gboolean quoted = quote == PQUOTE_SQL_LITERAL;

    /* After "\;" the echo is out of step with the text. */
    if (splitter->variables != NULL && (quote == PQUOTE_PLAIN || quoted) && *start == ':' &&
        strncmp(start + 1 + quoted, name, strlen(name)) == 0)
    {
        Piece piece = {PIECE_VARIABLE, start, start + 1 + strlen(name) + (quoted ? 2 : 0), 0, 0};

        g_array_append_val(splitter->variables, piece);
    }
    return NULL;
}

/* Lexes a span of the text.  Returns where it met a backslash, or NULL. */
static const char *
feed(Splitter *splitter, const char *start, const char *end)
{
    const char *position = start;

    psql_scan_setup(splitter->lexer, start, (int) (end - start), PG_SQL_ASCII, true);
    do
    {
        /* The lexer drops white space while its buffer is empty. */
        resetPQExpBuffer(splitter->echo);
        appendPQExpBufferChar(splitter->echo, ' ');
        splitter->echoed = position;
        splitter->state = psql_scan(splitter->lexer, splitter->echo, &splitter->prompt);

        /* The copy differs where psql would take "\;" or "\:" as its own. */
        for (const char *copy = splitter->echo->data + 1; *copy != '\0'; copy++, position++)
            if (*copy != *position)
                return position;
        if (splitter->state == PSCAN_SEMICOLON)
        {
            if (splitter->first < position - 1)
                add_piece(splitter, PIECE_STATEMENT, splitter->first, position);
            splitter->first = split_skip_space(position);
        }
    } while (splitter->state == PSCAN_SEMICOLON);
    psql_scan_finish(splitter->lexer);
    return splitter->state == PSCAN_BACKSLASH ? position : NULL;
}

static const char *
find_dashes(const char *text)
{
    while (*text != '\0' && (text[0] != '-' || text[1] != '-'))
        text++;
    return text;
}

static gboolean
split(Splitter *splitter, const char *text, int *error_line, GError **error)
{
    const char *end = find_dashes(text);

    for (;;)
    {
        const char *backslash = feed(splitter, text, end);

        if (backslash != NULL)
        {
            *error_line = line_at(splitter, backslash);
            return status_fail(error, STATUS_BAD_INPUT,
                               "a scenario holds only SQL: no psql commands, and no COPY data");
        }
        if (*end == '\0')
            break;
        if (psql_scan_in_quote(splitter->lexer))
        {
            text = end;
            end = find_dashes(end + 2);
            continue;
        }
        text = end + strcspn(end, "\n");
        if (splitter->first > end)
            add_piece(splitter, PIECE_COMMENT, end + 2, text);
        else if (splitter->state == PSCAN_EOL)
            add_piece(splitter, PIECE_INNER_COMMENT, end + 2, text);
        end = find_dashes(text);
    }

    if (splitter->state == PSCAN_INCOMPLETE)
    {
        *error_line = line_at(splitter, splitter->first);
        return status_fail(error, STATUS_BAD_INPUT,
                           "the statement that starts here has a %s that is never closed",
                           left_open[splitter->prompt]);
    }
    if (splitter->first < end)
        add_piece(splitter, PIECE_UNFINISHED, splitter->first, end);
    return TRUE;
}

static gboolean
split_all(const char *text, GArray *pieces, GArray *variables, int *error_line, GError **error)
{
    if (dialect_now() == DIALECT_MYSQL)
        return mysql_lexer_split(text, pieces, variables, error_line, error);

    static const PsqlScanCallbacks callbacks = {note_variable};
    Splitter splitter = {
        .lexer = psql_scan_create(&callbacks),
        .echo = createPQExpBuffer(),
        .pieces = pieces,
        .variables = variables,
        .first = split_skip_space(text),
        .counted = text,
        .line = 1,
    };

    psql_scan_set_passthrough(splitter.lexer, &splitter);

    gboolean whole = split(&splitter, text, error_line, error);

    psql_scan_destroy(splitter.lexer);
    destroyPQExpBuffer(splitter.echo);
    return whole;
}

GArray *
split_sql(const char *text, int *error_line, GError **error)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));

    return split_all(text, pieces, NULL, error_line, error) ? g_steal_pointer(&pieces) : NULL;
}

GArray *
split_until_fault(const char *text)
{
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    int line;

    split_all(text, pieces, NULL, &line, NULL);
    return pieces;
}

GArray *
split_variables(const char *text)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(Piece));
    int line;

    split_all(text, pieces, variables, &line, NULL);
    return variables;
}

gboolean
split_is_name_character(char c)
{
    return g_ascii_isalnum(c) || c == '_' || (guchar) c >= 0x80;
}

/* In "a[1:n]", "a[:2]" and "JSON_OBJECT('a':b)" the colon is SQL's own. */
gboolean
split_is_variable(const char *sql, const Piece *piece)
{
    const char *before = piece->start > sql ? piece->start - 1 : " ";

    return !split_is_name_character(*before) && strchr(")]'\"", *before) == NULL &&
           !g_ascii_isdigit(piece->start[1]);
}
