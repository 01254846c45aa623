/*
 * new_values.h
 *    Finds the values in a result that another run might not repeat: times, uuids and
 *    the numbers that sequences give.  They may stand alone in a column, or inside JSON,
 *    an array, a range or any other text.  Whether one really is new is for outcome.h.
 */
#ifndef ISOLATE_REPLAY_NEW_VALUES_H
#define ISOLATE_REPLAY_NEW_VALUES_H

#include <glib.h>

/* Each is a bit, so that a set of kinds fits in a guint. */
typedef enum NewKind
{
    NEW_TIME = 1 << 0, /* a time of day with any date before it, in any DateStyle */
    NEW_UUID = 1 << 1,
    NEW_NUMBER = 1 << 2
} NewKind;

typedef struct NewValue
{
    NewKind kind;
    const char *text;
    guint index; /* among those of these kinds in its cell */
} NewValue;

/* Returns what to put in the value's stead, or NULL to leave it. */
typedef const char *(*NewValueVisitor)(const NewValue *value, gpointer data);

/* A new string: the cell, with each value of these kinds as the visitor would have it. */
extern char *new_values_replace(const char *cell, guint kinds, NewValueVisitor visitor,
                                gpointer data);

/* The digits of a time after its decimal point. */
extern guint new_time_precision(const char *time);

/* Is the second time later than the first by between "least" and "most"?  Both may be negative. */
extern gboolean new_time_follows(const char *first, const char *second, GTimeSpan least,
                                 GTimeSpan most);

#endif
