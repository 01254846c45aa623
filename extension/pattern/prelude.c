/*
 * A SET or a PREPARE touches no table, so no history shows it, and it may lie far before
 * the window that an example came from.  Only an export needs them.  So nothing is kept
 * while recording or analysing, and the log is read again when they are asked for.
 */
#include "postgres.h"

#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "explain/describe.h"
#include "history/shield.h"
#include "log/reader.h"
#include "log/recording.h"
#include "log/tags.h"
#include "pattern/prelude.h"

#define SETTER "set_config"
#define MAX_PRESETS 1000

/* What is known of the backend that writes one log.  A NULL name in a Preset stands for all. */
typedef struct Connection
{
    MemoryContext memory;
    int pid;
    List *texts; /* numbered TextEvents that may be presets */
    List *kept;
    List *pending; /* these two of the open transaction */
    List *savepoints;
    bool last_is_pending;
} Connection;

typedef struct Savepoint
{
    NameData name;
    int npending; /* when it was made */
} Savepoint;

typedef struct Parse
{
    const char *sql;
    List *statements;
} Parse;

/* This only spares the parser. */
static bool
may_be_preset(const char *sql)
{
    static const char *const verbs[] = {"set",     "reset",     "prepare", "deallocate",
                                        "discard", "savepoint", "release", "rollback"};

    for (Size i = 0; i < lengthof(verbs); i++)
        if (pg_strncasecmp(sql, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return sql[0] == '/' || sql[0] == '-' || strcasestr(sql, SETTER);
}

static void
parse(void *argument)
{
    ((Parse *) argument)->statements = raw_parser(((Parse *) argument)->sql, RAW_PARSE_DEFAULT);
}

static const char *
argument_text(const Node *argument, const Preset *preset)
{
    if (IsA(argument, ParamRef) &&
        ((const ParamRef *) argument)->number <= list_length(preset->parameters))
        return list_nth(preset->parameters, ((const ParamRef *) argument)->number - 1);
    if (!IsA(argument, A_Const) || ((const A_Const *) argument)->isnull)
        return NULL;

    const Node *value = &((const A_Const *) argument)->val.node;

    if (IsA(value, Boolean))
        return boolVal(unconstify(Node *, value)) ? "t" : "f";
    return IsA(value, String) ? strVal(unconstify(Node *, value)) : NULL;
}

/* The first setting that a SELECT of set_config() calls changes for the session; or NULL. */
static const char *
configured_name(const SelectStmt *select, const Preset *preset)
{
    const Node *first = select->targetList && !select->fromClause
                            ? linitial_node(ResTarget, select->targetList)->val
                            : NULL;
    const FuncCall *call = first && IsA(first, FuncCall) ? (const FuncCall *) first : NULL;

    if (!call || strcmp(strVal(llast(call->funcname)), SETTER) != 0 || list_length(call->args) != 3)
        return NULL;

    const char *local = argument_text(lthird(call->args), preset);
    bool is_local;

    return local && parse_bool(local, &is_local) && !is_local
               ? argument_text(linitial(call->args), preset)
               : NULL;
}

static Preset *
copy_preset(const Preset *preset)
{
    Preset *copy = palloc(sizeof(Preset));

    *copy = (Preset){preset->name ? pstrdup(preset->name) : NULL, preset->prepares,
                     preset->sql ? pstrdup(preset->sql) : NULL};
    foreach_ptr(const char, type, preset->parameter_types)
    {
        const char *value = list_nth(preset->parameters, foreach_current_index(type));

        copy->parameters = lappend(copy->parameters, value ? pstrdup(value) : NULL);
        copy->parameter_types = lappend(copy->parameter_types, type ? pstrdup(type) : NULL);
    }
    return copy;
}

static void
free_preset(Preset *preset)
{
    List *texts = list_concat(preset->parameters, preset->parameter_types);

    texts =
        lappend(lappend(texts, unconstify(char *, preset->name)), unconstify(char *, preset->sql));
    foreach_ptr(char, text, texts)
        if (text)
            pfree(text);
    list_free(texts);
    list_free(preset->parameter_types);
    pfree(preset);
}

static void
propose(Connection *connection, Preset preset)
{
    MemoryContext caller = MemoryContextSwitchTo(connection->memory);

    connection->pending = lappend(connection->pending, copy_preset(&preset));
    connection->last_is_pending = true;
    MemoryContextSwitchTo(caller);
}

/* A rollback takes back a SET, and leaves a PREPARE. */
static void
roll_back(Connection *connection, int npending)
{
    for (int i = list_length(connection->pending) - 1; i >= npending; i--)
    {
        Preset *preset = list_nth(connection->pending, i);

        if (preset->prepares)
            continue;
        connection->pending = list_delete_nth_cell(connection->pending, i);
        free_preset(preset);
    }
}

static void
keep_savepoints(Connection *connection, int count)
{
    while (list_length(connection->savepoints) > count)
    {
        pfree(llast(connection->savepoints));
        connection->savepoints = list_delete_last(connection->savepoints);
    }
}

static void
add_savepoint(Connection *connection, const char *name)
{
    MemoryContext caller = MemoryContextSwitchTo(connection->memory);
    Savepoint *savepoint = palloc(sizeof(Savepoint));

    namestrcpy(&savepoint->name, name);
    savepoint->npending = list_length(connection->pending);
    connection->savepoints = lappend(connection->savepoints, savepoint);
    MemoryContextSwitchTo(caller);
}

/* A name means the latest savepoint that has it.  The log tells only of undone writes. */
static void
leave_savepoint(Connection *connection, const char *name, bool rolls_back)
{
    for (int i = list_length(connection->savepoints) - 1; i >= 0; i--)
    {
        const Savepoint *savepoint = list_nth(connection->savepoints, i);

        if (strcmp(NameStr(savepoint->name), name) != 0)
            continue;
        if (rolls_back)
            roll_back(connection, savepoint->npending);
        keep_savepoints(connection, rolls_back ? i + 1 : i);
        return;
    }
}

static void
classify(Connection *connection, const Node *node, Preset preset)
{
    const VariableSetStmt *set = (const VariableSetStmt *) node;
    const TransactionStmt *control = (const TransactionStmt *) node;

    if (IsA(node, VariableSetStmt) && !set->is_local && set->kind != VAR_SET_MULTI)
        propose(connection,
                set->kind == VAR_RESET_ALL ? (Preset){0} : (Preset){set->name, false, preset.sql});
    else if (IsA(node, TransactionStmt) && control->kind == TRANS_STMT_SAVEPOINT)
        add_savepoint(connection, control->savepoint_name);
    else if (IsA(node, TransactionStmt) && control->savepoint_name)
        leave_savepoint(connection, control->savepoint_name,
                        control->kind == TRANS_STMT_ROLLBACK_TO);
    else if (IsA(node, PrepareStmt))
        propose(connection, (Preset){((const PrepareStmt *) node)->name, true, preset.sql});
    else if (IsA(node, DeallocateStmt))
        propose(connection, (Preset){((const DeallocateStmt *) node)->name, true});
    else if (IsA(node, DiscardStmt) && ((const DiscardStmt *) node)->target == DISCARD_ALL)
    {
        propose(connection, (Preset){0});
        propose(connection, (Preset){.prepares = true});
    }
    else if (IsA(node, SelectStmt) &&
             (preset.name = configured_name((const SelectStmt *) node, &preset)))
        propose(connection, preset);
}

static void
on_statement(Connection *connection, const StatementEvent *event)
{
    const char *cursor = EVENT_TAIL(event) + MAXALIGN(event->nxip * sizeof(TransactionId));
    Parse parsed = {event->text ? NULL : tail_take_string(&cursor)};

    connection->last_is_pending = false;
    foreach_ptr(const TextEvent, text, connection->texts)
        if (text->number == event->text)
            parsed.sql = EVENT_TAIL(text);
    if (!parsed.sql || !may_be_preset(parsed.sql) || !shielded(parse, &parsed) ||
        list_length(parsed.statements) != 1)
        return;
    tail_take_string(&cursor);

    Preset preset = {.sql = parsed.sql};

    preset.parameters = describe_parameters(&(Statement){.event = event, .parameters = cursor},
                                            &preset.parameter_types);
    classify(connection, linitial_node(RawStmt, parsed.statements)->stmt, preset);
}

static void
settle(Connection *connection, Preset *preset)
{
    for (int i = list_length(connection->kept) - 1; i >= 0; i--)
    {
        Preset *old = list_nth(connection->kept, i);

        if (old->prepares != preset->prepares ||
            (preset->name && pg_strcasecmp(old->name, preset->name) != 0))
            continue;
        connection->kept = list_delete_nth_cell(connection->kept, i);
        free_preset(old);
    }
    if (preset->sql && list_length(connection->kept) < MAX_PRESETS)
        connection->kept = lappend(connection->kept, preset);
    else
        free_preset(preset);
}

static void
on_end(Connection *connection, const EndEvent *event)
{
    MemoryContext caller = MemoryContextSwitchTo(connection->memory);

    if (event->outcome == OUTCOME_ABORTED)
        roll_back(connection, 0);
    keep_savepoints(connection, 0);
    foreach_ptr(Preset, preset, connection->pending)
        settle(connection, preset);
    list_free(connection->pending);
    connection->pending = NIL;
    connection->last_is_pending = false;
    MemoryContextSwitchTo(caller);
}

static void
on_text(Connection *connection, const TextEvent *event)
{
    MemoryContext caller = MemoryContextSwitchTo(connection->memory);

    if (may_be_preset(EVENT_TAIL(event)))
        connection->texts =
            lappend(connection->texts, memcpy(palloc(event->event.size), event, event->event.size));
    MemoryContextSwitchTo(caller);
}

static void
follow(Connection *connection, const Event *event, MemoryContext parent)
{
    if (event->type == EVENT_BEGIN && ((const BeginEvent *) event)->pid != connection->pid)
    {
        if (connection->memory)
            MemoryContextDelete(connection->memory);
        *connection =
            (Connection){AllocSetContextCreate(parent, "isolate presets", ALLOCSET_SMALL_SIZES),
                         ((const BeginEvent *) event)->pid};
    }
    else if (!connection->memory)
        return;
    else if (event->type == EVENT_TEXT)
        on_text(connection, (const TextEvent *) event);
    else if (event->type == EVENT_STATEMENT && ((const StatementEvent *) event)->parent < 0)
        on_statement(connection, (const StatementEvent *) event);
    else if (event->type == EVENT_END)
        on_end(connection, (const EndEvent *) event);
    else if (event->type == EVENT_ERROR && connection->last_is_pending)
    {
        free_preset(llast(connection->pending));
        connection->pending = list_delete_last(connection->pending);
        connection->last_is_pending = false;
    }
}

static int
by_beginning(const ListCell *left, const ListCell *right)
{
    Moment a = ((const Prelude *) lfirst(left))->began;
    Moment b = ((const Prelude *) lfirst(right))->began;

    return (a > b) - (a < b);
}

void
preludes_find(List *preludes)
{
    if (!preludes || !recording)
        return;

    List *sorted = list_copy(preludes);
    MemoryContext caller = CurrentMemoryContext;
    MemoryContext lasting = AllocSetContextCreate(caller, "isolate preludes", ALLOCSET_SMALL_SIZES);
    MemoryContext passing = AllocSetContextCreate(lasting, "isolate event", ALLOCSET_DEFAULT_SIZES);

    MemoryContextSwitchTo(lasting);

    Connection *connections = palloc0(recording->nlogs * sizeof(Connection));
    LogReader *reader = log_reader_create(NULL);
    const Event *event;
    Place place;
    int next = 0;

    list_sort(sorted, by_beginning);
    log_reader_fetch(reader);
    while (next < list_length(sorted) && (event = log_reader_next(reader, &place)))
    {
        CHECK_FOR_INTERRUPTS();
        MemoryContextSwitchTo(passing);
        follow(&connections[place.log], event, lasting);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(passing);
        for (Prelude *prelude; next < list_length(sorted) &&
                               (prelude = list_nth(sorted, next))->began <= event->moment;
             next++)
            foreach_ptr(const Preset, preset, connections[place.log].kept)
                prelude->presets = lappend(prelude->presets, copy_preset(preset));
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(lasting);
}
