/*
 * tree.h
 *    The orders that a search has tried, and those that it has yet to.
 *
 * The tree hands out routes and takes in what came of them.  It is not locked:
 * callers take turns.  Routes may be run at once, and come back in any order.
 */
#ifndef ISOLATE_SEARCH_TREE_H
#define ISOLATE_SEARCH_TREE_H

#include "search/execution.h"

typedef struct TreeOptions
{
    gboolean reduce;
    guint shard; /* from 0 */
    guint shards;

    /* For each session, the first one that is identical to it; itself, without reduction. */
    guint8 twin_of[SCENARIO_MAX_SESSIONS];
} TreeOptions;

typedef struct Tree Tree;
typedef struct Branch Branch;

extern Tree *tree_new(const TreeOptions *options);
extern void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

/* The next branch to run, with its route filled in; NULL if there is none for now. */
extern Branch *tree_take(Tree *tree, Route *route);

/*
 * Takes the branch back.  Returns the index of the first choice before which the
 * execution did not repeat an earlier one, or NONE.  Pass NULL to drop the branch.
 */
extern int tree_return(Tree *tree, Branch *branch, const Execution *execution);

/* The branches that wait to be taken; each stands for at least one order. */
extern guint64 tree_pending(const Tree *tree);

#endif
