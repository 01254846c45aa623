/*
 * Putting sequences back after a run.  A sequence is left alone if another session may
 * have drawn from it, or if backends keep some of its values: a gap in it does no harm,
 * and a value that is given twice does.  The marks are on the board.
 */
#ifndef ISOLATE_RACE_SEQUENCE_H
#define ISOLATE_RACE_SEQUENCE_H

#include "race/board.h"

extern void sequences_mark(void);

/* Moves each one that a run has drawn from to a range of its own, where no other number is. */
extern void sequences_move_away(void);

/* The first value that the present run has not drawn; mark->first if it is left alone. */
extern int64 sequence_end(const Mark *mark);

extern void sequences_rewind(void);

#endif
