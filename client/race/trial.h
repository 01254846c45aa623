/*
 * trial.h
 *    The runs of one pair of requests, and what they have shown so far.  For pair.c and verdict.c.
 */
#ifndef ISOLATE_RACE_TRIAL_H
#define ISOLATE_RACE_TRIAL_H

#include "race/judge.h"
#include "race/options.h"
#include "race/owners.h"

#define MS G_TIME_SPAN_MILLISECOND
#define LONGEST_SETTLE (240 * MS)
#define OVER_A_SECOND (1050 * MS)

typedef struct Pair
{
    Owners *owners;
    const RaceOptions *options;
    RaceResult *result;
    RunPlan plan;
    Judge *judge;
    Baseline serial[RACE_SIDES]; /* by the side that goes first */
    Baseline alone[RACE_SIDES];  /* each is run only once it is needed */
    Race *race;                  /* the gravest so far; may be NULL */
    GHashTable *row_turns;
    gint64 deadline;
    guint earlier_runs;
    gboolean stalls; /* an order has done so twice running */
    gboolean told_stall;
    gboolean over; /* it has a race that none could outweigh, or cannot go on */
} Pair;

/* Ends the pair with a gap.  Returns TRUE, since other pairs can go on. */
extern gboolean trial_give_up(Pair *pair, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns the play, which may be NULL.  Ends the pair if it cannot be judged. */
extern Play *trial_take_in(Pair *pair, Play *play);

extern Play *trial_run_route(Pair *pair, const Route *route, GError **error);

/* A rehearsal, which does not move away, takes turns, and so can serve the search too. */
extern Play *trial_run_serial(Pair *pair, guint8 first, gboolean moves_away, GError **error);

/* Runs one request, with one that does nothing in the other's place. */
extern Play *trial_run_alone(Pair *pair, guint8 side, gboolean moves_away, GError **error);

/* Masks what differs between two runs of one order, or ends the pair if that is no chance. */
extern void trial_learn(Pair *pair, const Play *earlier, const Play *later);

/* Runs both serial orders again, for others to be compared with. */
extern gboolean trial_renew_baselines(Pair *pair, GError **error);

/* The first of the requests' entries that has all these flags, or NULL. */
extern const Entry *play_find_entry(const Play *play, guint flags);

#endif
