#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "nodes/plannodes.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "common/phrases.h"
#include "explain/describe.h"
#include "explain/fold.h"
#include "explain/normalise.h"
#include "edges/probe.h"
#include "history/shape.h"
#include "history/shield.h"

#define KEYLESS_COLUMNS 4

bool describe_redacts;

const char *const outcome_names[] = {[OUTCOME_OPEN] = "open",
                                     [OUTCOME_PREPARED] = "prepared",
                                     [OUTCOME_COMMITTED] = "committed",
                                     [OUTCOME_ABORTED] = "aborted"};

const char *const isolation_names[] = {[XACT_READ_UNCOMMITTED] = "read uncommitted",
                                       [XACT_READ_COMMITTED] = "read committed",
                                       [XACT_REPEATABLE_READ] = "repeatable read",
                                       [XACT_SERIALIZABLE] = "serializable"};

typedef struct Output
{
    Oid type;
    Datum value;
    char *text;
    bool bare; /* it needs no quotes */
} Output;

static void
run_output(void *argument)
{
    Output *output = argument;
    Oid function;
    bool varlena;
    TYPCATEGORY category = TypeCategory(output->type);

    getTypeOutputInfo(output->type, &function, &varlena);
    output->text = OidOutputFunctionCall(function, output->value);
    output->bare = category == TYPCATEGORY_NUMERIC || category == TYPCATEGORY_BOOLEAN;
}

static Output
output_of(Oid type, Datum value)
{
    Output output = {type, value, "?", true};

    /* A built-in type cannot have been dropped, though a record's own type can. */
    if (type < FirstGenbkiObjectId && type != RECORDOID && type != RECORDARRAYOID)
        run_output(&output);
    else
        shielded(run_output, &output);
    return output;
}

static char *
describe_datum(Oid type, Datum value)
{
    return output_of(type, value).text;
}

static Oid
type_of(const Image *image, AttrNumber column)
{
    return TupleDescAttr(image->shape->columns, column - 1)->atttypid;
}

static char *
describe_value(const Image *image, AttrNumber column)
{
    bool isnull;
    Datum value = image_value(image, column, &isnull);

    return isnull ? NULL : describe_datum(type_of(image, column), value);
}

List *
describe_values(const Image *image)
{
    Bitmapset *columns = describe_live_columns(image->shape);
    List *values = NIL;

    for (int column = 0; (column = bms_next_member(columns, column)) > 0;)
        values = lappend(values, describe_value(image, (AttrNumber) column));
    return values;
}

List *
describe_parameters(const Statement *statement, List **types)
{
    const char *cursor = statement->parameters;
    List *texts = NIL;

    for (int i = 0; i < statement->event->nparameters; i++)
    {
        Oid type = *(const Oid *) tail_take(&cursor, sizeof(Oid));
        bool isnull;
        Datum value = tail_take_value(&cursor, &isnull);

        texts = lappend(texts, isnull ? NULL : describe_datum(type, value));
        if (types)
            *types = lappend(*types, format_type_extended(type, -1,
                                                          FORMAT_TYPE_TYPEMOD_GIVEN |
                                                              FORMAT_TYPE_ALLOW_INVALID |
                                                              FORMAT_TYPE_INVALID_AS_NULL));
    }
    return texts;
}

char *
describe_sql(const char *sql, int width)
{
    return describe_briefly(describe_redacts ? sql_normalise(sql) : sql, width);
}

char *
describe_statement(const char *sql, int width)
{
    if (!describe_redacts && pg_mbstrlen(sql) <= width)
        return describe_briefly(sql, width);
    return describe_briefly(sql_fold(sql_normalise(sql)), MAX_TEXT_BYTES);
}

char *
describe_briefly(const char *text, int width)
{
    int length = (int) strlen(text);
    int valid = pg_encoding_verifymbstr(GetDatabaseEncoding(), text, length);
    int kept = pg_mbcharcliplen(text, valid, width);
    StringInfoData out;

    /* SQL_ASCII takes each byte for a character, but mostly holds UTF-8. */
    if (GetDatabaseEncoding() == PG_SQL_ASCII &&
        pg_encoding_verifymbstr(PG_UTF8, text, length) > kept)
        kept = pg_encoding_mbcliplen(PG_UTF8, text, length, kept);
    initStringInfo(&out);
    for (int i = 0; i < kept; i++)
        if (text[i] == '\n' || text[i] == '\t' || text[i] == '\r')
            appendStringInfoChar(&out, ' ');
        else if ((unsigned char) text[i] < ' ' || text[i] == '\x7f')
            appendStringInfo(&out, "\\x%02x", text[i]);
        else
            appendStringInfoChar(&out, text[i]);
    if (kept < length)
        appendStringInfoString(&out, "...");
    return out.data;
}

static char *
literal(Oid type, Datum value, bool isnull)
{
    if (describe_redacts)
        return "?";
    if (isnull)
        return "null";
    if (type == BOOLOID)
        return DatumGetBool(value) ? "true" : "false";

    Output output = output_of(type, value);
    char *brief = describe_briefly(output.text, VALUE_WIDTH);

    return output.bare ? brief : psprintf("'%s'", brief);
}

char *
describe_literal(const Image *image, AttrNumber column)
{
    bool isnull;

    if (!image_has_column(image, column, InvalidOid))
        return "?";

    Datum value = image_value(image, column, &isnull);

    return literal(type_of(image, column), value, isnull);
}

Bitmapset *
describe_live_columns(const Shape *shape)
{
    Bitmapset *columns = NULL;

    for (int i = 0; i < shape->columns->natts; i++)
        if (!TupleDescAttr(shape->columns, i)->attisdropped)
            columns = bms_add_member(columns, i + 1);
    return columns;
}

Bitmapset *
describe_changed_columns(const Image *before, const Image *after)
{
    Bitmapset *changed = NULL;

    if (!before->tuple || !after->tuple)
        return NULL;
    for (AttrNumber column = 1; column <= (AttrNumber) after->shape->columns->natts; column++)
        if (image_has_column(after, column, InvalidOid) && images_differ_at(before, after, column))
            changed = bms_add_member(changed, column);
    return changed;
}

const char *
describe_column(const Shape *shape, AttrNumber column)
{
    return column > 0 && column <= shape->columns->natts
               ? NameStr(TupleDescAttr(shape->columns, column - 1)->attname)
               : "?";
}

List *
describe_column_names(const Shape *shape, const Bitmapset *columns)
{
    List *names = NIL;

    if (bms_is_member(ANY_COLUMN, columns))
        columns = describe_live_columns(shape);
    for (int column = 0; (column = bms_next_member(columns, column)) > 0;)
        names = lappend(names, pstrdup(describe_column(shape, (AttrNumber) column)));
    return names;
}

static void
separate(StringInfo out, const char *separator)
{
    if (out->len > 0)
        appendStringInfoString(out, separator);
}

char *
describe_assignments(const Image *image, const Bitmapset *columns)
{
    StringInfoData out;
    int told = 0;

    initStringInfo(&out);
    for (int column = 0; (column = bms_next_member(columns, column)) > 0;)
    {
        if (!image_has_column(image, (AttrNumber) column, InvalidOid))
            continue;
        separate(&out, ", ");
        if (told++ == MAX_COLUMNS_TOLD)
        {
            appendStringInfoString(&out, "...");
            break;
        }
        appendStringInfo(&out, "%s = %s", describe_column(image->shape, (AttrNumber) column),
                         describe_literal(image, (AttrNumber) column));
    }
    return out.data;
}

static const Image *
first_image(const Row *row)
{
    vector_foreach(const Version, version, row->versions)
        if (version->after.tuple)
            return &version->after;
    return row->attempted;
}

char *
describe_key(const Row *row)
{
    const Image *image = first_image(row);
    StringInfoData out;

    if (!image || !image->tuple)
        return row == row->table->untouched ? "every other row" : "an unknown row";

    const Key *key = image->shape->identity;
    Bitmapset *live = key ? NULL : describe_live_columns(image->shape);
    int count = key ? list_length(key->expressions) : Min(bms_num_members(live), KEYLESS_COLUMNS);

    initStringInfo(&out);
    for (int i = 0, column = 0; i < count; i++)
    {
        column =
            key ? list_nth_node(Var, key->expressions, i)->varattno : bms_next_member(live, column);

        const char *value = describe_redacts ? "?" : describe_value(image, (AttrNumber) column);

        separate(&out, ", ");
        appendStringInfo(&out, "%s=%s", describe_column(image->shape, (AttrNumber) column),
                         value ? describe_briefly(value, VALUE_WIDTH) : "null");
    }
    return out.data;
}

/* A table with no key has only its first values to name a row by, so that name stays. */
char *
describe_key_at(const Row *row, const Write *write)
{
    const Image *image =
        write && write->row == row ? &(write->first ? write->first : write->latest)->before : NULL;

    if (!image || !image->tuple || !image->shape->identity)
        return describe_key(row);
    return describe_key(&(Row){.table = row->table, .attempted = image});
}

typedef struct Deparse
{
    const Shape *shape;
    const Term *term;
    char *text;
} Deparse;

/* The table may be gone or locked, so its columns are passed off as a VALUES list's. */
static char *
deparse_tree(const Shape *shape, Expr *tree)
{
    RangeTblEntry *entry = makeNode(RangeTblEntry);
    PlannedStmt *statement = makeNode(PlannedStmt);
    List *names = NIL;

    for (AttrNumber column = 1; column <= (AttrNumber) shape->columns->natts; column++)
        names = lappend(names, makeString(pstrdup(describe_column(shape, column))));
    entry->rtekind = RTE_VALUES;
    entry->eref = makeAlias("t", names);
    statement->rtable = list_make1(entry);

    char *text = deparse_expression(
        (Node *) tree, deparse_context_for_plan_tree(statement, list_make1("t")), false, false);

    /* These come in parentheses of their own. */
    if (IsA(tree, OpExpr) || IsA(tree, ScalarArrayOpExpr) || IsA(tree, NullTest) ||
        IsA(tree, BooleanTest))
        text = pnstrdup(text + 1, strlen(text) - 2);
    return describe_sql(text, 3 * VALUE_WIDTH);
}

static void
deparse_term(void *argument)
{
    Deparse *deparse = argument;
    const Term *term = deparse->term;
    const char *subject = term->expression ? deparse_tree(deparse->shape, term->expression->tree)
                                           : describe_column(deparse->shape, term->column);

    if (term->kind == TERM_EXPRESSION)
    {
        deparse->text = pstrdup(subject);
        return;
    }

    if (term->kind == TERM_KEYS)
    {
        deparse->text = psprintf("%s among the join's keys", subject);
        return;
    }

    const char *value = literal(term->value_type, term->value, term->isnull);
    const char *name = term->kind == TERM_BOUND ? "=" : get_opname(term->op->opno);
    bool reversed = term->reversed && term->kind != TERM_BOUND;

    deparse->text = psprintf("%s %s %s", reversed ? value : subject, name ? name : "?",
                             reversed ? subject : value);
}

static bool
is_descending(const Term *key)
{
    const char *name = get_opname(key->op->opno);

    return name && strcmp(name, ">") == 0;
}

/* "id = 1, up to id = 1" would not. */
static bool
bound_says_more(const Predicate *predicate)
{
    Bitmapset *unfixed = NULL;

    for (int i = predicate->nterms - 1; i >= 0; i--)
    {
        const Term *term = &predicate->terms[i];

        if (term->kind == TERM_BOUND)
            unfixed = bms_add_member(unfixed, term->column);
        else if (term->op && term->op->hashable)
            unfixed = bms_del_member(unfixed, term->column);
    }
    return !bms_is_empty(unfixed);
}

char *
describe_predicate(const Read *read)
{
    const Predicate *predicate = &read->probe->predicate;
    StringInfoData out;

    int nterms = bound_says_more(predicate) ? predicate->nterms : predicate->nconjuncts;

    initStringInfo(&out);
    for (int i = 0; i <= nterms; i++)
    {
        if (i == predicate->nconjuncts && predicate->has_hidden_term)
        {
            separate(&out, " and ");
            appendStringInfoString(&out, "...");
        }
        if (i == nterms)
            break;

        Deparse deparse = {read->shape ? read->shape : read->table->shape, &predicate->terms[i],
                           "?"};

        shielded(deparse_term, &deparse);
        separate(&out, i < predicate->nconjuncts ? " and " : ", ");
        if (i == predicate->nconjuncts)
            appendStringInfoString(&out, is_descending(deparse.term) ? "down to " : "up to ");
        appendStringInfoString(&out, deparse.text);
    }
    return out.len > 0 ? out.data : NULL;
}

char *
describe_plan(const Read *scan)
{
    static const char *const names[] = {
        [SCAN_SEQUENTIAL] = "Seq Scan",      [SCAN_SAMPLE] = "Sample Scan",
        [SCAN_INDEX] = "Index Scan",         [SCAN_INDEX_ONLY] = "Index Only Scan",
        [SCAN_BITMAP] = "Bitmap Heap Scan",  [SCAN_TID] = "Tid Scan",
        [SCAN_TID_RANGE] = "Tid Range Scan", [SCAN_COPY] = "COPY",
    };
    const IndexEntry *index = shape_index(scan->shape, scan->event->index);

    if (!index)
        return pstrdup(names[scan->event->method]);
    return psprintf("%s using %s", names[scan->event->method],
                    quote_identifier(NameStr(index->name)));
}
