/*
 * Each expression is given the place that its value comes from.  Only what is known
 * to keep a value as it is passes a place on, and only a test of equality joins two
 * without more ado.  Every other node, known to this file or not, takes its operands
 * to PLACE_FELT and gives its result from there.  So do the parameters and results
 * of the statements inside a function, since its variables cannot be followed.  What a
 * trigger assigns to its row is the exception.
 *
 * Queries are taken as they go to the planner, with defaults, views, rules and
 * policies expanded.  Constraints and triggers are in no query; the client reads
 * those from the catalogs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "capture/statement.h"
#include "log/recording.h"
#include "search/effect.h"
#include "search/flow.h"
#include "search/trigger.h"

/* The name of a place.  NULL stands for a value that no drawn one can equal. */
typedef const char *Place;

static const char felt[] = {PLACE_FELT, '\0'};
static const char everywhere[] = {PLACE_EVERYWHERE, '\0'};
static const char the_clock[] = {PLACE_CLOCK, '\0'};
static const char row_order[] = {PLACE_ROW_ORDER, '\0'};
static const char sorted_scan[] = {PLACE_SORTED, '\0'};
static const char drawn[] = {PLACE_DRAWN, '\0'};

typedef struct Walk
{
    StringInfoData out;
    bool is_nested;
    bool checks_foreign_key; /* so that its parameters go where the catalogs say */
    List *queries;           /* the one in hand first, then those around it */
    List *sources;           /* of rows: queries and VALUES lists, which are named by position */
    const Node *sublink;     /* the query that a PARAM_SUBLINK takes from */
} Walk;

static Place place_of(Walk *walk, Node *node);

char *
flow_place_of(PlaceKind kind, Oid relation)
{
    const char *name = get_rel_name(relation);

    return psprintf("%c%d", kind,
                    name ? (int32) hash_bytes((const unsigned char *) name, (int) strlen(name))
                         : 0);
}

static void
join(Walk *walk, Place a, Place b)
{
    if (a && b && a != b)
        appendStringInfo(&walk->out, "%s=%s ", a, b);
}

static bool
feel(Node *node, void *walk)
{
    join(walk, place_of(walk, node), felt);
    return false;
}

static bool
is_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_timestamp(Oid type)
{
    return type == TIMESTAMPTZOID || type == TIMESTAMPOID;
}

static Place
column_place(Oid table, int column)
{
    return psprintf("%s.%d", flow_place_of(PLACE_COLUMN, table), column);
}

static Place
output_place(Walk *walk, const void *source, int column)
{
    int position = 0;

    walk->sources = list_append_unique_ptr(walk->sources, unconstify(void *, source));
    while (list_nth(walk->sources, position) != source)
        position++;
    return psprintf("%c%d.%d", PLACE_LOCAL, position, column);
}

static List *
outputs_of(const Query *query)
{
    return query->commandType == CMD_SELECT ? query->targetList : query->returningList;
}

static void
feel_outputs(Walk *walk, const Query *query)
{
    for (int i = 1; i <= list_length(outputs_of(query)); i++)
        join(walk, output_place(walk, query, i), felt);
}

static Place
place_in_range(Walk *walk, const RangeTblEntry *range, int level, int column)
{
    ListCell *cell;

    if (range->rtekind == RTE_RELATION)
        return column_place(range->relid, column);
    if (range->rtekind == RTE_SUBQUERY)
        return output_place(walk, range->subquery, column);
    if (range->rtekind == RTE_VALUES)
        return output_place(walk, range, column);
    if (range->rtekind == RTE_CTE)
        foreach(cell, ((Query *) list_nth(walk->queries, level + range->ctelevelsup))->cteList)
            if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, range->ctename) == 0)
                return output_place(walk, lfirst_node(CommonTableExpr, cell)->ctequery, column);
    if (range->rtekind != RTE_JOIN)
        return felt;

    List *queries = walk->queries;

    walk->queries = list_copy_tail(queries, level);

    Place place = place_of(walk, list_nth(range->joinaliasvars, column - 1));

    walk->queries = queries;
    return place;
}

static Place
place_of_var(Walk *walk, const Var *var)
{
    int level = (int) var->varlevelsup;
    const RangeTblEntry *range =
        rt_fetch(var->varno, ((Query *) list_nth(walk->queries, level))->rtable);

    /* ctid and xmin tell which row was written first. */
    if (var->varattno < 0)
        join(walk, row_order, felt);
    if (var->varattno == InvalidAttrNumber)
        for (int i = 1; i <= list_length(range->eref->colnames); i++)
            join(walk, place_in_range(walk, range, level, i), felt);
    return var->varattno > 0 && (is_integer(var->vartype) || is_timestamp(var->vartype))
               ? place_in_range(walk, range, level, var->varattno)
               : felt;
}

static Place
place_of_constant(const Const *value)
{
    if (value->constisnull || is_timestamp(value->consttype))
        return NULL;
    if (!is_integer(value->consttype))
        return felt;
    return psprintf("%c" INT64_FORMAT, PLACE_LITERAL,
                    value->consttype == INT8OID   ? DatumGetInt64(value->constvalue)
                    : value->consttype == INT4OID ? DatumGetInt32(value->constvalue)
                                                  : DatumGetInt16(value->constvalue));
}

static Place
place_of_parameter(Walk *walk, const Param *parameter)
{
    if (parameter->paramkind == PARAM_SUBLINK)
        return output_place(walk, walk->sublink, parameter->paramid);
    if (parameter->paramkind != PARAM_EXTERN || walk->is_nested)
        return walk->checks_foreign_key ? NULL : felt;

    Place place = psprintf("%c%d", PLACE_PARAMETER, parameter->paramid);

    if (!is_integer(parameter->paramtype) && !is_timestamp(parameter->paramtype))
        join(walk, place, felt);
    return place;
}

static Place
draw_from(Walk *walk, Oid sequence)
{
    Place place = flow_place_of(PLACE_SEQUENCE, sequence);

    join(walk, place, drawn);
    return place;
}

/* The planner may put the body of a function in SQL in place of its call, unseen. */
static bool
note_call(Oid function, void *walk)
{
    uint32 effects = effects_of_function(function);
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

    if (effects & (EFFECT_START_TIME | EFFECT_CLOCK))
        join(walk, the_clock, felt);
    if ((effects & (EFFECT_OPAQUE | EFFECT_SEQUENCE)) || function == F_CURRVAL ||
        function == F_LASTVAL ||
        (function >= FirstNormalObjectId && tuple &&
         ((Form_pg_proc) GETSTRUCT(tuple))->prolang == SQLlanguageId))
        join(walk, everywhere, felt);
    if (tuple)
        ReleaseSysCache(tuple);
    return false;
}

static Place
place_of_other(Walk *walk, Node *node)
{
    check_functions_in_node(node, note_call, walk);
    if (effect_is_start_time(node))
        join(walk, the_clock, felt);
    expression_tree_walker(node, feel, walk);
    return felt;
}

static Place
place_of_call(Walk *walk, FuncExpr *call)
{
    Node *first = call->args ? linitial(call->args) : NULL;
    const Const *last = call->args && IsA(llast(call->args), Const) ? llast(call->args) : NULL;
    Oid value = last && !last->constisnull ? DatumGetObjectId(last->constvalue) : InvalidOid;

    switch (call->funcid)
    {
        case F_NOW:
        case F_TRANSACTION_TIMESTAMP:
        case F_STATEMENT_TIMESTAMP:
        case F_CLOCK_TIMESTAMP:
            return the_clock;
        case F_NEXTVAL:
            return value ? draw_from(walk, value) : place_of_other(walk, (Node *) call);
        case F_CURRVAL:
            return value ? flow_place_of(PLACE_SEQUENCE, value)
                         : place_of_other(walk, (Node *) call);
        case F_INT2_INT4:
        case F_INT2_INT8:
        case F_INT4_INT2:
        case F_INT4_INT8:
        case F_INT8_INT2:
        case F_INT8_INT4:
        case F_TIMESTAMP_TIMESTAMPTZ:
        case F_TIMESTAMPTZ_TIMESTAMP:
            return place_of(walk, first);
        case F_TIMESTAMP_TIMESTAMP_INT4:
        case F_TIMESTAMPTZ_TIMESTAMPTZ_INT4:
            return value == MAX_TIMESTAMP_PRECISION ? place_of(walk, first)
                                                    : place_of_other(walk, (Node *) call);
        default:
            return place_of_other(walk, (Node *) call);
    }
}

/* Joins the first operand with the second, or with each element of it, if that is all it takes. */
static Place
place_of_comparison(Walk *walk, Node *node, Oid opno, List *operands)
{
    Oid type = exprType(linitial(operands));
    Oid negator = get_negator(opno);
    bool is_list = IsA(node, ScalarArrayOpExpr);
    ListCell *cell;

    if (opno >= FirstGenbkiObjectId || (!is_integer(type) && !is_timestamp(type)) ||
        !(op_hashjoinable(opno, type) || (negator && op_hashjoinable(negator, type))) ||
        (is_list && !IsA(lsecond(operands), ArrayExpr)))
        return place_of_other(walk, node);

    Place left = place_of(walk, linitial(operands));

    foreach(cell,
            is_list ? ((ArrayExpr *) lsecond(operands))->elements : list_make1(lsecond(operands)))
        join(walk, left, place_of(walk, lfirst(cell)));
    return felt;
}

/* The table decides the order of rows, unless the sort covers all their values or a primary key. */
static void
feel_ties(Walk *walk, const Query *query, List *targets, List *sorts)
{
    const RangeTblEntry *range = list_length(query->rtable) == 1 ? linitial(query->rtable) : NULL;
    Oid constraint;
    Bitmapset *key = sorts && range && range->rtekind == RTE_RELATION && !has_subclass(range->relid)
                         ? get_primary_key_attnos(range->relid, false, &constraint)
                         : NULL;
    Bitmapset *sorted = NULL;
    bool sorts_all = sorts != NIL;

    foreach_ptr(const TargetEntry, target, targets)
    {
        const Var *column = (const Var *) target->expr;

        if (!get_sortgroupref_clause_noerr(target->ressortgroupref, sorts))
            sorts_all &= IsA(column, Const);
        else if (IsA(column, Var) && column->varlevelsup == 0)
            sorted = bms_add_member(sorted, column->varattno - FirstLowInvalidHeapAttributeNumber);
    }
    if (!sorts_all && !(key && bms_is_subset(key, sorted)))
        join(walk, row_order, felt);
}

static Place
place_of_sublink(Walk *walk, SubLink *link)
{
    const Node *outer = walk->sublink;
    const Query *query = (const Query *) link->subselect;

    place_of(walk, link->subselect);
    walk->sublink = link->subselect;
    feel(link->testexpr, walk);
    walk->sublink = outer;
    if (link->subLinkType == ARRAY_SUBLINK)
        feel_ties(walk, query, query->targetList, query->sortClause);
    if (link->subLinkType == ARRAY_SUBLINK || link->subLinkType == MULTIEXPR_SUBLINK)
        feel_outputs(walk, query);
    return link->subLinkType == EXPR_SUBLINK ? output_place(walk, link->subselect, 1) : felt;
}

static Place
place_of_aggregate(Walk *walk, Aggref *call)
{
    /* What gives text, an array or JSON mostly lists its rows. */
    if (!call->aggdistinct && call->aggtype != NUMERICOID && get_typlen(call->aggtype) < 0)
        feel_ties(walk, linitial(walk->queries), call->args, call->aggorder);

    /* count(x) asks only whether x is null. */
    if (call->aggfnoid != F_COUNT_ANY || call->aggfilter || call->aggdistinct || call->aggorder)
        return place_of_other(walk, (Node *) call);
    place_of(walk, (Node *) linitial_node(TargetEntry, call->args)->expr);
    return felt;
}

static void
assign(Walk *walk, Oid table, List *targets)
{
    foreach_ptr(const TargetEntry, target, targets)
        join(walk, place_of(walk, (Node *) target->expr),
             target->resjunk ? felt : column_place(table, target->resno));
}

/* Returns the ranges that are left to be walked. */
static List *
walk_ranges(Walk *walk, const Query *query)
{
    List *rest = NIL;
    ListCell *row;
    ListCell *value;

    foreach_ptr(RangeTblEntry, range, query->rtable)
    {
        if (range->rtekind == RTE_SUBQUERY && query->setOperations)
            feel_outputs(walk, range->subquery);
        if (range->rtekind == RTE_RELATION && range->relkind == RELKIND_SEQUENCE)
            join(walk, everywhere, felt);
        foreach(row, range->values_lists)
            foreach(value, (List *) lfirst(row))
                join(walk, place_of(walk, lfirst(value)),
                     output_place(walk, range, foreach_current_index(value) + 1));
        if (range->rtekind != RTE_VALUES)
            rest = lappend(rest, range);
    }
    return rest;
}

/* If so, the recording will show whether the sort ever met values that several sessions drew. */
static bool
sorts_one_scan(const Query *query, const TargetEntry *output)
{
    const RangeTblEntry *range = list_length(query->rtable) == 1 ? linitial(query->rtable) : NULL;

    return range && range->rtekind == RTE_RELATION && range->relkind == RELKIND_RELATION &&
           get_rel_persistence(range->relid) != RELPERSISTENCE_TEMP && IsA(output->expr, Var) &&
           ((const Var *) output->expr)->varlevelsup == 0 && !query->groupClause &&
           !query->distinctClause && !query->windowClause && !query->hasSubLinks;
}

static void
walk_query(Walk *walk, Query *query)
{
    const RangeTblEntry *target =
        query->resultRelation ? rt_fetch(query->resultRelation, query->rtable) : NULL;
    Query rest = *query;

    walk->queries = lcons(query, walk->queries);
    foreach_ptr(const TargetEntry, output, outputs_of(query))
    {
        Place place = place_of(walk, (Node *) output->expr);

        join(walk, place, output_place(walk, query, output->resno));

        /* It is sorted, grouped or hashed. */
        if (output->ressortgroupref != 0 && place != felt)
            join(walk, sorts_one_scan(query, output) ? sorted_scan : felt, place);
    }

    foreach_ptr(const WindowClause, window, query->windowClause)
        feel_ties(walk, query, query->targetList,
                  list_concat_copy(window->partitionClause, window->orderClause));
    if (query->limitCount || query->limitOffset || query->hasDistinctOn)
        feel_ties(walk, query, query->targetList, query->sortClause);
    if (target)
        assign(walk, target->relid, query->targetList);
    if (target && query->onConflict)
    {
        assign(walk, target->relid, query->onConflict->onConflictSet);
        feel(query->onConflict->onConflictWhere, walk);
    }
    if (target && query->commandType == CMD_MERGE)
        for (int i = 1; i <= list_length(target->eref->colnames); i++)
            join(walk, column_place(target->relid, i), felt);
    rest.rtable = walk_ranges(walk, query);
    rest.targetList = rest.returningList = NIL;
    rest.onConflict = NULL;
    query_tree_walker(&rest, feel, walk, QTW_IGNORE_JOINALIASES);
    walk->queries = list_delete_first(walk->queries);
}

/* Also reports what the node does on the way. */
static Place
place_of(Walk *walk, Node *node)
{
    if (!node)
        return NULL;
    check_stack_depth();
    switch (nodeTag(node))
    {
        case T_Query:
            walk_query(walk, (Query *) node);
            return NULL;
        case T_Var:
            return place_of_var(walk, (Var *) node);
        case T_Const:
            return effect_is_start_time(node) ? place_of_other(walk, node)
                                              : place_of_constant((Const *) node);
        case T_Param:
            return place_of_parameter(walk, (Param *) node);
        case T_NextValueExpr:
            return draw_from(walk, ((NextValueExpr *) node)->seqid);
        case T_SQLValueFunction:
            return ((SQLValueFunction *) node)->op == SVFOP_CURRENT_TIMESTAMP ||
                           ((SQLValueFunction *) node)->op == SVFOP_LOCALTIMESTAMP
                       ? the_clock
                       : place_of_other(walk, node);
        case T_FuncExpr:
            return place_of_call(walk, (FuncExpr *) node);
        case T_OpExpr:
        case T_DistinctExpr:
            return place_of_comparison(walk, node, ((OpExpr *) node)->opno,
                                       ((OpExpr *) node)->args);
        case T_ScalarArrayOpExpr:
            return place_of_comparison(walk, node, ((ScalarArrayOpExpr *) node)->opno,
                                       ((ScalarArrayOpExpr *) node)->args);
        case T_SubLink:
            return place_of_sublink(walk, (SubLink *) node);
        case T_NullTest:
            place_of(walk, (Node *) ((NullTest *) node)->arg);
            return felt;
        case T_Aggref:
            return place_of_aggregate(walk, (Aggref *) node);
        default:
            return place_of_other(walk, node);
    }
}

/* A step says the same in run after run, and the client needs to hear it once in a search. */
static bool
is_news(const StringInfoData *words, const char *source)
{
    static HTAB *told;
    static uint64 told_in;
    int step = statement_current_step();
    bool found;

    if (step == 0)
        return true;
    if (!told || told_in != recording->id)
    {
        hash_destroy(told);
        told = NULL;
        told = hash_create("isolate flows", 64,
                           &(HASHCTL){.keysize = sizeof(uint64), .entrysize = sizeof(uint64)},
                           HASH_ELEM | HASH_BLOBS);
        told_in = recording->id;
    }

    uint64 key = hash_bytes_extended(
        (const unsigned char *) words->data, words->len,
        hash_bytes_extended((const unsigned char *) source, (int) strlen(source), step));

    hash_search(told, &key, HASH_ENTER, &found);
    return !found;
}

static void
tell(const Walk *walk, const char *source)
{
    if (walk->out.len > 0 && is_news(&walk->out, source ? source : ""))
        ereport(INFO, (errcode(ERRCODE_SUCCESSFUL_COMPLETION),
                       errmsg_internal(FLOWS_NOTICE "%s", walk->out.data), errhidecontext(true)));
}

void
flow_report_query(Query *query, const char *source)
{
    Walk walk = {.is_nested = source != debug_query_string,
                 .checks_foreign_key =
                     InNoForceRLSOperation() && source && strstr(source, " OPERATOR(")};

    initStringInfo(&walk.out);
    walk_query(&walk, query);

    /* A function may take the first of its rows, or loop over them. */
    if (walk.is_nested && query->rtable && (!query->hasAggs || query->groupClause))
        join(&walk, row_order, felt);

    Place target = walk.is_nested ? trigger_target_of(source) : NULL;

    if (target)
        join(&walk, output_place(&walk, query, 1), target);
    else if (walk.is_nested)
        feel_outputs(&walk, query);
    else
        for (int i = 1; i <= list_length(outputs_of(query)); i++)
            join(&walk, output_place(&walk, query, i), psprintf("%c.%d", PLACE_RESULT, i));
    tell(&walk, source);
}

void
flow_report_utility(const Node *command, const char *source)
{
    Walk walk = {.is_nested = source != debug_query_string};

    initStringInfo(&walk.out);
    switch (nodeTag(command))
    {
        case T_CallStmt: /* its arguments are not planned */
            feel((Node *) ((const CallStmt *) command)->funcexpr, &walk);
            break;
        case T_ConstraintsSetStmt:
        case T_DiscardStmt:
        case T_DoStmt:
        case T_LockStmt:
        case T_TransactionStmt:
        case T_VariableSetStmt:
        case T_VariableShowStmt:
            break;
        default:
            join(&walk, everywhere, felt);
    }
    tell(&walk, source);
}
