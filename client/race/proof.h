/*
 * proof.h
 *    Deciding whose each write of a run was.  It is for owners.c alone.
 */
#ifndef ISOLATE_RACE_PROOF_H
#define ISOLATE_RACE_PROOF_H

#include "race/runs.h"

typedef struct Owners Owners;

struct Owners
{
    Connection *conductor;
    GHashTable *own;        /* a set of shapes */
    GHashTable *pollers;    /* Poller, by shape */
    GHashTable *changing;   /* a set of the workplaces of workers whose SQL is ever new */
    GHashTable *occasional; /* the reads that have been so in any pair */
    GTimeSpan listened;     /* at the longest */
    guint vain_waits;
    guint next_run;

    /* Of the pair in hand: */
    RaceResult *result;
    GPtrArray *runs;        /* Run */
    GHashTable *proved;     /* a set of what run_writes() gives */
    gboolean is_stale;      /* a statement has become a poller's since the runs were swept */
    gboolean is_suspicious; /* so that one write which comes unasked makes a poller */
    const char *stop;       /* why the database is no longer as the pair began; or NULL */
};

/* Undoes the run, which is the last of "runs", and holds it against the earlier ones. */
extern gboolean proof_take_run(Owners *owners, Run *run, GError **error);

/* Sends nothing, and learns the pollers.  The second does so for seconds, unless it has before. */
extern gboolean proof_listen(Owners *owners, GTimeSpan span, GError **error);
extern gboolean proof_listen_long(Owners *owners, GError **error);

/* Is that where a worker keeps sending new SQL? */
extern gboolean proof_is_changing(const Owners *owners, gint64 client, GStrv read, GStrv written);

/* Deals with the writes, in all runs, that are now known to be a poller's. */
extern gboolean proof_sweep(Owners *owners, GError **error);

#endif
