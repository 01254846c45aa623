/*
 * apply.h
 *    Makes a recipe's scenario, and the list of what differs in it.
 */
#ifndef ISOLATE_FIX_APPLY_H
#define ISOLATE_FIX_APPLY_H

#include "fix/recipe.h"

/* It owns its text and details, and borrows the rest from the variant. */
typedef struct Change
{
    const char *action;  /* "replace" or "remove" a statement, "before" or "after" one; or "set" */
    const char *session; /* NULL in the set-up, and for "set", which is for all */
    int line;            /* 0 for "set" */
    const char *beside;  /* the SQL of that statement, as it was; NULL for "set" */
    char *text;          /* SQL, or for "set" a line of YAML */

    /* The step's other keys, a line of YAML each: as they were, and as they are. */
    GPtrArray *old_details;
    GPtrArray *details;
} Change;

/*
 * A new variant with the edits made.  Adds each Change to an array from changes_new(), and to the
 * table each step that stands for one of the subject's, with the index of that.
 */
extern Scenario *recipe_apply(const Recipe *recipe, GPtrArray *changes, GHashTable *origins);
extern GPtrArray *changes_new(void);

#endif
