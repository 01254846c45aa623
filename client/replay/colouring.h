/*
 * colouring.h
 *    Tells values apart by where they stand, and not by how they are spelled.
 *
 * A value's colour sums up the rows in which it stands, with the colours of the other
 * values there, and so tells more with each round.  A renaming changes no colour.
 */
#ifndef ISOLATE_REPLAY_COLOURING_H
#define ISOLATE_REPLAY_COLOURING_H

#include "replay/new_values.h"
#include "replay/origins.h"

#define COLOURING_MAX_ROUNDS 200

typedef struct Coloured
{
    NewKind kind;
    Writers writers; /* for the caller to fill in, if it needs them */
    guint64 colour;
    guint64 sum; /* over the rows in which it stands */
    guint rank;  /* once the values are sorted */
    char text[];
} Coloured;

/* It owns its values. */
typedef struct Colouring
{
    GHashTable *known; /* Coloured, by source and text */
    GPtrArray *values;
    GPtrArray *uses; /* Coloured, row after row */
    GArray *rows;
} Colouring;

extern Colouring colouring_new(void);
extern void colouring_clear(Colouring *colouring);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Colouring, colouring_clear)

/*
 * Puts a value in the row in hand.  It is the same as an earlier one with that text and
 * source, such as a sequence, unless it "stands alone".
 */
extern Coloured *colouring_add(Colouring *colouring, NewKind kind, guint64 source, const char *text,
                               gboolean stands_alone);

/* The digest is of the rest of the row. */
extern void colouring_end_row(Colouring *colouring, guint64 digest);

/* One round.  Returns the number of colours, and in *digest what the rows were before it. */
extern guint colouring_refine(Colouring *colouring, guint64 *digest);

/* Of the rows, with each value's rank in its stead. */
extern guint64 colouring_digest_ranks(const Colouring *colouring);

/* Gives different colours to some values that have one. */
extern void colouring_split_tie(Colouring *colouring);

#endif
