/*
 * Which versions a statement saw, which were hidden from it, and why.
 */
#ifndef ISOLATE_EXPLAIN_VISIBILITY_H
#define ISOLATE_EXPLAIN_VISIBILITY_H

#include "history/history.h"

typedef struct Visibility
{
    const Statement *statement;
    const Row *row;
    const Version *version; /* NULL where it saw no row, before the insert */
    bool seen;
    const char *reason;
} Visibility;

typedef void (*VisibilityHandler)(const Visibility *visibility, void *argument);

/* Covers each row with a write that matters to one of the statement's scans. */
extern void visibility_visit(const Statement *statement, VisibilityHandler handler, void *argument);

#endif
