/*
 * transcript.h
 *    Takes the SQL out of a copy of psql's screen, with its prompts and output.
 */
#ifndef ISOLATE_SCENARIO_TRANSCRIPT_H
#define ISOLATE_SCENARIO_TRANSCRIPT_H

#include <glib.h>

/*
 * A new text with what was typed and the sessions' headings, each on the line where it stood.
 * Text that is no transcript is copied as it is.
 */
extern char *transcript_extract(const char *text);

#endif
