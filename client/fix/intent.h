/*
 * intent.h
 *    What a file shows of what the application means by a lookup and the writes after it.
 */
#ifndef ISOLATE_FIX_INTENT_H
#define ISOLATE_FIX_INTENT_H

#include "fix/subject.h"

typedef enum Question
{
    ASKS_NOTHING, /* of the lookup */
    ASKS_IF_FOUND,
    ASKS_IF_ABSENT,
    ASKS_MORE
} Question;

/* Whether the SQL, which may be NULL, has a variable that the step sets. */
extern gboolean intent_uses_result(const Step *read, const char *sql);

/* What a step's condition, which may be NULL, asks of the lookup. */
extern Question intent_question(Subject *subject, const Use *lookup, const char *when);

/* Whether the query selects that aggregate; or with NULL, any but count(). */
extern gboolean intent_aggregates(const Subject *subject, const json_t *query, const char *name);

/* Whether the column is in a foreign key to the parent; or with NULL, to any table. */
extern gboolean intent_refers(const json_t *table, const json_t *column, const json_t *parent);

/*
 * A new array of the columns to which another session's copy of the INSERT gives other values.
 * The row's id, its times and its keys to the parent, which may be NULL, do not count.
 */
extern GPtrArray *intent_own_values(Subject *subject, const Use *insert, const json_t *parent);

/* Whether the sessions share the inserted row, and each goes on to attach rows of its own to it. */
extern gboolean intent_shares_row(Subject *subject, const Use *lookup, const Use *insert);

#endif
