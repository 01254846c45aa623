/*
 * Evaluating a read's predicate on versions that the read never met.
 */
#ifndef ISOLATE_EDGES_PREDICATE_H
#define ISOLATE_EDGES_PREDICATE_H

#include "edges/choice.h"
#include "history/history.h"

/* Ordered, so that the lesser of two is their conjunction. */
typedef enum Truth
{
    TRUTH_NO,
    TRUTH_MAYBE,
    TRUTH_YES
} Truth;

typedef struct Term
{
    TermKind kind;
    AttrNumber column; /* 0 if "expression" takes its place */
    Oid column_type;
    Expression *expression; /* all of a TERM_EXPRESSION */
    const Choice *list;     /* if that is a list of values for a column */
    const Comparison *op;
    Oid collation;
    Oid value_type;
    Datum value;
    bool isnull;
    bool reversed;
} Term;

typedef struct Predicate
{
    Term *terms; /* the conjuncts, then the keys of the bound */
    int nconjuncts;
    int nterms;
    bool widened;
    bool has_hidden_term; /* which capture could not keep */
    bool skips_expressions;
    bool bound_is_total; /* only the last row itself ties with it */
    Bitmapset *columns;  /* all that it turns on, those of widened conjuncts too */
} Predicate;

/* From the terms in a ReadEvent and a RowsEvent.  Allocates in the current context. */
extern void predicate_load(Predicate *predicate, const Shape *shape, const char *conjuncts,
                           Size size, const char *bound, Size bound_size);

/* Quicker: a conjunct that would have to be compiled is widened, and its columns are unknown. */
extern void predicate_load_comparisons(Predicate *predicate, const char *conjuncts, Size size);

/*
 * The rows that would clash with this image under the key.  Returns false if
 * none can, as when the key is null.
 */
extern bool predicate_for_key(Predicate *predicate, const Key *key, const Image *image);

extern Truth predicate_matches(const Predicate *predicate, const Image *image);

#endif
