#include "scenario/sql_reader.h"

#include <string.h>

#include "containers.h"
#include "scenario/directive.h"
#include "scenario/tag.h"
#include "scenario/transcript.h"
#include "sql/split.h"
#include "sql/statement.h"
#include "sql/token.h"
#include "status.h"

/* How a file says whose each statement is.  It has one way, so the others' comments are prose. */
typedef enum Style
{
    STYLE_TAGS,       /* "begin; -- T1" */
    STYLE_LOOSE_TAGS, /* "begin; -- A" */
    STYLE_HEADINGS    /* "-- Session 1", and its statements below */
} Style;

typedef struct Reader
{
    Scenario *scenario;
    Style style;
    const GArray *pieces;
    GPtrArray *untagged; /* Piece: the statements since the last tag */
} Reader;

static const Piece *
untagged(const Reader *reader, guint index)
{
    return reader->untagged->pdata[index];
}

static char *
text_of(const Piece *piece)
{
    return g_strstrip(g_strndup(piece->start, piece->end - piece->start));
}

static gboolean
is_statement(const Piece *piece)
{
    return piece->kind == PIECE_STATEMENT || piece->kind == PIECE_UNFINISHED;
}

/* The comment, if any, that follows the piece on its last line. */
static const Piece *
comment_after(const GArray *pieces, const Piece *piece)
{
    const Piece *next = piece + 1;

    return next < (const Piece *) pieces->data + pieces->len && next->kind == PIECE_COMMENT &&
                   next->line == piece->end_line
               ? next
               : NULL;
}

static gboolean
is_heading(const GArray *pieces, const Piece *piece, Tag *tag)
{
    if (is_statement(piece) ||
        (piece != (const Piece *) pieces->data && comment_after(pieces, piece - 1) == piece))
        return FALSE;

    g_autofree char *text = text_of(piece);

    return tag_parse_loosely(text, tag);
}

/* Under headings, a comment may well name a session; with tags, so may one between steps. */
static Style
find_style(const GArray *pieces)
{
    guint headings = 0;
    guint loose_tags = 0;
    guint tags = 0;
    gboolean last_is_tagged = FALSE;
    Tag tag;

    array_foreach(const Piece, piece, pieces)
    {
        headings += is_heading(pieces, piece, &tag);
        if (!is_statement(piece))
            continue;

        const Piece *comment = comment_after(pieces, piece);
        g_autofree char *text = comment != NULL ? text_of(comment) : g_strdup("");
        gboolean tagged = tag_parse(text, &tag, NULL) && tag.session[0] != '\0';

        tags += tag.session[0] != '\0';
        last_is_tagged = tagged || tag_parse_loosely(text, &tag);
        loose_tags += last_is_tagged;
    }
    if (tags > 0 && (last_is_tagged || headings < 2 || tags >= headings))
        return STYLE_TAGS;
    if (headings > 0 && !(last_is_tagged && loose_tags > headings))
        return STYLE_HEADINGS;
    return loose_tags > 0 ? STYLE_LOOSE_TAGS : STYLE_TAGS;
}

/*
 * Before the first tag lies the set-up, all but the statements that share the
 * tag's line.  Moves it to the scenario.
 */
static void
take_setup(Reader *reader)
{
    guint count = reader->untagged->len - 1;

    while (count > 0 && untagged(reader, count - 1)->end_line == untagged(reader, count)->line)
        count--;
    for (guint i = 0; i < count; i++)
    {
        const Piece *piece = untagged(reader, i);
        g_autofree char *sql = text_of(piece);

        scenario_add_setup(reader->scenario, sql, piece->line);
    }
    g_ptr_array_remove_range(reader->untagged, 0, count);
}

static gboolean
take_step(Reader *reader, const Tag *tag, GError **error)
{
    if (reader->scenario->steps->len == 0)
        take_setup(reader);

    const Piece *first = untagged(reader, 0);
    const Piece *last = untagged(reader, reader->untagged->len - 1);
    g_autofree char *sql = g_strndup(first->start, last->end - first->start);
    Step *step = scenario_add_step(reader->scenario, tag->session, sql, first->line, error);

    if (step == NULL)
        return FALSE;
    step->claims = tag->claims;
    step->allowed = tag->allowed;
    step->note = *tag->note != '\0' ? g_strdup(tag->note) : NULL;
    g_ptr_array_set_size(reader->untagged, 0);
    return TRUE;
}

/* "A reads 10" is no tag, but as prose it would give A's statement to the next tag's session. */
static gboolean
check_prose(const Reader *reader, const char *text, GError **error)
{
    const char letter[] = {g_ascii_toupper(text[0]), '\0'};
    Tag tag;

    if (tag_directs_elsewhere(text, ""))
        return status_fail(error, STATUS_BAD_INPUT,
                           "this comment could be a tag or a remark; write a tag as in "
                           "\"-- Session 1: a note\", or reword the remark");
    if (!g_ascii_isalpha(text[0]) || g_ascii_isalnum(text[1]) ||
        (g_ascii_islower(text[0]) && reader->scenario->steps->len == 0))
        return TRUE;
    array_foreach(const Piece, piece, reader->pieces)
    {
        const Piece *comment = is_statement(piece) ? comment_after(reader->pieces, piece) : NULL;
        g_autofree char *other = comment != NULL ? text_of(comment) : g_strdup("");

        if (tag_parse_loosely(other, &tag) && strcmp(tag.session, letter) == 0)
            return status_fail(error, STATUS_BAD_INPUT,
                               "this comment could be a tag or a remark; write a tag as in "
                               "\"-- %s: a note\", and begin a remark with another word",
                               letter);
    }
    return TRUE;
}

static gboolean
read_comment(Reader *reader, const Piece *piece, GError **error)
{
    g_autofree char *text = text_of(piece);
    guint waiting = reader->untagged->len;
    Tag tag;

    if (piece->kind == PIECE_COMMENT && text[0] == '@')
        return directive_apply(reader->scenario, text, piece->line, error);
    if (piece->kind == PIECE_COMMENT && waiting > 0 &&
        untagged(reader, waiting - 1)->end_line == piece->line)
    {
        if (reader->style == STYLE_LOOSE_TAGS)
        {
            if (!tag_parse_loosely(text, &tag))
                return check_prose(reader, text, error);
            if (!tag_check_loosely(text, error))
                return FALSE;
        }
        else if (!tag_parse(text, &tag, error))
            return FALSE;
        return tag.session[0] == '\0' || take_step(reader, &tag, error);
    }

    /* Anywhere else it is prose, which may well start with "T1" or "either". */
    if (reader->style == STYLE_LOOSE_TAGS && piece->kind == PIECE_INNER_COMMENT)
        tag_parse_loosely(text, &tag);
    else
        tag_parse(text, &tag, NULL);
    if (tag.session[0] == '\0')
        return TRUE;
    if (piece->kind == PIECE_INNER_COMMENT &&
        (*tag.note == '\0' || strcmp(tag.session, TAG_EITHER) != 0))
        return status_fail(error, STATUS_BAD_INPUT, "a semicolon is missing before the tag %s",
                           tag.session);
    if (*tag.note == '\0')
        return status_fail(error, STATUS_BAD_INPUT,
                           "the tag %s follows no statement on its line; write \"SQL; -- %s\"",
                           tag.session, tag.session);
    return TRUE;
}

static gboolean
read_tagged(Scenario *scenario, const GArray *pieces, Style style, int *error_line, GError **error)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    Reader reader = {scenario, style, pieces, statements};

    array_foreach(Piece, piece, pieces)
    {
        *error_line = piece->line;
        if (is_statement(piece))
            g_ptr_array_add(statements, piece);
        else if (!read_comment(&reader, piece, error))
            return FALSE;
    }
    *error_line = statements->len > 0 ? untagged(&reader, 0)->line : 1;
    return statements->len == 0 || scenario->steps->len == 0 ||
           status_fail(error, STATUS_BAD_INPUT,
                       "no tag follows this statement, so no session would run it");
}

/* Whether what the statement takes or makes lasts only as long as its connection. */
static gboolean
belongs_to_session(const char *sql)
{
    static const char *const locks[] = {"pg_advisory_lock", "pg_advisory_lock_shared",
                                        "pg_try_advisory_lock", "pg_try_advisory_lock_shared",
                                        "get_lock"};
    static const char *const beginnings[] = {"prepare",      "listen",           "declare",
                                             "create temp",  "create temporary", "create local",
                                             "create global"};

    for (guint i = 0; i < G_N_ELEMENTS(locks); i++)
        if (statement_kind(sql) == STATEMENT_QUERY && token_has_name(sql, locks[i]))
            return TRUE;
    for (guint i = 0; i < G_N_ELEMENTS(beginnings); i++)
        if (token_starts(token_next(sql), beginnings[i]))
            return TRUE;
    return FALSE;
}

/*
 * Where the first session makes the tables itself, the set-up goes on until the first BEGIN, or
 * until a statement is another session's or needs its own.  A file with no BEGIN has no such
 * set-up.
 */
static const Piece *
find_end_of_setup(const GArray *pieces)
{
    const Piece *other = NULL;
    Tag first = {0};
    Tag heading = {0};
    Tag tag;

    array_foreach(const Piece, piece, pieces)
    {
        if (is_heading(pieces, piece, &tag))
            heading = tag;
        if (!is_statement(piece))
            continue;
        if (heading.session[0] == '\0')
            return NULL;

        g_autofree char *sql = text_of(piece);

        first = first.session[0] != '\0' ? first : heading;
        if (other == NULL &&
            (strcmp(heading.session, first.session) != 0 || belongs_to_session(sql)))
            other = piece;
        if (statement_kind(sql) == STATEMENT_BEGIN)
            return other != NULL ? other : piece;
    }
    return NULL;
}

/* Among plain headings, a comment that only begins like one must not move a statement unseen. */
static gboolean
check_headings(const GArray *pieces, int *error_line, GError **error)
{
    const Piece *doubtful = NULL;
    gboolean has_plain = FALSE;
    gboolean moved = FALSE;
    Tag heading = {0};
    Tag tag;

    array_foreach(const Piece, piece, pieces)
    {
        moved |= doubtful != NULL && is_statement(piece);
        if (!is_heading(pieces, piece, &tag))
            continue;

        g_autofree char *text = text_of(piece);
        gboolean is_plain = tag_is_plain(text);

        has_plain |= is_plain;
        heading = is_plain ? tag : heading;
        if (!moved)
            doubtful = strcmp(tag.session, heading.session) != 0 ? piece : NULL;
    }
    if (!has_plain || !moved)
        return TRUE;
    *error_line = doubtful->line;
    return status_fail(error, STATUS_BAD_INPUT,
                       "this comment could be a heading or a remark; write a heading as in "
                       "\"-- Session 1: a note\", and begin a remark with another word");
}

static gboolean
heads_one_session(const GArray *pieces)
{
    Tag first = {0};
    Tag tag;

    array_foreach(const Piece, piece, pieces)
    {
        if (!is_heading(pieces, piece, &tag))
            continue;
        if (first.session[0] != '\0' && strcmp(first.session, tag.session) != 0)
            return FALSE;
        first = tag;
    }
    return TRUE;
}

/* Whether a comment reads as a tag or heading of some other session. */
static gboolean
contradicts(const char *comment, const char *session)
{
    Tag tag;

    if (!tag_parse_loosely(comment, &tag))
        return tag_is_nameless(comment);
    if (strcmp(tag.session, session) == 0)
        return FALSE;
    if (*comment == '/')
        return tag_is_plain(comment);
    return *tag.note == '\0' && (tag_is_plain(comment) || strlen(session) == 1);
}

/* A comment that is no heading moves no statement, so it must not look as if it did. */
static gboolean
check_remarks(const GArray *pieces, int *error_line, GError **error)
{
    gboolean is_alone = heads_one_session(pieces);
    const Piece *last = NULL;
    const Piece *direction = NULL; /* to another session, with no heading since */
    Tag heading = {0};
    Tag tag;

    array_foreach(const Piece, piece, pieces)
    {
        if (piece->kind == PIECE_INNER_COMMENT)
            continue;

        /* Block comments are no pieces, so the text is read from the end of the last piece. */
        const char *at = last != NULL ? last->end : piece->start;
        gboolean is_head = is_heading(pieces, piece, &tag);
        g_autofree char *text = text_of(piece);
        gboolean is_wrong = FALSE;

        *error_line = last != NULL ? last->end_line : piece->line;
        for (const char *next; heading.session[0] != '\0' && !is_wrong && at < piece->start &&
                               (next = split_skip_blank(at)) != NULL;
             at = next)
        {
            g_autofree char *blank = g_strndup(at, next - at);

            is_wrong = *blank == '/' && contradicts(blank, heading.session);
            for (const char *c = blank; !is_wrong && *c != '\0'; c++)
                *error_line += *c == '\n';
        }
        heading = is_head ? tag : heading;
        direction = is_head ? NULL : direction;
        if (!is_wrong && !is_statement(piece) && heading.session[0] != '\0' && text[0] != '@')
        {
            *error_line = piece->line;
            is_wrong = contradicts(text, heading.session) ||
                       (is_alone && tag_mentions_other(text, heading.session));
            if (!is_head && tag_directs_elsewhere(text, heading.session))
                direction = piece;
        }
        if (!is_wrong && direction != NULL && is_statement(piece))
        {
            *error_line = direction->line;
            is_wrong = TRUE;
        }
        if (is_wrong)
            return status_fail(error, STATUS_BAD_INPUT,
                               "this comment points to another session than its heading does; put "
                               "a heading such as \"-- Session 2\" on a line of its own, or reword "
                               "the comment");
        last = piece;
    }
    return TRUE;
}

/* Each statement is a step.  Its comment speaks of the order that the author ran, so is a note. */
static gboolean
read_headed(Scenario *scenario, const GArray *pieces, int *error_line, GError **error)
{
    const Piece *end_of_setup = find_end_of_setup(pieces);
    Tag heading = {0};
    Tag tag;

    if (!check_headings(pieces, error_line, error) || !check_remarks(pieces, error_line, error))
        return FALSE;
    array_foreach(const Piece, piece, pieces)
    {
        g_autofree char *text = text_of(piece);

        *error_line = piece->line;
        if (is_heading(pieces, piece, &tag))
        {
            if (piece->kind == PIECE_INNER_COMMENT)
                return status_fail(error, STATUS_BAD_INPUT,
                                   "a semicolon is missing before the heading of %s", tag.session);
            heading = tag;
        }
        else if (!is_statement(piece))
        {
            if (piece->kind == PIECE_COMMENT && text[0] == '@' &&
                !directive_apply(scenario, text, piece->line, error))
                return FALSE;
        }
        else if (heading.session[0] == '\0' ||
                 (end_of_setup != NULL && piece < end_of_setup &&
                  !(statement_kind(text) & (STATEMENT_SET | STATEMENT_SET_TRANSACTION))))
            scenario_add_setup(scenario, text, piece->line);
        else
        {
            Step *step = scenario_add_step(scenario, heading.session, text, piece->line, error);
            const Piece *comment = comment_after(pieces, piece);

            if (step == NULL)
                return FALSE;
            step->note = comment != NULL ? text_of(comment) : NULL;
        }
    }
    return TRUE;
}

gboolean
sql_reader_read(Scenario *scenario, const char *text, int *error_line, GError **error)
{
    g_autofree char *sql = transcript_extract(text);
    g_autoptr(GArray) pieces = split_sql(sql, error_line, error);

    if (pieces == NULL)
        return FALSE;

    Style style = find_style(pieces);

    if (style == STYLE_HEADINGS ? !read_headed(scenario, pieces, error_line, error)
                                : !read_tagged(scenario, pieces, style, error_line, error))
        return FALSE;
    scenario_sort_sessions(scenario);
    return scenario->steps->len > 0 ||
           status_fail(error, STATUS_BAD_INPUT,
                       "there are no steps; end a line with a tag, as in \"begin; -- T1\", or put "
                       "\"-- Session 1\" above a session's statements");
}
