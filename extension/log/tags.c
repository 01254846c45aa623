/*
 * Only comments at the two ends of a statement count.  They can be found without
 * lexing it.
 */
#include "postgres.h"

#include "hot.h"
#include "log/tags.h"

bool
span_is(Span span, const char *word)
{
    Size length = span.end - span.start;

    return length == strlen(word) && pg_strncasecmp(span.start, word, length) == 0;
}

/* Letter case, hyphens and underscores make no difference: X-Request-Id is x_request_id. */
OCCASIONAL TagRank
tag_look_up(Span key)
{
    static const struct
    {
        const char *key;
        TagRank rank;
    } known[] = {{"isolateunit", RANK_UNIT},   {"requestid", RANK_REQUEST},
                 {"xrequestid", RANK_REQUEST}, {"jobid", RANK_REQUEST},
                 {"jid", RANK_REQUEST},        {"traceparent", RANK_TRACE},
                 {"traceid", RANK_TRACE},      {"correlationid", RANK_TRACE}};
    char bare[16] = {0};
    Size length = 0;

    for (const char *at = key.start; at < key.end && length < sizeof(bare) - 1; at++)
        if (*at != '-' && *at != '_')
            bare[length++] = (char) (*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    for (Size i = 0; i < lengthof(known); i++)
        if (*bare == *known[i].key && strcmp(bare, known[i].key) == 0)
            return known[i].rank;
    return RANK_NONE;
}

static void
visit_tag(Span tag, TagHandler handler, void *argument)
{
    const char *sign = tag.start;

    while (sign < tag.end && *sign != '=' && *sign != ':')
        sign++;
    if (sign == tag.end)
        return;

    Span key = span_trimmed((Span){tag.start, sign});
    Span value = span_trimmed((Span){sign + 1, tag.end});

    if (value.end - value.start >= 2 && *value.start == '\'' && value.end[-1] == '\'')
        value = (Span){value.start + 1, value.end - 1};
    if (key.start < key.end && !memchr(key.start, ' ', key.end - key.start))
        handler(key, value, argument);
}

static OCCASIONAL void
visit_comment(Span comment, TagHandler handler, void *argument)
{
    bool quoted = false;

    for (const char *at = comment.start; at < comment.end; at++)
        if (*at == '\\' && at + 1 < comment.end)
            at++;
        else if (*at == '\'')
            quoted = !quoted;
        else if (*at == ',' && !quoted)
        {
            visit_tag((Span){comment.start, at}, handler, argument);
            comment.start = at + 1;
        }
    visit_tag(comment, handler, argument);
}

static bool
is_pair(const char *at, const char *pair)
{
    return at[0] == pair[0] && at[1] == pair[1];
}

void
tags_visit(Span text, TagHandler handler, void *argument)
{
    const int shortest = 4;

    for (text = span_trimmed(text);
         text.end - text.start >= shortest && unlikely(is_pair(text.start, "/*"));)
    {
        const char *close = text.start + 2;

        while (!is_pair(close, "*/"))
            if (++close > text.end - 2)
                return;
        visit_comment((Span){text.start + 2, close}, handler, argument);
        text = span_trimmed((Span){close + 2, text.end});
    }
    while (text.end - text.start >= shortest && unlikely(is_pair(text.end - 2, "*/")))
    {
        const char *open = text.end - shortest;

        while (!is_pair(open, "/*"))
            if (open-- == text.start)
                return;
        visit_comment((Span){open + 2, text.end - 2}, handler, argument);
        text = span_trimmed((Span){text.start, open});
    }
}
