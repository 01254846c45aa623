/*
 * Which numbers and times a session may have taken from another session's rows.
 */
#ifndef ISOLATE_SEARCH_BORROWED_H
#define ISOLATE_SEARCH_BORROWED_H

#include "history/history.h"

/* Starts as all zeros, and is filled in for each session when it is first asked about. */
typedef struct Borrowed
{
    List *sessions;
    Map values; /* by session and value */
} Borrowed;

/* Could the scan order two rows of one session's by a value that another session drew? */
extern bool borrowed_orders(Borrowed *borrowed, const Read *scan, const Version *a,
                            const Version *b);

#endif
