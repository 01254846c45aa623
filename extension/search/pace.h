/*
 * The observer's side of search/gate.h: bringing a search's sessions to rest.
 */
#ifndef ISOLATE_SEARCH_PACE_H
#define ISOLATE_SEARCH_PACE_H

#include "common/protocol.h"

/*
 * Fill in the SessionState of each backend, of which the first ran last.  If several
 * are waiting, they are first put through their deadlock checks, in this order.
 */
extern void pace_observe(const int32 *pids, int count, char *states);

/* Let a backend go on from its gate, or from a pause. */
extern void pace_open_gate(int pid);

#endif
