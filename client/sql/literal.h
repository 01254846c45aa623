/*
 * literal.h
 *    The values in a statement, each with the column that it is given to or compared with.
 *    This goes by tokens alone, and names a column only in the plain forms that drivers write.
 */
#ifndef ISOLATE_SQL_LITERAL_H
#define ISOLATE_SQL_LITERAL_H

#include "sql/token.h"

typedef struct Literal
{
    Token token;  /* a whole number, a plain string, or a parameter such as $1 */
    Token column; /* empty unless it is "c = v", "c IN (v, ...)", or in an INSERT's VALUES */
} Literal;

/* A new array of them, in order. */
extern GArray *literals_find(const char *sql);

/* A new copy of a name or a plain string, without its quotes. */
extern char *literal_unquote(Token token);

#endif
