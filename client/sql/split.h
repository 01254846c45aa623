/*
 * split.h
 *    Finds the statements and the "--" comments in SQL text.  PostgreSQL's is read by psql's
 *    own lexer, so that quotes, dollar quotes and BEGIN ATOMIC mean what they do there.
 */
#ifndef ISOLATE_SQL_SPLIT_H
#define ISOLATE_SQL_SPLIT_H

#include "sql/piece.h"

/*
 * Returns a new array of Piece, in the order of their ends.  Fails, setting
 * *error_line, on a psql command or on a quote or parenthesis left open.
 */
extern GArray *split_sql(const char *text, int *error_line, GError **error);

/* The same, with the pieces that come before any such fault. */
extern GArray *split_until_fault(const char *text);

/* A new array of Piece: what psql would take for variables, up to any fault in the text. */
extern GArray *split_variables(const char *text);

/* Whether such a piece is one of ours.  A name is made of the characters that the second accepts.
 */
extern gboolean split_is_variable(const char *sql, const Piece *piece);
extern gboolean split_is_name_character(char c);

/* What follows the one space or comment that the text starts with; NULL if it starts with none. */
extern const char *split_skip_blank(const char *text);

/* The first character that is neither white space nor part of a comment. */
extern const char *split_skip_space(const char *text);

#endif
