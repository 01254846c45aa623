/*
 * options.h
 *    How requests are to be raced.
 */
#ifndef ISOLATE_RACE_OPTIONS_H
#define ISOLATE_RACE_OPTIONS_H

#include "race/result.h"

typedef struct RaceOptions
{
    char *check;        /* a shell command that must succeed after each order; may be NULL */
    char *order;        /* the one order to run, beside the serial ones; may be NULL */
    guint64 max_runs;   /* for each pair; 0 for no limit */
    double max_seconds; /* likewise */
    double timeout;     /* seconds for one run */
    gboolean reconnect; /* end the idle sessions that lack the library, as a pool's are */

    /* Each may be NULL.  "Tell" is lent remarks; "progress" is called after each run. */
    void (*tell)(const char *line, gpointer data);
    void (*progress)(const RaceResult *result, gpointer data);
    gpointer data;
} RaceOptions;

#endif
