/*
 * ledger.h
 *    The rows that were written while requests ran, and taking them out of the database and
 *    putting them back.  Nothing that was taken out is forgotten unless it was vouched for.
 *
 * Each function takes the conductor's connection, which an interrupt does not stop.  Runs are
 * counted from 0, and real requests from 1.  "Entries" are numbers with commas between.
 * Remarks for the user are added to "notes".
 */
#ifndef ISOLATE_RACE_LEDGER_H
#define ISOLATE_RACE_LEDGER_H

#include "engine/connection.h"

extern gboolean ledger_create(Connection *conductor, GError **error);

/* Undoes the last run, redoes real requests, settles, and drops the schema. */
extern gboolean ledger_finish(Connection *connection, GPtrArray *notes, GError **error);

/*
 * Fails, and leaves the run's writes, if another session has since written one of its rows.
 * What an entry before its first wrote is left: that transaction outlasted an earlier run.
 */
extern gboolean ledger_undo_run(Connection *conductor, guint run, int first_entry, GError **error);

/* Before that, these entries' writes may be put off, if the others do not need them; or spared. */
extern gboolean ledger_undo_all_but(Connection *conductor, guint run, int first_entry,
                                    const char *entries);
extern gboolean ledger_spare(Connection *conductor, const char *entries, GError **error);

/* The run's writes were the requests' own; or, whatever was said before, they may not have been. */
extern gboolean ledger_vouch(Connection *conductor, guint run, GError **error);
extern gboolean ledger_doubt(Connection *conductor, guint run, GError **error);

typedef enum PutBack
{
    PUT_BACK_FAILED, /* with an error */
    PUT_BACK_ENTRIES,
    PUT_BACK_RUN,    /* the entries' writes rest on others of the run's */
    PUT_BACK_NOTHING /* other writes are in the way, so the run is doubted */
} PutBack;

/* Puts back for good what these entries wrote; or with NULL, the whole run. */
extern PutBack ledger_put_back(Connection *conductor, guint run, const char *entries,
                               GError **error);

/*
 * Ends the runs so far.  Of one that was neither vouched for nor doubted, the writes of strangers
 * are put back.  All else that was not vouched for is saved in a file, as SQL that puts it back.
 */
extern gboolean ledger_settle(Connection *conductor, GPtrArray *notes, GError **error);

/* Undoing takes in all real requests from that one on.  What cannot be redone is saved. */
extern gboolean ledger_keep_real(Connection *conductor, guint request, GError **error);
extern gboolean ledger_undo_real(Connection *conductor, guint request, GError **error);
extern gboolean ledger_redo_real(Connection *conductor, GPtrArray *notes, GError **error);

/* A new table of the values in the keys of the rows which it added, each with a GStrv of tables. */
extern GHashTable *ledger_read_new_keys(Connection *conductor, guint request, GError **error);

#endif
