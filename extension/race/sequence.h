/*
 * Putting sequences back.  One is left alone once another session has drawn from it: a gap
 * in it does no harm, and a value that is given twice does.  The marks are on the board.
 */
#ifndef ISOLATE_RACE_SEQUENCE_H
#define ISOLATE_RACE_SEQUENCE_H

#include "race/board.h"
#include "race/undo.h"

/* The conductor calls these. */
extern void sequences_mark(void);

/* Moves each one that a run has drawn from to a range of its own, where no other number is. */
extern void sequences_move_away(void);

/* The first value that the present run has not drawn; mark->first if it is not followed. */
extern int64 sequence_end(const Mark *mark);

/* After a run, puts back those that are followed; after the last, all, and drops the marks. */
extern void sequences_rewind(bool is_last);

/* A row that drew from it is to stay. */
extern void sequence_share(Oid sequence);

/* Whose the values are that a transaction drew. */
typedef enum Drawer
{
    DRAWER_REQUEST,
    DRAWER_RESERVER, /* a request that asked for a value by itself, perhaps to stand for a block */
    DRAWER_OTHER
} Drawer;

/* Any other backend calls this as its transaction ends.  With an author, the draws are logged. */
extern void sequences_note_draws(Drawer drawer, const Author *author);

/* While this is set, a backend must call the function before each statement. */
extern bool sequences_are_cached;
extern void sequences_check_cache(void);

#endif
