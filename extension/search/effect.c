#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/proclang.h"
#include "common/hashfn.h"
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "capture/hooks.h"
#include "capture/statement.h"
#include "capture/transaction.h"
#include "log/recording.h"
#include "log/writer.h"
#include "search/builtin.h"
#include "search/effect.h"

typedef struct KnownFunction
{
    const char *prefix;
    uint32 effects;
} KnownFunction;

/* Of the functions in C that are not immutable.  The first match counts. */
static const KnownFunction known_functions[] = {
    {"pg_advisory_xact_", EFFECT_ADVISORY},
    {"pg_try_advisory_xact_", EFFECT_ADVISORY},
    {"pg_advisory_", EFFECT_ADVISORY | EFFECT_SESSION},
    {"pg_try_advisory_", EFFECT_ADVISORY | EFFECT_SESSION},
    {"nextval", EFFECT_SEQUENCE | EFFECT_SESSION},
    {"setval", EFFECT_SEQUENCE | EFFECT_SESSION},
    {"currval", 0},
    {"lastval", 0},
    {"set_config", EFFECT_SESSION},
    {"pg_sleep", EFFECT_SLEEP},
    {"setseed", EFFECT_OPAQUE | EFFECT_SESSION | EFFECT_LASTING},
    {"current_setting", EFFECT_IDENTITY},
    {"pg_backend_pid", EFFECT_IDENTITY},
    {"pg_show_all_settings", EFFECT_IDENTITY | EFFECT_OPAQUE},
    {"pg_stat_get_", EFFECT_IDENTITY | EFFECT_OPAQUE},
    {"now", EFFECT_START_TIME},
    {"transaction_timestamp", EFFECT_START_TIME},
    {"pg_typeof", 0},

    {"clock_timestamp", EFFECT_CLOCK},
    {"statement_timestamp", EFFECT_CLOCK},
    {"timeofday", EFFECT_CLOCK},
    {"uuidv7", EFFECT_CLOCK | EFFECT_UUID},
    {"gen_random_uuid", EFFECT_UUID},
    {"uuid", EFFECT_UUID},
    {"random", EFFECT_RANDOM},
    {"array_sample", EFFECT_RANDOM},
    {"array_shuffle", EFFECT_RANDOM},
    {"pg_", EFFECT_OPAQUE},
    {"txid_", EFFECT_OPAQUE},
};

static uint64 epoch; /* of the transaction that has had these: */
static uint32 had;

/* The lock functions that call_advisory() stands in for, and what each was. */
static List *advisory_functions;
static List *advisory_originals;

static bool
is_recorded(void)
{
    return IsTransactionState() && transaction_is_recorded();
}

static void
note_with_key(uint32 effects, uint64 key)
{
    if (effects == 0 || (!transaction_is_logged() && !is_recorded()))
        return;

    uint64 now = transaction_epoch();
    EffectEvent event = {.step = statement_current_step(), .effects = effects, .key = key};

    had = (now == epoch ? had : 0) | effects;
    epoch = now;
    log_write(EVENT_EFFECT, &event, NULL);
}

static void
note(uint32 effects)
{
    note_with_key(effects, 0);
}

/* The call is noted once it has returned, since the step may have been paused before it. */
static Datum
call_advisory(PG_FUNCTION_ARGS)
{
    int index = 0;

    while (list_nth_oid(advisory_functions, index) != fcinfo->flinfo->fn_oid)
        index++;

    Datum result = ((PGFunction) list_nth(advisory_originals, index))(fcinfo);
    uint64 key = PG_NARGS() == 1 ? hash_combine64(1, PG_GETARG_INT64(0))
                 : PG_NARGS() == 2
                     ? hash_combine64(2, (uint64) PG_GETARG_UINT32(0) << 32 | PG_GETARG_UINT32(1))
                     : ANY_ADVISORY_KEY;

    if (recording_is_searched())
        note_with_key(EFFECT_ADVISORY, key);
    return result;
}

/* The executor announces a function just before it looks up its address. */
static void
watch_advisory(Oid function)
{
    if (list_member_oid(advisory_functions, function))
        return;

    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    advisory_functions = lappend_oid(advisory_functions, function);
    advisory_originals = lappend(advisory_originals, builtin_replace(function, call_advisory));
    MemoryContextSwitchTo(caller);
}

/* Procedural code prepares its expressions once a transaction, and can then repeat them unseen. */
static void
note_procedural_call(void)
{
    if (is_recorded() && epoch == transaction_epoch())
        note(had & (EFFECT_OPAQUE | EFFECT_SEQUENCE | EFFECT_CLOCK | EFFECT_SLEEP));
}

static void
note_settings(void)
{
    if (!is_recorded())
        return;
    if (XactDeferrable && XactReadOnly && IsolationIsSerializable())
        note(EFFECT_OPAQUE);
    if (LockTimeout > 0 || StatementTimeout > 0)
        note(EFFECT_IMPATIENT);
}

static uint32
effects_of_control(const TransactionStmt *control)
{
    return control->gid ? EFFECT_OPAQUE : 0;
}

static uint32
effects_of_setting(const VariableSetStmt *setting)
{
    return setting->is_local || (setting->name && strcmp(setting->name, "TRANSACTION") == 0)
               ? 0
               : EFFECT_SESSION;
}

static uint32
effects_of_utility(const Node *command)
{
    switch (nodeTag(command))
    {
        case T_TransactionStmt:
            return effects_of_control((const TransactionStmt *) command);
        case T_VariableSetStmt:
            return effects_of_setting((const VariableSetStmt *) command);
        case T_CallStmt:
        case T_ConstraintsSetStmt:
        case T_DoStmt:
        case T_ExecuteStmt:
        case T_VariableShowStmt:
            return 0;
        case T_DeallocateStmt:
        case T_PrepareStmt:
            return EFFECT_SESSION;
        case T_CopyStmt:
        case T_LockStmt:
            return EFFECT_OPAQUE;

        /* A cursor's reads and locks are put down to its DECLARE, whenever they happen. */
        case T_ClosePortalStmt:
        case T_DeclareCursorStmt:
        case T_FetchStmt:
        case T_DiscardStmt:
        case T_ListenStmt:
        case T_NotifyStmt:
        case T_UnlistenStmt:
            return EFFECT_OPAQUE | EFFECT_SESSION;
        default:
            return EFFECT_OPAQUE | EFFECT_CATALOG;
    }
}

static void
note_utility(const Node *command)
{
    if (!is_recorded())
        return;
    note(effects_of_utility(command));
    if (IsA(command, CallStmt))
        note_procedural_call();
}

/* A volatile function from outside the server may do anything. */
static uint32
effects_of_definition(Form_pg_proc proc)
{
    const uint32 anything = EFFECT_OPAQUE | EFFECT_START_TIME | EFFECT_LASTING;

    if (proc->provolatile == PROVOLATILE_IMMUTABLE || proc->prolang == SQLlanguageId)
        return 0;
    if (proc->prolang != INTERNALlanguageId && proc->prolang != ClanguageId)
        return proc->prolang == get_language_oid("plpgsql", true) ? 0 : anything;
    for (Size i = 0; i < lengthof(known_functions); i++)
        if (strncmp(NameStr(proc->proname), known_functions[i].prefix,
                    strlen(known_functions[i].prefix)) == 0)
            return known_functions[i].effects;
    if (proc->provolatile != PROVOLATILE_VOLATILE)
        return 0;
    return EFFECT_SESSION | (proc->prolang == ClanguageId ? anything : EFFECT_OPAQUE);
}

/* Nearly every call is of a built-in operator, so those that have none are remembered. */
uint32
effects_of_function(Oid function)
{
    static bool is_plain[FirstGenbkiObjectId];

    if (function < lengthof(is_plain) && is_plain[function])
        return 0;

    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        return 0;

    uint32 effects = effects_of_definition((Form_pg_proc) GETSTRUCT(tuple));

    ReleaseSysCache(tuple);
    if (function < lengthof(is_plain))
        is_plain[function] = effects == 0;
    return effects;
}

static bool
is_time(Oid type)
{
    return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == TIMEOID || type == TIMETZOID;
}

/* What was 'now' keeps its microseconds in any zone, and its bytes in a range or an array. */
static bool
was_now(const Const *value)
{
    TimestampTz start = GetCurrentTransactionStartTimestamp();

    if (value->constisnull)
        return false;
    if (is_time(value->consttype))
        return (value->consttype == TIMETZOID ? *(int64 *) DatumGetPointer(value->constvalue)
                                              : DatumGetInt64(value->constvalue)) %
                   USECS_PER_SEC ==
               start % USECS_PER_SEC;
    return value->constlen == -1 &&
           memmem(DatumGetPointer(value->constvalue),
                  VARSIZE_ANY(DatumGetPointer(value->constvalue)), &start, sizeof(start));
}

/* Text that is cast to a time may turn out to be 'now'. */
bool
effect_is_start_time(const Node *node)
{
    if (IsA(node, Const))
        return was_now((const Const *) node);
    return (IsA(node, SQLValueFunction) || IsA(node, CoerceViaIO)) && is_time(exprType(node));
}

static void
note_function(Oid function)
{
    if (!is_recorded())
        return;

    uint32 effects = effects_of_function(function);

    if ((effects & EFFECT_ADVISORY) && function < FirstGenbkiObjectId)
    {
        watch_advisory(function);
        effects &= ~EFFECT_ADVISORY;
    }
    note(effects);
}

/* An identity column draws from its sequence with no function call. */
static void
note_write(const ModifyTableState *node)
{
    const ModifyTable *plan = (const ModifyTable *) node->ps.plan;
    TupleDesc columns = RelationGetDescr(node->rootResultRelInfo->ri_RelationDesc);

    if (plan->operation == CMD_DELETE || !is_recorded())
        return;

    /* A partition may number its columns in another way. */
    bool sets_any = plan->operation != CMD_UPDATE || plan->rootRelation != 0;

    for (int i = 0; i < columns->natts; i++)
        if (TupleDescAttr(columns, i)->attidentity &&
            (sets_any || list_member_int(linitial(plan->updateColnosLists), i + 1)))
            note(EFFECT_SEQUENCE | EFFECT_SESSION);
}

void
effect_init(void)
{
    search_hooks.statement = note_settings;
    search_hooks.utility = note_utility;
    search_hooks.function = note_function;
    search_hooks.procedural_call = note_procedural_call;
    search_hooks.write = note_write;
    search_hooks.effect = note;
}
