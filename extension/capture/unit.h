/*
 * Naming the unit of work that a transaction belongs to.
 */
#ifndef ISOLATE_CAPTURE_UNIT_H
#define ISOLATE_CAPTURE_UNIT_H

#include "log/tags.h"

extern void unit_init(void);

/*
 * A top-level statement of this message has been logged.  "tied_from" is the unit in
 * its step's tag, or 0.  Uses the scratch tail.
 */
extern void unit_note(Span message, int tied_from);

#endif
