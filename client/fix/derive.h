/*
 * derive.h
 *    The ways from evidence to recipes.  Each adds to an array every recipe of its kind that
 *    the steps give a place for.  Whether one is a remedy is for its proof alone to say.
 */
#ifndef ISOLATE_FIX_DERIVE_H
#define ISOLATE_FIX_DERIVE_H

#include "fix/evidence.h"
#include "fix/intent.h"
#include "fix/recipe.h"

#define DERIVER(name) void name(GPtrArray *recipes, Subject *subject, const Evidence *evidence)
typedef DERIVER((*Deriver));

/* For an engine with RemedyOps, and for one without. */
extern const Deriver derivers[];
extern const Deriver plain_derivers[];

/* A new array of what the deriver gives, with the retries that the evidence asks for. */
extern GPtrArray *derive(Deriver deriver, Subject *subject, const Evidence *evidence,
                         gboolean retries);

/* Adds a new recipe to the array. */
extern Recipe *derive_add(GPtrArray *recipes, Subject *subject, const char *kind, Rank rank,
                          const char *title);

/* For an object that a recipe makes.  It needs no quotes, and is short enough to be kept whole. */
extern const char *derive_name(Subject *subject, const char *stem, const char *suffix);

/* derive_clock.c */
extern DERIVER(derive_clock);

/* derive_counter.c */
extern DERIVER(derive_counter);

/* derive_waits.c */
extern DERIVER(derive_lower_level);
extern DERIVER(derive_polled_locks);

/* derive_limits.c: a condition that keeps the UPDATE within the invariants, or NULL. */
extern const char *limits_guard(Subject *subject, const Use *write);

/* derive_rows.c */
extern DERIVER(derive_row_locks);
extern DERIVER(derive_lock_modes);
extern void add_row_locks(Recipe *recipe, const Evidence *evidence);

/* The lock that a session needs on rows of the table, as "FOR UPDATE". */
extern const char *row_lock_for(Subject *subject, guint step, const json_t *table);

/* A query that only locks the table's rows that match the filter, which may be NULL. */
extern const char *row_lock_query(Subject *subject, const json_t *table, const char *alias,
                                  const char *filter, gboolean is_one_row, const char *lock);

/* derive_order.c */
extern DERIVER(derive_lock_orders);
extern DERIVER(derive_table_locks);

/* derive_keyed.c */
extern DERIVER(derive_parent_locks);
extern DERIVER(derive_advisory_locks);
extern void add_advisory_lock(Recipe *recipe, const Evidence *evidence, const char *name);

/* derive_updates.c */
extern DERIVER(derive_folded_updates);

/* derive_guards.c */
extern DERIVER(derive_guards);

/* Adds a condition to the WHERE of an UPDATE or a DELETE. */
extern void add_guard(Recipe *recipe, const Use *write, const char *guard);

/* The read's conditions that the write lacks, joined by AND; NULL if there are none. */
extern const char *conditions_missing(Subject *subject, const Use *read, const Use *write);

/* Has the later steps of its work that rest on the write run only if it changed a row. */
extern void add_gates(Recipe *recipe, const Use *write);

/* Finds the next plain UPDATE or DELETE of the table in the read's work. */
extern gboolean find_write_after(Subject *subject, const Use *read, Use *write);

/* Whether no later step could use what this one read. */
extern gboolean result_is_unused(const Scenario *variant, guint step);

/* derive_plain.c */
extern DERIVER(derive_plain_locks);

/* derive_unique.c */
extern DERIVER(derive_constraints);

/* derive_conflicts.c */
extern DERIVER(derive_conflict_clauses);

/*
 * Has each INSERT that follows the lookup in its work give way to a row that is there, with this
 * text after ON CONFLICT.  Returns FALSE if there is none.
 */
extern gboolean handle_conflicts(Recipe *recipe, const Use *lookup, const char *target);

#endif
