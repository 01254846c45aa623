/*
 * mysql_lexer.h
 *    MySQL's and MariaDB's half of split.h and token.h, for the default sql_mode: a backslash
 *    escapes, and double quotes make a string.
 */
#ifndef ISOLATE_SQL_MYSQL_LEXER_H
#define ISOLATE_SQL_MYSQL_LEXER_H

#include "sql/piece.h"

/* As split_skip_blank().  A comment that the server executes is no blank, but one token. */
extern const char *mysql_lexer_skip_blank(const char *text);

/* The end of the token that the text starts with, or NULL if it is never closed. */
extern const char *mysql_lexer_skip_token(const char *text);

/*
 * Adds Pieces to the first array, and to the second unless it is NULL.  A statement that ends
 * in another delimiter than the semicolon is given without it.
 */
extern gboolean mysql_lexer_split(const char *text, GArray *pieces, GArray *variables,
                                  int *error_line, GError **error);

#endif
