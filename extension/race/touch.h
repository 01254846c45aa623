/*
 * Noting what each message touches while requests are raced: tables, locks and sequences.
 */
#ifndef ISOLATE_RACE_TOUCH_H
#define ISOLATE_RACE_TOUCH_H

/* Call it after capture has set its hooks, so that these come first. */
extern void touch_init(void);

#endif
