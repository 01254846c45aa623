/*
 * What the client and the extension tell each other while requests are raced.
 */
#ifndef ISOLATE_COMMON_RACE_H
#define ISOLATE_COMMON_RACE_H

/* Sides 0 and 1 are the requests.  The user's check is a third. */
#define NO_SIDE (-1)
#define CHECK_SIDE 2
#define ALL_SIDES 3

typedef enum TurnMode
{
    TURN_HOLDS = 1 << 0,
    TURN_IMPATIENT = 1 << 1,  /* the other side is waiting, so a wait may be a deadlock */
    TURN_REAL = 1 << 2,       /* its writes are to stay, so nothing is refused */
    TURN_ONE_ROW = 1 << 3,    /* a message stops before its next row */
    TURN_ALL_COMMITS = 1 << 4 /* even a lone statement on one row stops before its commit */
} TurnMode;

typedef enum EntryFlag
{
    ENTRY_STEP = 1 << 0, /* another request could feel it, or be felt by it */
    ENTRY_WAITED = 1 << 1,
    ENTRY_OVERLAPPED = 1 << 2, /* it began while another of its side was running or held */
    ENTRY_LASTING = 1 << 3,    /* it cannot be undone; unless the turn is real, it was refused */
    ENTRY_MANY_ROWS = 1 << 4,  /* it locked or wrote several */
    ENTRY_STRANGER = 1 << 5,   /* see extension/race/client.h */
    ENTRY_IN_BLOCK = 1 << 6,   /* it left its transaction open */
    ENTRY_HOLDING = 1 << 7     /* it left its session with a lock that another could feel */
} EntryFlag;

/* The SQLSTATE of an undo that finds another session's write in its way. */
#define SQLSTATE_ROW_CHANGED "55000"

#endif
