/*
 * What an update takes from the row that it replaces, as its plan tells.
 */
#ifndef ISOLATE_CAPTURE_UPDATE_H
#define ISOLATE_CAPTURE_UPDATE_H

#include "capture/statement.h"

/* The ModifyTable node at work, or NULL. */
static inline const ModifyTableState *
update_node(const RunningStatement *statement)
{
    return statement->locker && IsA(statement->locker, ModifyTableState)
               ? (const ModifyTableState *) statement->locker
               : NULL;
}

/* The columns that are set to a value which does not depend on the row.  The statement owns it. */
extern const Bitmapset *update_given_columns(RunningStatement *statement, Relation table);

/* Add the columns that ON CONFLICT DO UPDATE uses of the row that it meets. */
extern Bitmapset *update_add_upsert_columns(Bitmapset *columns, const ModifyTableState *node,
                                            Relation table);

/* The columns that an upsert's RETURNING mentions, in a new set. */
extern Bitmapset *update_returned_columns(const ModifyTableState *node, Relation table);

/* If the error that is being caught refused a row's new version, log a read of the old one. */
extern void update_log_broken_rule(RunningStatement *statement);

#endif
