/*
 * recipe.h
 *    The changes that make up a remedy, and the scenario that they give.
 */
#ifndef ISOLATE_FIX_RECIPE_H
#define ISOLATE_FIX_RECIPE_H

#include "search/execution.h"
#include "sql/rewrite.h"

/* An advisory lock, which each transaction with one of these steps takes first. */
typedef struct AdvisoryLock
{
    char *name;
    Bits steps;
} AdvisoryLock;

/* Steps are given by their indexes in the variant, which has at most EXECUTION_MAX_STEPS. */
typedef struct Recipe
{
    const Scenario *variant; /* borrowed */
    RowLock row_locks[EXECUTION_MAX_STEPS];
    RowLock swap_from; /* wherever the variant has it */
    RowLock swap_to;
    GArray *advisory_locks;  /* AdvisoryLock, in the order in which they are taken */
    gboolean whole_sessions; /* an advisory lock is held from a session's first step to its last */
    gboolean
        early_locks; /* an advisory lock must come before BEGIN, or the snapshot would be older */
    gboolean no_barriers;
    Level level;
    int retries; /* at least */
} Recipe;

extern void recipe_init(Recipe *recipe, const Scenario *variant);
extern void recipe_clear(Recipe *recipe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recipe, recipe_clear)

/* The recipe's advisory lock of that name, which is added if need be. */
extern AdvisoryLock *recipe_advisory_lock(Recipe *recipe, const char *name);

/* A new copy of a step's SQL, as the recipe has it. */
extern char *recipe_sql(const Recipe *recipe, guint step);

/* It owns its text, and borrows its session's name from the variant. */
typedef struct Change
{
    const char *action;  /* "replace", "before" or "after" a step; or "set" */
    const char *session; /* NULL for "set", which is for all */
    int line;
    char *text; /* SQL, or for "set" a line of YAML */
} Change;

/* A new variant with the changes made.  *changes is set to a new array of Change. */
extern Scenario *recipe_apply(const Recipe *recipe, GPtrArray **changes);

#endif
