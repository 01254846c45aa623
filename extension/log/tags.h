/*
 * The tags that an application puts in a comment before or after a statement:
 * key='value' as sqlcommenter writes them, or key:value as Marginalia does.
 */
#ifndef ISOLATE_LOG_TAGS_H
#define ISOLATE_LOG_TAGS_H

#include "parser/scansup.h"

/* A piece of the statement's text. */
typedef struct Span
{
    const char *start;
    const char *end;
} Span;

/* The value comes without its quotes, and is still URL-encoded. */
typedef void (*TagHandler)(Span key, Span value, void *argument);

extern void tags_visit(Span text, TagHandler handler, void *argument);

/* How well a tag with this key tells which request a statement belongs to. */
typedef enum TagRank
{
    RANK_NONE,
    RANK_TRACE, /* a trace may span several requests */
    RANK_REQUEST,
    RANK_UNIT
} TagRank;

extern TagRank tag_look_up(Span key);

/* Every such key ends in "id", "unit" or "parent", which rules out most others at once. */
static inline TagRank
tag_rank(Span key)
{
    int last = key.end[-1] | ('a' - 'A');

    return last == 'd' || last == 't' ? tag_look_up(key) : RANK_NONE;
}

extern bool span_is(Span span, const char *word);

/* Without the white space around it, or a final semicolon. */
static inline Span
span_trimmed(Span span)
{
    while (span.start < span.end && unlikely(*span.start <= ' ') && scanner_isspace(*span.start))
        span.start++;
    while (span.start < span.end && (span.end[-1] == ';' || (unlikely(span.end[-1] <= ' ') &&
                                                             scanner_isspace(span.end[-1]))))
        span.end--;
    return span;
}

#endif
