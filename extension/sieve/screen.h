/*
 * Setting a transaction's questions against the recent commits that it missed.
 * It may find an edge where there is none, but never the reverse.
 */
#ifndef ISOLATE_SIEVE_SCREEN_H
#define ISOLATE_SIEVE_SCREEN_H

#include "sieve/track.h"

extern void screen_reset(void);

/* Lower the track's "low" to the first commit so far that may matter to it. */
extern void screen_track(Track *track);

/* Remember the writes of a track that is about to become the ledger's next entry. */
extern void screen_add_commit(const Track *track);

/* If so, screen each open track, and then forget the older half of the commits. */
extern bool screen_is_full(void);
extern void screen_before_forgetting(Track *track);
extern void screen_forget_older(void);

#endif
