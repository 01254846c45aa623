/*
 * Making an application's requests take turns, by holding the replies to their statements.
 */
#ifndef ISOLATE_RACE_HOLD_H
#define ISOLATE_RACE_HOLD_H

/* Call it after capture has set its hooks, so that these come first. */
extern void hold_init(void);

#endif
