/*
 * Taken in the order that they end, two transactions overlap if one began before the one before it
 * ended.  A unit overlaps another if something else ends between two of its transactions.
 *
 * That is judged by the time of day, from when the server received a transaction's first message.
 * Its first event comes only after parsing and planning, which are most of a short statement.
 *
 * Test frameworks wrap each test in a transaction that they roll back.  Two of those never see
 * each other's writes, so it does not count if they overlap.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/hsearch.h"

#include "history/overlap.h"
#include "log/reader.h"
#include "log/recording.h"

/* The transaction that is under way in one log. */
typedef struct Current
{
    TimestampTz previous_end; /* one message may hold several transactions */
    TimestampTz begin;
    uint64 unit; /* a hash of its name, or 0 */
    bool uses_tables;
    bool wrote;
    bool failed; /* its latest statement did */
} Current;

typedef struct Pass
{
    Overlap overlap;
    TimestampTz last_end;
    TimestampTz last_unwrapped_end;
    uint64 last_unit; /* of the last that was not wrapped */
    HTAB *units;
    int prepared;
} Pass;

static uint64
hash_name(const char *name)
{
    return hash_bytes_extended((const unsigned char *) name, (int) strlen(name), 0) | 1;
}

static uint64
unit_of_session(const BeginEvent *event)
{
    return *EVENT_TAIL(event) ? hash_name(EVENT_TAIL(event)) : (uint64) event->pid;
}

static void
end_transaction(Pass *pass, const Current *current, Outcome outcome, TimestampTz end)
{
    bool wrapped = (outcome == OUTCOME_OPEN || outcome == OUTCOME_ABORTED) && current->wrote &&
                   !current->failed;
    bool continues = false;

    if (!current->uses_tables)
        return;
    if (current->unit != 0 && !wrapped)
        hash_search(pass->units, &current->unit, HASH_ENTER, &continues);
    pass->overlap.found |= current->begin < (wrapped ? pass->last_unwrapped_end : pass->last_end) ||
                           (continues && current->unit != pass->last_unit) || pass->prepared > 0;
    pass->overlap.wrapped += wrapped && outcome == OUTCOME_ABORTED;
    pass->last_end = end;
    if (wrapped)
        return;
    pass->last_unwrapped_end = end;
    pass->last_unit = current->unit;
}

static void
take_event(Pass *pass, Current *current, const Event *event)
{
    const BeginEvent *begin = (const BeginEvent *) event;
    const EndEvent *end = (const EndEvent *) event;

    switch (event->type)
    {
        case EVENT_BEGIN:
            /* A parallel worker's transaction is its leader's. */
            *current =
                (Current){current->previous_end,
                          begin->leader < 0 ? Max(begin->received, current->previous_end) : 0,
                          recording->by_session ? unit_of_session(begin) : 0};
            break;
        case EVENT_UNIT:
            if (!recording->by_session)
                current->unit = hash_name(EVENT_TAIL((const UnitEvent *) event));
            break;
        case EVENT_STATEMENT:
        case EVENT_ERROR:
            current->failed = event->type == EVENT_ERROR;
            break;
        case EVENT_WRITE:
        case EVENT_READ:
        case EVENT_SIGHTING:
        case EVENT_ROW_LOCK:
            current->wrote |= event->type == EVENT_WRITE;
            current->uses_tables = current->begin != 0;
            break;
        case EVENT_END:
            end_transaction(pass, current, end->outcome, end->time);
            pass->prepared += end->outcome == OUTCOME_PREPARED;
            *current = (Current){end->time};
            break;
        case EVENT_END_PREPARED:
            pass->prepared = Max(pass->prepared - 1, 0);
            break;
        default:
            break;
    }
}

Overlap
overlap_find(void)
{
    HASHCTL sizes = {
        .keysize = sizeof(uint64), .entrysize = sizeof(uint64), .hcxt = CurrentMemoryContext};
    Pass pass = {.units = hash_create("units", 256, &sizes, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
    Current *currents = palloc0(recording->nlogs * sizeof(Current));
    LogReader *reader = log_reader_create(NULL);
    Place place;

    log_reader_fetch(reader);
    for (const Event *event; !pass.overlap.found && (event = log_reader_next(reader, &place));)
    {
        take_event(&pass, &currents[place.log], event);
        CHECK_FOR_INTERRUPTS();
    }
    for (int i = 0; i < recording->nlogs; i++)
        end_transaction(&pass, &currents[i], OUTCOME_OPEN, DT_NOEND);
    return pass.overlap;
}
