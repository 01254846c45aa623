/*
 * An edge that leads to an earlier entry *spans* the entries from there to its
 * start.  Spans that share an entry merge, and a cycle lies within one merged
 * span.  Each entry's "back" leads to the start of its span, as in union-find.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "pattern/pattern.h"
#include "sieve/plan.h"
#include "sieve/window.h"

/*
 * Where spans never end, a window judges a batch of entries, and reaches back
 * from them only as far as their edges turn out to lead.  The engine is quadratic
 * in distinct ranges and in rollbacks on one row, so it starts small.
 */
#define BATCH 192
#define LEAST_REACH 48
#define GREATEST_REACH 12288
#define REACH_GROWTH 4

/* Two windows with so little between them are cheaper as one. */
#define MAX_SKIPPED_BYTES 16384

typedef struct Planner
{
    uint64 max_bytes;
    int reach;
    bool complete;
    bool pending;
    Window batch; /* with no limit to its reach */
} Planner;

static int
span_start(int index)
{
    for (Entry *entry; (entry = ledger_entry(index))->back != index; index = entry->back)
        entry->back = ledger_entry(entry->back)->back;
    return index;
}

static void
add_span(int low, int high)
{
    for (int start = span_start(high); start > low; start = span_start(start - 1))
        ledger_entry(start)->back = start - 1;
}

static bool
span_goes_on(int index, int limit)
{
    return index + 1 < limit && ledger_entry(index + 1)->back != index + 1;
}

/* A dangerous structure is of those that overlapped the victim, and those that overlapped them. */
static int
failure_start(int index)
{
    const Entry *victim = ledger_entry(index);
    int start = victim->unseen;

    for (int i = Max(victim->unseen, index - BATCH); victim->failed_by_ssi && i < index; i++)
        if (ledger_entry(i)->serializable)
            start = Min(start, ledger_entry(i)->unseen);
    return start;
}

/* The first entry that judging this one can need. */
static int
start_for(int index)
{
    const Entry *entry = ledger_entry(index);

    return span_start(entry->failed ? Min(entry->low, failure_start(index)) : entry->low);
}

static Window
within_reach(Window window, int reach)
{
    bool alone = window.high < window.last_judged;
    int middle = alone ? window.high : window.first_judged;

    window.low = Max(window.low, middle - reach);
    while (alone && window.high - middle < reach && span_goes_on(window.high, window.last_judged))
        window.high++;
    window.cut_above = alone && span_goes_on(window.high, window.last_judged);
    return window;
}

/*
 * Returns false, having counted nothing, if the window is too large at the usual
 * reach.  Once the verdict is incomplete, windows stop growing, and time stays linear.
 */
static bool
judge_from(Planner *planner, Window wanted, int reach)
{
    Window window = within_reach(wanted, reach);

    if (!window_load(&window, planner->max_bytes))
        return false;
    while (planner->complete && window_is_too_narrow(&window))
    {
        bool can_grow = reach < GREATEST_REACH;

        reach = Min(Max(1, reach) * REACH_GROWTH, GREATEST_REACH);
        window = within_reach(wanted, reach);
        planner->complete = can_grow && window_load(&window, planner->max_bytes);
    }
    patterns_add_history();
    planner->reach = Max(LEAST_REACH, planner->complete ? reach - reach / 8 : 0);
    MemoryContextReset(CurrentMemoryContext);
    return true;
}

static void
judge_one(Planner *planner, int index, int high)
{
    Window wanted = {start_for(index), high, index, index,
                     .has_ssi_failure = ledger_entry(index)->failed_by_ssi};

    if (!judge_from(planner, wanted, LEAST_REACH) && !judge_from(planner, wanted, 0))
        planner->complete = false;
}

static void
flush(Planner *planner)
{
    const Window *batch = &planner->batch;

    /* One transaction that is too large should take no others with it. */
    if (planner->pending && !judge_from(planner, *batch, planner->reach))
        for (int i = batch->first_judged; i <= batch->last_judged; i++)
            if (ledger_entry(i)->suspect || ledger_entry(i)->failed)
                judge_one(planner, i, i);
    planner->pending = false;
}

static bool
are_close(int earlier, int later)
{
    uint64 bytes = 0;

    for (int i = earlier + 1; i < later && bytes <= MAX_SKIPPED_BYTES; i++)
        bytes += ledger_entry(i)->extent.to - ledger_entry(i)->extent.from;
    return bytes <= MAX_SKIPPED_BYTES;
}

static void
add_to_batch(Planner *planner, int index)
{
    Window *batch = &planner->batch;
    int low = start_for(index);

    if (planner->pending && (!are_close(batch->last_judged, low) ||
                             index - batch->first_judged >= Max(BATCH, planner->reach)))
        flush(planner);
    if (!planner->pending)
        *batch = (Window){.low = low, .first_judged = index};
    planner->pending = true;
    batch->low = Min(batch->low, low);
    batch->high = batch->last_judged = index;
    batch->has_ssi_failure |= ledger_entry(index)->failed_by_ssi;
}

/*
 * A cycle that an entry closes leaves it for "low" or later, and returns from
 * "high_in" or earlier.  To later cycles, it is an edge from the one to the other.
 */
static void
consider(Planner *planner, int index)
{
    Entry *entry = ledger_entry(index);

    entry->suspect =
        entry->low < index && !entry->continued && span_start(entry->low) <= entry->high_in;
    if (entry->suspect && !entry->failed && index - entry->high_in > BATCH)
    {
        /* A long reader can be on a cycle only with what went on when it took its snapshots. */
        flush(planner);
        judge_one(planner, index, entry->high_in);
    }
    else if (entry->suspect || entry->failed)
        add_to_batch(planner, index);
    if (entry->suspect && entry->low <= entry->high_in)
        add_span(entry->low, entry->high_in == index - 1 ? index : entry->high_in);
}

bool
plan_judge(int first, uint64 max_bytes)
{
    Planner planner = {max_bytes, LEAST_REACH, true};
    MemoryContext caller = MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "isolate window", ALLOCSET_DEFAULT_SIZES));

    for (int i = first; i < ledger.count; i++)
        ledger_entry(i)->back = i;
    for (int i = first; i < ledger.count; i++)
    {
        consider(&planner, i);
        CHECK_FOR_INTERRUPTS();
    }
    flush(&planner);
    MemoryContextDelete(MemoryContextSwitchTo(caller));
    return planner.complete;
}
