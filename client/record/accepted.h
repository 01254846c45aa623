/*
 * accepted.h
 *    The file of accepted findings.  A line is blank, or a # comment, or starts
 *    with a pattern's fingerprint; the rest of such a line is for people.
 */
#ifndef ISOLATE_RECORD_ACCEPTED_H
#define ISOLATE_RECORD_ACCEPTED_H

#include "record/result.h"

/* A new set of its fingerprints. */
extern GHashTable *accepted_read(const char *path, GError **error);

extern void accepted_mark(GHashTable *accepted, RecordResult *result);

/* Appends the anomalies that are not accepted yet, creating the file if need be, and marks them. */
extern gboolean accepted_extend(const char *path, RecordResult *result, GError **error);

#endif
