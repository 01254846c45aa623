/*
 * Finding the sessions whose work a recording lacks.  Each one becomes a gap.
 */
#ifndef ISOLATE_LOG_COVERAGE_H
#define ISOLATE_LOG_COVERAGE_H

/* Announce that this backend has loaded the library. */
extern void coverage_init(bool is_observer);

/* Whether that backend has. */
extern bool coverage_has_library(int pid);

/* Start a new recording, and note who is connected. */
extern void coverage_start(bool by_session);

/* Look for sessions that have worked without the library, if a recording is on. */
extern void coverage_check(void);

/* Call when this backend's transaction, having worked before the recording, goes on in it. */
extern void coverage_note_straddling(void);

/* Whether another session that may have worked in this recording is still connected. */
extern bool coverage_has_company(void);

#endif
