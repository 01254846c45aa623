/*
 * Telling what statements did to rows, in words that need no theory.  A story is
 * a few lines, each about one statement.  All of it is palloc'd.
 */
#ifndef ISOLATE_EXPLAIN_STORY_H
#define ISOLATE_EXPLAIN_STORY_H

#include "lib/stringinfo.h"

#include "edges/guard.h"

typedef struct Story
{
    StringInfoData text;
    bool in_one_line;     /* sentences with no steps, joined by semicolons */
    const Row *row;       /* that the heading has named, so that the lines need not */
    const Write *subject; /* of the line in hand, which says what its row's key was then */
    const Write *last_told;
    const Read *turned_away; /* that the last guard has told of */
    Bitmapset *just_read;    /* the columns that the last line gave the values of */
    bool rests_on_sql;       /* an overwrite was computed from the current row, not a stale read */
} Story;

extern void story_begin(Story *story, const char *heading, const Row *row);

/* A line whose subject is the statement's transaction, or the trigger that ran it. */
extern void story_line(Story *story, const Statement *statement, const char *format, ...)
    pg_attribute_printf(3, 4);

/* A line that is about no statement. */
extern void story_remark(Story *story, const char *format, ...) pg_attribute_printf(2, 3);

extern void story_tell_write(Story *story, const Write *write, const Read *read);

/* "stale" is the rw edge whose reader overwrites the row here, if it does. */
extern void story_tell_edge(Story *story, const Edge *edge, const Edge *stale);

/* What the reader of an rw edge did about its stale read, if anything. */
extern void story_tell_guard(Story *story, const Edge *edge, Guard guard);

/* "account, id=1" */
extern char *story_place(const Row *row, const Write *write);

#endif
