/*
 * accepted.h
 *    The file of accepted findings.  A line is blank, or a # comment, or starts
 *    with a pattern's fingerprint; the rest of such a line is for people.
 */
#ifndef ISOLATE_RECORD_ACCEPTED_H
#define ISOLATE_RECORD_ACCEPTED_H

#include "record/result.h"

/* A new table of its entries, by fingerprint. */
extern GHashTable *accepted_read(const char *path, GError **error);

/*
 * Also gives the result the entries that version 0.1 wrote, which accept nothing: one of those
 * stood for code with and without its lock.  Each has a "fingerprint", a "line", the "title" that
 * follows, and the "comments" under it.
 */
extern void accepted_mark(GHashTable *accepted, RecordResult *result);

/* Does such an entry list the pattern's own statements? */
extern gboolean accepted_was(const json_t *entry, const Pattern *pattern);

/* Appends the anomalies that are not accepted yet, creating the file if need be, and marks them. */
extern gboolean accepted_extend(const char *path, RecordResult *result, GError **error);

#endif
