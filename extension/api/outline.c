/*
 * The outline of SQL by the server's own parser, as JSON: see client/sql/outline.h for its
 * members.  The client declares this in its scratch database.  Nothing is looked up or run.
 *
 * A raw parse tree says where each node starts, and never where one ends.  So a part of the text
 * is given by the "first" and the "last" of the places inside it, and the client finds its ends.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "compat.h"

SQL_FUNCTION(isolate_parse_outline);

/* What is inside a node. */
typedef struct Contents
{
    int first;
    int last;
    List *columns; /* ColumnRef */
    List *calls;   /* FuncCall */
    bool has_parameter;
    bool has_subquery;
} Contents;

typedef struct Writer
{
    StringInfo out;
    List *ctes; /* the names that mean a WITH query here */
    int depth;
    bool in_set; /* the query above is a UNION, INTERSECT or EXCEPT */
} Writer;

static void
note_place(Contents *contents, int place)
{
    if (place < 0)
        return;
    contents->first = Min(contents->first, place);
    contents->last = Max(contents->last, place);
}

static bool
survey(Node *node, void *argument)
{
    Contents *contents = argument;

    if (!node || IsA(node, WithClause))
        return false;
    if (!IsA(node, List))
        note_place(contents, exprLocation(node));
    if (IsA(node, NullTest))
        note_place(contents, ((NullTest *) node)->location);
    if (IsA(node, BooleanTest))
        note_place(contents, ((BooleanTest *) node)->location);
    if (IsA(node, ColumnRef))
        contents->columns = lappend(contents->columns, node);
    if (IsA(node, FuncCall))
        contents->calls = lappend(contents->calls, node);
    contents->has_parameter |= IsA(node, ParamRef);
    contents->has_subquery |= IsA(node, SubLink);
    return raw_expression_tree_walker(node, survey, contents);
}

/* Starts an item of an array, or with a name a member of an object. */
static void
put(StringInfo out, const char *name, const char *json)
{
    if (!strchr("[{ ", out->data[out->len - 1]))
        appendStringInfoChar(out, ',');
    if (name)
        appendStringInfo(out, "\"%s\": ", name);
    appendStringInfoString(out, json);
}

static void
put_text(StringInfo out, const char *name, const char *text)
{
    if (!text)
        return;
    put(out, name, "");
    escape_json(out, text);
}

static void
put_number(StringInfo out, const char *name, int number)
{
    put(out, name, psprintf("%d", number));
}

static void
put_flag(StringInfo out, const char *name, bool flag)
{
    if (flag)
        put(out, name, "true");
}

/* The name so many from the end of a dotted one; NULL for a star, or if there is none. */
static const char *
name_part(const List *names, int from_end)
{
    Node *part =
        list_length(names) > from_end ? list_nth(names, list_length(names) - 1 - from_end) : NULL;

    return part && IsA(part, String) ? strVal(part) : NULL;
}

static Contents
put_extent(StringInfo out, Node *node)
{
    Contents contents = {INT_MAX, -1};

    survey(node, &contents);
    put_number(out, "first", Min(contents.first, Max(contents.last, 0)));
    put_number(out, "last", Max(contents.last, 0));
    return contents;
}

static void
put_contents(StringInfo out, const Contents *contents)
{
    ListCell *cell;

    put(out, "columns", "[");
    foreach(cell, contents->columns)
    {
        const ColumnRef *column = lfirst(cell);

        put(out, NULL, "{");
        put_number(out, "at", column->location);
        put_number(out, "parts", list_length(column->fields));
        put_text(out, "name", name_part(column->fields, 0));
        put_text(out, "qualifier", name_part(column->fields, 1));
        appendStringInfoChar(out, '}');
    }
    appendStringInfoChar(out, ']');
    put(out, "calls", "[");
    foreach(cell, contents->calls)
        put_text(out, NULL, name_part(lfirst_node(FuncCall, cell)->funcname, 0));
    appendStringInfoChar(out, ']');
    put_flag(out, "has_parameter", contents->has_parameter);
    put_flag(out, "has_subquery", contents->has_subquery);
}

/* The right side of a comparison, or NULL.  "x IN (y)" is "x = y". */
static Node *
right_side(const Node *node)
{
    const A_Expr *operation = IsA(node, A_Expr) ? (const A_Expr *) node : NULL;

    if (operation && operation->kind == AEXPR_IN && IsA(operation->rexpr, List) &&
        list_length((List *) operation->rexpr) == 1)
        return linitial((List *) operation->rexpr);
    return operation && operation->kind == AEXPR_OP && operation->lexpr ? operation->rexpr : NULL;
}

static void
put_term(StringInfo out, const char *member, Node *node, const char *name, int limit)
{
    Node *bare = node;

    put(out, member, "{");

    Contents contents = put_extent(out, node);

    put_contents(out, &contents);
    put_text(out, "name", name);
    if (limit > 0)
        put_number(out, "limit", limit);
    while (IsA(bare, TypeCast))
        bare = ((TypeCast *) bare)->arg;
    put_flag(out, "is_column", IsA(bare, ColumnRef));
    put_flag(out, "is_default", IsA(bare, SetToDefault));
    put_flag(out, "is_or", IsA(node, BoolExpr) && ((BoolExpr *) node)->boolop == OR_EXPR);
    put_flag(out, "is_in", IsA(node, SubLink) && ((SubLink *) node)->subLinkType == ANY_SUBLINK);
    if (!member && right_side(node))
    {
        const A_Expr *operation = (const A_Expr *) node;

        put_text(out, "operator", name_part(operation->name, 0));
        put_term(out, "left", operation->lexpr, NULL, operation->location);
        put_term(out, "right", right_side(node), NULL, 0);
    }
    appendStringInfoChar(out, '}');
}

static void
put_conjuncts(StringInfo out, Node *node)
{
    ListCell *cell;

    check_stack_depth();
    if (!IsA(node, BoolExpr) || ((BoolExpr *) node)->boolop != AND_EXPR)
        put_term(out, NULL, node, NULL, 0);
    else
        foreach(cell, ((BoolExpr *) node)->args)
            put_conjuncts(out, lfirst(cell));
}

static void
put_where(StringInfo out, Node *where)
{
    if (!where || IsA(where, CurrentOfExpr))
        return;
    put_term(out, "where", where, NULL, 0);
    put(out, "conditions", "[");
    put_conjuncts(out, where);
    appendStringInfoChar(out, ']');
}

/* The values are ResTargets or bare expressions.  The names, if any, are ResTargets. */
static void
put_targets(StringInfo out, const List *values, const List *names)
{
    ListCell *cell;

    put(out, "targets", "[");
    foreach(cell, values)
    {
        Node *value = lfirst(cell);
        const ResTarget *target = IsA(value, ResTarget) ? (ResTarget *) value : NULL;
        const ResTarget *named = names && foreach_current_index(cell) < list_length(names)
                                     ? list_nth(names, foreach_current_index(cell))
                                     : target;

        put_term(out, NULL, target ? target->val : value, named ? named->name : NULL, 0);
    }
    appendStringInfoChar(out, ']');
}

static void
put_source(const Writer *writer, const Node *node)
{
    StringInfo out = writer->out;
    const RangeVar *table = IsA(node, RangeVar) ? (const RangeVar *) node : NULL;

    check_stack_depth();
    if (IsA(node, JoinExpr))
    {
        put_source(writer, ((const JoinExpr *) node)->larg);
        put_source(writer, ((const JoinExpr *) node)->rarg);
        return;
    }
    put(out, NULL, "{");
    if (table && (table->schemaname || !list_member(writer->ctes, makeString(table->relname))))
    {
        put_number(out, "at", table->location);
        put_number(out, "parts", 1 + (table->schemaname != NULL) + (table->catalogname != NULL));
        put_text(out, "schema", table->schemaname);
        put_text(out, "name", table->relname);
        put_text(out, "alias", table->alias ? table->alias->aliasname : table->relname);
        put_text(out, "quoted_alias",
                 table->alias ? quote_identifier(table->alias->aliasname) : NULL);
    }
    appendStringInfoChar(out, '}');
}

/* Leaves the query's object open. */
static void
begin_query(const Writer *writer, const char *kind, Node *node, RangeVar *target, const List *from,
            Node *where)
{
    StringInfo out = writer->out;
    Writer outside = {out};
    ListCell *cell;

    put(out, NULL, "{");
    put_text(out, "kind", kind);
    put_number(out, "depth", writer->depth);
    put_extent(out, node);
    put(out, "sources", "[");
    if (target)
        put_source(&outside, (Node *) target);
    foreach(cell, from)
        put_source(writer, lfirst(cell));
    appendStringInfoChar(out, ']');
    put_where(out, where);
}

static void
put_select(const Writer *writer, SelectStmt *select)
{
    begin_query(writer, "select", (Node *) select, NULL, select->fromClause, select->whereClause);
    put_targets(writer->out, select->targetList, NIL);
    put_flag(writer->out, "is_locking", select->lockingClause != NIL);
    put_flag(writer->out, "is_limited", select->limitCount || select->limitOffset);
    put_flag(writer->out, "is_grouped",
             select->groupClause || select->distinctClause || select->havingClause ||
                 writer->in_set);
}

static void
put_insert(const Writer *writer, InsertStmt *insert)
{
    const SelectStmt *rows = (const SelectStmt *) insert->selectStmt;

    begin_query(writer, "insert", (Node *) insert, insert->relation, NIL, NULL);
    if (rows)
        put_targets(writer->out, rows->valuesLists ? linitial(rows->valuesLists) : rows->targetList,
                    insert->cols);
    put_number(writer->out, "rows", rows ? list_length(rows->valuesLists) : 0);
    if (insert->onConflictClause)
        put_text(writer->out, "on_conflict",
                 insert->onConflictClause->action == ONCONFLICT_NOTHING ? "nothing" : "update");
}

static void
put_merge(const Writer *writer, MergeStmt *merge)
{
    StringInfo out = writer->out;
    ListCell *cell;

    begin_query(writer, "merge", (Node *) merge, merge->relation, list_make1(merge->sourceRelation),
                merge->joinCondition);
    put(out, "actions", "[");
    foreach(cell, merge->mergeWhenClauses)
    {
        const MergeWhenClause *action = lfirst(cell);
        bool inserts = action->commandType == CMD_INSERT;

        put(out, NULL, "{");
        if (!action->condition && (inserts || action->commandType == CMD_UPDATE))
            put_text(out, "kind", inserts ? "insert" : "update");
        put_targets(out, inserts ? action->values : action->targetList, action->targetList);
        appendStringInfoChar(out, '}');
    }
    appendStringInfoChar(out, ']');
}

static bool
is_query(const Node *node)
{
    return IsA(node, SelectStmt) || IsA(node, InsertStmt) || IsA(node, UpdateStmt) ||
           IsA(node, DeleteStmt) || IsA(node, MergeStmt);
}

static const WithClause *
with_clause(const Node *node)
{
    return IsA(node, SelectStmt)   ? ((const SelectStmt *) node)->withClause
           : IsA(node, InsertStmt) ? ((const InsertStmt *) node)->withClause
           : IsA(node, UpdateStmt) ? ((const UpdateStmt *) node)->withClause
           : IsA(node, DeleteStmt) ? ((const DeleteStmt *) node)->withClause
                                   : ((const MergeStmt *) node)->withClause;
}

static void
put_query(const Writer *writer, Node *node)
{
    UpdateStmt *update = (UpdateStmt *) node;
    DeleteStmt *deletion = (DeleteStmt *) node;

    if (IsA(node, SelectStmt))
        put_select(writer, (SelectStmt *) node);
    else if (IsA(node, InsertStmt))
        put_insert(writer, (InsertStmt *) node);
    else if (IsA(node, MergeStmt))
        put_merge(writer, (MergeStmt *) node);
    else if (IsA(node, DeleteStmt))
        begin_query(writer, "delete", node, deletion->relation, deletion->usingClause,
                    deletion->whereClause);
    else
    {
        begin_query(writer, "update", node, update->relation, update->fromClause,
                    update->whereClause);
        put_targets(writer->out, update->targetList, NIL);
    }
    appendStringInfoChar(writer->out, '}');
}

/* Writes each query in the node, the outer ones first. */
static bool
put_queries(Node *node, void *argument)
{
    Writer inner = *(Writer *) argument;
    ListCell *cell;

    if (!node)
        return false;
    if (is_query(node))
    {
        inner.ctes = list_copy(inner.ctes);
        foreach(cell, with_clause(node) ? with_clause(node)->ctes : NIL)
            inner.ctes =
                lappend(inner.ctes, makeString(lfirst_node(CommonTableExpr, cell)->ctename));
        put_query(&inner, node);
        inner.depth++;
        inner.in_set = IsA(node, SelectStmt) && ((SelectStmt *) node)->op != SETOP_NONE;
    }
    return raw_expression_tree_walker(node, put_queries, &inner);
}

/* (sql text, form int): 0 for statements, 1 for an expression of PL/pgSQL, 2 for its assignment. */
Datum
isolate_parse_outline(PG_FUNCTION_ARGS)
{
    int form = PG_GETARG_INT32(1);
    RawParseMode mode = form == 0   ? RAW_PARSE_DEFAULT
                        : form == 1 ? RAW_PARSE_PLPGSQL_EXPR
                                    : RAW_PARSE_PLPGSQL_ASSIGN1;
    Writer writer = {makeStringInfo()};
    ListCell *cell;

    appendStringInfoChar(writer.out, '[');
    foreach(cell, raw_parser(text_to_cstring(PG_GETARG_TEXT_PP(0)), mode))
    {
        Node *statement = lfirst_node(RawStmt, cell)->stmt;

        if (is_query(statement) || IsA(statement, PLAssignStmt))
            put_queries(statement, &writer);
    }
    appendStringInfoChar(writer.out, ']');
    PG_RETURN_TEXT_P(cstring_to_text(writer.out->data));
}
