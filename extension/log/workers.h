/*
 * Finding what background workers wrote without the library.
 */
#ifndef ISOLATE_LOG_WORKERS_H
#define ISOLATE_LOG_WORKERS_H

/* Call once a new recording is on. */
extern void workers_take_baseline(void);

/* Add a gap if one has committed a write to this database's tables since, or if none can tell. */
extern void workers_check(void);

#endif
