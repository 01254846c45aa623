/*
 * recipe.h
 *    The edits that make up a remedy.  Every kind of remedy is made of these, and nothing
 *    here is particular to one engine.
 *
 * A recipe's strings are the subject's.
 */
#ifndef ISOLATE_FIX_RECIPE_H
#define ISOLATE_FIX_RECIPE_H

#include "fix/subject.h"

/* What a reviewer would sooner merge comes first. */
typedef enum Rank
{
    RANK_CONSTRAINT,
    RANK_STATEMENT,
    RANK_LOCK_MODE,
    RANK_LOCK_ORDER,
    RANK_ROW,
    RANK_PARENT_ROW,
    RANK_ROW_FOR_PHANTOM, /* it works only while there is a row to lock */
    RANK_GUESS,           /* logic that nothing in the file bears out */
    RANK_MIGRATION,
    RANK_KEY,
    RANK_RETRY,
    RANK_LEVEL,
    RANK_TABLE,
    RANK_SESSION,
    RANK_RISKY_GUESS, /* it drops rows if it is wrong, and there are signs that it is */
    RANK_COMBINED,    /* tried only if nothing before it holds */
    RANK_LAST_RESORT
} Rank;

typedef struct Splice
{
    json_int_t start;
    json_int_t end;
    const char *text;
} Splice;

/* What becomes of one step, or of one statement of the set-up. */
typedef struct Edit
{
    GArray *splices;   /* Splice */
    GPtrArray *before; /* Step */
    GPtrArray *after;
    const char *when; /* its new condition, "" for none; or NULL */
    const char *into; /* a variable that it comes to set, or NULL */
    const char *may_fail;
    gboolean removed;
    int moved_before; /* a step, or NONE */

    /* Of a transaction that the recipe adds: */
    gboolean enclosed;
    const char *begin;
    gboolean commits;

    /* SQL that stays outside that transaction, so that a retry does not repeat it; or NULL. */
    const char *ahead;
    const char *behind;
} Edit;

typedef struct Recipe
{
    Subject *subject;
    const char *kind;
    const char *title;
    const char *id; /* tells it from others of its kind, however much evidence it is made from */
    Rank rank;
    gboolean adds_logic;    /* it changes what statements do, and not only when they run */
    gboolean guesses_logic; /* and that logic is not in the file */
    gboolean turns_away;    /* its loser has read a stale row, and then writes nothing */
    gboolean skips_rows;    /* a read may pass over rows that it would have returned */
    gboolean widens;        /* see Evidence.width */
    gboolean is_refused;    /* some part of it would change what the program means */
    GPtrArray *assumptions; /* a clause each */

    Edit *steps;
    Edit *setup;
    GPtrArray *definitions; /* SQL that follows the set-up */
    const char *object;     /* the name of what that makes; or "" */
    Level level;
    int retries; /* at least */
    gboolean no_barriers;
} Recipe;

extern Recipe *recipe_new(Subject *subject, const char *kind, Rank rank, const char *title);
extern void recipe_free(Recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)

/* Puts text in the place of the bytes from "start" up to "end".  A repeat is ignored. */
extern void edit_splice(Edit *edit, json_int_t start, json_int_t end, const char *text);

/* The same in a use's SQL, wherever that is written.  Returns FALSE if it cannot be found. */
extern gboolean recipe_splice(Recipe *recipe, const Use *use, json_int_t start, json_int_t end,
                              const char *text);

/* These return the new step.  The first goes further back rather than part a step from :row_count.
 */
extern Step *recipe_add_before(Recipe *recipe, guint step, const char *sql);
extern Step *recipe_add_after(Recipe *recipe, guint step, const char *sql);

/*
 * If the step is in no transaction, puts it in one that lasts until its work's last write, and
 * its last step among those that collide, which may be NULL.
 */
extern void recipe_enclose(Recipe *recipe, guint step, const Bits *colliding);

extern void recipe_assume(Recipe *recipe, const char *clause);

/* Whether it is not refused, changes anything, and each statement in all its copies or in none. */
extern gboolean recipe_is_sound(const Recipe *recipe);

#endif
