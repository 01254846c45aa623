/*
 * stamps.h
 *    Comparing a run with its replay, when each has times and uuids of its own.
 *
 * A stamp is a time in a scenario that reads the clock, or a uuid in one that
 * makes them.  Two runs match if they are the same but for a renaming of stamps.
 */
#ifndef ISOLATE_REPLAY_STAMPS_H
#define ISOLATE_REPLAY_STAMPS_H

#include "run/trace.h"

/* What a scenario's SQL names. */
typedef struct StampSources
{
    gboolean start_time; /* now() and its like */
    gboolean clock;      /* clock_timestamp() and its like */
    gboolean uuids;
} StampSources;

extern StampSources stamp_sources(const Trace *trace);

/* A new expression that finds what could be a stamp from these sources; NULL if there are none. */
extern GRegex *stamp_pattern(StampSources sources);

extern gboolean stamp_is_time(const char *stamp);

/*
 * A new sorted array of the stamps in a run's results and tables.  A uuid that the
 * scenario writes out is none, nor is a time on a day that it does.
 */
extern GPtrArray *stamps_list(const Trace *trace);

/* The comparison of one replay with the original, which it borrows. */
typedef struct Stamps Stamps;

extern Stamps *stamps_new(const Trace *original, StampSources sources);
extern void stamps_free(Stamps *stamps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stamps, stamps_free)

/* Are they equal, stamps aside?  Where the stamps stand is remembered. */
extern gboolean stamps_match_results(Stamps *stamps, const Result *original,
                                     const Result *replayed);
extern gboolean stamps_match_replies(Stamps *stamps, const Reply *original, const Reply *replayed);

/* The replay's word for a value that the original put in a variable.  It is borrowed. */
extern const char *stamps_translate(const Stamps *stamps, const char *value);

/* Does one renaming account for all that has matched? */
extern gboolean stamps_agree(const Stamps *stamps);

#endif
