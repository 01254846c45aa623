/*
 * runs.h
 *    What is remembered of a run, to tell whose its writes were; and how two runs' writes differ.
 */
#ifndef ISOLATE_RACE_RUNS_H
#define ISOLATE_RACE_RUNS_H

#include "race/play.h"

/* A shape, a client or a digest, as a key in a hash table. */
#define KEY(number) GSIZE_TO_POINTER(number)

typedef struct Run
{
    Play play; /* without its rows; it shares the entries of the one that it was made from */
    GHashTable *changed; /* the tables in which it did more than stamp rows; see stamps.h */
    int order;
    gboolean takes_turns;
    gboolean is_vouched;
    gboolean is_mixed;  /* some of its writes have been put back */
    gboolean is_closed; /* all of them have, or they are to be saved */
} Run;

extern Run *run_new(const Play *play, int order, gboolean takes_turns);
extern void run_free(Run *run);

/* Did it write while a request or the check had the turn? */
extern gboolean entry_is_write(const Entry *entry);

extern char *entries_numbers(const GPtrArray *entries);

/* 0 if it was cut short, and so may lack entries. */
extern int run_first_entry(const Run *run);

/* Has any but the last such a write?  Has the entry's connection sent no other statement? */
extern gboolean runs_had_it_before(const GPtrArray *runs, const Entry *entry);
extern gboolean runs_show_it_alone(const GPtrArray *runs, const Entry *entry);

/* Digests: of how often each shape wrote, and 0 if none did; and of all that each request did. */
extern gsize run_writes(const Run *run);
extern gsize run_path(const Run *run);

/* Has the run a write of that entry's shape?  And one from another client? */
extern gboolean run_has(const Run *run, const Entry *entry);
extern gboolean run_has_it_from_another(const Run *run, const Entry *entry);

extern void run_add_common_shapes(const Run *run, const Run *other, GHashTable *shapes);

/* The writes that a run made more often than another of its order.  The entries are lent. */
typedef struct Surplus
{
    gboolean is_alike;    /* its requests used the database, and answered as in the other */
    GPtrArray *foreign;   /* those that can be picked out as another session's */
    const Entry *suspect; /* one of them that a request's own connection sent; or NULL */
    gboolean has_timed;   /* of a request's connection, which are in neither array */
    GPtrArray *unsure;    /* those among which a request's may be */
} Surplus;

extern Surplus run_surplus(const Run *run, const Run *other);
extern void surplus_clear(Surplus *surplus);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Surplus, surplus_clear)

#endif
