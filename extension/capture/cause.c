/*
 * The function manager's hook tells which procedural function is running.  SQL
 * functions go unnamed, because asking for the hook would stop their inlining.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "capture/hooks.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/cause.h"
#include "capture/running.h"
#include "hot.h"
#include "log/recording.h"

#define MAX_DEPTH 64
#define NAMES_KEPT 16

typedef struct Call
{
    Oid function;
    const RunningStatement *caller;
} Call;

/* A cause that has been worked out, for the function and the table last written. */
typedef struct Phrase
{
    Oid function;
    Oid table;
    char text[3 * NAMEDATALEN];
} Phrase;

static Call calls[MAX_DEPTH];
static int depth; /* may pass MAX_DEPTH, beyond which calls go unnamed */
static Phrase names[NAMES_KEPT];
static needs_fmgr_hook_type previous_needs_hook;
static fmgr_hook_type previous_hook;

static bool
is_procedural_function(Oid function)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (!HeapTupleIsValid(tuple))
        return false;

    Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(tuple);
    bool procedural = proc->prokind == PROKIND_FUNCTION && proc->prolang != INTERNALlanguageId &&
                      proc->prolang != ClanguageId && proc->prolang != SQLlanguageId;

    ReleaseSysCache(tuple);
    return procedural;
}

static bool
needs_hook(Oid function)
{
    return (previous_needs_hook && previous_needs_hook(function)) ||
           (recording_is_on() && is_procedural_function(function));
}

static void
on_call(FmgrHookEventType event, FmgrInfo *function, Datum *private)
{
    if (previous_hook)
        previous_hook(event, function, private);
    if (event == FHET_START)
    {
        AT_POINT(before_call(function->fn_oid));
        IN_SEARCH(procedural_call());
    }
    if (event != FHET_START)
        depth = Max(depth - 1, 0);
    else if (depth++ < MAX_DEPTH)
        calls[depth - 1] = (Call){function->fn_oid, running_statement};
}

/*
 * The name of the trigger that calls a function: on the given table if it has
 * one, else on any.  NULL if triggers of different names would fit.
 */
static char *
trigger_name(Oid function, Oid table)
{
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    ScanKeyData key;
    char *name = NULL;
    bool ambiguous = false;

    ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(table));

    SysScanDesc scan = systable_beginscan(catalog, TriggerRelidNameIndexId, OidIsValid(table), NULL,
                                          OidIsValid(table) ? 1 : 0, &key);

    for (HeapTuple tuple; HeapTupleIsValid(tuple = systable_getnext(scan));)
    {
        Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);

        if (trigger->tgfoid != function)
            continue;
        ambiguous |= name && strcmp(name, NameStr(trigger->tgname)) != 0;
        name = pstrdup(NameStr(trigger->tgname));
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    if (!name && OidIsValid(table))
        return trigger_name(function, InvalidOid);
    return ambiguous ? NULL : name;
}

static void
forget_names(Datum unused, Oid table)
{
    for (int i = 0; i < NAMES_KEPT; i++)
        names[i].function = InvalidOid;
}

static void
forget_function_names(Datum unused, int cache, uint32 hash)
{
    forget_names(0, InvalidOid);
}

static const char *
name_call(Oid function, Oid table)
{
    static bool registered;
    Phrase *name = &names[(function + table) % NAMES_KEPT];

    if (name->function == function && name->table == table)
        return name->text;
    if (!registered)
    {
        CacheRegisterRelcacheCallback(forget_names, 0);
        CacheRegisterSyscacheCallback(PROCOID, forget_function_names, 0);
        registered = true;
    }

    char *own = get_func_name(function);

    if (!own)
        return "a function";

    bool is_trigger = get_func_rettype(function) == TRIGGEROID;
    char *trigger = is_trigger ? trigger_name(function, table) : NULL;

    snprintf(name->text, sizeof(name->text), "the %s %s",
             trigger      ? "trigger"
             : is_trigger ? "trigger function"
                          : "function",
             quote_identifier(trigger ? trigger : own));
    name->function = function;
    name->table = table;
    return name->text;
}

Oid
cause_running_function(void)
{
    return depth > 0 && depth <= MAX_DEPTH && calls[depth - 1].caller == running_statement
               ? calls[depth - 1].function
               : InvalidOid;
}

OCCASIONAL const char *
cause_of_statement(void)
{
    /* Only referential integrity runs under this flag. */
    bool for_foreign_key = InNoForceRLSOperation();

    if (OidIsValid(cause_running_function()) && IsTransactionState())
        return name_call(cause_running_function(),
                         running_statement ? running_statement->last_table : InvalidOid);
    if (for_foreign_key)
        return CAUSE_FOREIGN_KEY;
    return running_statement && running_statement->utility ? "" : "a function";
}

void
cause_init(void)
{
    previous_needs_hook = needs_fmgr_hook;
    needs_fmgr_hook = needs_hook;
    previous_hook = fmgr_hook;
    fmgr_hook = on_call;
}
