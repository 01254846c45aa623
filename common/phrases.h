/*
 * The words in which every engine tells an edge, a finding, and why a version was seen.  They
 * are macros so that the compiler checks each use as a format.
 */
#ifndef ISOLATE_COMMON_PHRASES_H
#define ISOLATE_COMMON_PHRASES_H

#define VALUE_WIDTH 60
#define MAX_COLUMNS_TOLD 6

/* The frame of a finding. */
#define SAY_HEADING "%s (%s) on %s"
#define SAY_STALE_READ "stale read"
#define SAY_STEP "step %d  "
#define SAY_ARROW " -%s-> %s"
#define SAY_THE_ROW "the row"

/* A write, and what became of it. */
#define SAY_INSERTED "inserted (%s) into %s"
#define SAY_DELETED "deleted %s"
#define SAY_UPDATED_TO_SAME "updated %s to the same values"
#define SAY_SET "set %s%s"
#define SAY_CHANGED_IT "changed it to %s"
#define SAY_CHANGED "changed %s from %s to %s%s"
#define SAY_WITH_OTHER_WRITES " (counting its other writes to the row)"
#define SAY_DID_NOT_COMMIT ", and did not commit"
#define SAY_HAS_NOT_COMMITTED ", and has not committed"
#define SAY_COMMITTED_AT ", and committed at step %d"
#define SAY_COMMITTED ", and committed"

/* A write over another's. */
#define SAY_WAITED_THEN "waited for %s, then "
#define SAY_THEN "then "
#define SAY_WROTE_OVER "wrote %s over %s"
#define SAY_COMPUTING ", computing %s in SQL from the current row"
#define SAY_NEVER_SAW ", never having seen %s"

/* A read. */
#define SAY_READ "read %s%s"
#define SAY_SEARCHED "searched %s"
#define SAY_SEARCHED_WHERE SAY_SEARCHED " where %s"
#define SAY_FOUND "%s, and found %s"
#define SAY_NOT_FOUND "%s, and did not find %s"
#define SAY_FAILED_ON "failed with %s, which %s %s"
#define SAY_ABSENCE "the absence of %s"
#define SAY_NO_ROW "no row"
#define SAY_READ_ABORTED "read (%s), which %s went on to roll back"
#define SAY_READ_INTERMEDIATE "read (%s), which %s went on to replace"
#define SAY_VANISHED "did not see %s's write (%s), though it had seen another of %s's before"

/* A guard. */
#define SAY_TURNED_AWAY "was turned away from %s%s"
#define SAY_KEPT_NO_WRITE ", and kept no write after its stale read"
#define SAY_AGAIN "%s %s again%s"
#define SAY_NO_WRITE_SINCE ", having kept no write since its stale read"
#define SAY_UNDER_LOCK ", under a row lock"
#define SAY_UNDER_LOCK_BELIED SAY_UNDER_LOCK ", but its write repeats or undoes what it found"

/* What the verdict hangs on that SQL does not show. */
#define SAY_OPTIMISTIC "this is optimistic locking at work, if %s noticed that it was turned away"
#define SAY_SAFE_IF                                                                                \
    "this is safe only if the code used the second read: did %s go on with a value from the "      \
    "first?"
#define SAY_MATTERS_IF "the race matters only if the code acted on %s's earlier read"
#define SAY_ONE_UNIT "%s are one unit of work%s"
#define SAY_ONE_SESSION "%s and %s are separate transactions of one session"
#define SAY_IF_ONE_REQUEST "if they are one request, judge with --unit session"

/* Why a version was seen, or hidden.  Another transaction's has its name before it. */
#define SAY_FROM_THE_START "it was there from the start"
#define SAY_NOT_THERE_YET "the row was not there for it yet"
#define SAY_OWN_WRITE "its own write"
#define SAY_BEFORE_SNAPSHOT "committed before its snapshot"
#define SAY_AFTER_SNAPSHOT "committed after its snapshot"
#define SAY_HAD_UNDONE "had rolled it back"
#define SAY_HAD_NOT_COMMITTED "had not committed"
#define SAY_HAD_ROLLED_BACK "had rolled back"

#endif
