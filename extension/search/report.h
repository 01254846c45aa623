/*
 * Tells the client what a session's SQL really used besides its tables: the clock, new
 * uuids, its own identity, or state that DISCARD ALL leaves.  See common/protocol.h.
 */
#ifndef ISOLATE_SEARCH_REPORT_H
#define ISOLATE_SEARCH_REPORT_H

extern void report_init(void);

#endif
