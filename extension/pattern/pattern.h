/*
 * Occurrences counted by pattern.  Patterns are all text, and outlive the
 * histories that they were found in, until patterns_reset().
 */
#ifndef ISOLATE_PATTERN_PATTERN_H
#define ISOLATE_PATTERN_PATTERN_H

#include "pattern/example.h"

#define MAX_PATTERNS 2000

typedef struct PatternStatement
{
    const char *action;
    const char *sql;
    const char *cause;
    List *tags;
} PatternStatement;

typedef struct Pattern
{
    uint64 fingerprint;
    PatternKind kind;
    const char *code;
    const char *name;
    bool certain;
    int64 count;
    int64 needless;
    List *tables; /* these three are sorted */
    List *roles;
    List *applications;
    List *statements;
    const Example *example;
    int example_rank; /* the lower, the better it serves */
    MemoryContext example_memory;
} Pattern;

extern void patterns_reset(void);

/* Count what the history holds of the transactions that are judged in it. */
extern void patterns_add_history(void);

/* Count its cycles that show only by session, which the above leaves out. */
extern void patterns_add_session_notes(void);

/* As they are listed, in a palloc'd list. */
extern List *patterns_list(void);

/* Of occurrences, even those that no pattern had room for. */
extern int64 patterns_total(PatternKind kind);
extern bool patterns_overflowed(void);

#endif
