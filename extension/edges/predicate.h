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
    const Choice *list;     /* if that is a list of values for a column; or a join's keys */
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

/* A run of terms in an event's tail. */
typedef struct Terms
{
    const char *start;
    Size size;
} Terms;

static inline Terms
terms_of_keys(const KeysEvent *event)
{
    return event ? (Terms){EVENT_TAIL(event), event->event.size - MAXALIGN(sizeof(*event))}
                 : (Terms){""};
}

/* From a ReadEvent, a KeysEvent and a RowsEvent.  Allocates in the current context. */
extern void predicate_load(Predicate *predicate, const Shape *shape, Terms conjuncts,
                           Terms join_keys, Terms bound);

/* Quicker: a conjunct that would have to be compiled is widened, and its columns are unknown. */
extern void predicate_load_comparisons(Predicate *predicate, Terms conjuncts, Terms join_keys);

/*
 * The rows that would clash with this image under the key.  Returns false if
 * none can, as when the key is null.
 */
extern bool predicate_for_key(Predicate *predicate, const Key *key, const Image *image);

extern Truth predicate_matches(const Predicate *predicate, const Image *image);

#endif
