/*
 * The places in an application's code that a finding is laid to.  Results are palloc'd, and
 * point into the history.
 */
#ifndef ISOLATE_PATTERN_SITE_H
#define ISOLATE_PATTERN_SITE_H

#include "history/history.h"
#include "log/tags.h"

/* What the reader did after a stale read, the most telling first. */
typedef enum Sequence
{
    THEN_WROTE_ROW,
    THEN_WROTE_TABLE, /* or tried to */
    THEN_WROTE_ELSEWHERE,
    THEN_WROTE_NOTHING
} Sequence;

/* A stale read, and the write that may rest on it. */
typedef struct Site
{
    const Edge *edge;
    int hop; /* the edge of the cycle that joins the same two nodes */
    Sequence sequence;
    const Statement *act; /* NULL if it wrote nothing */
    List *locks;          /* the statements that took one before that, in its transaction */
    uint64 hash;
} Site;

/* Each with a hash of its own.  NIL if no read on the cycle was stale. */
extern List *sites_of_cycle(const Finding *finding);

/* The same cycle, told from the site's edge. */
extern const Finding *site_finding(const Site *site, const Finding *finding);

/* The hash that a site would have if this write acted on a stale read of the table. */
extern uint64 site_of_write(const Statement *write, const Table *table);

/* Of a statement's shape, and of the file and function that its tags name. */
extern uint64 site_hash(const Statement *statement);

/* The first statement of a transaction that locks or writes a row, or NULL. */
extern const Statement *site_first_lock(const Transaction *transaction);

/* Visits the tags of the top-level statement that it is part of. */
extern void site_visit_tags(const Statement *statement, TagHandler handler, void *argument);

#endif
