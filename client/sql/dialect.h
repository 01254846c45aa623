/*
 * dialect.h
 *    Whose rules for quotes, comments and the ends of statements all of sql/ follows.
 *
 * Like a locale, this belongs to the thread, which works on one scenario at a time.  It is set
 * when a scenario is read, and again by whatever takes one up.
 */
#ifndef ISOLATE_SQL_DIALECT_H
#define ISOLATE_SQL_DIALECT_H

typedef enum Dialect
{
    DIALECT_POSTGRES, /* every thread's at first */
    DIALECT_MYSQL
} Dialect;

extern void dialect_use(Dialect dialect);
extern Dialect dialect_now(void);

#endif
