/*
 * A stale read does harm through a write that rests on it.  So all that counts is
 * what the reader (its unit, if it has one) did between that read and the first
 * write that it kept, to any table.  Two things in that stretch make a guard:
 *
 * - It was turned away from the row, and then read the row again or never wrote.
 *   Being turned away is not enough, since code can ignore a row count.
 *
 * - It read the row again under a row lock.  Code can ignore that too, and write
 *   from its cached copy.  SQL with literals does not show where a value came from,
 *   but two results give it away: the other's value once more, or the stale one.
 *
 * A reader that keeps no write at all may instead lock a row that it had joined to the
 * stale one, as an ORM loads a record with its association, and then locks the record.
 *
 * Attempts that failed or were rolled back keep no write, and count like any other.
 * Nor does a *touch*: the upsert that sets a key to itself, so as to get the row back.
 *
 * A batch job has as many later reads as stale ones, so they are not gone through
 * one by one.  A read that concerns the row stands on a probe that one of its
 * versions may match, and each probe's reads are in order.
 */
#include "postgres.h"

#include "common/guard.h"
#include "edges/guard.h"
#include "edges/lookup.h"
#include "edges/sight.h"
#include "history/chains.h"
#include "history/locking.h"
#include "history/shape.h"
#include "log/delivery.h"

typedef struct GuardSearch
{
    const Edge *edge;
    const Image *stale;
    const Version *first_kept; /* NULL if the reader kept no write after its stale read */
    const Transaction *member; /* of the reader's unit, whose reads are being tried */
    const Read *turned_away;   /* the earliest */
    const Read *read_again;    /* the latest */
    const Read *under_lock;    /* the latest such that the write does not belie */
    const Read *ignored;       /* one that it does */
} GuardSearch;

static bool
changes(const Image *before, const Image *after, int column)
{
    return !image_exists(before) || !image_exists(after) ||
           images_differ_at(before, after, (AttrNumber) column);
}

/* Any other column that it gave the value which it had may be the other's write, repeated. */
static bool
is_touch(const Version *version)
{
    if (version->event->operation != OPERATION_UPDATE || version->statement->sightings.count == 0)
        return false;

    const Sighting *sighting =
        map_get(&history->sightings, KEY_OF(version->statement), KEY_OF(version->row));

    while (sighting && !sighting->met)
        sighting = sighting->next;
    for (int column = 1; sighting && column <= version->after.shape->columns->natts; column++)
    {
        bool in_key = false;

        vector_foreach(const Key, key, version->after.shape->keys)
            in_key |= bms_is_member(column, key->columns);
        if (changes(&version->before, &version->after, column) ||
            (version_is_given(version, column) && !in_key))
            return false;
    }
    return sighting != NULL;
}

static bool
is_kept(const Version *version)
{
    return !version->undone && !is_touch(version);
}

static bool
touches(const Read *read, const Row *row)
{
    const Write *write =
        read->kind == READ_MET ? chains_own_write(read->statement->transaction, row) : NULL;

    for (const Version *version = write ? write->latest : NULL; version;
         version = version->earlier_own)
        if (version->statement == read->statement)
            return read->statement->sqlstate == 0 && is_touch(version);
    return false;
}

void
guard_note_ended(Transaction *transaction)
{
    bool lost_writes = !is_committed(transaction);

    Assert(transaction->end != 0);
    vector_foreach(const Version, version, transaction->versions)
        lost_writes |= !is_kept(version);
    vector_foreach(const Statement, statement, transaction->statements)
    {
        if (statement->wrote && !lost_writes)
            continue;
        transaction->may_guard |= statement->sightings.count > 0;
        vector_foreach(const Read, scan, statement->reads)
            transaction->may_guard |= scan->event->locking != LOCKING_NONE;
    }
}

static const Image *
image_at(const Row *row, int position)
{
    static const Image absent;
    const Version *version = chains_version_at(row, position);

    return version ? &version->after : &absent;
}

static bool
uses(const Read *read, int column)
{
    return bms_is_member(column, read->probe->used) || bms_is_member(ANY_COLUMN, read->probe->used);
}

static Delivery
delivery_of(const Read *read)
{
    if (read->kind != READ_SCAN && read->kind != READ_MET)
        return (Delivery){0};

    const char *cursor = read->met ? EVENT_TAIL(read->met) : EVENT_TAIL(read->event);

    tail_skip_columns(&cursor);
    if (read->met)
        return tail_take_delivery(cursor, &read->met->event);
    tail_skip_columns(&cursor);
    return tail_take_delivery(cursor + read->event->predicate_size, &read->event->event);
}

static bool
sends(const Read *read, int column)
{
    Bitmapset *unsent = delivery_of(read).unsent;
    bool sent = column_is_sent(read->probe->used, unsent, column);

    bms_free(unsent);
    return sent;
}

static bool
filters_by(const Read *read, int column)
{
    return bms_is_member(column, read->probe->predicate.columns);
}

/* Did the stale read depend on the column, and has it changed on the way to this image? */
static bool
is_stale_in(const GuardSearch *search, const Image *newer, int column)
{
    const Edge *edge = search->edge;

    return (uses(edge->read, column) || filters_by(edge->read, column)) &&
           (changes(search->stale, newer, column) ||
            changes(search->stale, write_after(edge->write), column));
}

/*
 * A join, a MERGE's WHEN and an upsert's WHERE test the row outside any scan.  All that
 * shows of such a test is that the statement looked at what had changed, and wrote nothing.
 */
static bool
fails_hidden_test(const GuardSearch *search, const Read *read, const Image *newer)
{
    return !read->statement->wrote && read->statement->sqlstate == 0 && image_exists(newer) &&
           (!image_exists(search->stale) ||
            images_differ_in(search->stale, newer, read->probe->used));
}

static bool
is_turned_away(const GuardSearch *search, const Read *read, const Image *newer)
{
    if (read->kind == READ_MET)
        return read->met->does_nothing || read_broke_key(read) ||
               fails_hidden_test(search, read, newer);
    if (read->kind != READ_SCAN || !read->event->is_target || read->statement->sqlstate != 0)
        return false;

    Truth matches = predicate_matches(&read->probe->predicate, newer);

    if (read->event->is_merged && matches != TRUTH_NO && fails_hidden_test(search, read, newer))
        return true;
    if (predicate_matches(&read->probe->predicate, search->stale) == TRUTH_NO)
        return false;
    return matches == TRUTH_NO || (matches == TRUTH_MAYBE && !read->statement->wrote) ||
           (read->rows && read->rows->discardable && fails_hidden_test(search, read, newer));
}

static bool
is_within(const Statement *statement, const Statement *outer)
{
    while (statement && statement != outer)
        statement = statement->parent;
    return statement != NULL;
}

/*
 * Do the read's rows reach the code that made the stale read?  Not from within a write,
 * as a trigger's do not, nor from within a statement that returns nothing, unless the
 * stale read was within that one too.
 */
static bool
answers_reader(const Read *read, const Statement *stale)
{
    Delivery delivery = delivery_of(read);
    int level = 0;

    bms_free(delivery.unsent);
    for (const Statement *statement = read->statement; statement && !is_within(stale, statement);
         statement = statement->parent, level++)
        if (statement->sqlstate != 0 || (level > 0 && level == delivery.reach) ||
            (statement->event->modifies && (level > 0 || !read->met)))
            return false;
    return true;
}

static bool
returns_row(const Read *scan, const Row *row, const Sight *sight)
{
    const Version *version = chains_version_at(row, sight->position);

    return version && predicate_matches(&scan->probe->predicate, &version->after) != TRUTH_NO &&
           (sight->sighting || scan_listed(scan, version) || (scan->rows && scan->rows->unlisted));
}

/* To read a row again is to return the stale columns, or to find the stale row gone. */
static bool
reads_again(const GuardSearch *search, const Read *scan, const Image *newer, bool returned)
{
    const Read *stale = search->edge->read;
    const Predicate *predicate = &scan->probe->predicate;
    const Shape *shape = scan->met ? newer->shape : scan->shape;

    if ((scan->kind == READ_SCAN ? scan->event->is_target : !returned) ||
        !answers_reader(scan, stale->statement))
        return false;
    if (!returned && (predicate_matches(predicate, search->stale) == TRUTH_NO ||
                      predicate_matches(predicate, newer) == TRUTH_YES))
        return false;
    if (!returned && shape_is_unique_on(scan->shape, predicate->columns))
        return true;
    for (int column = 1; column <= shape->columns->natts; column++)
    {
        if (!image_has_column(image_exists(newer) ? newer : search->stale, (AttrNumber) column,
                              InvalidOid) ||
            !is_stale_in(search, newer, column) || sends(scan, column))
            continue;

        /* A test or a sort tells no value, which is enough if the reader was given none. */
        bool had_value =
            sends(stale, column) && (image_exists(search->stale) || !filters_by(stale, column));

        if (!(filters_by(scan, column) || uses(scan, column)) || (returned && had_value))
            return false;
    }
    return true;
}

/*
 * Some ORMs assign every column, changed or not.  That such an update repeats a
 * value says nothing, as long as it also changes one that the other left alone.
 */
static bool
saves_whole_row(const GuardSearch *search, const Version *version)
{
    const Key *key = version->after.shape->identity;
    bool assigns_all = true;
    bool assigns_untouched = false;
    bool changes_another = false;

    for (int column = 1; column <= version->after.shape->columns->natts; column++)
    {
        bool by_other =
            image_exists(search->stale) && changes(search->stale, &version->before, column);
        bool by_reader = changes(&version->before, &version->after, column);

        if (version_is_given(version, column))
        {
            assigns_untouched |= !by_other && !by_reader && image_exists(search->stale);
            changes_another |= !by_other && by_reader;
        }
        else if (image_has_column(&version->after, (AttrNumber) column, InvalidOid))
            assigns_all &= key && bms_is_member(column, key->columns);
    }
    return changes_another && (assigns_all || assigns_untouched);
}

/* Does the update repeat the other's value, or restore the stale one? */
static bool
shows_cached_copy(const GuardSearch *search, const Version *version, const Image *newer)
{
    const Image *written = &version->after;
    const Image *others = write_after(search->edge->write);

    for (int column = 1; column <= written->shape->columns->natts; column++)
    {
        if (!version_is_given(version, column) || !is_stale_in(search, newer, column))
            continue;
        if (changes(newer, written, column)
                ? !changes(search->stale, written, column) || !changes(others, written, column)
                : !saves_whole_row(search, version))
            return true;
    }
    return false;
}

/* Does the update supply a column whose stale value is the only one that the reader was sent? */
static bool
overwrites_unseen(const GuardSearch *search, const Version *version, const Image *newer)
{
    for (int column = 1; column <= version->after.shape->columns->natts; column++)
        if (version_is_given(version, column) && uses(search->edge->read, column) &&
            is_stale_in(search, newer, column))
            return true;
    return false;
}

typedef bool (*UpdateTest)(const GuardSearch *search, const Version *version, const Image *newer);

/* Of the updates to the stale row, in the transaction of the first write that was kept. */
static bool
any_update(const GuardSearch *search, UpdateTest test, const Image *newer)
{
    const Version *first = search->first_kept;
    const Write *write =
        first ? chains_own_write(first->write->transaction, search->edge->write->row) : NULL;

    for (const Version *version = write ? write->latest : NULL; version;
         version = version->earlier_own)
        if (is_kept(version) && version->event->operation == OPERATION_UPDATE &&
            test(search, version, newer))
            return true;
    return false;
}

static void
try_read(GuardSearch *search, const Read *read)
{
    const Write *write = search->edge->write;
    Sight sight = sight_of(read, write->row);

    if (sight.skipped || sight.position < write->position ||
        is_within(read->statement, search->edge->read->statement))
        return;

    const Image *newer = image_at(write->row, sight.position);
    bool touched = image_exists(newer) && touches(read, write->row);
    bool returned = touched || (read->kind == READ_SCAN && returns_row(read, write->row, &sight));

    if (touched ? !reads_again(search, read, newer, true) : is_turned_away(search, read, newer))
    {
        if (!search->turned_away || read->moment < search->turned_away->moment)
            search->turned_away = read;
    }
    else if (reads_again(search, read, newer, returned))
    {
        /* A row that is not returned cannot be locked, but the lock has waited for its writer. */
        bool locked = touched || locking_holds_row(read->statement, write->row) ||
                      (!returned && read->event->locking != LOCKING_NONE);

        /* SELECT ... AND version = 3 found nothing, and the code wrote the row all the same. */
        if (!returned && any_update(search, overwrites_unseen, newer))
            return;
        if (!search->read_again || read->moment > search->read_again->moment)
            search->read_again = read;
        if (locked && any_update(search, shows_cached_copy, newer))
            search->ignored = read;
        else if (locked && (!search->under_lock || read->moment > search->under_lock->moment))
            search->under_lock = read;
    }
}

/* A probe has its reads by the end of their transactions, and then, if scans, by statement. */
static bool
is_too_early(const void *item, const void *argument)
{
    const Read *read = item;
    const GuardSearch *search = argument;
    const Transaction *reader = read->statement->transaction;

    if (reader != search->member)
        return reader->end != 0 && reader->end < search->member->end;
    return read->kind == READ_SCAN &&
           statement_moment(read->statement) <= statement_moment(search->edge->read->statement);
}

static void
try_probe(Probe *probe, void *argument)
{
    GuardSearch *search = argument;
    Moment since = statement_moment(search->edge->read->statement);
    Moment until = search->first_kept ? version_moment(search->first_kept) : PG_UINT64_MAX;

    for (int i = vector_count_leading(&probe->reads, is_too_early, search); i < probe->reads.count;
         i++)
    {
        const Read *read = probe->reads.items[i];
        const Statement *statement = read->statement;

        CHECK_FOR_INTERRUPTS();
        if (statement->transaction != search->member ||
            (read->kind == READ_SCAN && statement_moment(statement) > until))
            return;
        if (statement_moment(statement) > since && statement->end < until)
            try_read(search, read);
    }
}

static void
try_member(GuardSearch *search, const Transaction *member)
{
    const Write *write = search->edge->write;
    const Image *images[] = {search->stale, write_after(write)};

    search->member = member;
    vector_foreach(Probe, probe, write->row->probes)
        try_probe(probe, search);
    for (Size i = 0; i < lengthof(images); i++)
        if (image_exists(images[i]))
            lookup_visit_probes(write->row->table, images[i], try_probe, search);
}

static const Version *
first_kept_after(const Transaction *transaction, Moment moment)
{
    const Vector *versions = &transaction->versions;

    for (int i = versions_up_to(versions, moment); is_committed(transaction) && i < versions->count;
         i++)
    {
        CHECK_FOR_INTERRUPTS();
        if (is_kept(versions->items[i]))
            return versions->items[i];
    }
    return NULL;
}

/* Sets *only_locks if the reader went on to lock rows, and kept no write. */
static Guard
guard_of_row(const Edge *edge, bool *only_locks)
{
    const Row *row = edge->write->row;
    Sequel sequel = chains_sequel(edge->read->statement);
    GuardSearch search = {edge};
    bool may_guard = false;
    int count = 0;

    for (; count < sequel.count && sequel.members[count]->end != 0; count++)
    {
        const Transaction *member = sequel.members[count];
        const Version *kept = first_kept_after(member, statement_moment(edge->read->statement));
        Moment until = search.first_kept ? version_moment(search.first_kept) : PG_UINT64_MAX;

        if (member->event->event.moment > until)
            break;
        if (kept && version_moment(kept) < until)
            search.first_kept = kept;
        may_guard |= member->may_guard;
    }
    *only_locks = may_guard && !search.first_kept;
    if (!may_guard)
        return (Guard){0};
    search.stale = image_at(row, sight_of(edge->read, row).position);
    for (int i = 0; i < count; i++)
        if (sequel.members[i]->end > edge->to->end &&
            (sequel.members[i]->may_guard || search.turned_away))
            try_member(&search, sequel.members[i]);

    bool reads_after = search.turned_away && search.read_again &&
                       search.read_again->statement->end >= search.turned_away->statement->end;

    switch (
        guard_kind((GuardFacts){search.turned_away != NULL, reads_after, search.first_kept != NULL,
                                search.under_lock != NULL, search.ignored != NULL}))
    {
        case GUARD_RETRIED:
            return (Guard){search.turned_away, search.read_again};
        case GUARD_GAVE_UP:
            return (Guard){search.turned_away};
        case GUARD_LOCKED:
            return (Guard){.read_again = search.under_lock};
        default:
            return (Guard){.ignored = search.ignored};
    }
}

/* The one row that another scan of the stale statement found, if the same writer changed it too. */
static Guard
guard_of_joined(const Edge *edge, const Read *scan)
{
    const Version *found = scan->table != edge->read->table && scan->listed.count == 1
                               ? chains_find(scan->table, *(VersionId *) scan->listed.items[0])
                               : NULL;
    Edge joined = *edge;
    bool only_locks;

    joined.read = scan;
    joined.write = found ? chains_own_write(edge->to, found->row) : NULL;
    if (!joined.write || sight_of(scan, found->row).position >= joined.write->position)
        return (Guard){0};

    Guard guard = guard_of_row(&joined, &only_locks);

    return guard.turned_away ? (Guard){0}
                             : (Guard){.read_again = guard.read_again, .joined = found->row};
}

/* It never sees the stale row again, so even the choice to keep an earlier write rests on that. */
static bool
request_kept_write(const Transaction *reader)
{
    /* A session is many requests. */
    for (int i = history->by_session ? reader->index : 0; i <= reader->index; i++)
        if (first_kept_after(reader->unit ? reader->unit->transactions.items[i] : reader, 0))
            return true;
    return false;
}

Guard
guard_of(const Edge *edge)
{
    if (edge->arc.kind != EDGE_RW)
        return (Guard){0};
    Assert(is_committed(edge->to) && edge->from->end != 0);

    bool only_locks;
    Guard guard = guard_of_row(edge, &only_locks);

    if (guard_exists(guard) || !only_locks || edge->read->listed.count != 1)
        return guard;
    vector_foreach(const Read, scan, edge->read->statement->reads)
    {
        Guard joined = guard_of_joined(edge, scan);

        if (guard_exists(joined))
            return request_kept_write(edge->from) ? guard : joined;
    }
    return guard;
}
