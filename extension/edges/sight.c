/*
 * A read is not asked which version it saw, since it sees one of every row and
 * returns few.  That follows from its snapshot, and so holds for rows that are
 * written long after it.  Only a row that it followed or skipped has an event.
 */
#include "postgres.h"

#include "history/chains.h"
#include "edges/probe.h"
#include "edges/sight.h"

bool
snapshot_includes(const Statement *statement, const Transaction *writer)
{
    return is_committed(writer) && writer->end < statement_moment(statement) &&
           snapshot_has_xid(statement->event->xmax, statement->xip, statement->event->nxip,
                            writer->xid);
}

bool
statement_sees_own(const Statement *statement, const Version *version)
{
    return version->event->command < statement->event->command &&
           !(version->undone && version->undone < statement_moment(statement));
}

/* A key check sees whatever has committed.  So does any read, of a TRUNCATE or COPY FREEZE. */
static bool
is_seen_by(const void *written, const void *reading)
{
    const Write *write = written;
    const Read *read = reading;

    if (read->kind == READ_KEY_CHECK || write->last->event->frozen)
        return write->transaction->end < read->moment;
    return snapshot_includes(read->statement, write->transaction);
}

/* Whoever sees a write to a row sees the earlier ones, which committed before it was made. */
static int
last_seen(const Read *read, const Row *row)
{
    const Write *last = vector_last(&row->writes);

    return !last || is_seen_by(last, read) ? row->writes.count
                                           : vector_count_leading(&row->writes, is_seen_by, read);
}

/* A locker follows only the rows that the scan handed up to it. */
static const Sighting *
lockers_sighting(const Read *read, const Row *row, int position)
{
    if (read->kind != READ_SCAN || read->event->locker < 0 || read->statement->sightings.count == 0)
        return NULL;

    const Sighting *sighting = map_get(&history->sightings, KEY_OF(read->statement), KEY_OF(row));
    const Version *version = chains_version_at(row, position);

    while (sighting && (sighting->locker != read->event->locker || !sighting->passed))
        sighting = sighting->next;
    if (!sighting || !version)
        return NULL;
    if (scan_listed(read, version))
        return sighting;
    return (!read->rows || read->rows->unlisted) &&
                   predicate_matches(&read->probe->predicate, &version->after) != TRUTH_NO
               ? sighting
               : NULL;
}

/* A deferred key is checked again by a statement that writes nothing, such as COMMIT. */
bool
read_broke_key(const Read *read)
{
    const Transaction *transaction = read->statement->transaction;
    const Statement *last = transaction->last_statement;

    return read->met && !read->met->breaks_rule &&
           (failed_on_key(read->statement) ||
            (transaction->outcome == OUTCOME_ABORTED && failed_on_key(last) && !last->wrote &&
             !read->met->does_nothing));
}

/*
 * The rest of a unit can act on an error, and on what a transaction read that had
 * nothing to roll back.  Of any other that aborted, the work is taken to be redone.
 */
bool
read_outlives_abort(const Read *read)
{
    const Transaction *transaction = read->statement->transaction;

    if (transaction->outcome != OUTCOME_ABORTED || transaction->cancelled)
        return false;
    for (const Statement *statement = read->statement; statement; statement = statement->parent)
        if (failed_on_data(statement))
            return true;
    return read_broke_key(read) || (transaction->sqlstate == 0 && transaction->versions.count == 0);
}

/*
 * SKIP LOCKED passes over a row that another has taken, whether that one still holds
 * the lock or has just committed, so that the row fails its recheck.
 */
static bool
was_skipped(const Read *scan, const Sighting *sighting)
{
    if (sighting->passed->kind == SIGHTING_SKIPPED || !scan->event->skips_locked)
        return sighting->passed->kind == SIGHTING_SKIPPED;

    const Version *newer = chains_version_at(sighting->row, sighting->position);
    Predicate unbounded = scan->probe->predicate;

    unbounded.nterms = unbounded.nconjuncts;
    return !newer || predicate_matches(&unbounded, &newer->after) == TRUTH_NO;
}

Sight
sight_of(const Read *read, const Row *row)
{
    Sight sight = {.own = chains_own_write(read->statement->transaction, row)};

    /* No ww edge orders such a read, so it must have its own. */
    if (sight.own && read->statement->transaction->unit && read_outlives_abort(read))
        sight.own = NULL;
    sight.snapshot_position = read->probe->row ? read->position : last_seen(read, row);
    sight.sighting = lockers_sighting(read, row, sight.snapshot_position);
    sight.skipped = sight.sighting && was_skipped(read, sight.sighting);
    sight.position = sight.sighting ? sight.sighting->position : sight.snapshot_position;
    if (sight.own && (read->kind == READ_KEY_CHECK || read->kind == READ_MET))
        sight.saw_own = version_moment(sight.own->first) < read->moment;
    else if (sight.own)
        sight.saw_own = statement_sees_own(read->statement, sight.own->first);
    Assert(sight.snapshot_position <= row->writes.count && sight.position <= row->writes.count);
    return sight;
}

static int
compare_ids(const void *a, const void *b)
{
    VersionId *left = *(VersionId *const *) a;
    VersionId *right = *(VersionId *const *) b;

    if (left->xmin != right->xmin)
        return left->xmin < right->xmin ? -1 : 1;
    return memcmp(&left->tid, &right->tid, sizeof(ItemPointerData));
}

void
scan_sort_listed(Read *scan)
{
    if (scan->listed.count > 1)
        qsort(scan->listed.items, scan->listed.count, sizeof(void *), compare_ids);
}

bool
scan_listed(const Read *scan, const Version *version)
{
    const VersionId *id = version ? &version->id : NULL;

    return id && scan->listed.count > 0 &&
           bsearch(&id, scan->listed.items, scan->listed.count, sizeof(void *), compare_ids);
}
