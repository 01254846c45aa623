/*
 * Checking the versions that scans returned against what a snapshot allows.
 */
#ifndef ISOLATE_EDGES_RETURNED_H
#define ISOLATE_EDGES_RETURNED_H

#include "history/history.h"

/* Add a committed transaction to history->suspects if it returned a version that it should not. */
extern void returned_screen(Transaction *transaction);

/* Add the suspects' findings.  They are tentative, as a writer's fate may be open. */
extern void returned_judge(void);

#endif
