#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "history/shield.h"

bool
shielded(void (*work)(void *), void *argument)
{
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = NULL;

    /* A failed transaction can have no subtransaction, and work there can take nothing to undo. */
    const bool nests = IsTransactionState();

    if (nests)
        BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    {
        work(argument);
        if (nests)
            ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        FlushErrorState();
        if (nests)
            RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    if (!error)
        return true;
    if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
        ReThrowError(error);
    FreeErrorData(error);
    return false;
}
