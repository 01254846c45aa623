/*
 * The server has no hook between the table locks of one statement.  But LOCK, TRUNCATE, DROP
 * TABLE and ALTER TABLE begin by locking the tables that they name, in the order written.  So
 * to pause after the Nth, we take the first N ourselves, and the statement finds them held.
 *
 * Queries need no such points.  Their table locks conflict only with those of these statements,
 * and pausing one side of a deadlock is enough to bring it about.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/lockcmds.h"
#include "commands/tablecmds.h"
#include "utils/lsyscache.h"

#include "capture/hooks.h"
#include "compat.h"
#include "search/effect.h"
#include "search/pause.h"
#include "search/tables.h"

static List *
dropped_tables(const DropStmt *drop)
{
    List *tables = NIL;
    ListCell *cell;

    foreach(cell, drop->removeType == OBJECT_TABLE ? drop->objects : NIL)
    {
        tables = lappend(tables, makeRangeVarFromNameList(lfirst(cell)));
        llast_node(RangeVar, tables)->inh = false; /* children come after all that are named */
    }
    return tables;
}

/* The LOCK that would do what the command does first. */
static LockStmt
first_locks(const Node *command)
{
    const AlterTableStmt *alter = (const AlterTableStmt *) command;

    switch (nodeTag(command))
    {
        case T_LockStmt:
            return *(const LockStmt *) command;
        case T_TruncateStmt:
            return (LockStmt){T_LockStmt, ((const TruncateStmt *) command)->relations,
                              AccessExclusiveLock};
        case T_DropStmt:
            return (LockStmt){T_LockStmt, dropped_tables((const DropStmt *) command),
                              AccessExclusiveLock};
        case T_AlterTableStmt:
            return (LockStmt){T_LockStmt, list_make1(alter->relation),
                              AlterTableGetLockLevel(alter->cmds)};
        default:
            return (LockStmt){T_LockStmt};
    }
}

/* This checks privileges as the statement would. */
static void
lock_as_far_as(LockStmt lock, List *earlier, RangeVar last)
{
    last.inh = false;
    lock.relations = lappend(list_copy(earlier), &last);
    LockTableCommand(&lock);
}

static void
before_tables(const Node *command)
{
    LockStmt lock = first_locks(command);
    List *earlier = NIL;

    foreach_ptr(RangeVar, name, lock.relations)
    {
        Oid table = RangeVarGetRelid(name, NoLock, true);
        char kind = table >= FirstNormalObjectId ? get_rel_relkind(table) : '\0';
        bool is_view = kind == RELKIND_VIEW && IsA(command, LockStmt);

        if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && !is_view)
            continue;

        bool has_children = name->inh && has_subclass(table);
        int32 count = pause_count(POINT_AFTER_TABLE);

        if (recording_is_searched() && (is_view || has_children))
            effect_note(EFFECT_TABLES);
        if (count == 0 ||
            (IsA(command, LockStmt) && name == llast(lock.relations) && !has_children))
            return;
        if (pause_is_asked(POINT_AFTER_TABLE, count))
            lock_as_far_as(lock, earlier, *name);
        pause_pass(POINT_AFTER_TABLE, count);
        earlier = lappend(earlier, name);
    }
}

void
tables_init(void)
{
    search_hooks.before_tables = before_tables;
}
