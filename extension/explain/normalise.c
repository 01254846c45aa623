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

#include "explain/normalise.h"
#include "history/shield.h"
#include "log/event.h"

#define MAX_DEPTH 32
#define REMEMBERED 1024

typedef struct Remembered
{
    uint64 outline;
    uint64 shape;
    bool takes_lock;
} Remembered;

typedef struct Normaliser
{
    const char *sql;
    bool standard_strings;
    bool loose; /* a null is a value too; what varies with the values or the call is dropped */
    int cast;   /* how many tokens of that have been; -1 unless a value came last */
    bool takes_lock;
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
        int arm; /* where its open WHEN begins, and the one before that; else 0 */
        int last_arm;
    } levels[MAX_DEPTH];
} Normaliser;

static bool
follows(const Normaliser *n, const char *word)
{
    return pg_strcasecmp(n->out.data + n->previous, word) == 0;
}

/* Drivers number their cursors and prepared statements, or name them after a thread. */
static bool
expects_handle(const Normaliser *n)
{
    const int length = strlen("current of");

    if (n->previous == 0)
        return follows(n, "declare") || follows(n, "prepare");
    return n->out.len > length &&
           pg_strcasecmp(n->out.data + n->out.len - length, "current of") == 0;
}

static bool
is_value(const Normaliser *n, const char *token)
{
    char last = token[strlen(token) - 1];

    if (n->loose && expects_handle(n))
        return true;
    if (pg_strcasecmp(token, "true") == 0 || pg_strcasecmp(token, "false") == 0 ||
        (n->loose && pg_strcasecmp(token, "null") == 0))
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

/* An ORM's bulk update has a WHEN for each row. */
static void
close_arm(Normaliser *n, bool opens_another)
{
    struct Level *level = &n->levels[n->depth];
    int length = n->out.len - level->arm;

    if (level->last_arm > 0 && level->arm - level->last_arm == length &&
        memcmp(n->out.data + level->last_arm, n->out.data + level->arm, length) == 0)
    {
        cut(n, level->arm);
        level->last = level->last_end = 0;
    }
    else
        level->last_arm = level->arm;
    level->arm = opens_another ? n->out.len : 0;
    if (!opens_another)
        level->last_arm = 0;
}

static void
put_token(Normaliser *n, const char *token, bool spaced, bool is_keyword)
{
    bool value = is_value(n, token);
    bool opens = token[0] == '(' || token[0] == '[';
    bool closes = token[0] == ')' || token[0] == ']';
    bool opens_list = opens && (follows(n, "in") || follows(n, "array"));
    bool is_sign = strcmp(token, "-") == 0 && !n->after_operand;
    bool is_when = is_keyword && pg_strcasecmp(token, "when") == 0;

    if (n->loose && n->depth < MAX_DEPTH && is_keyword &&
        (is_when || pg_strcasecmp(token, "else") == 0 || pg_strcasecmp(token, "end") == 0))
        close_arm(n, is_when);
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

/* A driver that writes its values into the text casts a time or a list, and no null. */
static bool
is_in_cast(Normaliser *n, const char *token)
{
    bool goes_on = n->cast == 0   ? strcmp(token, "::") == 0
                   : n->cast == 1 ? true
                   : n->cast == 2 ? token[0] == '['
                                  : n->cast == 3 && token[0] == ']';

    n->cast = goes_on ? n->cast + 1 : is_value(n, token) ? 0 : -1;
    return goes_on;
}

static bool
is_lock_call(const Normaliser *n, const char *token)
{
    return n->out.len == 0 ? pg_strcasecmp(token, "lock") == 0
                           : pg_strncasecmp(token, "pg_", 3) == 0 &&
                                 strcasestr(token, "advisory_") && !strcasestr(token, "unlock");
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
        n->takes_lock |= is_lock_call(n, token);
        if (!n->loose || !is_in_cast(n, token))
            put_token(n, token, start > end, is_reserved(token));
        end = start + (int) strlen(token);
    }
    scanner_finish(scanner);
    n->whole = true;
}

static void
read_as(Normaliser *n, const char *sql, bool standard_strings, bool loose)
{
    *n = (Normaliser){sql, standard_strings, loose, .cast = -1, .sign = -1};
    initStringInfo(&n->out);
    (void) shielded(lex, n);
}

static void
settle_backslashes(Normaliser *n)
{
    Normaliser other;
    int agreed = 0;

    read_as(&other, n->sql, false, n->loose);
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

static void
normalise(Normaliser *n, const char *sql, bool loose)
{
    read_as(n, sql, true, loose);
    if (strchr(sql, '\\'))
        settle_backslashes(n);

    /* A statement keeps its semicolon if a comment follows. */
    while (n->out.len > 0 && strchr("; ", n->out.data[n->out.len - 1]))
        cut(n, n->out.len - 1);
    if (!n->whole)
        appendStringInfoString(&n->out, " ...");
}

char *
sql_normalise(const char *sql)
{
    Normaliser n;

    normalise(&n, sql, false);
    return n.out.data;
}

/* Past a string, a comment or a number, where it is plain that one begins; else NULL. */
static const char *
skip_varying(const char *at, bool after_word)
{
    const char *close = NULL;

    if (*at == '\'' && (close = strchr(at + 1, '\'')))
        return close + 1;
    if (*at == '/' && at[1] == '*' && (close = strstr(at + 2, "*/")))
        return memmem(at + 2, close - at - 1, "/*", 2) ? NULL : close + 2;
    return !after_word && *at >= '0' && *at <= '9' ? at + strspn(at, "0123456789") : NULL;
}

/*
 * A hash that two texts share only if they have one shape, and that takes no lexer.  It leaves
 * out what varies, up to the first thing that might quote in some other way.
 */
static uint64
outline_of(const char *sql)
{
    const uint64 prime = UINT64CONST(0x100000001B3);
    bool plain = !strchr(sql, '\\');
    bool in_name = false;
    bool after_word = false;
    uint64 hash = UINT64CONST(0xCBF29CE484222325);

    for (const char *at = sql; *at;)
    {
        unsigned char c = *at;
        const char *end = plain && !in_name && c <= '9' ? skip_varying(at, after_word) : NULL;

        hash = (hash ^ (end ? PG_UINT8_MAX + (c >= '0' ? '0' : c) : c)) * prime;
        in_name ^= c == '"';
        if (!end && !in_name && c <= '/')
            plain &= !(c == '$' && (at[1] < '0' || at[1] > '9')) && !(c == '-' && at[1] == '-') &&
                     !(c == '/' && at[1] == '*');
        after_word = c >= 'A' || (!end && c >= '0' && c <= '9');
        at = end ? end : at + 1;
    }
    return hash;
}

/* A race that happens thousands of times is between the same few statements. */
static const Remembered *
recall(const char *sql)
{
    static Remembered slots[REMEMBERED];
    uint64 outline = outline_of(sql);
    Remembered *slot = &slots[(outline ^ outline >> 32) % REMEMBERED];
    Normaliser n;

    if (slot->outline == outline)
        return slot;
    normalise(&n, sql, true);
    *slot = (Remembered){outline, sql_hash(n.out.data, 0), n.takes_lock};
    return slot;
}

uint64
sql_shape(const char *sql)
{
    return recall(sql)->shape;
}

bool
sql_takes_lock(const char *sql)
{
    return recall(sql)->takes_lock;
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
