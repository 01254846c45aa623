/*
 * Conflicts that only Serializable Snapshot Isolation makes.
 *
 * SSI ties transactions together by SIRead locks, which are coarser than what
 * they read.  Within a group so tied, any step can decide who is cancelled and
 * when.  But nobody is cancelled until one of the group has committed, and
 * before that, steps only add to a set of rw-conflicts.  That set is the same in
 * any order, except where a lock covers a row that its scan never visits: a later
 * write meets the lock, but a later scan would not meet the write.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/predicate.h"

#include "compat.h"
#include "history/chains.h"
#include "search/conflicts.h"
#include "edges/sight.h"

/* What a transaction did in one table. */
typedef struct Use
{
    bool examined;
    bool locks_only_rows;
    List *versions;
} Use;

static Use *
use_of(Map *uses, const Transaction *transaction, const Table *table)
{
    void **slot = map_slot(uses, KEY_OF(transaction), KEY_OF(table));

    if (!*slot)
        *slot = palloc0(sizeof(Use));
    return *slot;
}

/* Are the transaction's SIRead locks on the table on single rows, and on index pages? */
static bool
locks_only_rows(const Transaction *reader, const Table *table)
{
    List *rows = NIL;

    vector_foreach(const Statement, statement, reader->statements)
        vector_foreach(const Read, scan, statement->reads)
        {
            if (scan->table != table)
                continue;
            if (scan->event->method != SCAN_INDEX || scan->listed.count != 1 ||
                !scan_is_by_key(scan) || table->shape->indexes.count > 1)
                return false;

            const VersionId *id = scan->listed.items[0];
            const Version *version = chains_find(table, *id);

            rows = version ? list_append_unique_ptr(rows, version->row)
                           : lappend(rows, unconstify(VersionId *, id));
            if (list_length(rows) > max_predicate_locks_per_page)
                return false;
        }
    return true;
}

/* The version is of the scan's table. */
static bool
may_conflict(Use *readers, const Read *scan, const Version *version)
{
    if (!readers->examined)
        readers->locks_only_rows = locks_only_rows(scan->statement->transaction, scan->table);
    readers->examined = true;

    /* An update that stays on its page adds to no index. */
    if (!version->event->in_place || !readers->locks_only_rows)
        return true;

    const Version *read = chains_find(scan->table, *(const VersionId *) scan->listed.items[0]);

    return read && read->row == version->row;
}

static bool
is_tied(Map *uses, const Transaction *reader, const Transaction *writer)
{
    ListCell *cell;

    vector_foreach(const Statement, statement, reader->statements)
    {
        vector_foreach(const Read, scan, statement->reads)
            foreach(cell, use_of(uses, writer, scan->table)->versions)
                if (may_conflict(use_of(uses, reader, scan->table), scan, lfirst(cell)))
                    return true;

        /* An upsert reads the row that it meets. */
        vector_foreach(const Sighting, sighting, statement->sightings)
            if (map_get(&history->writes, KEY_OF(writer), KEY_OF(sighting->row)))
                return true;
    }
    return false;
}

static void
mark_unvisited_by(Conflicts *conflicts, Use *readers, const Read *scan, List *versions)
{
    Map visited = {0};

    if (versions == NIL ||
        (scan->event->method == SCAN_SEQUENTIAL && scan->rows && scan->rows->exhausted))
        return;
    vector_foreach(const VersionId, id, scan->listed)
    {
        Version *version = chains_find(scan->table, *id);

        if (version)
            *map_slot(&visited, KEY_OF(version->row), 0) = version;
    }
    foreach_ptr(const Version, version, versions)
        if (may_conflict(readers, scan, version) && !map_get(&visited, KEY_OF(version->row), 0))
            conflicts_mark(conflicts, scan->statement->step, version->statement->step,
                           CONFLICT_PLAIN);
    map_free(&visited);
}

static void
mark_unvisited(Conflicts *conflicts, Map *uses, const Transaction *reader,
               const Transaction *writer)
{
    vector_foreach(const Statement, statement, reader->statements)
        vector_foreach(const Read, scan, statement->reads)
            mark_unvisited_by(conflicts, use_of(uses, reader, scan->table), scan,
                              use_of(uses, writer, scan->table)->versions);
}

static void
mark_group(Conflicts *conflicts, Map *uses, List *group)
{
    Bitmapset *steps = NULL;
    Bitmapset *commits = NULL;
    Bitmapset *late = NULL;
    Moment first_commit = PG_UINT64_MAX;

    foreach_ptr(const Transaction, member, group)
    {
        ListCell *other;

        foreach(other, group)
            if (((const Transaction *) lfirst(other))->session != member->session)
                mark_unvisited(conflicts, uses, member, lfirst(other));
        vector_foreach(const Statement, statement, member->statements)
            if (statement_moment(statement) >= statement_moment(member->first_snapshot))
                steps = bms_add_member(steps, statement->step);
        if (is_committed(member) || member->prepared)
        {
            commits = bms_add_member(commits, member->last_statement->step);
            first_commit = Min(first_commit, member->prepared ? member->prepared : member->end);
        }
    }
    for (int step = 0; (step = bms_next_member(steps, step)) > 0 && step <= conflicts->nsteps;)
        if (conflicts->steps[step].moment > first_commit)
            late = bms_add_member(late, step);
    conflicts_mark_all(conflicts, late, steps, CONFLICT_PLAIN);
    conflicts_mark_all(conflicts, commits, steps, CONFLICT_LATENT);
}

void
conflicts_under_ssi(Conflicts *conflicts)
{
    List *left = NIL;
    Map uses = {0};

    vector_foreach(Transaction, transaction, history->transactions)
    {
        if (transaction->isolation != XACT_SERIALIZABLE || !transaction->first_snapshot)
            continue;
        left = lappend(left, transaction);
        vector_foreach(Version, version, transaction->versions)
        {
            Use *use = use_of(&uses, transaction, version->row->table);

            use->versions = lappend(use->versions, version);
        }
    }
    while (left != NIL)
    {
        List *group = list_make1(llast(left));

        left = list_delete_last(left);
        for (int i = 0; i < list_length(group); i++)
        {
            const Transaction *member = list_nth(group, i);
            ListCell *cell;

            foreach(cell, left)
                if (is_tied(&uses, member, lfirst(cell)) || is_tied(&uses, lfirst(cell), member))
                {
                    group = lappend(group, lfirst(cell));
                    left = foreach_delete_current(left, cell);
                }
        }
        if (list_length(group) > 1)
            mark_group(conflicts, &uses, group);
    }
    map_free(&uses);
}
