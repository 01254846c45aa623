#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "edges/predicate.h"
#include "history/shape.h"
#include "log/tree.h"

static void
add_term(Predicate *predicate, Term term)
{
    Size size = (predicate->nterms + 1) * sizeof(Term);
    ListCell *cell;

    predicate->terms = predicate->terms ? repalloc(predicate->terms, size) : palloc(size);
    predicate->terms[predicate->nterms++] = term;
    if (term.kind != TERM_BOUND)
        predicate->nconjuncts++;
    if (!term.expression)
        predicate->columns = bms_add_member(predicate->columns, term.column);
    else
        foreach(cell, term.expression->columns)
            predicate->columns =
                bms_add_member(predicate->columns, Max(((Var *) lfirst(cell))->varattno, 0));
    predicate->widened |=
        (term.op && !term.op->usable) || (term.expression && !term.expression->state);
}

/* Comparisons and lists can be looked up, and need not be compiled to be tried. */
static void
add_tree(Predicate *predicate, Expr *tree, bool compile)
{
    Expression *expression = compile ? expression_compile(tree) : NULL;
    const Choice *choice = choice_of(tree, expression && expression->state);

    if (choice && !choice->is_list)
        add_term(predicate, (Term){.kind = TERM_COMPARISON,
                                   .column = choice->column->varattno,
                                   .column_type = choice->column->vartype,
                                   .op = choice->op,
                                   .collation = choice->collation,
                                   .value_type = choice->value_type,
                                   .value = choice->values[0],
                                   .reversed = choice->reversed});
    else if (expression)
        add_term(predicate, (Term){TERM_EXPRESSION, .expression = expression, .list = choice});
    else if (choice && choice->op->never_fails)
        add_term(predicate, (Term){TERM_EXPRESSION, choice->column->varattno,
                                   choice->column->vartype, .list = choice});
    else
        predicate->widened = predicate->skips_expressions = true;
}

static void
load_terms(Predicate *predicate, const char *cursor, Size size, bool compile)
{
    for (const char *end = cursor + size; cursor < end;)
    {
        const TermEntry *entry = tail_take(&cursor, sizeof(TermEntry));
        Term term = {.kind = entry->kind,
                     .column = entry->column,
                     .column_type = entry->column_type,
                     .collation = entry->collation,
                     .value_type = entry->value_type,
                     .reversed = entry->reversed};

        if (term.kind == TERM_WIDENED)
        {
            predicate->widened = predicate->has_hidden_term = true;
            predicate->columns = bms_join(predicate->columns, tail_take_columns(&cursor));
            continue;
        }
        if (term.kind == TERM_EXPRESSION)
        {
            add_tree(predicate, (Expr *) tail_take_tree(&cursor), compile);
            continue;
        }
        term.op = comparison_for(entry->opno);
        term.value = tail_take_value(&cursor, &term.isnull);
        add_term(predicate, term);
    }
}

void
predicate_load(Predicate *predicate, const Shape *shape, const char *conjuncts, Size size,
               const char *bound, Size bound_size)
{
    Bitmapset *keys = NULL;

    load_terms(predicate, conjuncts, size, true);
    if (bound_size == 0)
        return;
    load_terms(predicate, bound, bound_size, true);
    for (int i = predicate->nconjuncts; i < predicate->nterms; i++)
        if (!predicate->terms[i].isnull)
            keys = bms_add_member(keys, predicate->terms[i].column);
    predicate->bound_is_total = shape_is_unique_on(shape, keys);
    bms_free(keys);
}

void
predicate_load_comparisons(Predicate *predicate, const char *conjuncts, Size size)
{
    load_terms(predicate, conjuncts, size, false);
}

/* The value that a term compares with its own.  Returns false if it is unknown. */
static bool
operand(const Term *term, const Image *image, Datum *value, bool *isnull)
{
    if (term->expression)
        return expression_evaluate(term->expression, image, value, isnull);
    if (!image_has_column(image, term->column, term->column_type))
        return false;
    *value = image_value(image, term->column, isnull);
    return true;
}

static Truth
compare(const Term *term, Datum left, Datum right)
{
    bool result;

    if (!comparison_call(term->op, term->collation, left, right, &result))
        return TRUTH_MAYBE;
    return result ? TRUTH_YES : TRUTH_NO;
}

static Truth
is_in_list(const Choice *list, Datum value)
{
    for (int i = 0; i < list->count; i++)
    {
        bool equal;

        CHECK_FOR_INTERRUPTS();
        if (!comparison_call(list->op, list->collation, value, list->values[i], &equal))
            return TRUTH_MAYBE;
        if (equal)
            return TRUTH_YES;
    }
    return TRUTH_NO;
}

static Truth
conjunct_holds(const Term *term, const Image *image)
{
    Datum value;
    bool isnull;

    if (!operand(term, image, &value, &isnull))
        return TRUTH_MAYBE;
    if (term->list && !term->expression)
        return isnull ? TRUTH_NO : is_in_list(term->list, value);
    if (term->kind == TERM_EXPRESSION)
        return !isnull && DatumGetBool(value) ? TRUTH_YES : TRUTH_NO;

    /* Only a key under NULLS NOT DISTINCT has a null of its own. */
    if (isnull || term->isnull)
        return isnull && term->isnull ? TRUTH_YES : TRUTH_NO;
    return term->reversed ? compare(term, term->value, value) : compare(term, value, term->value);
}

static Truth
within_bound(const Predicate *predicate, const Image *image)
{
    for (int i = predicate->nconjuncts; i < predicate->nterms; i++)
    {
        const Term *key = &predicate->terms[i];
        Datum value;
        bool isnull;

        if (!operand(key, image, &value, &isnull))
            return TRUTH_MAYBE;
        if (isnull != key->isnull)
            return isnull == key->reversed ? TRUTH_YES : TRUTH_NO;
        if (isnull)
            continue;

        Truth before = compare(key, value, key->value);

        if (before != TRUTH_NO)
            return before;

        Truth after = compare(key, key->value, value);

        if (after != TRUTH_NO)
            return after == TRUTH_YES ? TRUTH_NO : TRUTH_MAYBE;
    }
    return predicate->bound_is_total ? TRUTH_YES : TRUTH_MAYBE;
}

Truth
predicate_matches(const Predicate *predicate, const Image *image)
{
    if (!image_exists(image))
        return TRUTH_NO;

    Truth truth = predicate->widened || !image->tuple ? TRUTH_MAYBE : TRUTH_YES;

    for (int i = 0; i < predicate->nconjuncts && truth != TRUTH_NO; i++)
    {
        Truth holds = conjunct_holds(&predicate->terms[i], image);

        truth = Min(truth, holds);
    }
    if (truth != TRUTH_NO && predicate->nterms > predicate->nconjuncts)
    {
        Truth within = within_bound(predicate, image);

        truth = Min(truth, within);
    }
    expression_free_values();
    return truth;
}

/* Keys are checked row after row, so their expressions are compiled once. */
static Expression *
key_expression(const Key *key, Expr *tree)
{
    void **slot = map_slot(&history->compiled, KEY_OF(key), KEY_OF(tree));

    if (!*slot)
        *slot = expression_compile(tree);
    return *slot;
}

static Datum
copy_computed(Datum value, Oid type)
{
    int16 length;
    bool byval;

    get_typlenbyval(type, &length, &byval);
    return datumCopy(value, byval, length);
}

bool
predicate_for_key(Predicate *predicate, const Key *key, const Image *image)
{
    if (key->predicate)
    {
        Term partial = {TERM_EXPRESSION, .expression = key_expression(key, key->predicate)};

        if (conjunct_holds(&partial, image) == TRUTH_NO)
            return false;
        add_term(predicate, partial);
    }
    for (int i = 0; i < list_length(key->operators); i++)
    {
        Expr *part = list_nth(key->expressions, i);
        Term term = {.kind = TERM_COMPARISON,
                     .column_type = exprType((Node *) part),
                     .op = comparison_for(list_nth_oid(key->operators, i)),
                     .collation = list_nth_oid(key->collations, i),
                     .value_type = exprType((Node *) part)};

        if (IsA(part, Var))
            term.column = ((Var *) part)->varattno;
        else
            term.expression = key_expression(key, part);
        if (!operand(&term, image, &term.value, &term.isnull))
        {
            predicate->widened = true;
            continue;
        }
        if (term.isnull && !key->index->nulls_equal)
            return false;
        if (term.expression && !term.isnull)
            term.value = copy_computed(term.value, term.value_type);
        add_term(predicate, term);
    }
    predicate->columns = bms_add_members(predicate->columns, key->columns);
    return true;
}
