/*
 * Whether a recording could have shown a race at all.
 */
#ifndef ISOLATE_HISTORY_OVERLAP_H
#define ISOLATE_HISTORY_OVERLAP_H

typedef struct Overlap
{
    bool found;    /* two transactions or units that use tables were under way at once */
    int64 wrapped; /* if not: those that wrote and then rolled back, though nothing had failed */
} Overlap;

/* Reads the current recording's log, as far as the first overlap. */
extern Overlap overlap_find(void);

#endif
