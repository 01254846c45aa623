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
    uint64 shape;
    const char *sql;
    const char *cause;
    List *tags;
} PatternStatement;

typedef struct Pattern
{
    uint64 fingerprint;
    PatternKind kind;
    char code[16]; /* the example's */
    bool by_session;
    bool needs_unit; /* it is that, and some stale read was in a transaction that wrote nothing */
    bool certain;
    int64 count;
    int64 needless;
    List *tables; /* these three are sorted */
    List *roles;
    List *applications;
    List *role_oids;  /* which spare looking names up again */
    List *statements; /* the example's, with the tags of all that are like them */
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
