/*
 * Explanations of edges and findings.  Results are palloc'd.
 */
#ifndef ISOLATE_EXPLAIN_EXPLAIN_H
#define ISOLATE_EXPLAIN_EXPLAIN_H

#include "history/history.h"

/* A row of isolate.anomalies or isolate.notes.  It does not point into the history. */
typedef struct FindingSummary
{
    Code code;
    const char *name;
    bool certain;
    bool note;
    bool by_session;
    List *cycle; /* names */
    List *edges; /* ids */
    const char *table;
    const char *key;
    int step;
    const char *explanation;
} FindingSummary;

extern FindingSummary *finding_summary(const Finding *finding);

/* A constant. */
extern const char *finding_name(const Finding *finding);

/* One line. */
extern char *explain_edge(const Edge *edge);

/* A heading, then indented lines, the last of which is the cycle. */
extern char *explain_finding(const Finding *finding);

/*
 * The same, under a name that needs no replay to be true: an update that SQL computes from the
 * current row loses nothing, whatever was read before it.  The name is a constant.
 */
extern char *explain_unreplayed(const Finding *finding, const char **name);

#endif
