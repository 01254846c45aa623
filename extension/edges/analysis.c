#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "edges/analysis.h"
#include "edges/edges.h"
#include "edges/expression.h"
#include "edges/findings.h"
#include "edges/guard.h"
#include "history/ingest.h"
#include "edges/returned.h"
#include "history/tentative.h"
#include "log/coverage.h"
#include "log/reader.h"
#include "log/recording.h"

/*
 * A usual window fits in one such block.  Once malloc has had one back, it keeps as much for
 * the next window, whose pages the kernel then need not map again.
 */
#define WINDOW_BLOCK ((Size) 2 * 1024 * 1024)

History *history;

static uint64 recording_id; /* that the history is of; 0 for none */
static LogReader *reader;
static int lasting_edges;
static bool updating; /* still set if an error left the history half done */

void
analysis_forget(void)
{
    if (history_memory)
        MemoryContextDelete(history_memory);
    history_arena = (Arena){0};
    history = NULL;
}

static void
begin_history(const LogReader *predecessor, bool is_window)
{
    MemoryContext old = history_memory;

    history_arena =
        (Arena){AllocSetContextCreate(TopMemoryContext, "isolate", ALLOCSET_DEFAULT_SIZES),
                is_window ? WINDOW_BLOCK : 0};
    history = keep(History);
    history->has_units = history->by_session = recording && recording->by_session;
    history->is_window = is_window;
    history->max_effort = PG_INT64_MAX;
    recording_id = recording ? recording->id : 0;
    updating = true;
    lasting_edges = 0;
    reader = NULL;

    MemoryContext caller = MemoryContextSwitchTo(history_memory);

    expression_reset();
    tentative_reset();
    findings_reset();
    if (recording)
        ingest_reset(recording->nlogs);
    if (recording && !is_window)
        reader = log_reader_create(predecessor);
    MemoryContextSwitchTo(caller);
    if (old)
        MemoryContextDelete(old);
    updating = false;
}

void
analysis_begin_round(void)
{
    recording->round++;
    begin_history(reader, false);
}

void
analysis_begin_window(void)
{
    analysis_forget();
    begin_history(NULL, true);
}

void
analysis_take_ended(Transaction *transaction)
{
    int first_edge = history->edges.count;

    edges_derive_ended(transaction);
    guard_note_ended(transaction);
    if (!is_committed(transaction) || history_is_spent())
        return;
    if (transaction->kept_writes > 0)
        vector_push(&history->writers, transaction);
    returned_screen(transaction);
    findings_add_commit(transaction, first_edge);
}

void
analysis_finish(void)
{
    findings_finish();
    lasting_edges = history->edges.count;
    history->lacks_tentative = true;
    history->is_in_patterns = false;
}

void
analysis_add_tentative(void)
{
    if (!history->lacks_tentative)
        return;

    MemoryContext caller = MemoryContextSwitchTo(tentative_memory());
    int64 lasting_effort = history->effort;

    updating = true;
    edges_derive_open();
    returned_judge();
    history->effort = lasting_effort;
    updating = history->lacks_tentative = false;
    MemoryContextSwitchTo(caller);
}

static bool
take_events(const Event *event, Place place, int max_transactions)
{
    tentative_retract();
    history->edges.count = lasting_edges;
    for (; event; event = log_reader_next(reader, &place))
    {
        Event *copy = memcpy(arena_take(&history_arena, event->size), event, event->size);
        Transaction *ended = ingest_event(copy, place.log);

        if (ended)
            analysis_take_ended(ended);
        if (history->transactions.count > max_transactions || history_is_spent())
            return false;
        CHECK_FOR_INTERRUPTS();
    }
    analysis_finish();
    return true;
}

bool
analysis_catch_up(int max_transactions, int64 max_effort)
{
    recording_refresh();
    if (!history || updating || history->is_window ||
        recording_id != (recording ? recording->id : 0))
        begin_history(NULL, false);
    updating = recording != NULL;
    if (!recording)
        return true;

    MemoryContext caller = MemoryContextSwitchTo(history_memory);
    Place place;

    history->behind = !log_reader_fetch(reader);

    const Event *event = log_reader_next(reader, &place);

    history->max_effort = max_effort;
    updating = event && !take_events(event, place, max_transactions);
    history->max_effort = PG_INT64_MAX;
    MemoryContextSwitchTo(caller);
    return !updating && history->transactions.count <= max_transactions;
}

void
analysis_update(void)
{
    analysis_catch_up(INT_MAX, PG_INT64_MAX);
    analysis_add_tentative();
}

static List *
add_gap(List *gaps, const char *gap)
{
    ListCell *cell;

    foreach(cell, gaps)
        if (strcmp(lfirst(cell), gap) == 0)
            return gaps;
    return lappend(gaps, pstrdup(gap));
}

List *
analysis_gaps(void)
{
    coverage_check();
    return analysis_known_gaps();
}

List *
analysis_known_gaps(void)
{
    List *gaps = NIL;

    if (!recording)
        return add_gap(gaps, "nothing has been recorded; call isolate.start()");
    for (int i = 0, count = recording_count_gaps(); i < count; i++)
        gaps = add_gap(gaps, recording->gaps[i]);
    vector_foreach(const char, gap, history->gaps)
        gaps = add_gap(gaps, gap);
    if (history->behind)
        gaps = add_gap(gaps, "a commit is still in progress, and what follows it is not yet read");
    return gaps;
}

List *
analysis_findings(bool anomalies)
{
    List *certain = NIL;
    List *uncertain = NIL;

    vector_foreach(Finding, finding, history->findings)
        if (finding->guarded != anomalies)
        {
            List **list = finding->certain ? &certain : &uncertain;

            *list = lappend(*list, finding);
        }
    return list_concat(certain, uncertain);
}
