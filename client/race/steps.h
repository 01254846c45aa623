/*
 * steps.h
 *    A run of two requests as the search sees it, in which each turn is a step.
 */
#ifndef ISOLATE_RACE_STEPS_H
#define ISOLATE_RACE_STEPS_H

#include "race/play.h"

/* Completes the play's execution.  Where the recording has a gap, all statements conflict. */
extern void steps_describe(Play *play);

#endif
