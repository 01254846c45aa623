#include "scenario/tag.h"

#include <string.h>

#include "status.h"

#define SEPARATORS "[\\s,.:;()\\[\\]!\\p{Pd}]*"
#define NEARLY_SQLSTATE "(?:23|25|40|55|57)[0-9p]{3}"
#define SQLSTATE "(?:(?=[a-z]{0,4}[0-9])[0-9a-z]{5}|[0-9]{4})" /* or an error's number */
#define CALLED "(?:session|sess|transaction|txn?|trx|terminal|term|connection|conn|window|psql)"
#define ALSO_CALLED "(?:client|user|process|thread|worker)"
#define PLACE "(?:session|terminal|connection|window)"
#define NUMBERED(word) word "(?|[\\s_#-]*([0-9]{1,9})|[\\s_#-]+([a-z]))\\b"
#define THEN_NO_PROSE                                                                              \
    "(?=\\s*(?:$|[:,;()\\]*\\p{Pd}]|==(?![\\s>]*\\w)|\\.(?!\\w)|blocks\\b|error\\b))"
#define LEAD_IN                                                                                    \
    "(?:(?:and|back|go|meanwhile|next|now|switch|then|(?:step\\s*)?[0-9]+)[\\s,.:)-]+){0,3}"
#define OPENING "[-=#*/\\[(\\s]*+" LEAD_IN "(?:(?:from|in|on|to)\\s+)?"
#define WHICH                                                                                      \
    "(?:(?:a|the|our|your)\\s+)?(?|" NUMBERED(                                                     \
        CALLED) "|" CALLED "\\s+(one|two|three)\\b"                                                \
                "|(first|second|third|other|another|original|both|each)\\s+(?:psql\\s+)?" CALLED   \
                "s?\\b)"
#define GOING                                                                                      \
    ".*?\\b(?:back|(?:go|mov|return|switch)(?:e|ing)?(?:\\s+over)?)\\s+(?:in|into|on|to)\\s+"
#define DOING "(?:commit|roll\\s*back|abort|run|execute|continue)\\s+"
#define INSIDE "(?:" DOING "(?:\\w+\\s+){0,2})?(?:from|in|on)\\s+"

typedef enum Pattern
{
    SESSION,
    LOOSE_SESSION,
    HEADING,
    PLAIN_HEADING,
    NAMELESS_HEADING,
    DIRECTION,
    MENTION,
    NEARLY_SESSION,
    BLOCKS,
    ERROR,
    MAY_ERROR,
    NEARLY_CLAIM,
    PATTERNS
} Pattern;

/* Each is tried at the start of what is left of the comment. */
static const char *const patterns[PATTERNS] = {
    [SESSION] = "-*\\s*(t[0-9]{1,9}|" TAG_EITHER ")\\b",
    [LOOSE_SESSION] = OPENING "(?|" NUMBERED(CALLED) "|" NUMBERED(ALSO_CALLED) THEN_NO_PROSE
    "|[tsc]([0-9]{1,9})\\b(?!\\s*=\\s*\\w)|([a-z])" THEN_NO_PROSE ")",
    [HEADING] = "(?!\\s)" OPENING NUMBERED(CALLED) "(?!.*;)",
    [PLAIN_HEADING] =
        OPENING "((?:" CALLED "|" ALSO_CALLED ")[\\s_#-]*(?:[0-9]+|[a-z])|[tsc][0-9]+)"
                "(?:\\s+(?:again|continue[sd]))?" THEN_NO_PROSE,
    [NAMELESS_HEADING] = OPENING "(?:(?:a|the)\\s+)?(another|other|second|third|different|separate)"
                                 "\\s+(?:psql\\s+)?" PLACE THEN_NO_PROSE,
    [DIRECTION] = "(?|" GOING "(?|" WHICH "|[ts]([0-9]{1,9})\\b)"
                  "|(?:.*?[,.]\\s+)??" OPENING "(?:" INSIDE "|" DOING ")" WHICH "|" OPENING
                  "(?|" WHICH THEN_NO_PROSE "|[ts]([0-9]{1,9}):\\s*$))",
    [MENTION] = "(?s).*?\\b" PLACE "[\\s_#-]*([0-9]{1,9}|\\b(?-i:[A-Z]))\\b",
    [NEARLY_SESSION] = "((?:[a-z]{1,2}|txn|session)[_-]?[0-9]+[a-z]*|(?:t|tx|txn|session)\\s+[0-9]+"
                       "|[0-9]+t|t[^\\so]?|e[ithe]{2,4}r)"
                       "(?=" SEPARATORS "(?:$|blocks\\b|error\\b))",
    [BLOCKS] = "(blocks)\\b",
    [ERROR] = "error[\\s:=]+(" SQLSTATE ")\\b",
    [MAY_ERROR] = "may[\\s_-]+error[\\s:=]+(" SQLSTATE ")\\b",
    [NEARLY_CLAIM] = "((?:may|might|can)[\\s_-]*(?:e[ro]{2,5}s?|fail)[\\s:=]*" SQLSTATE
                     "|may[\\s_-]*error(?=[\\s:=]*(?:[0-9]|$))|(?:or\\s+)?" NEARLY_SQLSTATE "$"
                     "|b[lock]{2,5}(?:s+|ed)?(?<!book|books|booked|bool|bloc)|block\\w"
                     "|e[ro]{2,5}s?(?:" SQLSTATE ")?|sqlstate)\\b",
};

/* If the text starts with the pattern, moves past it and returns its group. */
static char *
take(const char **text, Pattern pattern)
{
    static GRegex *compiled[PATTERNS];
    g_autoptr(GMatchInfo) match = NULL;
    int end;

    if (g_once_init_enter(&compiled[pattern]))
    {
        g_autofree char *whole = g_strconcat(patterns[pattern], SEPARATORS, NULL);

        g_once_init_leave(&compiled[pattern],
                          g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL));
    }
    if (!g_regex_match(compiled[pattern], *text, 0, &match))
        return NULL;
    g_match_info_fetch_pos(match, 0, NULL, &end);
    *text += end;
    return g_match_info_fetch(match, 1);
}

static char *
take_code(const char **text, Pattern pattern)
{
    const char *rest = *text;
    g_autofree char *code = take(&rest, pattern);

    if (code == NULL || (strlen(code) != SQLSTATE_LENGTH && !sqlstate_is_number(code)))
        return NULL;
    *text = rest;
    return g_steal_pointer(&code);
}

static char *
capitalize(char *text)
{
    for (char *c = text; *c != '\0'; c++)
        *c = g_ascii_toupper(*c);
    return text;
}

static gboolean
parse_claims(const char *text, Tag *tag, GError **error)
{
    for (;;)
    {
        g_autofree char *blocks = take(&text, BLOCKS);
        g_autofree char *sqlstate = take_code(&text, ERROR);
        g_autofree char *allowed = take_code(&text, MAY_ERROR);

        if (blocks == NULL && sqlstate == NULL && allowed == NULL)
            break;
        if (allowed != NULL && !allowed_add(&tag->allowed, capitalize(allowed), error))
            return FALSE;
        tag->claims.blocks |= blocks != NULL;
        if (sqlstate != NULL && tag->claims.sqlstate[0] != '\0')
            return status_fail(error, STATUS_BAD_INPUT, "a step can claim only one error");
        if (sqlstate != NULL)
            g_strlcpy(tag->claims.sqlstate, capitalize(sqlstate), sizeof(tag->claims.sqlstate));
    }
    tag->note = text;

    g_autofree char *misspelt = take(&text, NEARLY_CLAIM);

    if (misspelt != NULL)
        return status_fail(error, STATUS_BAD_INPUT,
                           "\"%s\" is not a claim; write \"blocks\", or \"error\" or \"may error\" "
                           "and a SQLSTATE such as 40001",
                           tag->note);
    return TRUE;
}

/* A number is that of a T, so that all the ways of writing it are one session. */
static void
name_session(Tag *tag, char *number_or_letter)
{
    if (g_ascii_isdigit(*number_or_letter))
        g_snprintf(tag->session, sizeof(tag->session), "T%u",
                   (guint) g_ascii_strtoull(number_or_letter, NULL, 10));
    else
        g_strlcpy(tag->session, capitalize(number_or_letter), sizeof(tag->session));
}

gboolean
tag_parse(const char *comment, Tag *tag, GError **error)
{
    g_autofree char *session = take(&comment, SESSION);

    *tag = (Tag){.note = comment};
    if (session == NULL)
    {
        g_autofree char *misspelt = take(&comment, NEARLY_SESSION);

        if (misspelt != NULL)
            return status_fail(error, STATUS_BAD_INPUT,
                               "\"%s\" is not a session; a tag is T1, T2, ... or " TAG_EITHER,
                               misspelt);
        return TRUE;
    }
    if (g_ascii_isdigit(session[1]))
        name_session(tag, session + 1);
    else
        g_strlcpy(tag->session, TAG_EITHER, sizeof(tag->session));
    return parse_claims(comment, tag, error);
}

gboolean
tag_parse_loosely(const char *comment, Tag *tag)
{
    g_autofree char *session = take(&comment, LOOSE_SESSION);

    *tag = (Tag){.note = comment};
    if (session == NULL)
        return FALSE;
    name_session(tag, session);
    parse_claims(comment, tag, NULL);
    return TRUE;
}

gboolean
tag_check_loosely(const char *comment, GError **error)
{
    g_autofree char *session = take(&comment, LOOSE_SESSION);
    Tag tag = {0};

    return session == NULL || parse_claims(comment, &tag, error);
}

gboolean
tag_is_nameless(const char *comment)
{
    g_autofree char *word = take(&comment, NAMELESS_HEADING);

    return word != NULL;
}

gboolean
tag_directs_elsewhere(const char *comment, const char *session)
{
    static const char *const words[][4] = {
        {"first", "one", "T1", "A"}, {"second", "two", "T2", "B"}, {"third", "three", "T3", "C"}};
    g_autofree char *name = take(&comment, DIRECTION);
    Tag tag;

    if (name == NULL)
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(name, words[i][0]) == 0 ||
            g_ascii_strcasecmp(name, words[i][1]) == 0)
            return strcmp(session, words[i][2]) != 0 && strcmp(session, words[i][3]) != 0;
    name_session(&tag, name);
    return strcmp(tag.session, session) != 0;
}

gboolean
tag_mentions_other(const char *comment, const char *session)
{
    for (;;)
    {
        g_autofree char *name = take(&comment, MENTION);
        Tag tag;

        if (name == NULL)
            return FALSE;
        name_session(&tag, name);
        if (strcmp(tag.session, session) != 0)
            return TRUE;
    }
}

gboolean
tag_is_heading(const char *line)
{
    g_autofree char *session = take(&line, HEADING);

    return session != NULL;
}

gboolean
tag_is_plain(const char *comment)
{
    g_autofree char *session = take(&comment, PLAIN_HEADING);

    return session != NULL;
}
