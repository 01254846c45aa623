/*
 * text.h
 *    What PostgreSQL or the extension would say of a statement, and MySQL does not.  It is
 *    read from the tokens, and errs on the cautious side.
 */
#ifndef ISOLATE_ENGINE_MYSQL_TEXT_H
#define ISOLATE_ENGINE_MYSQL_TEXT_H

#include "engine/connection.h"

/* A new array of a message's statements, with a literal in place of each $1 or ?. */
extern GPtrArray *my_text_statements(const Connection *connection, const char *sql,
                                     const GPtrArray *parameters);

/* A new command tag, given the rows that the statement returned or else changed. */
extern char *my_text_tag(const char *statement, gboolean has_rows, guint64 count);

/* StepEffect bits. */
extern guint my_text_effects(const char *sql);

/* Whether a query has an ORDER BY of its own. */
extern gboolean my_text_is_ordered(const char *statement);

#endif
