#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "edges/analysis.h"
#include "history/ingest.h"
#include "history/locking.h"
#include "log/recording.h"
#include "sieve/sieve.h"
#include "sieve/window.h"

/* How far context goes back, if all that hangs on it is whether an edge is an item edge. */
#define MAX_OPTIONAL_CONTEXT 1024

/* After a failure by SSI: all of so many entries, and of so many more those that it overlapped. */
#define SSI_MARGIN 16
#define SSI_SEARCH 1024

typedef struct Selection
{
    List *extents;
    uint64 bytes;
} Selection;

typedef struct PlacedEvent
{
    const Event *event;
    Place place;
} PlacedEvent;

static void
select_entry(Selection *selection, const Entry *entry)
{
    for (const Extent *extent = &entry->extent; extent; extent = extent->next)
    {
        selection->extents = lappend(selection->extents, unconstify(Extent *, extent));
        selection->bytes += extent->to - extent->from;
    }
}

static void
select_if_room(Selection *selection, const Entry *entry, uint64 max_bytes)
{
    if (selection->bytes + (entry->extent.to - entry->extent.from) <= max_bytes)
        select_entry(selection, entry);
}

static void
select_open(Selection *selection, bool only_serializable, uint64 max_bytes)
{
    foreach_ptr(const Track, track, sieve_open_tracks())
        if (!only_serializable || track->entry.serializable)
            select_if_room(selection, &track->entry, max_bytes);
}

/* A dangerous structure can run through transactions that ended after its victim. */
static void
select_later_peers(Selection *selection, int last, uint64 max_bytes)
{
    for (int i = last + 1; i < ledger.count && i - last <= SSI_SEARCH; i++)
    {
        const Entry *entry = ledger_entry(i);

        if (i - last <= SSI_MARGIN || (entry->serializable && entry->unseen <= last))
            select_if_room(selection, entry, max_bytes);
    }
    select_open(selection, true, max_bytes);
}

/*
 * Which version a read saw, and that it followed a row from there, can be told
 * only if the row's chain goes back to its snapshot.
 */
static int
context_of(const Window *window, int index)
{
    const Entry *entry = ledger_entry(index);

    if (!entry->counts)
        return NO_ENTRY;
    return entry->unseen >= window->low - MAX_OPTIONAL_CONTEXT ? entry->unseen : entry->rechecked;
}

static int
context_start(const Window *window)
{
    int start = Min(window->low, context_of(window, window->last_judged));

    for (int i = window->low; i <= window->high; i++)
        start = Min(start, context_of(window, i));
    return start;
}

static int
compare_extents(const ListCell *left, const ListCell *right)
{
    const Extent *a = lfirst(left);
    const Extent *b = lfirst(right);

    return a->log != b->log ? a->log - b->log : (a->from > b->from) - (a->from < b->from);
}

/* A window's moments lie close together, so a radix sort needs few passes. */
static PlacedEvent *
sort_events(PlacedEvent *events, Size count)
{
    PlacedEvent *spare = MemoryContextAllocHuge(history_memory, count * sizeof(PlacedEvent));
    Moment least = PG_UINT64_MAX;
    Moment greatest = 0;

    for (Size i = 0; i < count; i++)
    {
        least = Min(least, events[i].event->moment);
        greatest = Max(greatest, events[i].event->moment);
    }
    for (int shift = 0; least < greatest && (greatest - least) >> shift != 0; shift += CHAR_BIT)
    {
        Size starts[UCHAR_MAX + 2] = {0};
        PlacedEvent *sorted = spare;

        for (Size i = 0; i < count; i++)
            starts[(uint8) ((events[i].event->moment - least) >> shift) + 1]++;
        for (int digit = 1; digit <= UCHAR_MAX; digit++)
            starts[digit] += starts[digit - 1];
        for (Size i = 0; i < count; i++)
            sorted[starts[(uint8) ((events[i].event->moment - least) >> shift)]++] = events[i];
        spare = events;
        events = sorted;
        CHECK_FOR_INTERRUPTS();
    }
    pfree(spare);
    return events;
}

static void
read_extent(StringInfo events, Extent extent)
{
    char *bytes = arena_take(&history_arena, extent.to - extent.from);

    log_copy(extent.log, bytes, extent.from, extent.to);
    for (uint64 at = extent.from; at < extent.to;)
    {
        PlacedEvent placed = {(const Event *) (bytes + (at - extent.from)), {extent.log, at}};

        tail_put(events, &placed, sizeof(placed));
        at += placed.event->size;
    }
}

/* Extents that touch are read as one, and so none is read twice. */
static void
read_extents(StringInfo events, List *extents)
{
    list_sort(extents, compare_extents);
    for (int i = 0; i < list_length(extents);)
    {
        Extent joined = *(const Extent *) list_nth(extents, i);

        for (; i < list_length(extents); i++)
        {
            const Extent *next = list_nth(extents, i);

            if (next->log != joined.log || next->from > joined.to)
                break;
            joined.to = Max(joined.to, next->to);
        }
        read_extent(events, joined);
    }
}

static bool
is_judged(const Window *window, int index)
{
    return index >= window->first_judged && index <= window->last_judged;
}

static Part
part_of(const Window *window, int index)
{
    if (!is_judged(window, index) && (index < window->low || index > window->high))
        return PART_CONTEXT;
    if (ledger_entry(index)->continued)
        return PART_UNFINISHED;
    return is_judged(window, index) && ledger_entry(index)->suspect ? PART_CLOSER : PART_LINK;
}

static void
analyse(const Selection *selection, const Window *window)
{
    StringInfoData buffer;

    analysis_begin_window();

    MemoryContext caller = MemoryContextSwitchTo(history_memory);

    initStringInfo(&buffer);
    read_extents(&buffer, selection->extents);

    Size count = buffer.len / sizeof(PlacedEvent);
    const PlacedEvent *events = sort_events((PlacedEvent *) buffer.data, count);

    for (Size i = 0; i < count; i++)
    {
        glossary_introduce(events[i].event, events[i].place);

        Transaction *ended = ingest_event(events[i].event, events[i].place.log);

        if (ended)
        {
            int index = ledger_find(ended->end);

            ended->part = part_of(window, index);
            ended->on_fringe = ledger_entry(index)->low < window->low;
            analysis_take_ended(ended);
        }
        CHECK_FOR_INTERRUPTS();
    }
    MemoryContextSwitchTo(caller);
    analysis_finish();
}

static void
mark_counted(const Window *window)
{
    Moment first = ledger_entry(window->first_judged)->end;
    Moment last = ledger_entry(window->last_judged)->end;

    vector_foreach(Transaction, transaction, history->transactions)
        transaction->counted_elsewhere = transaction->end < first || transaction->end > last;

    /* A victim that touched no table is not among those. */
    vector_foreach(const Deadlock, deadlock, history->deadlocks)
        deadlock->victim->counted_elsewhere =
            deadlock->victim->end < first || deadlock->victim->end > last;
}

bool
window_load(const Window *window, uint64 max_bytes)
{
    Selection selection = {0};

    for (int i = context_start(window); i <= window->high && selection.bytes <= max_bytes; i++)
    {
        const Entry *entry = ledger_entry(i);

        if (entry->counts || window->has_ssi_failure || (entry->failed && is_judged(window, i)))
            select_entry(&selection, entry);
    }
    if (window->last_judged > window->high)
        select_entry(&selection, ledger_entry(window->last_judged));
    if (selection.bytes > max_bytes)
        return false;
    if (window->has_ssi_failure)
        select_later_peers(&selection, window->last_judged, max_bytes);
    analyse(&selection, window);
    analysis_add_tentative();
    mark_counted(window);
    return true;
}

bool
window_is_too_narrow(const Window *window)
{
    for (int i = window->first_judged; i <= window->last_judged; i++)
        if (ledger_entry(i)->failed && ledger_entry(i)->unseen < window->low)
            return true;
    return window->cut_above || graph_met_a_fringe(history->graph);
}

void
window_load_open(uint64 max_bytes)
{
    Selection selection = {0};

    select_open(&selection, false, max_bytes);
    analyse(&selection, &(Window){.high = -1, .last_judged = -1});
    history->findings.count = history->failures.count = history->deadlocks.count = 0;
}
