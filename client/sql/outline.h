/*
 * outline.h
 *    The structure of SQL, as the server's parser gives it.
 *
 * An outline is a JSON array of every query in the text, the outer ones first.
 *
 *   query   kind (select, insert, update, delete or merge), depth (0 for a whole statement),
 *           sources, where (a term), conditions (the terms that AND joins there), targets (the
 *           terms selected, assigned or inserted first), is_locking, is_limited, is_grouped;
 *           for an insert, rows and on_conflict (nothing or update); for a merge, actions
 *   source  schema, name, alias (its name if it has none), quoted_alias.  The table that is
 *           written comes first.  A subquery, a function or a WITH query has no members.
 *   term    name (of the column assigned), columns (each with name and qualifier), calls,
 *           has_parameter, has_subquery, is_column, is_default, is_or, is_in (a subquery);
 *           for a comparison, operator, left and right
 *
 * Queries, terms, columns and named sources also have "start" and "end", which are offsets in the
 * text, and "text".  A query's text may lack the words before its first name or expression.
 */
#ifndef ISOLATE_SQL_OUTLINE_H
#define ISOLATE_SQL_OUTLINE_H

#include "containers.h"
#include "sql/token.h"

/* A new copy for the parser, with a parameter of the same length for each :variable. */
extern char *outline_prepare(const char *sql);

/* Adds the offsets and texts to what the parser said of that copy. */
extern void outline_complete(json_t *outline, const char *sql);

/* The words, if the query has them outside any parentheses; else a token that starts at NULL. */
extern Token outline_find(const char *sql, const json_t *query, const char *words);

/* A new copy of what a statement has between dollar quotes, which starts at *offset; or of "". */
extern char *outline_function_body(const char *definition, int *offset);

/*
 * Finds a statement that the server ran in the body of a function.  Returns where its token that
 * ends at that offset ends in the CREATE FUNCTION, or -1.
 */
extern int outline_place_in_function(const char *definition, const char *statement, int offset);

#define query_source(query) json_array_get(json_object_get(query, "sources"), 0)
#define member_foreach(item, object, name) json_foreach(item, json_object_get(object, name))
#define member_count(object, name) json_array_size(json_object_get(object, name))

#endif
