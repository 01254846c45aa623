/*
 * saved.h
 *    The scratch database's tables as a search's set-up left them, and the way back there.
 */
#ifndef ISOLATE_ENGINE_MYSQL_SAVED_H
#define ISOLATE_ENGINE_MYSQL_SAVED_H

#include "engine/mysql/scratch.h"

/* A bit for each table.  Those past the last bit share it. */
typedef guint64 SavedSet;

#define ALL_TABLES G_MAXUINT64

typedef struct Saved Saved;

extern Saved *saved_new(MyScratch *scratch, const char *set_up, GError **error);
extern void saved_free(Saved *saved);

/* Whether rewinding gives just what the set-up gave. */
extern gboolean saved_can_rewind(const Saved *saved);

/* Whether the schema has triggers or routines, through which a statement may do anything. */
extern gboolean saved_has_code(const Saved *saved);

/*
 * How many statements on tables the routine of that name holds, or the reads in the triggers of
 * that table together with the write that fires them.  It errs on the high side.
 */
extern guint saved_statements_behind(const Saved *saved, const char *name, gboolean triggers);

/* All that a statement may touch by that name, through views and foreign keys too. */
extern SavedSet saved_tables_named(const Saved *saved, const char *name);

/*
 * Appends how these tables have changed, as an Iteration has it, and puts them back.
 * No session may hold a lock.
 */
extern gboolean saved_rewind(Saved *saved, SavedSet written, GString *changes, GError **error);

#endif
