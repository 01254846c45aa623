/*
 * The sieve lets a cycle among a session's transactions pass.  To stop each would send most of
 * a pooled application's work to the full analysis, so a few stretches stand for the rest.
 *
 * The first is always one.  But a test suite may be serial for long before anything races, and with
 * no units named these notes are all that shows a race.  So others are then taken from where one
 * is possible: where another session commits a write between a session's read and its next write.
 */
#include "postgres.h"

#include "log/recording.h"
#include "pattern/pattern.h"
#include "sieve/sample.h"
#include "sieve/window.h"

#define MAX_STRETCHES 16
#define LEAD (SAMPLE_SIZE / 10) /* room for the other request's read */

/* A scrap at the end goes with it, since a short history is judged by other rules. */
static Window *
stretch_from(int low)
{
    Window *window = palloc(sizeof(Window));
    int high = low + SAMPLE_SIZE + LEAD < ledger.count ? low + SAMPLE_SIZE - 1 : ledger.count - 1;

    *window = (Window){.low = low, .high = high, .first_judged = low, .last_judged = high};
    return window;
}

static List *
find_stretches(int covered)
{
    int *first_read = palloc0(recording->nlogs * sizeof(int)); /* since the log's last write */
    int last_write = 0;
    List *stretches = NIL;

    for (int i = 0; i < ledger.count; i++)
    {
        const Entry *entry = ledger_entry(i);
        int *read = &first_read[entry->extent.log];

        if (!entry->counts || (!entry->wrote && *read != 0))
            continue;
        if (entry->wrote && *read != 0 && *read < last_write && i > covered)
        {
            stretches =
                lappend(stretches, stretch_from(Max(Max(*read, i - SAMPLE_SIZE / 2) - LEAD, 0)));
            covered = ((const Window *) llast(stretches))->high;
        }
        *read = entry->wrote ? 0 : i;
        last_write = entry->wrote ? i : last_write;
    }
    pfree(first_read);
    return stretches;
}

static void
look_into(const Window *stretch, uint64 max_bytes)
{
    if (window_load(stretch, max_bytes))
        patterns_add_session_notes();
}

void
sample_sessions(uint64 max_bytes)
{
    if (ledger.count < 2 || recording->by_session)
        return;

    const Window *first = stretch_from(0);
    List *others = recording->has_units ? NIL : find_stretches(first->high);
    int count = Min(list_length(others), MAX_STRETCHES);

    look_into(first, max_bytes);
    for (int i = 0; i < count; i++)
        look_into(list_nth(others, i * list_length(others) / count), max_bytes);
}
