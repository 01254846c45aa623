/*
 * tag.h
 *    The comment that ends a step in a .sql file: "T2 blocks, error 40001. A note".
 */
#ifndef ISOLATE_SCENARIO_TAG_H
#define ISOLATE_SCENARIO_TAG_H

#include "scenario/scenario.h"

/* The session that belongs to no transaction of the story. */
#define TAG_EITHER "either"

typedef struct Tag
{
    char session[16]; /* empty if the comment is no tag */
    Claims claims;
    Allowed allowed;
    const char *note; /* the rest of the comment, pointing into it */
} Tag;

/*
 * Reads a comment, given without its dashes and outer white space.  Fails on
 * what is most likely a misspelt tag or claim, which as a note would silently
 * change the schedule or check nothing.
 */
extern gboolean tag_parse(const char *comment, Tag *tag, GError **error);

/* The same for a file with no such tag: "A", "S1", "session 1".  Returns whether it is one. */
extern gboolean tag_parse_loosely(const char *comment, Tag *tag);

/* Fails if such a tag has a misspelt claim. */
extern gboolean tag_check_loosely(const char *comment, GError **error);

/* Whether a comment passes the turn to a session without naming it: "In another session". */
extern gboolean tag_is_nameless(const char *comment);

/* Whether it sends the reader to a session other than that, as "Back in the first session" may. */
extern gboolean tag_directs_elsewhere(const char *comment, const char *session);

/* Whether a comment speaks, anywhere in it, of a session other than this one. */
extern gboolean tag_mentions_other(const char *comment, const char *session);

/* Whether such a comment can hardly be a remark, as "Session 1 is idle" and "a) read" can. */
extern gboolean tag_is_plain(const char *comment);

/* Whether a line that is neither SQL nor a comment says whose turn it is: "Session 2:". */
extern gboolean tag_is_heading(const char *line);

#endif
