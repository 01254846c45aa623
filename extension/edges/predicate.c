/*
 * A predicate is tried on row versions that its scan never met, and so on values
 * that the executor never gave it.  A conjunct may fail on one, as a division
 * does on zero, or may need a function that must not be run here.  The answer is
 * then "maybe", which makes an uncertain edge.  Only "no" spares an edge, and one
 * conjunct that says no is enough, so dropping a conjunct never loses an edge.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "edges/predicate.h"
#include "history/shape.h"
#include "log/tree.h"

static void
add_term(Predicate *predicate, Term term)
{
    Size size = (predicate->nterms + 1) * sizeof(Term);

    Assert(term.kind == TERM_BOUND || predicate->nterms == predicate->nconjuncts);
    predicate->terms = predicate->terms ? repalloc(predicate->terms, size) : palloc(size);
    predicate->terms[predicate->nterms++] = term;
    if (term.kind != TERM_BOUND)
        predicate->nconjuncts++;
    if (!term.expression)
        predicate->columns = bms_add_member(predicate->columns, term.column);
    else
        foreach_ptr(Var, var, term.expression->columns)
            predicate->columns = bms_add_member(predicate->columns, Max(var->varattno, 0));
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

/* A scan is right without its keys, so they are dropped if comparing them could fail. */
static void
add_keys(Predicate *predicate, const TermEntry *entry, const char **cursor)
{
    Choice *keys = palloc(sizeof(Choice));
    int count = *(const int *) tail_take(cursor, sizeof(int));
    bool isnull;

    *keys = (Choice){makeVar(1, entry->column, entry->column_type, -1, entry->collation, 0),
                     comparison_for(entry->opno),
                     entry->collation,
                     entry->value_type,
                     entry->reversed,
                     true,
                     palloc(count * sizeof(Datum)),
                     count};
    for (int i = 0; i < count; i++)
        keys->values[i] = tail_take_value(cursor, &isnull);
    if (keys->op->hashable || keys->op->never_fails)
        add_term(predicate, (Term){TERM_KEYS, entry->column, entry->column_type, .list = keys});
}

static void
load_terms(Predicate *predicate, Terms terms, bool compile)
{
    for (const char *cursor = terms.start; cursor < terms.start + terms.size;)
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
        if (term.kind == TERM_KEYS)
        {
            add_keys(predicate, entry, &cursor);
            continue;
        }
        term.op = comparison_for(entry->opno);
        term.value = tail_take_value(&cursor, &term.isnull);
        add_term(predicate, term);
    }
}

void
predicate_load(Predicate *predicate, const Shape *shape, Terms conjuncts, Terms join_keys,
               Terms bound)
{
    Bitmapset *keys = NULL;

    load_terms(predicate, conjuncts, true);
    load_terms(predicate, join_keys, true);
    if (bound.size == 0)
        return;
    load_terms(predicate, bound, true);
    for (int i = predicate->nconjuncts; i < predicate->nterms; i++)
        if (!predicate->terms[i].isnull)
            keys = bms_add_member(keys, predicate->terms[i].column);
    predicate->bound_is_total = shape_is_unique_on(shape, keys);
    bms_free(keys);
}

void
predicate_load_comparisons(Predicate *predicate, Terms conjuncts, Terms join_keys)
{
    load_terms(predicate, conjuncts, false);
    load_terms(predicate, join_keys, false);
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
        Datum operands[] = {value, list->values[i]};
        bool equal;

        CHECK_FOR_INTERRUPTS();
        if (!comparison_call(list->op, list->collation, operands[list->reversed],
                             operands[!list->reversed], &equal))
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
