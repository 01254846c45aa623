/*
 * Conflicts on rows: over their locks and their visibility.
 */
#include "postgres.h"

#include "access/xact.h"

#include "compat.h"
#include "history/chains.h"
#include "history/locking.h"
#include "search/conflicts.h"
#include "edges/probe.h"
#include "history/shape.h"
#include "edges/sight.h"

/* A step that locked a row, wrote it, or may have. */
typedef struct Touch
{
    const Statement *statement;
    Locking mode;
    Moment granted; /* 0 unless it surely got the lock */
    Locking barred; /* the weakest mode that its transaction had already locked out, if any */
    bool writes;
    bool yields; /* ON CONFLICT DO NOTHING, which waits only for a writer and locks nothing */
} Touch;

typedef struct Touched
{
    const Row *row; /* NULL if nobody wrote it */
    List *touches;  /* in the order made, within each transaction */
} Touched;

typedef struct Survey
{
    Conflicts *conflicts;
    Map by_row;
    List *touched;
} Survey;

static bool
modes_conflict(Locking a, Locking b)
{
    return a != LOCKING_NONE && b != LOCKING_NONE &&
           a + b >= LOCKING_KEY_SHARED + LOCKING_KEY_EXCLUSIVE;
}

/* A foreign key's checks can lock one row thousands of times in a step. */
static bool
is_repeat(const Touch *earlier, const Touch *touch)
{
    const Statement *a = earlier->statement;
    const Statement *b = touch->statement;

    return a->parent && b->parent && a->transaction == b->transaction && a->step == b->step &&
           earlier->mode == touch->mode && !earlier->granted == !touch->granted &&
           earlier->writes == touch->writes && earlier->yields == touch->yields;
}

static void
add_touch(Survey *survey, const Row *row, uint64 a, uint64 b, Touch touch)
{
    void **slot = row ? map_slot(&survey->by_row, KEY_OF(row), 0) : map_slot(&survey->by_row, a, b);

    if (!*slot)
    {
        *slot = palloc0(sizeof(Touched));
        survey->touched = lappend(survey->touched, *slot);
    }

    Touched *touched = *slot;

    touched->row = row;
    if (touched->touches == NIL || !is_repeat(llast(touched->touches), &touch))
        touched->touches =
            lappend(touched->touches, memcpy(palloc(sizeof(Touch)), &touch, sizeof(Touch)));
}

static void
touch_version(Survey *survey, const Table *table, VersionId id, Touch touch)
{
    const Version *version = chains_find(table, id);

    add_touch(survey, version ? version->row : NULL, KEY_OF(table), version_tid_key(id) + 1, touch);
}

/* Whatever a scan hands up to be locked or written counts, though it may never get there. */
static void
survey_scan(Survey *survey, const Read *scan)
{
    if (scan->event->locking == LOCKING_NONE)
        return;
    if (!scan->rows || scan->rows->unlisted)
        conflicts_mark_all(survey->conflicts,
                           conflicts_holding_steps(survey->conflicts, scan->statement->step),
                           bms_add_range(NULL, 1, survey->conflicts->nsteps), CONFLICT_PLAIN);
    if (!list_member_ptr(survey->conflicts->contended, scan->table))
        return;
    vector_foreach(const VersionId, id, scan->listed)
        touch_version(survey, scan->table, *id, (Touch){scan->statement, scan->event->locking});
}

static void
survey_transaction(Survey *survey, const Transaction *transaction)
{
    vector_foreach(const Statement, statement, transaction->statements)
    {
        vector_foreach(const Read, scan, statement->reads)
            survey_scan(survey, scan);

        /* DO UPDATE locks the row that it meets, whether or not it goes on to write it. */
        vector_foreach(const Sighting, sighting, statement->sightings)
            if (sighting->met)
                add_touch(survey, sighting->row, 0, 0,
                          (Touch){statement, LOCKING_KEY_EXCLUSIVE,
                                  .yields = sighting->met->does_nothing});
    }
    vector_foreach(const Version, version, transaction->versions)
        if (list_member_ptr(survey->conflicts->contended, version->row->table))
            add_touch(
                survey, version->row, 0, 0,
                (Touch){version->statement,
                        version_changes_a_key(version) ? LOCKING_KEY_EXCLUSIVE : LOCKING_EXCLUSIVE,
                        version->event->attempted ? 0 : version_moment(version), .writes = true});
    vector_foreach(const RowLock, lock, transaction->row_locks)
    {
        const RowLockEvent *event = lock->event;
        const Table *table = map_get(&history->tables, event->table, 0);

        if (event->granted && list_member_ptr(survey->conflicts->contended, table))
            touch_version(
                survey, table, event->row,
                (Touch){lock->statement, LOCKING_KEY_SHARED + event->mode, event->event.moment});
    }
}

/* Is the lock surely held against that mode, up to its transaction's end? */
static bool
keeps_out(const Survey *survey, const Touch *touch, Locking mode)
{
    const Footprint *step = conflicts_footprint(survey->conflicts, touch->statement);

    /*
     * A write's mode is a guess on the safe side, which here is the other side.  That goes for
     * either party: an UPDATE that sets a key to its old value passes a key share lock.
     */
    return touch->granted &&
           modes_conflict(touch->writes ? LOCKING_EXCLUSIVE : touch->mode,
                          Min(mode, LOCKING_EXCLUSIVE)) &&
           bms_num_members(step->releases) == 1 && !(step->effects & EFFECT_UNDO);
}

/* The step from which the transaction held the row against that mode without a break, or 0. */
static int
holding_since(const Survey *survey, const Touched *touched, const Transaction *transaction,
              Locking mode)
{
    const Statement *first = NULL;
    bool holds = false;

    foreach_ptr(const Touch, touch, touched->touches)
    {
        if (touch->statement->transaction != transaction || touch->yields ||
            !modes_conflict(touch->mode, mode))
            continue;
        if (!first || touch->statement->index < first->index)
        {
            first = touch->statement;
            holds = false;
        }
        holds |= touch->statement->step == first->step && keeps_out(survey, touch, mode);
    }
    return holds ? first->step : 0;
}

static const Touched *
sole_row(const Survey *survey, const Read *scan)
{
    const VersionId *id = scan->listed.items[0];
    const Version *version = chains_find(scan->table, *id);

    return version ? map_get(&survey->by_row, KEY_OF(version->row), 0)
                   : map_get(&survey->by_row, KEY_OF(scan->table), version_tid_key(*id) + 1);
}

/* Would the waiter, sent before that step of the holder's, merely have waited for the row? */
static bool
only_waits(const Survey *survey, const Statement *waiter, const Touched *touched,
           const Transaction *holder, int step)
{
    const Footprint *footprint = conflicts_footprint(survey->conflicts, waiter);

    if (!touched || !footprint->sole_lock || sole_row(survey, footprint->sole_lock) != touched ||
        holder->end == 0 || holder->end > statement_moment(waiter))
        return false;

    int since = holding_since(survey, touched, holder, footprint->sole_lock->event->locking);

    return since != 0 && since != step;
}

static void
mark_yielding(Conflicts *conflicts, const Statement *writer, const Statement *other)
{
    const Bitmapset *releases = conflicts_footprint(conflicts, writer)->releases;
    bool waits = conflicts_footprint(conflicts, other)->only_yields &&
                 bms_num_members(releases) == 1 && writer->transaction->end != 0 &&
                 writer->transaction->end < statement_moment(other);

    conflicts_mark(conflicts, writer->step, other->step, CONFLICT_PLAIN);
    conflicts_mark_all(conflicts, releases, bms_make_singleton(other->step),
                       waits ? CONFLICT_WAIT : CONFLICT_PLAIN);
}

static void
mark_touches(Survey *survey, const Touched *touched, const Touch *a, const Touch *b)
{
    const Statement *holder = a->statement;
    const Statement *other = b->statement;
    Bitmapset *steps = conflicts_holding_steps(survey->conflicts, holder->step);

    for (int step = 0; (step = bms_next_member(steps, step)) > 0;)
    {
        bool waits = only_waits(survey, other, touched, holder->transaction, step) ||
                     (step == holder->step &&
                      only_waits(survey, holder, touched, other->transaction, other->step));

        conflicts_mark(survey->conflicts, step, other->step,
                       waits ? CONFLICT_WAIT : CONFLICT_PLAIN);
    }
}

void
conflicts_mark_snapshot(Conflicts *conflicts, const Statement *reader, const Transaction *writer,
                        ConflictKind kind)
{
    const Statement *first = reader->transaction->first_snapshot;
    int commit = writer->last_statement->step;

    /* A foreign key check takes a snapshot of its own at any level. */
    if (reader->event->isolation < XACT_REPEATABLE_READ || reader->parent || first == reader)
        conflicts_mark(conflicts, reader->step, commit, kind);
    if (reader->event->isolation >= XACT_REPEATABLE_READ && first && first->step != reader->step)
        conflicts_mark(conflicts, first->step, commit, CONFLICT_LATENT);
    else if (reader->event->isolation >= XACT_REPEATABLE_READ)
        conflicts_mark(conflicts, reader->step, commit, CONFLICT_PLAIN);
}

static void
find_barred(const Survey *survey, const Touched *touched, Touch *touch)
{
    foreach_ptr(const Touch, earlier, touched->touches)
        if (earlier->statement->transaction == touch->statement->transaction &&
            earlier->granted < statement_moment(touch->statement))
            for (Locking mode = LOCKING_KEY_SHARED; mode <= LOCKING_EXCLUSIVE; mode++)
                if ((!touch->barred || mode < touch->barred) && keeps_out(survey, earlier, mode))
                    touch->barred = mode;
}

/* Whoever is locked out cannot tell what the holder does to the row meanwhile, or when. */
static bool
can_feel(const Touch *a, const Touch *b)
{
    return modes_conflict(a->mode, b->mode) && !(b->barred && a->mode >= b->barred);
}

static void
mark_locks(Survey *survey, const Touched *touched)
{
    ListCell *i;
    ListCell *j;

    foreach(i, touched->touches)
        find_barred(survey, touched, lfirst(i));
    foreach(i, touched->touches)
    {
        const Touch *a = lfirst(i);

        foreach(j, touched->touches)
        {
            const Touch *b = lfirst(j);

            if (a->statement->transaction->session == b->statement->transaction->session)
                continue;
            if (b->yields && a->writes)
                mark_yielding(survey->conflicts, a->statement, b->statement);
            else if (!a->yields && !b->yields && can_feel(a, b) && can_feel(b, a))
                mark_touches(survey, touched, a, b);
        }

        /* Under one snapshot, a row that anyone has written since cannot be touched. */
        if (touched->row && a->statement->event->isolation >= XACT_REPEATABLE_READ &&
            conflicts_footprint(survey->conflicts, a->statement)->session)
            vector_foreach(const Write, write, touched->row->writes)
                conflicts_mark_snapshot(survey->conflicts, a->statement, write->transaction,
                                        CONFLICT_NONE);
    }
}

static void
mark_visibility(Survey *survey, const Read *scan)
{
    vector_foreach(const Watch, watch, scan->probe->watches)
        vector_foreach(const Effect, effect, watch->committed)
        {
            const Transaction *writer = effect->write->transaction;
            const Touched *touched = map_get(&survey->by_row, KEY_OF(watch->row), 0);
            bool rechecks =
                effect->before == TRUTH_YES && effect->after == TRUTH_YES &&
                only_waits(survey, scan->statement, touched, writer, writer->last_statement->step);

            conflicts_mark_snapshot(survey->conflicts, scan->statement, writer,
                                    rechecks ? CONFLICT_WAIT : CONFLICT_PLAIN);
        }
}

void
conflicts_on_rows(Conflicts *conflicts)
{
    Survey survey = {conflicts};
    ListCell *cell;

    vector_foreach(const Transaction, transaction, history->transactions)
        survey_transaction(&survey, transaction);
    foreach(cell, survey.touched)
        mark_locks(&survey, lfirst(cell));
    vector_foreach(const Statement, statement, history->statements)
        vector_foreach(const Read, scan, statement->reads)
            mark_visibility(&survey, scan);
    map_free(&survey.by_row);
}
