#include "postgres.h"

#include "utils/memutils.h"

#include "capture/error.h"
#include "capture/lock.h"
#include "capture/update.h"
#include "hot.h"
#include "log/writer.h"

/* Only predicate.c gives a reason code, and it does not translate it. */
static bool
raised_by_ssi(const ErrorData *error)
{
    return error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE && error->detail &&
           strncmp(error->detail, "Reason code:", strlen("Reason code:")) == 0;
}

UNUSUAL void
error_log_caught(RunningStatement *statement)
{
    ErrorEvent event = {.statement = statement->number,
                        .sqlstate = geterrcode(),
                        .table = statement->last_table,
                        .row = statement->last_row,
                        .after_writes = !statement->locker};

    /* Nothing here may read a catalog: the error can have left a buffer locked. */
    if (!transaction_is_in_epoch(statement->epoch))
        return;
    if (event.sqlstate == ERRCODE_T_R_SERIALIZATION_FAILURE)
    {
        MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);

        event.by_ssi = raised_by_ssi(CopyErrorData());
        MemoryContextSwitchTo(caller);
    }
    if (event.by_ssi && statement->pending.exists && statement->pending.epoch == statement->epoch)
    {
        statement->pending.event.attempted = true;
        log_write(EVENT_WRITE, &statement->pending.event, &statement->pending.tail);
    }
    event.origin = transaction_note_error(event.by_ssi);
    if (event.origin && event.sqlstate == ERRCODE_T_R_DEADLOCK_DETECTED)
        lock_log_deadlock(NULL);
    if (event.origin)
        update_log_broken_rule(statement);
    log_write(EVENT_ERROR, &event, NULL);
}

void
error_log_outside(const ErrorData *error)
{
    ErrorEvent event = {.statement = statement_of_message(),
                        .sqlstate = error->sqlerrcode,
                        .by_ssi = raised_by_ssi(error)};

    event.origin = transaction_note_error(event.by_ssi);
    if (event.origin && event.sqlstate == ERRCODE_T_R_DEADLOCK_DETECTED)
        lock_log_deadlock(error);
    log_write(EVENT_ERROR, &event, NULL);
}
