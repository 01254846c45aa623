/*
 * What a trigger function does with each column of its row.
 */
#ifndef ISOLATE_SEARCH_TRIGGER_H
#define ISOLATE_SEARCH_TRIGGER_H

/* The place that shares its values with the column, or NULL if the function leaves it alone. */
extern char *trigger_place_of(Oid function, const char *column);

/* Where the running trigger function puts the result of this SQL.  NULL if that is not known. */
extern char *trigger_target_of(const char *source);

#endif
