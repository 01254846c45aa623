/*
 * A search's own clock, so that a run reads the same times whenever it is repeated.
 */
#ifndef ISOLATE_SEARCH_CLOCK_H
#define ISOLATE_SEARCH_CLOCK_H

#include "datatype/timestamp.h"

extern void clock_init(void);

/* Call once, in a backend that runs a scenario.  No other backend's clock is ever touched. */
extern void clock_install(void);

/* For the observer, while no session is at work: the next run starts at this time. */
extern void clock_set(TimestampTz time);

/* Whether this backend is in a search or its set-up; and if so, a new reading. */
extern bool clock_is_on(void);
extern TimestampTz clock_read(void);

#endif
