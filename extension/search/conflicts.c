/*
 * Footprints, and the conflicts that do not turn on particular rows.
 *
 * The search skips an order only if it differs from one already run by swaps of
 * steps that are not marked here.  A missing mark can thus hide a bug, and a
 * needless one only costs runs.  So what cannot be seen into conflicts with every
 * step, and a lock is put down to the steps that release it as well as to the one
 * that took it.  The matrix is symmetric, and a mark is only ever strengthened.
 *
 * Sequences and the clock are left to the client, which knows if their order can be felt.
 */
#include "postgres.h"

#include "access/xact.h"

#include "compat.h"
#include "search/conflicts.h"
#include "edges/probe.h"
#include "history/shape.h"

static bool
is_step(const Conflicts *conflicts, int step)
{
    return step >= 1 && step <= conflicts->nsteps;
}

void
conflicts_mark(Conflicts *conflicts, int a, int b, ConflictKind kind)
{
    if (!is_step(conflicts, a) || !is_step(conflicts, b) || a == b)
        return;

    char *cell = &conflicts->kinds[(a - 1) * conflicts->nsteps + b - 1];

    Assert(kind >= CONFLICT_NONE && kind <= CONFLICT_LATENT);
    Assert(*cell == conflicts->kinds[(b - 1) * conflicts->nsteps + a - 1]);
    if (*cell < (char) kind)
        *cell = conflicts->kinds[(b - 1) * conflicts->nsteps + a - 1] = (char) kind;
}

void
conflicts_mark_all(Conflicts *conflicts, const Bitmapset *a, const Bitmapset *b, ConflictKind kind)
{
    for (int i = 0; (i = bms_next_member(a, i)) > 0;)
        for (int j = 0; (j = bms_next_member(b, j)) > 0;)
            conflicts_mark(conflicts, i, j, kind);
}

Bitmapset *
conflicts_holding_steps(const Conflicts *conflicts, int step)
{
    return is_step(conflicts, step)
               ? bms_add_member(bms_copy(conflicts->steps[step].releases), step)
               : NULL;
}

const Footprint *
conflicts_footprint(const Conflicts *conflicts, const Statement *statement)
{
    return &conflicts->steps[is_step(conflicts, statement->step) ? statement->step : 0];
}

List *
conflicts_versions_of(const Table *table)
{
    List *versions = NIL;

    vector_foreach(const Row, row, table->rows)
        vector_foreach(Version, version, row->versions)
            if (version->statement)
                versions = lappend(versions, version);
    return versions;
}

static void
note_locker(Map *lockers, List **contended, Table *table, const Transaction *transaction)
{
    void **first = map_slot(lockers, KEY_OF(table), 0);

    *first = *first ? *first : transaction->session;
    if (*first != transaction->session)
        *contended = list_append_unique_ptr(*contended, table);
}

List *
conflicts_contended_tables(void)
{
    Map lockers = {0};
    List *contended = NIL;

    vector_foreach(const Transaction, transaction, history->transactions)
    {
        vector_foreach(const Version, version, transaction->versions)
            note_locker(&lockers, &contended, version->row->table, transaction);
        vector_foreach(const Statement, statement, transaction->statements)
        {
            vector_foreach(const Read, scan, statement->reads)
                if (scan->event->locking != LOCKING_NONE)
                    note_locker(&lockers, &contended, scan->table, transaction);
            vector_foreach(const Sighting, sighting, statement->sightings)
                note_locker(&lockers, &contended, sighting->row->table, transaction);
        }
    }
    map_free(&lockers);
    return contended;
}

bool
scan_is_by_key(const Read *scan)
{
    const Predicate *predicate = &scan->probe->predicate;
    Bitmapset *fixed = NULL;

    for (int i = 0; i < predicate->nconjuncts; i++)
        if (predicate->terms[i].op && predicate->terms[i].op->hashable)
            fixed = bms_add_member(fixed, predicate->terms[i].column);
    return shape_is_unique_on(scan->shape, fixed);
}

/* These leave no trace of what they waited for, or would have. */
static bool
gave_up_waiting(const Statement *statement)
{
    return statement->sqlstate == ERRCODE_T_R_DEADLOCK_DETECTED ||
           statement->sqlstate == ERRCODE_LOCK_NOT_AVAILABLE ||
           statement->sqlstate == ERRCODE_QUERY_CANCELED;
}

static void
note_transaction(Conflicts *conflicts, const Transaction *transaction)
{
    Bitmapset *steps = NULL;
    Bitmapset *releases = bms_make_singleton(transaction->last_statement->step);

    vector_foreach(const Statement, statement, transaction->statements)
    {
        if (!is_step(conflicts, statement->step))
            continue;

        Footprint *step = &conflicts->steps[statement->step];

        steps = bms_add_member(steps, statement->step);
        step->session = transaction->session;
        step->moment = Max(step->moment, Max(statement->end, statement_moment(statement)));
        if (gave_up_waiting(statement))
            step->effects |= EFFECT_OPAQUE;
        if (step->effects & EFFECT_UNDO)
            releases = bms_add_member(releases, statement->step);
    }
    for (int i = 0; (i = bms_next_member(steps, i)) > 0;)
        for (int j = 0; (j = bms_next_member(releases, j)) > 0;)
            if (is_step(conflicts, j) && conflicts->steps[j].moment > conflicts->steps[i].moment)
                conflicts->steps[i].releases = bms_add_member(conflicts->steps[i].releases, j);
    vector_foreach(const Version, version, transaction->versions)
        if (image_exists(&version->after) && is_step(conflicts, version->statement->step))
            conflicts->steps[version->statement->step].places_row = true;
    if (is_committed(transaction) && transaction->kept_writes > 0 &&
        is_step(conflicts, transaction->last_statement->step))
        conflicts->steps[transaction->last_statement->step].commits_write = true;
}

bool
version_changes_a_key(const Version *version)
{
    if (!image_exists(&version->before) || !image_exists(&version->after))
        return true;
    vector_foreach(const Key, key, version->after.shape->keys)
        if (images_differ_in(&version->before, &version->after, key->columns))
            return true;
    return false;
}

static const Read *
sole_lock(const Statement *statement)
{
    const Read *scan = statement->reads.count == 1 ? statement->reads.items[0] : NULL;
    const char *cursor = scan ? EVENT_TAIL(scan->event) : NULL;

    if (!scan || scan->event->locking < LOCKING_EXCLUSIVE || scan->event->impatient ||
        scan->returned != 1 || scan->listed.count != 1 ||
        !(scan->rows->exhausted || scan_is_by_key(scan)) || scan->rows->discardable ||
        scan->rows->sorted || scan->probe->predicate.widened)
        return NULL;
    tail_take_columns(&cursor);
    if (tail_take_columns(&cursor) != NULL)
        return NULL;

    /* A snapshot that is taken before a wait is older than one taken after it. */
    if (statement->event->isolation >= XACT_REPEATABLE_READ)
        return statement != statement->transaction->first_snapshot &&
                       (statement->sqlstate == 0 ||
                        statement->sqlstate == ERRCODE_T_R_SERIALIZATION_FAILURE)
                   ? scan
                   : NULL;
    return statement->sqlstate == 0 ? scan : NULL;
}

/* After a wait it looks again, and under READ COMMITTED its snapshot plays no part in that. */
static bool
only_yields(const Statement *statement)
{
    const Sighting *sighting =
        statement->sightings.count == 1 ? statement->sightings.items[0] : NULL;

    return sighting && sighting->met && sighting->met->does_nothing && !statement->wrote &&
           statement->reads.count == 0 && statement->sqlstate == 0 &&
           statement->event->isolation < XACT_REPEATABLE_READ;
}

static void
find_sole_locks(Conflicts *conflicts)
{
    int *statements = palloc0((conflicts->nsteps + 1) * sizeof(int));

    vector_foreach(const Statement, statement, history->statements)
        if (is_step(conflicts, statement->step) && !statement->event->opens_block)
        {
            Footprint *step = &conflicts->steps[statement->step];
            bool is_sole = statements[statement->step]++ == 0 &&
                           (step->effects & ~(EFFECT_START_TIME | EFFECT_CLOCK)) == 0;

            step->sole_lock = is_sole ? sole_lock(statement) : NULL;
            step->only_yields = is_sole && only_yields(statement);
        }
    vector_foreach(const Transaction, transaction, history->transactions)
        vector_foreach(const Version, version, transaction->versions)
            if (is_step(conflicts, version->statement->step) && version_changes_a_key(version))
                conflicts->steps[version->statement->step].sole_lock = NULL;
}

static void
mark_opaque(Conflicts *conflicts)
{
    Bitmapset *all = bms_add_range(NULL, 1, conflicts->nsteps);

    for (int step = 1; step <= conflicts->nsteps; step++)
        if (conflicts->steps[step].effects & EFFECT_OPAQUE)
            conflicts_mark_all(conflicts, conflicts_holding_steps(conflicts, step), all,
                               CONFLICT_PLAIN);
}

static void
mark_advisory_locks(Conflicts *conflicts)
{
    Map by_key = {0};
    List *keys = NIL;

    vector_foreach(const EffectEvent, event, history->effects)
        if ((event->effects & EFFECT_ADVISORY) && is_step(conflicts, event->step))
        {
            Bitmapset **steps = (Bitmapset **) map_slot(&by_key, event->key, 1);

            if (!*steps)
                keys = lappend(keys, unconstify(EffectEvent *, event));
            *steps = bms_join(*steps, conflicts_holding_steps(conflicts, event->step));
        }
    foreach_ptr(const EffectEvent, event, keys)
    {
        const Bitmapset *steps = map_get(&by_key, event->key, 1);

        conflicts_mark_all(conflicts, steps, steps, CONFLICT_PLAIN);
        conflicts_mark_all(conflicts, steps, map_get(&by_key, ANY_ADVISORY_KEY, 1), CONFLICT_PLAIN);
    }
    map_free(&by_key);
}

/* The ids of the transactions to which edges lead from this one, or from which they lead to it. */
static Bitmapset *
reach(const Transaction *start, bool forward)
{
    Bitmapset *reached = bms_make_singleton(start->id);

    for (int known = 0; known < bms_num_members(reached);)
    {
        known = bms_num_members(reached);
        vector_foreach(const Edge, edge, history->edges)
            if (is_committed(edge->from) && is_committed(edge->to) &&
                bms_is_member((forward ? edge->from : edge->to)->id, reached))
                reached = bms_add_member(reached, (forward ? edge->to : edge->from)->id);
    }
    return reached;
}

/* Where cycles share transactions, the order of those commits decides which are reported. */
static void
mark_reporting_order(Conflicts *conflicts)
{
    Bitmapset *done = NULL;

    vector_foreach(const Finding, finding, history->findings)
    {
        if (history->ncommitted < 3 || finding->nedges == 0 ||
            bms_is_member(finding->closer->id, done))
            continue;

        /* A cycle among units need be none among their transactions. */
        Bitmapset *tangle = history->has_units ? bms_add_range(NULL, 0, history->transactions.count)
                                               : bms_intersect(reach(finding->closer, true),
                                                               reach(finding->closer, false));
        Bitmapset *commits = NULL;

        vector_foreach(const Transaction, transaction, history->ended)
            if (is_committed(transaction) && bms_is_member(transaction->id, tangle))
                commits = bms_add_member(commits, transaction->last_statement->step);
        if (bms_num_members(tangle) >= 3)
            conflicts_mark_all(conflicts, commits, commits, CONFLICT_LATENT);
        done = bms_join(done, tangle);
    }
}

Conflicts *
conflicts_find(int nsteps)
{
    Conflicts *conflicts = palloc(sizeof(Conflicts));
    Size cells = (Size) nsteps * nsteps;

    *conflicts = (Conflicts){nsteps, palloc0((nsteps + 1) * sizeof(Footprint)), palloc0(cells + 1),
                             conflicts_contended_tables()};
    memset(conflicts->kinds, CONFLICT_NONE, cells);
    vector_foreach(const EffectEvent, event, history->effects)
        if (is_step(conflicts, event->step))
            conflicts->steps[event->step].effects |= event->effects;
    vector_foreach(const Transaction, transaction, history->transactions)
        note_transaction(conflicts, transaction);
    find_sole_locks(conflicts);
    mark_opaque(conflicts);
    mark_advisory_locks(conflicts);
    mark_reporting_order(conflicts);
    conflicts_on_rows(conflicts);
    conflicts_on_row_order(conflicts);
    conflicts_on_keys(conflicts);
    conflicts_under_ssi(conflicts);
    return conflicts;
}
