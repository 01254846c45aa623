/*
 * rewrite.h
 *    What shrinking and fixing can tell of SQL text by tokens and parentheses alone.
 *    For its structure, see outline.h.
 */
#ifndef ISOLATE_SQL_REWRITE_H
#define ISOLATE_SQL_REWRITE_H

#include "sql/token.h"

/* Whether they have the same tokens, but for literals, parameters and variables. */
extern gboolean rewrite_same_but_for_values(const char *a, const char *b);

/* A new array of Token, each a whole row in the VALUES of an INSERT; else empty. */
extern GArray *rewrite_find_rows(const char *statement);

#endif
