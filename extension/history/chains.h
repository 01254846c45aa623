/*
 * Linking recorded writes into rows, each a chain of versions.
 */
#ifndef ISOLATE_HISTORY_CHAINS_H
#define ISOLATE_HISTORY_CHAINS_H

#include "history/history.h"

extern uint64 version_tid_key(VersionId id);

/* NULL if no recorded write or sighting has met that version. */
extern Version *chains_find(const Table *table, VersionId id);

/* Add a gap if the version was made during the recording, by no recorded write. */
extern void chains_check_unknown(Table *table, VersionId id);

/* Old tids now mean other rows.  That is a gap already, so its versions add no other. */
extern void chains_rewrite(const RewriteEvent *event);

extern void chains_add_write(Statement *statement, Table *table, const WriteEvent *event);
extern void chains_add_sighting(Statement *statement, Table *table, const SightingEvent *event);
extern void chains_undo(Transaction *transaction, const UndoEvent *event);

/* Set "first", "last" and "position" in each of the transaction's writes. */
extern void chains_settle(Transaction *transaction);

/* The transaction's write to the row, if it kept one. */
extern const Write *chains_own_write(const Transaction *transaction, const Row *row);

/* How many of a transaction's statements, or of its or a row's versions, had come by then. */
extern int statements_up_to(const Vector *statements, Moment moment);
extern int versions_up_to(const Vector *versions, Moment moment);

/* The row's version after that many committed writes; NULL before its insert. */
extern const Version *chains_version_at(const Row *row, int position);

/* The position of the committed write that made this version, or that lies beneath it. */
extern int chains_position_of(const Version *version);

/* Was the update given this column's value, as a literal is, not computing it from the row? */
extern bool version_is_given(const Version *version, int column);

/* Some of a unit's transactions, or one that stands alone.  It points into the history. */
typedef struct Sequel
{
    Transaction *const *members;
    int count;
} Sequel;

/* Those of its unit that had not ended when the statement began, its own among them. */
extern Sequel chains_sequel(const Statement *statement);

#endif
