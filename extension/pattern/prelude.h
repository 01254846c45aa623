/*
 * What a connection had set and prepared before a transaction began.
 */
#ifndef ISOLATE_PATTERN_PRELUDE_H
#define ISOLATE_PATTERN_PRELUDE_H

#include "log/event.h"

/* The statement that last gave a setting its value, or that prepared a statement. */
typedef struct Preset
{
    const char *name;
    bool prepares;
    const char *sql; /* NULL if it only takes that away */
    List *parameters;
    List *parameter_types;
} Preset;

typedef struct Prelude
{
    Moment began;  /* the caller sets this to the transaction's first moment */
    List *presets; /* oldest first */
} Prelude;

/* Fills in each Prelude, in the current context.  This reads the whole recording once. */
extern void preludes_find(List *preludes);

#endif
