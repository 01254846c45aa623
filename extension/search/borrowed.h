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
    Map sources;  /* by table and column */
    Map values;   /* by session and value, the Sources that held it */
    List *places; /* the names of those whose values have ordered rows */
} Borrowed;

/* Adds to the places, if the scan could order one session's two rows by a borrowed value. */
extern void borrowed_compare(Borrowed *borrowed, const Read *scan, const Version *a,
                             const Version *b);

#endif
