/*
 * play.h
 *    One run of a pair of requests, in one order.  The caller undoes what it wrote.
 */
#ifndef ISOLATE_RACE_PLAY_H
#define ISOLATE_RACE_PLAY_H

#include "race/conductor.h"
#include "search/execution.h"

/* In an order, this is added to the side of a turn that stops before its statement's next row. */
#define ONE_ROW RACE_SIDES
#define SIDE_OF(turn) ((turn) % RACE_SIDES)

/* Spans of time are in microseconds. */
typedef struct RunPlan
{
    Request *requests[RACE_SIDES];
    Request *check; /* may be NULL */
    const Route *route;
    gboolean takes_turns;   /* else each runs to its end, starting with the route's first */
    gboolean is_serial;     /* that is so even if they do */
    gboolean is_alone;      /* the route's first is the only real request */
    gboolean moves_away;    /* its sequences serve numbers that nothing else has */
    gboolean all_commits;   /* even a lone statement on one row pauses before its commit */
    GTimeSpan settle;       /* of quiet after a step, lest a parallel statement follow */
    GHashTable *parallel;   /* if not NULL, only steps of these shapes need that */
    GHashTable *settled;    /* if not NULL, it learns the paths after which none followed */
    gboolean trusts_calm;   /* a calm request needs neither settle nor linger */
    GTimeSpan linger;       /* of quiet after a response, lest more work follow */
    GHashTable *endings;    /* the shapes after which none followed a long wait; may be NULL */
    GHashTable *occasional; /* by shape, the reads that end no turn; may be NULL */
    GTimeSpan stall;        /* of silence, after which a request is taken to wait for the other */
    GTimeSpan timeout;
    gint64 until; /* work that follows a response may be kept waiting up to this time; or 0 */
} RunPlan;

typedef struct Play
{
    guint run; /* as the conductor counts */
    gint64 began;
    gint64 ended;
    gint64 worked;                   /* when the last step ended, or the last response came */
    Response *responses[RACE_SIDES]; /* both are there unless it was cut short */
    GPtrArray *entries;              /* Entry; other sessions' too */
    GPtrArray *rows;                 /* WrittenRow */
    GArray *draws;                   /* Draw */
    char *check_failure;             /* may be NULL */
    GByteArray *order;               /* the side of each turn */
    Execution execution;             /* only if it took turns to its end */
    GStrv analysis;                  /* likewise; see conductor_analyse() */
    struct Play *twin;               /* an earlier run of its order, if one was needed; or NULL */
    const char *trouble;             /* why it did not; or NULL */
    gboolean cut_short;
    gboolean stalled;
    gboolean all_commits;   /* as in its plan */
    gboolean feels_commits; /* it showed a need for that */
    gboolean is_mirror; /* another serial run with A and B exchanged; it owns only its entries */
    GTimeSpan lateness; /* the longest quiet before work that followed a response; else 0 */
    GTimeSpan spread;   /* likewise before a step of a request that was held already */
} Play;

extern Play *play_run(Connection *conductor, const RunPlan *plan, guint run, GError **error);
extern void play_free(Play *play);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Play, play_free)

/*
 * Sends one request with nothing held and nothing undone, and waits however long its response
 * takes.  Sets *is_restless if work still follows that after the timeout.
 */
extern Response *play_for_real(Connection *conductor, Request *request, GTimeSpan linger,
                               GTimeSpan timeout, gboolean *is_restless, GError **error);

/* Is it a step of one of the two requests? */
extern gboolean entry_is_raced_step(const Entry *entry);

#endif
