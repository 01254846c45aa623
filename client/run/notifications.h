/*
 * notifications.h
 *    What NOTIFY brings to the sessions that listen, and at which step.
 */
#ifndef ISOLATE_RUN_NOTIFICATIONS_H
#define ISOLATE_RUN_NOTIFICATIONS_H

#include "run/mode.h"

/* At rest, puts what has arrived into a step that ended at or after that event of the trace. */
extern gboolean notifications_collect(Run *run, guint first_event, GError **error);

#endif
