/*
 * race.h
 *    Races an application's requests against each other, in the user's own database.
 *
 * A racer keeps a stack of the requests that it ran for real.  Undoing takes the last one's
 * writes out of the database and redoing puts them back, so a pair can be raced from the
 * state before either.  Whatever ends the racer, the database is left with the writes of
 * every real request and of no other.  One thread at a time may use a racer.
 */
#ifndef ISOLATE_RACE_RACE_H
#define ISOLATE_RACE_RACE_H

#include "engine/connection.h"
#include "race/options.h"

typedef struct Racer Racer;

/* What a real request did.  It belongs to the racer, until that is closed. */
typedef struct Performance
{
    Request *request;      /* borrowed */
    Response *response;    /* NULL if none came */
    GPtrArray *statements; /* RaceStatement */
    gboolean wrote;
    const char *obstacle; /* why it cannot be undone, as in "it ran DDL"; or NULL */
} Performance;

/* dbname is what psql's -d takes, and must lead to a superuser.  The options must outlive it. */
extern Racer *racer_open(const char *dbname, const RaceOptions *options, GError **error);

/* Redoes what is undone, restores the database's settings, and frees the racer. */
extern gboolean racer_close(Racer *racer, GError **error);

/* Does that for a racer that died.  Says if there was one. */
extern gboolean racer_clean_up(const char *dbname, const RaceOptions *options, gboolean *found,
                               GError **error);

/* A superuser's connection, whose statements are no request's.  It belongs to the racer. */
extern Connection *racer_observer(const Racer *racer);

/* Sends the request once, holds nothing, keeps its writes and pushes it on the stack. */
extern const Performance *racer_perform(Racer *racer, Request *request, GError **error);

/* Did one write what the other read or wrote? */
extern gboolean performances_conflict(const Performance *a, const Performance *b);

/* Did the earlier one add a row with that value in its key, to a table that the later one used? */
extern gboolean performance_made_key(const Performance *earlier, const char *value,
                                     const Performance *later);

/*
 * Undoes the real requests from the last back to this one.  If one of them has an obstacle,
 * or another session has since written one of their rows, it fails and changes nothing.
 */
extern gboolean racer_undo(Racer *racer, const Performance *earliest, GError **error);
extern gboolean racer_redo(Racer *racer, GPtrArray *notes, GError **error);

/*
 * Races the two, which may be one, from the database's present state, and returns to that
 * state.  Adds a race or a gap to the result, or neither if the pair is proved safe.  Fails
 * only if racing cannot go on: an interrupt, a lost server, or writes that cannot be undone.
 */
extern gboolean racer_race(Racer *racer, Request *a, Request *b, RaceResult *result,
                           GError **error);

#endif
