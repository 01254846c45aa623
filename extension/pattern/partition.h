/*
 * In a pattern, a partition goes by the name of the table that the application knows.
 */
#ifndef ISOLATE_PATTERN_PARTITION_H
#define ISOLATE_PATTERN_PARTITION_H

/* The palloc'd name of its topmost parent; or, if it has none or is gone, the given one. */
extern const char *partition_root_name(Oid table, const char *name);

#endif
