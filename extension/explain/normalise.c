/*
 * The server's own lexer finds the tokens.  Their codes are not in an installed
 * header, so a token's kind is told from its text.
 *
 * Redacted reports rest on this, so no part of a literal may pass for SQL.  Where
 * a literal ends turns on standard_conforming_strings as it was when the text was
 * parsed, which nobody knows later: a prepared statement outlives the setting.  So
 * a text with a backslash is read both ways.  One of the two is the sender's, so
 * whatever they agree on is safe.  If just one reads to the end of a text that was
 * not cut short, it is that one, since the server accepted the statement.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "parser/parser.h"
#include "parser/scanner.h"
#include "utils/memutils.h"

#include "explain/normalise.h"
#include "history/shield.h"
#include "log/event.h"

#define MAX_DEPTH 32
#define REMEMBERED 256

typedef struct Remembered
{
    char *sql;
    const char *normalised; /* in the same allocation */
} Remembered;

typedef struct Normaliser
{
    const char *sql;
    bool standard_strings;
    bool whole; /* it was read to its end */
    StringInfoData out;
    int previous;       /* where the last token begins in "out" */
    bool after_operand; /* so that a minus here is a subtraction */
    int sign;           /* where a minus begins that may belong to a number, else -1 */
    int depth;
    struct Level
    {
        int open;  /* where its bracket is */
        bool list; /* it follows IN or ARRAY, and holds only values so far */
        int last;  /* where the last group inside it, if any, begins and ends */
        int last_end;
    } levels[MAX_DEPTH];
} Normaliser;

static bool
follows(const Normaliser *n, const char *word)
{
    return pg_strcasecmp(n->out.data + n->previous, word) == 0;
}

static bool
is_value(const Normaliser *n, const char *token)
{
    char last = token[strlen(token) - 1];

    if (pg_strcasecmp(token, "true") == 0 || pg_strcasecmp(token, "false") == 0)
        return !follows(n, "is") && !follows(n, "not");
    return isdigit((unsigned char) token[token[0] == '.']) || token[0] == '$' || last == '\'' ||
           (token[0] != '"' && last != '"' && strchr(token, '\''));
}

static void
cut(Normaliser *n, int length)
{
    n->out.data[n->out.len = length] = '\0';
}

/* A list has one form whatever its length, and so have the rows of a VALUES. */
static void
close_group(Normaliser *n, char bracket)
{
    const struct Level *inner = &n->levels[n->depth--];
    struct Level *outer = &n->levels[n->depth];

    if (inner->list)
    {
        cut(n, inner->open + 1);
        appendStringInfo(&n->out, "...%c", bracket);
    }

    int length = n->out.len - inner->open;
    const char *between = n->out.data + outer->last_end;

    if (outer->last_end - outer->last == length && *between == ',' &&
        outer->last_end + (int) strspn(between, ", ") == inner->open &&
        memcmp(n->out.data + outer->last, n->out.data + inner->open, length) == 0)
        cut(n, outer->last_end);
    else
    {
        outer->last = inner->open;
        outer->last_end = n->out.len;
    }
    n->previous = n->out.len - 1;
}

static void
put_token(Normaliser *n, const char *token, bool spaced, bool is_keyword)
{
    bool value = is_value(n, token);
    bool opens = token[0] == '(' || token[0] == '[';
    bool closes = token[0] == ')' || token[0] == ']';
    bool opens_list = opens && (follows(n, "in") || follows(n, "array"));
    bool is_sign = strcmp(token, "-") == 0 && !n->after_operand;

    if (value && n->sign >= 0)
        cut(n, n->sign);
    else if (spaced && n->out.len > 0)
        appendStringInfoChar(&n->out, ' ');
    n->previous = n->out.len;
    n->sign = is_sign ? n->out.len : -1;
    n->after_operand = value || closes || token[0] == '"' ||
                       (!is_keyword && (isalpha((unsigned char) token[0]) || token[0] == '_' ||
                                        IS_HIGHBIT_SET(token[0])));
    appendStringInfoString(&n->out, value ? "?" : token);
    if (n->depth < MAX_DEPTH && !value && !is_sign && !closes && token[0] != ',')
        n->levels[n->depth].list = false;
    if (opens && ++n->depth < MAX_DEPTH)
        n->levels[n->depth] = (struct Level){n->previous, opens_list};
    else if (closes && n->depth >= MAX_DEPTH)
        n->depth--;
    else if (closes && n->depth > 0)
        close_group(n, token[0]);
}

/* Unreserved keywords name columns as often as not. */
static bool
is_reserved(const char *token)
{
    int keyword = ScanKeywordLookup(token, &ScanKeywords);

    return keyword >= 0 && (ScanKeywordCategories[keyword] == RESERVED_KEYWORD ||
                            pg_strcasecmp(token, "between") == 0);
}

static void
lex(void *argument)
{
    Normaliser *n = argument;
    core_yy_extra_type extra;
    core_yyscan_t scanner = scanner_init(n->sql, &extra, &ScanKeywords, ScanKeywordTokens);
    core_YYSTYPE unused;
    YYLTYPE start;
    int end = 0;

    extra.escape_string_warning = false;
    extra.backslash_quote = BACKSLASH_QUOTE_ON;
    extra.standard_conforming_strings = n->standard_strings;
    while (core_yylex(&unused, &start, scanner) != 0)
    {
        /* The lexer puts a zero byte after the current token. */
        const char *token = extra.scanbuf + start;

        /* No SQL has a backslash outside quotes. */
        if (token[0] == '\\')
            return;
        put_token(n, token, start > end, is_reserved(token));
        end = start + (int) strlen(token);
    }
    scanner_finish(scanner);
    n->whole = true;
}

static void
read_as(Normaliser *n, const char *sql, bool standard_strings)
{
    *n = (Normaliser){sql, standard_strings, .sign = -1};
    initStringInfo(&n->out);
    (void) shielded(lex, n);
}

static void
settle_backslashes(Normaliser *n)
{
    Normaliser other;
    int agreed = 0;

    read_as(&other, n->sql, false);
    if (n->whole != other.whole && !text_may_be_cut(n->sql))
    {
        if (other.whole)
            *n = other;
        return;
    }
    while (agreed < n->out.len && n->out.data[agreed] == other.out.data[agreed])
        agreed++;
    n->whole &= other.whole && agreed == Max(n->out.len, other.out.len);
    cut(n, pg_mbcliplen(n->out.data, n->out.len, agreed));
}

/* A race that happens thousands of times is between the same few statements. */
static Remembered *
slot_for(const char *sql)
{
    static Remembered slots[REMEMBERED];

    return &slots[hash_bytes((const unsigned char *) sql, (int) strlen(sql)) % REMEMBERED];
}

static void
remember(Remembered *slot, const char *sql, const StringInfoData *normalised)
{
    Size size = strlen(sql) + 1;
    char *both = MemoryContextAlloc(TopMemoryContext, size + normalised->len + 1);

    if (slot->sql)
        pfree(slot->sql);
    slot->sql = memcpy(both, sql, size);
    slot->normalised = memcpy(both + size, normalised->data, normalised->len + 1);
}

char *
sql_normalise(const char *sql)
{
    Remembered *slot = slot_for(sql);

    if (slot->sql && strcmp(slot->sql, sql) == 0)
        return pstrdup(slot->normalised);

    Normaliser n;

    read_as(&n, sql, true);
    if (strchr(sql, '\\'))
        settle_backslashes(&n);

    /* A statement keeps its semicolon if a comment follows. */
    while (n.out.len > 0 && strchr("; ", n.out.data[n.out.len - 1]))
        cut(&n, n.out.len - 1);
    if (n.whole)
        remember(slot, sql, &n.out);
    else
        appendStringInfoString(&n.out, " ...");
    return n.out.data;
}

uint64
sql_hash(const char *normalised, uint64 seed)
{
    char *folded = palloc(strlen(normalised) + 1);
    int length = 0;
    bool quoted = false;

    for (const char *at = normalised; *at; at++)
    {
        quoted ^= *at == '"';
        if (quoted)
            folded[length++] = *at;
        else if (*at != ' ')
            folded[length++] = (char) (*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }

    uint64 hash = hash_bytes_extended((unsigned char *) folded, length, seed);

    pfree(folded);
    return hash;
}
