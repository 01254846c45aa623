/*
 * A statement's text without what varies between its executions.
 */
#ifndef ISOLATE_EXPLAIN_NORMALISE_H
#define ISOLATE_EXPLAIN_NORMALISE_H

/*
 * On one line, with no comment, "?" for each literal or parameter, and "..." for
 * a list of them.  Text is cut where it cannot be lexed, or could be lexed in two
 * ways.  The result is palloc'd.
 */
extern char *sql_normalise(const char *sql);

/* A hash of that, in which a null and a value with a cast count as any other value. */
extern uint64 sql_shape(const char *sql);

/* Is it a LOCK, or does it call for an advisory lock? */
extern bool sql_takes_lock(const char *sql);

/* Of normalised text; the same whatever its spacing and the case of its unquoted words. */
extern uint64 sql_hash(const char *normalised, uint64 seed);

#endif
