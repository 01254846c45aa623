/*
 * parts.h
 *    A variant taken apart into what can be dropped, and put together again.
 */
#ifndef ISOLATE_SHRINK_PARTS_H
#define ISOLATE_SHRINK_PARTS_H

#include "scenario/scenario.h"

typedef enum PartKind
{
    PART_SETUP, /* a statement */
    PART_ROW,   /* of the INSERT before it, if that has several */
    PART_STEP,
    PART_INVARIANT,
    PART_KINDS
} PartKind;

/* It owns its strings, and borrows the rest from the variant. */
typedef struct Part
{
    PartKind kind;
    char *text; /* of a statement with rows, what comes before them */
    char *tail; /* and what comes after; else NULL */
    int line;
    const Step *step;    /* NULL for other kinds */
    const char *session; /* likewise */
    gboolean dropped;
} Part;

/* A new array of Part, in the variant's order. */
extern GPtrArray *parts_new(const Scenario *variant);

/* A new variant of those that are not dropped.  A statement goes with the last of its rows. */
extern Scenario *parts_assemble(const GPtrArray *parts, const Scenario *variant);

/* Marks as dropped the rows of a dropped statement, and a statement whose rows all are. */
extern void parts_settle(GPtrArray *parts);

extern guint parts_count(const GPtrArray *parts, PartKind kind, gboolean dropped_too);

#endif
