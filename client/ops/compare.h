/*
 * compare.h
 *    The operations that run scenarios in several ways and compare the runs.
 *    Each returns what columns_compare() does.  A run that goes wrong, or a server
 *    that cannot be had, is a side with an error, and the rest go on.
 */
#ifndef ISOLATE_OPS_COMPARE_H
#define ISOLATE_OPS_COMPARE_H

#include "compare/diff.h"
#include "ops/ops.h"

#define COMPARE_MAX_SAVED_BYTES (128 << 20)

/* What varies between the runs.  Either may be empty; neither is NULL. */
typedef struct Variations
{
    GArray *servers; /* ServerOptions; with none, those of the operation */
    GArray *levels;  /* Level */
} Variations;

/* Each scenario at each level on each server; with no levels given, at all that any has. */
extern json_t *ops_compare_matrix(const GPtrArray *scenarios, const Variations *variations,
                                  const OpsOptions *options, Standing *standing, GError **error);

/*
 * Sides A and B, each named as for ops_load() or by a file of saved JSON.  Of
 * two servers or levels A takes the first, and a lone one serves both.  A lone
 * name serves both too, but then a lone level is B's, and A runs as written.
 * Where the sides hold several scenarios, those of the same name are compared.
 */
extern json_t *ops_diff(const char *const *names, const Variations *variations,
                        const OpsOptions *options, Standing *standing, GError **error);

#endif
