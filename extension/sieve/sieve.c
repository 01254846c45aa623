/*
 * This follows the events as ingest.c does, and must agree with it on what a
 * transaction is.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "compat.h"
#include "history/chains.h"
#include "edges/expression.h"
#include "history/ingest.h"
#include "log/locktable.h"
#include "log/recording.h"
#include "sieve/screen.h"
#include "sieve/sieve.h"

/* What is going on in one log. */
typedef struct Lane
{
    Track *own;
    Track *track;   /* its own, or as a parallel worker its leader's; NULL between transactions */
    Extent *extent; /* that its events extend */
    Vector looks;   /* by statement number, until the track is full */
    Vector scans;
} Lane;

static Arena arena;
static History *own_history;
static LogReader *reader;
static Lane *lanes;
static Vector prepared; /* of Track */
static Map units;       /* by the hash of their name: one more than their last entry */
static const Track *partial;
static int last_frozen; /* the last entry whose write may show in older snapshots */
static SieveReport report;

void
sieve_forget(void)
{
    if (arena.memory)
        MemoryContextDelete(arena.memory);
    arena = (Arena){0};
    own_history = NULL;
}

static void
start(void)
{
    own_history = history = keep(History);
    expression_reset();
    ledger_reset();
    glossary_reset();
    screen_reset();
    reader = log_reader_create(NULL);
    lanes = palloc0(recording->nlogs * sizeof(Lane));
    prepared = (Vector){0};
    units = (Map){0};
    partial = NULL;
    last_frozen = -1;
    report = (SieveReport){.gaps = &history->gaps};
}

List *
sieve_open_tracks(void)
{
    List *tracks = NIL;

    for (int i = 0; i < recording->nlogs; i++)
        if (lanes[i].own && lanes[i].own->open && lanes[i].own->shown)
            tracks = lappend(tracks, lanes[i].own);
    vector_foreach(Track, track, prepared)
        if (track->shown)
            tracks = lappend(tracks, track);
    return tracks;
}

static Extent *
add_extent(Track *track, Extent extent)
{
    Extent *added = keep(Extent);

    *added = extent;
    added->next = track->entry.extent.next;
    return track->entry.extent.next = added;
}

static void
name_unit(Track *track, const void *name, Size length)
{
    for (Size i = 0; i < lengthof(track->unit); i++)
        track->unit[i] = hash_bytes_extended(name, (int) length, i) | 1;
}

static void
on_begin(Lane *lane, const BeginEvent *event, Place place)
{
    const char *session = EVENT_TAIL(event);

    lane->looks.count = lane->scans.count = 0;
    if (event->leader >= 0 && lanes[event->leader].track)
    {
        lane->track = lanes[event->leader].track;
        lane->extent = add_extent(lane->track, (Extent){place.log, place.offset});
        return;
    }
    if (!lane->own)
        lane->own = track_create();
    lane->track = lane->own;
    lane->extent = &lane->track->entry.extent;
    track_begin(lane->track, place);
    lane->track->vxid = event->vxid;
    if (event->partial)
        partial = lane->track;
    if (recording->by_session && *session)
        name_unit(lane->track, session, strlen(session));
    else if (recording->by_session)
        name_unit(lane->track, &event->pid, sizeof(event->pid));
}

static void
on_unit(Track *track, const UnitEvent *event)
{
    if (!recording->by_session)
        name_unit(track, EVENT_TAIL(event), strlen(EVENT_TAIL(event)));
}

static void
check_versions(const SievedTable *table, const VersionId *ids, uint32 count)
{
    for (uint32 i = 0; (i += ledger_count_known(ids + i, count - i)) < count; i++)
        chains_check_unknown(table->table, ids[i]);
}

static void
on_statement(Lane *lane, const StatementEvent *event)
{
    Look *look = track_add_statement(lane->track, event);

    if (look)
        vector_push(&lane->looks, look);
}

static Look *
look_of(const Lane *lane, int32 statement)
{
    lane->track->shown = true;
    return lane->track->full ? NULL : lane->looks.items[statement];
}

static void
on_read(Lane *lane, const ReadEvent *event)
{
    Question *scan = track_add_read(lane->track, look_of(lane, event->statement), event);

    if (scan)
        vector_push(&lane->scans, scan);
}

static void
on_rows(const Lane *lane, const RowsEvent *event)
{
    if (event->read >= lane->scans.count)
        return;

    Question *scan = lane->scans.items[event->read];

    check_versions(scan->table, (const VersionId *) EVENT_TAIL(event), event->nlisted);
    if (event->bound_size > 0)
        track_bound_scan(lane->track, scan);
}

static void
on_write(const Lane *lane, const WriteEvent *event)
{
    lane->track->shown = true;
    if (event->operation == OPERATION_UPDATE || event->operation == OPERATION_DELETE)
        check_versions(glossary_table(event->table), &event->old, 1);
    ledger_note_writer(event->new.xmin);
    track_add_write(lane->track, event);
}

static void
on_sighting(const Lane *lane, const SightingEvent *event)
{
    check_versions(glossary_table(event->table), &event->found, 1);
    track_add_sighting(lane->track, look_of(lane, event->statement), event);
}

/* Its parties may end much later, so the victim takes along what they have done so far. */
static void
on_deadlock(Track *victim, const DeadlockEvent *event)
{
    const LockEntry *locks = (const LockEntry *) EVENT_TAIL(event);
    List *tracks = sieve_open_tracks();

    victim->entry.failed = true;
    foreach_ptr(const Track, track, tracks)
    {
        bool waits = false;

        for (int i = 0; i < event->nentries; i++)
            waits |= locks[i].vxid == track->vxid && locks[i].awaited != NoLock;
        if (waits && track != victim)
            add_extent(victim, track->entry.extent);
    }
    list_free(tracks);
}

static void
on_error(Track *track, const ErrorEvent *event)
{
    track->entry.refused |= is_constraint_error(event->sqlstate);
    if (!event->origin || event->sqlstate != ERRCODE_T_R_SERIALIZATION_FAILURE || !track->shown)
        return;
    track->entry.failed = true;
    track->entry.failed_by_ssi |= event->by_ssi;
}

/* A unit is one node, as if each of its transactions had an edge to the one before. */
static void
join_unit(Track *track)
{
    void **slot = map_slot(&units, track->unit[0], track->unit[1]);
    int previous = DatumGetInt32(PointerGetDatum(*slot)) - 1;

    *slot = DatumGetPointer(Int32GetDatum(ledger.count + 1));
    if (previous < 0)
        return;
    ledger_entry(previous)->continued = true;
    track->entry.low = Min(track->entry.low, ledger_entry(previous)->low);
    track->entry.high_in = ledger.count - 1;
    report.first_continued = Min(report.first_continued, previous);
}

/* One that aborted has no write to show, but its unit may have acted on what it read. */
static void
take_up(Track *track, bool commits)
{
    Entry *entry = &track->entry;

    report.committed += commits;
    entry->counts = true;
    entry->wrote = track->writes.len > 0;
    track->doubts |= !commits && !entry->failed;
    track_add_doubts(track);
    screen_track(track);
    if (track->writes.len > 0 || entry->rechecked != NO_ENTRY || track->full)
        entry->high_in = ledger.count - 1;
    entry->high_in = Max(entry->high_in, last_frozen);
    if (track->unit[0])
        join_unit(track);
    if (commits && track->frozen)
        last_frozen = ledger.count;
    if (commits && track->writes.len > 0)
        screen_add_commit(track);
}

static void
make_room(void)
{
    List *tracks = sieve_open_tracks();
    ListCell *cell;

    foreach(cell, tracks)
        screen_before_forgetting(lfirst(cell));
    list_free(tracks);
    screen_forget_older();
}

static void
end_track(Track *track, const EndEvent *event)
{
    bool commits = event->outcome == OUTCOME_COMMITTED && track->shown;

    track->open = false;
    if (partial == track)
        partial = NULL;
    if (!track->shown && !track->entry.failed)
        return;
    report.ended += track->shown;
    if (commits || (track->shown && track->unit[0]))
        take_up(track, commits);

    /* Whether a concurrent write was the cause is told in a window. */
    track->entry.failed |=
        track->entry.refused && (track->unit[0] || track->entry.unseen < ledger.count);
    track->entry.end = event->event.moment;
    track->entry.low = track->entry.counts ? Min(track->entry.low, ledger.count) : ledger.count;
    ledger_append(&track->entry, commits ? track->xid : InvalidTransactionId);
    if (screen_is_full())
        make_room();
}

static void
on_end(Lane *lane, const EndEvent *event)
{
    Track *track = lane->track;

    lane->track = NULL;
    if (event->outcome != OUTCOME_PREPARED)
    {
        end_track(track, event);
        return;
    }
    track->gid = MemoryContextStrdup(track->arena.memory, EVENT_TAIL(event));
    vector_push(&prepared, track);
    lane->own = NULL;
}

static void
on_end_prepared(const Lane *lane, const EndEvent *event)
{
    vector_foreach(Track, track, prepared)
        if (strcmp(track->gid, EVENT_TAIL(event)) == 0)
        {
            vector_remove(&prepared, track);
            add_extent(track, *lane->extent);
            end_track(track, event);
            track_free(track);
            return;
        }
}

static void
dispatch(Lane *lane, const Event *event, Place place)
{
    switch ((EventType) event->type)
    {
        case EVENT_TABLE:
            glossary_add_table((const TableEvent *) event);
            break;
        case EVENT_REWRITE:
            chains_rewrite((const RewriteEvent *) event);
            break;
        case EVENT_TEXT:
            glossary_add_text((const TextEvent *) event, place);
            break;
        case EVENT_BEGIN:
            on_begin(lane, (const BeginEvent *) event, place);
            lane->extent->to = place.offset + event->size;
            break;
        case EVENT_UNIT:
            on_unit(lane->track, (const UnitEvent *) event);
            break;
        case EVENT_STATEMENT:
            on_statement(lane, (const StatementEvent *) event);
            break;
        case EVENT_READ:
            on_read(lane, (const ReadEvent *) event);
            break;
        case EVENT_ROWS:
            on_rows(lane, (const RowsEvent *) event);
            break;
        case EVENT_KEYS:
            track_add_keys(lane->track, look_of(lane, ((const KeysEvent *) event)->statement),
                           (const KeysEvent *) event);
            break;
        case EVENT_WRITE:
            on_write(lane, (const WriteEvent *) event);
            break;
        case EVENT_SIGHTING:
            on_sighting(lane, (const SightingEvent *) event);
            break;
        case EVENT_ROW_LOCK:
            lane->track->shown = true;
            break;
        case EVENT_DEADLOCK:
            on_deadlock(lane->track, (const DeadlockEvent *) event);
            break;
        case EVENT_ERROR:
            on_error(lane->track, (const ErrorEvent *) event);
            break;
        case EVENT_UNDO:
            lane->track->doubts = true;
            break;
        case EVENT_END:
            on_end(lane, (const EndEvent *) event);
            break;
        case EVENT_END_PREPARED:
            on_end_prepared(lane, (const EndEvent *) event);
            break;
        case EVENT_PLAN:
        case EVENT_SSI:
        case EVENT_EFFECT:
        case EVENT_POINT:
            break;
    }
}

static void
take_event(const Event *event, Place place)
{
    Lane *lane = &lanes[place.log];

    if (event->type > EVENT_BEGIN)
    {
        if (!lane->track)
            return;
        lane->extent->to = place.offset + event->size;
    }
    dispatch(lane, event, place);
    if (unlikely(partial) && lane->track && lane->track != partial && lane->track->shown)
    {
        vector_push(&history->gaps, PARTIAL_GAP);
        partial = NULL;
    }
}

static void
take_events(void)
{
    const Event *event;
    Place place;

    if (!own_history)
        start();
    history = own_history;
    report.first_continued = NO_ENTRY;
    report.behind = !log_reader_fetch(reader);
    while ((event = log_reader_next(reader, &place)))
    {
        take_event(event, place);
        CHECK_FOR_INTERRUPTS();
    }
}

SieveReport
sieve_advance(void)
{
    History *engine_history = history;
    Arena engine_arena = history_arena;

    if (!arena.memory)
        arena.memory =
            AllocSetContextCreate(TopMemoryContext, "isolate sieve", ALLOCSET_DEFAULT_SIZES);

    MemoryContext caller = MemoryContextSwitchTo(arena.memory);

    history_arena = arena;
    PG_TRY();
    {
        take_events();
    }
    PG_FINALLY();
    {
        history = engine_history;
        arena = history_arena;
        history_arena = engine_arena;
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    return report;
}
