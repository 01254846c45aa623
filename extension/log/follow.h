/*
 * Recording every database whose name matches a pattern, for as long as one session, the
 * follower, stays connected.  "isolate record" uses this to follow a test runner, which creates,
 * clones and drops its databases, and can do the last two only if nobody is connected to them.
 */
#ifndef ISOLATE_LOG_FOLLOW_H
#define ISOLATE_LOG_FOLLOW_H

#include "nodes/parsenodes.h"

typedef enum FollowState
{
    FOLLOW_RECORDED,
    FOLLOW_TAKEN,  /* someone else was recording it */
    FOLLOW_NO_ROOM /* too many databases held a recording */
} FollowState;

/* A matching database that has been used, and has not been dropped with its follower's consent. */
typedef struct Followed
{
    int follower; /* a pid; 0 if the entry is free */
    Oid database;
    NameData name; /* that it had at first */
    FollowState state;
    uint64 requests; /* to drop it */
    uint64 consents;
} Followed;

/* Make this session a follower.  The pattern is one for LIKE. */
extern void follow_begin(const char *pattern, bool by_session, uint64 max_bytes);

/*
 * For a follower.  Returns a database that someone is waiting to drop; or, after that long,
 * InvalidOid.  The next call lets the drop go ahead.
 */
extern Oid follow_await_drop(int milliseconds);

/* For a follower: palloc'd copies of its entries. */
extern List *follow_list(void);

/* Call as a session starts, in a transaction. */
extern void follow_note_connection(void);

/* Call before the command runs.  The database's recording goes if it succeeds, followed or not. */
extern void follow_note_drop(const DropdbStmt *command);

#endif
