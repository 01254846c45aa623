/*
 * nextval() keeps a lock on its sequence until the transaction ends.  So a backend can tell
 * just which it has drawn from, however it did so; and while the conductor has a lock that
 * conflicts, every draw has been noted on the board.
 *
 * A sequence is "followed" if it counts up and backends cache none of its values.  Only such
 * a one is moved and put back for each run, so that its values can be matched by their places.
 * Those of any other differ in every run, and are masked.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_sequence.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "race/sequence.h"

#define RANGE INT64CONST(1000000)

/* Reading a sequence takes that lock too, for a moment. */
#define LOCK_TRIES 200
#define LOCK_RETRY_MICROSECONDS 1000

#define marks_foreach(mark)                                                                        \
    for (Mark * (mark) = board->marks; (mark) < board->marks + board->nmarks; (mark)++)

bool sequences_are_cached;
static TimestampTz cached_under; /* the board's time of marking */

/* Returns false if it has been dropped. */
static bool
read_sequence(Oid sequence, int64 *last, bool *is_called)
{
    Relation relation = try_relation_open(sequence, AccessShareLock);

    if (!relation)
        return false;

    Buffer buffer = ReadBuffer(relation, 0);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);

    Page page = BufferGetPage(buffer);
    HeapTupleData tuple = {
        .t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, FirstOffsetNumber))};

    *last = ((Form_pg_sequence_data) GETSTRUCT(&tuple))->last_value;
    *is_called = ((Form_pg_sequence_data) GETSTRUCT(&tuple))->is_called;
    UnlockReleaseBuffer(buffer);
    relation_close(relation, AccessShareLock);
    return true;
}

static void
set_sequence(Oid sequence, int64 last, bool is_called)
{
    DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(sequence), Int64GetDatum(last),
                        BoolGetDatum(is_called));
}

static bool
is_followed(const Mark *mark)
{
    return mark->increment > 0 && !mark->is_cached;
}

static bool
is_beyond(const Mark *mark, int64 a, int64 b)
{
    return mark->increment > 0 ? a > b : a < b;
}

/* Returns whether it may be set, which holds until the transaction ends. */
static bool
seize(Mark *mark)
{
    int64 last;
    bool is_called;

    for (int tries = 0; !mark->is_shared && !ConditionalLockRelationOid(mark->sequence, ShareLock);)
    {
        if (++tries == LOCK_TRIES)
            mark->is_shared = true;
        pg_usleep(LOCK_RETRY_MICROSECONDS);
        CHECK_FOR_INTERRUPTS();
    }
    if (mark->is_shared || !read_sequence(mark->sequence, &last, &is_called))
        return false;
    if (is_beyond(mark, last, mark->furthest))
        mark->furthest = last;
    return true;
}

void
sequences_mark(void)
{
    Relation catalog = table_open(SequenceRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);

    board->nmarks = 0;
    board->marked_at = GetCurrentTimestamp();
    for (HeapTuple tuple; board->nmarks < MAX_SEQUENCES && (tuple = systable_getnext(scan));)
    {
        Form_pg_sequence form = (Form_pg_sequence) GETSTRUCT(tuple);
        Mark mark = {form->seqrelid, .is_cached = form->seqcache > 1,
                     .increment = form->seqincrement, .most = form->seqmax};

        if (get_rel_persistence(form->seqrelid) == RELPERSISTENCE_TEMP ||
            !read_sequence(form->seqrelid, &mark.last, &mark.is_called) ||
            mark.last == PG_INT64_MAX)
            continue;
        mark.first = mark.last + mark.is_called;
        mark.furthest = mark.last;
        board->marks[board->nmarks] = mark;
        pg_write_barrier();
        board->nmarks++;
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
}

void
sequences_move_away(void)
{
    int64 distance = 0;

    marks_foreach(mark)
    {
        if (!mark->drawn || !is_followed(mark) || !seize(mark))
            continue;
        distance += RANGE;
        mark->first = mark->last + Min(distance, (mark->most - Max(mark->last, 0)) / 2);
        set_sequence(mark->sequence, mark->first, false);
    }
}

int64
sequence_end(const Mark *mark)
{
    int64 last;
    bool is_called;

    return is_followed(mark) && !mark->is_shared &&
                   read_sequence(mark->sequence, &last, &is_called) && is_called &&
                   last >= mark->first && last < PG_INT64_MAX
               ? last + 1
               : mark->first;
}

void
sequences_rewind(bool is_last)
{
    if (is_last)
        board->marked_at = 0;
    marks_foreach(mark)
    {
        int64 last;
        bool is_called;

        if (!(is_last || is_followed(mark)) || !read_sequence(mark->sequence, &last, &is_called) ||
            (last == mark->last && is_called == mark->is_called) || !seize(mark))
            continue;
        mark->drawn = true;
        mark->first = mark->last + mark->is_called;
        set_sequence(mark->sequence, mark->last, mark->is_called);
    }
    if (is_last)
        board->nmarks = 0;
}

/* The row may be of an earlier run, since which the sequence has been put back. */
void
sequence_share(Oid sequence)
{
    marks_foreach(mark)
    {
        int64 last;
        bool is_called;

        if (mark->sequence != sequence || !read_sequence(sequence, &last, &is_called))
            continue;
        mark->is_shared = true;
        if (!is_called || is_beyond(mark, mark->furthest, last))
            set_sequence(sequence, is_beyond(mark, last, mark->furthest) ? last : mark->furthest,
                         true);
    }
}

void
sequences_note_draws(Drawer drawer, const Author *author)
{
    marks_foreach(mark)
    {
        LOCKTAG tag;

        SET_LOCKTAG_RELATION(tag, MyDatabaseId, mark->sequence);
        if (!LOCK_IS_HELD(&tag, RowExclusiveLock))
            continue;

        /* Hibernate, for one, hands out the values in between by itself. */
        if (drawer == DRAWER_OTHER || (drawer == DRAWER_RESERVER && mark->increment > 1))
            mark->is_shared = true;
        if (author)
            undo_log_draw(author, mark->sequence);
        if (mark->is_cached && !mark->is_shared)
        {
            sequences_are_cached = true;
            cached_under = board->marked_at;
        }
    }
}

/* The values that this backend cached for a request may since have been put back. */
void
sequences_check_cache(void)
{
    if (board && board->marked_at == cached_under)
        return;
    ResetSequenceCaches();
    sequences_are_cached = false;
}
