/*
 * journal.h
 *    What the recorder noted of a run.  Nothing in it has been worked out yet.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_JOURNAL_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_JOURNAL_H

#include "engine/mysql/graph/traits.h"

typedef struct Speaker
{
    const char *name;
    guint index;
    GPtrArray *settings; /* the SQL that it was given before its first step */
    struct Entry *pending;
    gboolean locks_tables;
} Speaker;

/* One statement. */
typedef struct Entry
{
    guint index;
    Speaker *session;
    int step; /* 0 for the ROLLBACK that ends the run */
    int unit;
    const char *sql;
    const Traits *traits;
    gint64 sent_at; /* in seconds of real time */

    /* Once it has ended: */
    gint64 ended_at;
    guint64 answer; /* see shadow_digest() */
    guint64 count;  /* of the rows that it returned */
    int error;
    const char *sqlstate;
    gboolean cut_short; /* it failed for a reason that no row gave */
    gboolean refused;   /* for its syntax, a name or a right, so that it did nothing at all */
    gboolean in_transaction;
    guint64 insert_id;
    GPtrArray *values; /* that it returned, if it read the clock */
} Entry;

/* From one rest to the next. */
typedef struct Interval
{
    GPtrArray *sent;
    GPtrArray *ended;
    TableSet observed;
    const State *rows; /* of those tables, committed or not, at its end */
    const char *gap;   /* why they could not be read, or NULL */
} Interval;

typedef struct Journal
{
    Arena *arena;
    Unit unit;
    GPtrArray *sessions; /* Speaker */
    GPtrArray *intervals;
    guint entries;
} Journal;

#endif
