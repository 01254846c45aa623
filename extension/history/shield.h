/*
 * Running code that may raise an error which should not end the analysis: an
 * operator that throws on some value, or a type that has since been dropped.
 */
#ifndef ISOLATE_HISTORY_SHIELD_H
#define ISOLATE_HISTORY_SHIELD_H

/* Returns false if the work raised an error.  A cancel is passed on. */
extern bool shielded(void (*work)(void *), void *argument);

#endif
