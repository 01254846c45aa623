/*
 * The cycles that show only if a session's transactions are taken together.  Each is a
 * note: nothing in the SQL says whether those transactions were one request.
 */
#ifndef ISOLATE_EDGES_SESSIONS_H
#define ISOLATE_EDGES_SESSIONS_H

#include "history/history.h"

/* A list of Finding, which lasts until another transaction ends in the history. */
extern List *sessions_notes(void);

#endif
