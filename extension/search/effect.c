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
#include "utils/fmgroids.h"
#include "utils/fmgrtab.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "capture/hooks.h"
#include "capture/statement.h"
#include "capture/transaction.h"
#include "log/recording.h"
#include "log/writer.h"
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

static bool
is_recorded(void)
{
    return IsTransactionState() && transaction_is_recorded();
}

static bool
write_effect(EffectEvent event)
{
    if (event.effects == 0 || (!transaction_is_logged() && !is_recorded()))
        return false;
    (void) transaction_epoch();
    event.step = statement_current_step();
    log_write(EVENT_EFFECT, &event, NULL);
    return true;
}

void
effect_note(uint32 effects)
{
    if (!write_effect((EffectEvent){.effects = effects, .is_instant = effects == EFFECT_UNDO}))
        return;
    had = (epoch == transaction_epoch() ? had : 0) | effects;
    epoch = transaction_epoch();
}

uint32
effect_of_each_call(Oid function)
{
    if (function == F_NEXTVAL)
        return EFFECT_SEQUENCE;
    if (function == F_CLOCK_TIMESTAMP)
        return EFFECT_CLOCK;

    uint16 index = function <= fmgr_last_builtin_oid ? fmgr_builtin_oid_index[function]
                                                     : InvalidOidBuiltinMapping;

    return index != InvalidOidBuiltinMapping && strstr(fmgr_builtins[index].funcName, "_advisory_")
               ? EFFECT_ADVISORY
               : 0;
}

void
effect_note_call(uint32 effect, FunctionCallInfo fcinfo)
{
    EffectEvent event = {.effects = effect, .key = ANY_ADVISORY_KEY, .is_instant = true};

    if (effect == EFFECT_ADVISORY && PG_NARGS() == 1)
        event.key = hash_combine64(1, PG_GETARG_INT64(0));
    else if (effect == EFFECT_ADVISORY && PG_NARGS() == 2)
        event.key = hash_combine64(2, (uint64) PG_GETARG_UINT32(0) << 32 | PG_GETARG_UINT32(1));
    if (recording_is_searched())
        write_effect(event);
}

/*
 * Procedural code prepares its expressions once a transaction, and can then repeat them unseen.
 * It keeps its plans for longer, so CURRENT_TIMESTAMP may be in any of them.
 */
static void
note_procedural_call(void)
{
    if (!is_recorded())
        return;

    uint32 known = epoch == transaction_epoch() ? had : 0;

    effect_note((known & (EFFECT_OPAQUE | EFFECT_ADVISORY | EFFECT_SEQUENCE | EFFECT_CLOCK |
                          EFFECT_SLEEP)) |
                (~known & EFFECT_START_TIME));
}

static void
note_settings(void)
{
    if (!is_recorded())
        return;
    if (XactDeferrable && XactReadOnly && IsolationIsSerializable())
        effect_note(EFFECT_OPAQUE);
    if (LockTimeout > 0 || StatementTimeout > 0)
        effect_note(EFFECT_IMPATIENT);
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
            return EFFECT_OPAQUE | EFFECT_CATALOG | EFFECT_TABLES;
    }
}

/* A raced request can make or drop only a temporary one, which no other session can call. */
static bool
is_private_function(const Node *command)
{
    return imposed_step && (IsA(command, CreateFunctionStmt) ||
                            (IsA(command, DropStmt) &&
                             ((const DropStmt *) command)->removeType == OBJECT_FUNCTION &&
                             ((const DropStmt *) command)->behavior == DROP_RESTRICT));
}

static void
note_utility(const Node *command)
{
    if (!is_recorded() || is_private_function(command))
        return;
    effect_note(effects_of_utility(command));
    if (IsA(command, CallStmt) || IsA(command, DoStmt))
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

    /* A raced request's calls are not seen one by one, so its advisory locks may have any key. */
    if (effects != 0 && !imposed_step)
        effects &= ~(recording_is_searched() ? effect_of_each_call(function) : EFFECT_ADVISORY);
    effect_note(effects);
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
            effect_note(EFFECT_SEQUENCE | EFFECT_SESSION);
}

void
effect_init(void)
{
    search_hooks.statement = note_settings;
    search_hooks.utility = note_utility;
    search_hooks.function = note_function;
    search_hooks.procedural_call = note_procedural_call;
    search_hooks.write = note_write;
    search_hooks.effect = effect_note;
}
