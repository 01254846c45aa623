/*
 * A CHECK is tested on the new version before the heap is called, so an update that
 * breaks one leaves no write.  Yet it has read the row: "booked <= capacity" turns on
 * a column that the statement need not mention.  The executor still holds the old
 * version while the error is caught, and the relation's cache entry the constraint.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "capture/columns.h"
#include "capture/image.h"
#include "capture/table.h"
#include "capture/update.h"
#include "capture/value.h"
#include "hot.h"
#include "log/writer.h"

typedef struct Assignment
{
    const ModifyTableState *node;
    bool may_read_catalogs;
} Assignment;

static bool may_use_row(Node *node, Assignment *assignment);

/* A bulk update gives each row its own value, by CASE WHEN id = 1 THEN ... WHEN id = 2 THEN ... */
static OCCASIONAL bool
picks_row_by_key(const Expr *condition, const Assignment *assignment)
{
    const ModifyTableState *node = assignment->node;
    const ResultRelInfo *result = &node->resultRelInfo[node->mt_lastResultIndex];
    const List *operands = IsA(condition, OpExpr) ? ((const OpExpr *) condition)->args : NIL;
    const Var *key = operands ? bare_var(linitial(operands)) : NULL;

    return key && key->varnosyn == result->ri_RangeTableIndex && key->varattnosyn > 0 &&
           !contain_var_clause(llast(operands)) && assignment->may_read_catalogs &&
           bms_is_member(key->varattnosyn, table_describe(result->ri_RelationDesc));
}

/* A generic plan keeps the COALESCE($1, n) that a custom plan reduces to its value. */
static OCCASIONAL bool
begins_with_value(const CoalesceExpr *choice, const Assignment *assignment)
{
    const Node *first = without_relabeling(linitial(choice->args));
    ParamListInfo parameters = assignment->node->ps.state->es_param_list_info;
    NullableDatum value;

    return IsA(first, Param) && assignment->may_read_catalogs &&
           value_of_parameter((const Param *) first, parameters, &value) && !value.isnull;
}

static OCCASIONAL bool
case_may_use_row(const CaseExpr *choice, Assignment *assignment)
{
    ListCell *cell;

    foreach(cell, choice->args)
    {
        const CaseWhen *arm = lfirst(cell);

        if (may_use_row((Node *) arm->result, assignment) ||
            (!picks_row_by_key(arm->expr, assignment) &&
             may_use_row((Node *) arm->expr, assignment)))
            return true;
    }
    return may_use_row((Node *) choice->arg, assignment) ||
           may_use_row((Node *) choice->defresult, assignment);
}

/* Above a scan, a Var keeps its table only as varnosyn, and a partition's not even that. */
static USUAL bool
may_use_row(Node *node, Assignment *assignment)
{
    if (!node || IsA(node, Const) || IsA(node, Param) ||
        (IsA(node, CoalesceExpr) && begins_with_value((CoalesceExpr *) node, assignment)))
        return false;
    if (unlikely(IsA(node, CaseExpr)))
        return case_may_use_row((CaseExpr *) node, assignment);
    if (!IsA(node, Var))
        return expression_tree_walker(node, may_use_row, assignment);

    const ModifyTable *plan = (const ModifyTable *) assignment->node->ps.plan;
    const Var *var = (const Var *) node;

    if (plan->operation == CMD_INSERT)
        return var->varno != INNER_VAR; /* which is "excluded" */
    return var->varnosyn == 0 || var->varnosyn == plan->nominalRelation ||
           list_member_int(plan->resultRelations, (int) var->varnosyn);
}

static Bitmapset *
add_given(Bitmapset *given, Assignment *assignment, List *columns, List *values)
{
    ListCell *column;
    ListCell *value;

    forboth(column, columns, value, values)
        if (!may_use_row((Node *) lfirst_node(TargetEntry, value)->expr, assignment))
            given = bms_add_member(given, lfirst_int(column));
    return given;
}

static Bitmapset *
given_columns(const ModifyTableState *node, bool may_read_catalogs)
{
    const ModifyTable *plan = (const ModifyTable *) node->ps.plan;
    const Plan *source = outerPlan(plan);
    Assignment assignment = {node, may_read_catalogs};
    Bitmapset *given = NULL;
    ListCell *cell;

    /* The new values are worked out beneath an Append, in the same way for each partition. */
    while (unlikely(IsA(source, Append)))
        source = linitial(((const Append *) source)->appendplans);
    if (likely(plan->operation == CMD_UPDATE))
        return add_given(NULL, &assignment,
                         list_nth(plan->updateColnosLists, node->mt_lastResultIndex),
                         source->targetlist);
    if (plan->operation == CMD_INSERT)
        return add_given(NULL, &assignment, plan->onConflictCols, plan->onConflictSet);
    foreach(cell, list_nth(plan->mergeActionLists, node->mt_lastResultIndex))
        given = add_given(given, &assignment, lfirst_node(MergeAction, cell)->updateColnos,
                          lfirst_node(MergeAction, cell)->targetList);
    return given;
}

/* An upsert names the parent's columns, which a partition may number differently. */
static UNUSUAL Bitmapset *
in_partition(Bitmapset *columns, TupleDesc parent, TupleDesc partition)
{
    Bitmapset *mapped = NULL;

    for (int column = 0; (column = bms_next_member(columns, column)) > 0;)
        for (int i = 0; i < partition->natts; i++)
            if (namestrcmp(&TupleDescAttr(partition, i)->attname,
                           NameStr(TupleDescAttr(parent, column - 1)->attname)) == 0)
                mapped = bms_add_member(mapped, i + 1);
    bms_free(columns);
    return mapped;
}

USUAL const Bitmapset *
update_given_columns(RunningStatement *statement, Relation table)
{
    const ModifyTableState *node = update_node(statement);

    if (unlikely(!node))
        return NULL;
    if (statement->given_by != node || statement->given_in != table)
    {
        Relation named = node->resultRelInfo[node->mt_lastResultIndex].ri_RelationDesc;
        MemoryContext caller = MemoryContextSwitchTo(statement->memory);

        bms_free(statement->given);
        statement->given = given_columns(node, true);
        if (unlikely(named != table))
            statement->given =
                in_partition(statement->given, RelationGetDescr(named), RelationGetDescr(table));
        statement->given_by = node;
        statement->given_in = table;
        MemoryContextSwitchTo(caller);
    }
    return statement->given;
}

Bitmapset *
update_add_upsert_columns(Bitmapset *columns, const ModifyTableState *node, Relation table)
{
    const ModifyTable *plan = (const ModifyTable *) node->ps.plan;
    int varno = linitial_int(plan->resultRelations);

    /* A partition may number its columns differently. */
    if (node->resultRelInfo->ri_RelationDesc != table)
        return bms_add_range(columns, 1, RelationGetNumberOfAttributes(table));
    columns = columns_add(columns, plan->onConflictSet, varno);
    columns = columns_add(columns, plan->onConflictWhere, varno);
    return columns_add(columns, plan->returningLists, varno);
}

Bitmapset *
update_returned_columns(const ModifyTableState *node, Relation table)
{
    const ModifyTable *plan = (const ModifyTable *) node->ps.plan;
    Relation named = node->resultRelInfo->ri_RelationDesc;
    Bitmapset *columns =
        columns_add(NULL, plan->returningLists, linitial_int(plan->resultRelations));

    return named == table || bms_is_member(ANY_COLUMN, columns)
               ? columns
               : in_partition(columns, RelationGetDescr(named), RelationGetDescr(table));
}

static bool
has_generated_column(TupleDesc table, const Bitmapset *among)
{
    for (int i = 0; i < table->natts; i++)
        if (TupleDescAttr(table, i)->attgenerated && (!among || bms_is_member(i + 1, among)))
            return true;
    return false;
}

/* A domain's CHECK or a NOT NULL sees only what was assigned, unless a column is generated. */
static bool
may_turn_on_row(const ErrorData *error, TupleDesc table)
{
    int code = error->sqlerrcode;

    if (code == ERRCODE_WITH_CHECK_OPTION_VIOLATION || code == ERRCODE_INSUFFICIENT_PRIVILEGE ||
        (code == ERRCODE_CHECK_VIOLATION && !error->datatype_name))
        return true;
    return (code == ERRCODE_NOT_NULL_VIOLATION || code == ERRCODE_CHECK_VIOLATION ||
            ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION) &&
           has_generated_column(table, NULL);
}

/* NULL if the error names no CHECK of this table, or one that hides what it turns on. */
static Bitmapset *
checked_columns(const ErrorData *error, TupleDesc table)
{
    for (int i = 0; error->constraint_name && table->constr && i < table->constr->num_check; i++)
    {
        const ConstrCheck *check = &table->constr->check[i];

        if (strcmp(check->ccname, error->constraint_name) != 0)
            continue;

        Bitmapset *columns = columns_add(NULL, stringToNode(check->ccbin), 1);

        return has_generated_column(table, columns) ? NULL : columns;
    }
    return NULL;
}

static void
log_broken_rule(const ModifyTableState *node, SightingEvent *event)
{
    Relation table = node->resultRelInfo[node->mt_lastResultIndex].ri_RelationDesc;
    const ErrorData *error = CopyErrorData();

    if (!may_turn_on_row(error, RelationGetDescr(table)))
        return;

    bool is_routed = event->table != RelationGetRelid(table);
    Bitmapset *columns = is_routed ? NULL : checked_columns(error, RelationGetDescr(table));

    event->widened = !columns;
    if (event->widened)
        columns = is_routed ? bms_make_singleton(ANY_COLUMN)
                            : bms_add_range(NULL, 1, RelationGetNumberOfAttributes(table));
    if (!is_routed)
        columns = bms_del_members(columns, given_columns(node, false));

    /* This takes the place of the upsert's own sighting of the row. */
    if (!is_routed && node->operation == CMD_INSERT)
        columns = update_add_upsert_columns(columns, node, table);

    StringInfo tail = log_scratch_tail();

    tail_put_columns(tail, columns);
    log_write(EVENT_SIGHTING, event, tail);
}

/* Nothing here may read a catalog.  The table was described when the row was found. */
UNUSUAL void
update_log_broken_rule(RunningStatement *statement)
{
    const ModifyTableState *node = update_node(statement);

    if (!node || node->operation == CMD_DELETE)
        return;

    const ModifyTable *plan = (const ModifyTable *) node->ps.plan;
    const ResultRelInfo *result = &node->resultRelInfo[node->mt_lastResultIndex];
    SightingEvent event = {.statement = statement->number,
                           .locker = plan->plan.plan_node_id,
                           .kind = SIGHTING_MET,
                           .breaks_rule = true};

    if (plan->onConflictAction == ONCONFLICT_UPDATE)
    {
        event.table = statement->last_table;
        event.found = statement->last_row;
    }
    else if (table_is_recorded(result->ri_RelationDesc->rd_rel) &&
             !TupIsNull(result->ri_oldTupleSlot) && TTS_IS_BUFFERTUPLE(result->ri_oldTupleSlot))
    {
        event.table = RelationGetRelid(result->ri_RelationDesc);
        event.found = image_in_slot(result->ri_oldTupleSlot);
    }
    if (!TransactionIdIsValid(event.found.xmin))
        return;

    MemoryContext caller = MemoryContextSwitchTo(statement->memory);

    event.seen = event.found;
    log_broken_rule(node, &event);
    MemoryContextSwitchTo(caller);
}
