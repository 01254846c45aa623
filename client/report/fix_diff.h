/*
 * fix_diff.h
 *    A remedy's changes as a diff of the statements in the user's file, or in their code.
 */
#ifndef ISOLATE_REPORT_FIX_DIFF_H
#define ISOLATE_REPORT_FIX_DIFF_H

#include "report/page.h"

/* Places that get the same change are listed together.  Unless verbose, long SQL is cut. */
extern void fix_diff_write(Page *page, int column, const char *source, const GPtrArray *changes,
                           gboolean verbose);

/* A new copy of the "file" tag in a comment of the SQL, which may be NULL; or NULL. */
extern char *fix_diff_file_tag(const char *sql);

#endif
