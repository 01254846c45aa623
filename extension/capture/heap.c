/*
 * PostgreSQL has no hook on writes.  Every write and row lock goes through the
 * heap's TableAmRoutine, so capture replaces a few of its function pointers.
 *
 * It does so in the routine itself, not by pointing each relation's rd_tableam
 * at a copy.  A copy is visible to the server: heap_getnext() refuses any
 * routine but its own, a relcache rebuild silently puts the original back, and
 * partitions would have to be opened, and so locked, before they are needed.
 * Changing the routine has none of these effects, and leaves nothing to miss.
 *
 * The price is that the routine is const, so its page has to be made writable
 * for a moment.  The page is private to the process: other backends, and this
 * one until it first meets a recording, keep the original.
 */
#include "postgres.h"

#include "access/tableam.h"

#include "capture/heap.h"
#include "capture/protection.h"
#include "capture/table.h"
#include "capture/write.h"
#include "hot.h"
#include "log/recording.h"
#include "log/writer.h"

static const TableAmRoutine *intercepted;

static UNUSUAL void
intercept(void)
{
    const TableAmRoutine *routine = GetHeapamTableAmRoutine();

    if (protection_lift(routine, sizeof(*routine), true))
    {
        write_wrap_routine(unconstify(TableAmRoutine *, routine));
        intercepted = routine;
    }
    else
        log_give_up("the system does not let the library intercept writes");
    protection_lift(routine, sizeof(*routine), false);
}

void
heap_intercept(void)
{
    if (!intercepted)
        intercept();
}

static UNUSUAL void
report_other_method(Relation table)
{
    if (!recording_is_on())
        return;
    if (table->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
        recording_add_gap("%s is a foreign table, whose rows cannot be followed",
                          table_name(table->rd_rel));
    else if (table_is_recorded(table->rd_rel))
        recording_add_gap("table %s has an access method other than heap",
                          table_name(table->rd_rel));
}

bool
heap_is_intercepted(Relation table)
{
    Assert(intercepted || !recording_is_on());
    if (intercepted && table->rd_tableam == intercepted)
        return true;
    report_other_method(table);
    return false;
}
