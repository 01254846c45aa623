/*
 * dialect.h
 *    Whose rules for quotes, comments and the ends of statements all of sql/ follows.
 *
 * Like a locale, this belongs to the thread, which works on one scenario at a time.  It is set
 * when a scenario is read, and again by whatever takes one up.
 */
#ifndef ISOLATE_SQL_DIALECT_H
#define ISOLATE_SQL_DIALECT_H

#include <stdbool.h>

typedef enum Dialect
{
    DIALECT_POSTGRES, /* every thread's at first */
    DIALECT_MYSQL
} Dialect;

/* What the rest of the client may need to know of one. */
typedef struct DialectHabits
{
    bool begin_acts; /* BEGIN commits what is open, unlocks tables, and can take a snapshot */
    bool numbers_errors;
} DialectHabits;

extern void dialect_use(Dialect dialect);
extern Dialect dialect_now(void);
extern DialectHabits dialect_habits(Dialect dialect);

#endif
