/*
 * What the server's own parser makes of SQL, for a client that has only a lexer.
 * The client declares this in its scratch database.  Nothing is looked up or run.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "compat.h"

SQL_FUNCTION(isolate_parse_order);

/* An ORDER BY in a subquery, a window or an aggregate promises nothing about the result. */
static List *
sort_keys(const Node *statement)
{
    if (statement && IsA(statement, CopyStmt))
        return sort_keys(((const CopyStmt *) statement)->query);
    return statement && IsA(statement, SelectStmt) ? ((const SelectStmt *) statement)->sortClause
                                                   : NIL;
}

static void
append_key(StringInfo out, const Node *key)
{
    List *names = IsA(key, ColumnRef) ? ((const ColumnRef *) key)->fields : NIL;

    if (IsA(key, A_Const) && IsA(&((const A_Const *) key)->val, Integer))
        appendStringInfo(out, "#%d", ((const A_Const *) key)->val.ival.ival);
    else if (list_length(names) == 1 && IsA(linitial(names), String) &&
             !strpbrk(strVal(linitial(names)), "\t\n"))
        appendStringInfo(out, "=%s", strVal(linitial(names)));
    appendStringInfoChar(out, '\t');
}

/*
 * (sql text) returns a line for each statement, with the keys by which it asks for its rows
 * to be sorted.  A key is "#POSITION", "=NAME", or nothing for an expression; then a tab.
 * The line is "?" if the rows come from a query that an earlier statement gave.
 */
Datum
isolate_parse_order(PG_FUNCTION_ARGS)
{
    StringInfo out = makeStringInfo();
    ListCell *statement;
    ListCell *key;

    foreach(statement, raw_parser(text_to_cstring(PG_GETARG_TEXT_PP(0)), RAW_PARSE_DEFAULT))
    {
        const Node *node = lfirst_node(RawStmt, statement)->stmt;

        if (IsA(node, FetchStmt) || IsA(node, ExecuteStmt))
            appendStringInfoChar(out, '?');
        foreach(key, sort_keys(node))
            append_key(out, lfirst_node(SortBy, key)->node);
        appendStringInfoChar(out, '\n');
    }
    PG_RETURN_TEXT_P(cstring_to_text(out->data));
}
