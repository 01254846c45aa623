/*
 * Making random() and new uuids repeat: in a search, and in a run that sets isolate.seed.
 */
#ifndef ISOLATE_SEARCH_SEED_H
#define ISOLATE_SEARCH_SEED_H

extern void seed_init(void);

/* Call once, in a backend that runs a scenario, before clock_install(). */
extern void seed_install(void);

#endif
