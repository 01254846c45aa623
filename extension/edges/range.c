#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "edges/range.h"

/* Not so a domain over one. */
static bool
is_integer(Oid type)
{
    return type == INT4OID || type == INT8OID || type == INT2OID;
}

/* A date and a timestamp count in different units, and may differ by a time zone. */
static bool
compare_as_integers(Oid a, Oid b)
{
    return (is_integer(a) && is_integer(b)) ||
           (a == b && (a == TIMESTAMPTZOID || a == TIMESTAMPOID || a == DATEOID));
}

/* As the column stands to the value.  Built-in operators never change, so each is looked up once.
 */
static int
strategy_of(const TermEntry *term)
{
    static uint8 known[FirstGenbkiObjectId]; /* one more than the strategy */

    if (term->opno >= lengthof(known))
        return InvalidStrategy;
    if (unlikely(known[term->opno] == 0))
    {
        Oid family = lookup_type_cache(term->column_type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;

        known[term->opno] = get_op_opfamily_strategy(term->opno, family) + 1;
    }

    int strategy = known[term->opno] - 1;

    return strategy != InvalidStrategy && term->reversed && term->kind == TERM_COMPARISON
               ? BTMaxStrategyNumber + 1 - strategy
               : strategy;
}

bool
range_takes(const Range *range, const TermEntry *term)
{
    return (term->kind == TERM_COMPARISON || term->kind == TERM_BOUND) &&
           (range->column == 0 || range->column == term->column) &&
           compare_as_integers(term->column_type, term->value_type) &&
           strategy_of(term) != InvalidStrategy;
}

/* < is taken for <=, as a bound needs. */
void
range_narrow(Range *range, const TermEntry *term, Datum value)
{
    int strategy = strategy_of(term);
    int64 number = range_number(term->value_type, value);

    range->column = term->column;
    range->type = term->column_type;
    if (strategy >= BTEqualStrategyNumber)
        range->least = Max(range->least, number);
    if (strategy <= BTEqualStrategyNumber)
        range->greatest = Min(range->greatest, number);
}
