#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "capture/hooks.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "capture/audit.h"
#include "capture/ssi.h"
#include "capture/table.h"
#include "capture/transaction.h"
#include "compat.h"
#include "hot.h"
#include "log/coverage.h"
#include "log/follow.h"
#include "log/locktable.h"
#include "log/recording.h"
#include "log/writer.h"

Numbering transaction_numbering;
bool session_is_recorded = true;

static struct
{
    SubTransactionId last_writer; /* no write was made in a later subtransaction */
    bool partial;
    bool failing;
    bool failing_by_ssi;
    bool dropped_extension;
} current;

static char gid[GIDSIZE];
static char *session_name;

/* Call if the transaction is not in the current recording, but is about to matter to it. */
static void
check_for_earlier_work(void)
{
    if (transaction_numbering.has_worked)
        coverage_note_straddling();
}

USUAL void
transaction_log_begin(void)
{
    VirtualTransactionId vxid;
    StringInfo tail = log_scratch_tail();

    check_for_earlier_work();
    GET_VXID_FROM_PGPROC(vxid, *MyProc);
    transaction_numbering = (Numbering){recording->id, transaction_numbering.epoch + 1,
                                        .has_worked = transaction_numbering.has_worked};
    current.partial = TransactionIdIsValid(GetTopTransactionIdIfAny());

    BeginEvent begin = {
        .vxid = pack_vxid(vxid),
        .received = GetCurrentTransactionStartTimestamp(),
        .pid = MyProcPid,
        .role = GetOuterUserId(),
        .leader = unlikely(IsParallelWorker()) ? GetNumberFromPGProc(MyProc->lockGroupLeader) : -1,
        .partial = current.partial,
        .locked = locktable_holds_advisory()};

    tail_put_rare_string(tail, unlikely(imposed_session) ? imposed_session : session_name);
    tail_put_string(tail, application_name, strlen(application_name));
    log_write(EVENT_BEGIN, &begin, tail);
}

bool
transaction_note_error(bool by_ssi)
{
    bool first = !current.failing;

    current.failing = true;
    current.failing_by_ssi = by_ssi;
    return first;
}

void
transaction_note_write(void)
{
    current.last_writer = Max(current.last_writer, GetCurrentSubTransactionId());
}

void
transaction_note_gid(const char *name)
{
    strlcpy(gid, name, sizeof(gid));
}

void
transaction_note_extension_dropped(void)
{
    current.dropped_extension = true;
}

/* By now the error has released its lightweight locks, and SSI has not yet forgotten. */
static void
finish_error(void)
{
    if (current.failing_by_ssi && transaction_is_logged())
        ssi_log_conflicts();
    current.failing = current.failing_by_ssi = false;
}

static void
prepare_to_end(void)
{
    /* Nobody could stop or read the recording any more.  A follower still can. */
    if (unlikely(current.dropped_extension) && !OidIsValid(get_extension_oid("isolate", true)) &&
        !(recording_refresh() && recording->followed))
        recording_discard();

    bool logged = transaction_is_logged();

    if (recording_refresh() && recording_is_on() && !unlikely(logged && current.partial) &&
        TransactionIdIsValid(GetTopTransactionIdIfAny()))
    {
        if (!transaction_is_logged())
            check_for_earlier_work();
        audit_transaction();
    }
    if (transaction_is_logged())
        log_reserve_end();

    /*
     * The parser can wait for a table's lock before any hook has seen a statement.  So a backend
     * prepares for a search as it starts, which it does in a transaction, however it is preloaded.
     */
    if (unlikely(IsInitProcessingMode()))
    {
        follow_note_connection();
        IN_SEARCH(may_wait());
    }
}

static void
end(Outcome outcome)
{
    if (transaction_is_logged() && likely(!IsParallelWorker()))
    {
        EndEvent event = {.time = GetCurrentTimestamp(), .outcome = outcome};
        StringInfo tail = log_scratch_tail();

        tail_put_rare_string(tail, outcome == OUTCOME_PREPARED ? gid : "");
        log_write(EVENT_END, &event, tail);
    }
    if (outcome != OUTCOME_COMMITTED)
        table_retract();
    table_end_transaction();
    transaction_numbering = (Numbering){.epoch = transaction_numbering.epoch};
    memset(&current, 0, sizeof(current));
    audit_reset();
}

static USUAL void
on_transaction_event(XactEvent event, void *unused)
{
    switch (event)
    {
        case XACT_EVENT_PRE_COMMIT:
        case XACT_EVENT_PRE_PREPARE:
            prepare_to_end();
            break;
        case XACT_EVENT_COMMIT:
        case XACT_EVENT_PARALLEL_COMMIT:
            end(OUTCOME_COMMITTED);
            break;
        case XACT_EVENT_PREPARE:
            end(OUTCOME_PREPARED);
            break;
        case XACT_EVENT_ABORT:
        case XACT_EVENT_PARALLEL_ABORT:
            log_cancel_reservation();
            finish_error();
            end(OUTCOME_ABORTED);
            break;
        case XACT_EVENT_PARALLEL_PRE_COMMIT:
            break;
    }
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
                        void *unused)
{
    if (event != SUBXACT_EVENT_ABORT_SUB)
        return;
    finish_error();
    if (current.last_writer >= id && transaction_is_logged())
    {
        UndoEvent undo = {.subtransaction = id};

        log_write(EVENT_UNDO, &undo, NULL);
    }
    table_retract();
    audit_undo(id);
    IN_SEARCH(effect(EFFECT_UNDO));
}

void
transaction_init(void)
{
    DefineCustomStringVariable("isolate.session", "Names this session in recordings.",
                               "Unnamed sessions are T1, T2 and so on, as they appear.",
                               &session_name, "", PGC_USERSET, GUC_IS_NAME, NULL, NULL, NULL);
    DefineCustomBoolVariable("isolate.record", "Includes this session's statements in recordings.",
                             "Off is for an observer.  A write that it commits is a gap.",
                             &session_is_recorded, true, PGC_SUSET, 0, NULL, NULL, NULL);
    RegisterXactCallback(on_transaction_event, NULL);
    RegisterSubXactCallback(on_subtransaction_event, NULL);
}
