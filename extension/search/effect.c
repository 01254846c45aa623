#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/proclang.h"
#include "nodes/parsenodes.h"
#include "storage/proc.h"
#include "utils/rel.h"
#include "utils/syscache.h"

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
    {"pg_sleep", 0},
    {"setseed", EFFECT_OPAQUE | EFFECT_SESSION | EFFECT_LASTING},
    {"current_setting", EFFECT_IDENTITY},
    {"pg_backend_pid", EFFECT_IDENTITY},
    {"pg_show_all_settings", EFFECT_IDENTITY | EFFECT_OPAQUE},
    {"pg_stat_get_", EFFECT_IDENTITY | EFFECT_OPAQUE},
    {"now", EFFECT_START_TIME},
    {"transaction_timestamp", EFFECT_START_TIME},
    {"pg_typeof", 0},

    /* Like a sequence, the clock gives a later caller a greater value. */
    {"clock_timestamp", EFFECT_SEQUENCE | EFFECT_CLOCK},
    {"statement_timestamp", EFFECT_SEQUENCE | EFFECT_CLOCK},
    {"timeofday", EFFECT_SEQUENCE | EFFECT_CLOCK},
    {"uuidv7", EFFECT_SEQUENCE | EFFECT_CLOCK | EFFECT_UUID},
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

static void
note(uint32 effects)
{
    if (effects == 0 || (!transaction_is_logged() && !is_recorded()))
        return;

    uint64 now = transaction_epoch();
    EffectEvent event = {.step = statement_current_step(), .effects = effects};

    had = (now == epoch ? had : 0) | effects;
    epoch = now;
    log_write(EVENT_EFFECT, &event, NULL);
}

/* Procedural code prepares its expressions once a transaction, and can then repeat them unseen. */
static void
note_procedural_call(void)
{
    if (is_recorded() && epoch == transaction_epoch())
        note(had & (EFFECT_OPAQUE | EFFECT_ADVISORY | EFFECT_SEQUENCE));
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

static void
note_function(Oid function)
{
    if (is_recorded())
        note(effects_of_function(function));
}

/* An identity column draws from its sequence with no function call. */
static void
note_insert(Relation table)
{
    if (!is_recorded())
        return;
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        if (TupleDescAttr(RelationGetDescr(table), i)->attidentity)
            note(EFFECT_SEQUENCE | EFFECT_SESSION);
}

void
effect_init(void)
{
    search_hooks.statement = note_settings;
    search_hooks.utility = note_utility;
    search_hooks.function = note_function;
    search_hooks.procedural_call = note_procedural_call;
    search_hooks.insert = note_insert;
    search_hooks.effect = note;
}
