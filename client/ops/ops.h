/*
 * ops.h
 *    What isolate can do, for the command line, the workbench and the tools to call.  An operation
 * prints nothing, and leaves no server, database or file behind.
 */
#ifndef ISOLATE_OPS_OPS_H
#define ISOLATE_OPS_OPS_H

#include "compare/matrix.h"
#include "containers.h"
#include "fix/fix.h"
#include "shrink/shrink.h"

#define OPS_DEFAULT_TIMEOUT 10

typedef struct OpsOptions
{
    ServerOptions server;
    RunOptions run;

    /* The files that the user named.  In a private cluster, a spec among them is a superuser. */
    const char *const *named_files;
} OpsOptions;

/*
 * A new array of the scenarios that the names stand for, in their order.  A name
 * is a file, a directory, "-" or a name in the library; with none, the whole
 * library is taken.  The error lists every name or file at fault, a line each.
 */
extern GPtrArray *ops_load(const char *const *names, GError **error);

/* The library's scenarios for the engine that the options name. */
extern GPtrArray *ops_load_library(const OpsOptions *options, GError **error);

/* A new array of Lint for the same names: the files that cannot be read, then the rest. */
extern GPtrArray *ops_lint(const char *const *names);

/*
 * A new scenario with one of a spec's schedules, counted from 1.  A spec that lists no
 * permutation has one: its steps as written.
 */
extern Scenario *ops_pick_permutation(const Scenario *scenario, gint64 number, GError **error);

/* The server that a scenario is to have, with the rights that it is to have there. */
extern ServerOptions ops_server_for(const Scenario *scenario, const OpsOptions *options);

/* The most traces that ops_run() can give. */
extern guint ops_count_runs(const GPtrArray *scenarios, const OpsOptions *options);

/*
 * Runs each schedule as written, and each permutation of a spec.  One that goes
 * wrong says so in its trace, and the other scenarios go on.
 */
extern gboolean ops_run(const GPtrArray *scenarios, const OpsOptions *options, TraceHandler handler,
                        gpointer data, GError **error);

/* The same in *scratch, which it opens if that is NULL, and leaves for the caller to close. */
extern gboolean ops_run_in(Scratch **scratch, const GPtrArray *scenarios, const OpsOptions *options,
                           TraceHandler handler, gpointer data, GError **error);

/* The Hermitage table, from the library's scenarios. */
extern Matrix *ops_matrix(const OpsOptions *options, GError **error);

/* These run a scenario many times.  The caller owns each result, which borrows the scenario. */
extern Search *ops_explore(const Scenario *scenario, const OpsOptions *options,
                           const SearchOptions *search_options, GError **error);
extern Shrinkage *ops_shrink(const Scenario *scenario, const OpsOptions *options,
                             const ShrinkOptions *shrink_options, GError **error);
extern Fix *ops_fix(const Scenario *scenario, const OpsOptions *options,
                    const SearchOptions *search_options, guint wanted, GError **error);

#endif
