/*
 * A statement made short enough to read, with every condition left whole.
 */
#ifndef ISOLATE_EXPLAIN_FOLD_H
#define ISOLATE_EXPLAIN_FOLD_H

/* A palloc'd copy of normalised text, with "..." for the middle of each long list of columns. */
extern char *sql_fold(const char *normalised);

#endif
