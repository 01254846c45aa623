/*
 * point.h
 *    A place inside a step at which it can pause, as files, reports and the server name it.
 */
#ifndef ISOLATE_SCENARIO_POINT_H
#define ISOLATE_SCENARIO_POINT_H

#include <glib.h>

#include "common/protocol.h"

typedef struct Point
{
    PointKind kind; /* 0 for none */
    guint count;
} Point;

static inline gboolean
point_equal(Point a, Point b)
{
    return a.kind == b.kind && a.count == b.count;
}

/* As in "after statement 2".  Letter case and spacing are ignored.  The string is new. */
extern gboolean point_parse(const char *text, Point *point, GError **error);
extern char *point_describe(Point point);

/* The names of common/protocol.h.  The second adds to a string that may be NULL, and frees it. */
extern Point point_from_name(const char *name);
extern char *point_append_name(char *names, Point point);

#endif
