/*
 * During a search, taking the timing out of lock waits.
 *
 * Two things about a wait are left to chance: who checks for deadlock first,
 * and who gets ahead when several waiters are released at once.  So in a search
 * no deadlock timer runs, and a backend checks when it is told to; and once it
 * has checked, it stops at a gate after its wait, until it is told to go on.
 * search/pace.c does the telling, with PACE_SIGNAL.
 */
#ifndef ISOLATE_SEARCH_GATE_H
#define ISOLATE_SEARCH_GATE_H

extern void gate_init(void);

/* Gives the backend its own lock waits back, once a search is over. */
extern void gate_leave(void);

/* Wait a while for the observer.  If the client has died, leave an interrupt pending. */
extern void gate_sleep(void);

#endif
