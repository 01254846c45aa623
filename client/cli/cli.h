/*
 * cli.h
 *    What the commands of the command line share: options, and where the report goes.
 */
#ifndef ISOLATE_CLI_CLI_H
#define ISOLATE_CLI_CLI_H

#include <stdio.h>

#include "engine/interrupt.h"
#include "ops/compare.h"
#include "ops/race_proxy.h"
#include "ops/record.h"
#include "ops/api.h"
#include "race/race.h"
#include "report/report.h"
#include "report/results.h"

typedef struct ServeOptions
{
    int port;
    double idle_seconds;
    char *store_path; /* may be NULL */
} ServeOptions;

typedef struct Progress
{
    gint64 due;
    gboolean on_screen;
} Progress;

/* One use of a command.  It lasts, with all that it points to, until the process exits. */
typedef struct Invocation
{
    GStrv arguments; /* what is left after the options */
    OpsOptions options;
    Variations variations; /* every server and level named; options holds the last */
    SearchOptions search;
    Progress progress;
    ServeOptions serve;
    char *save_path; /* for a scenario that the command makes; may be NULL */
    RecordOptions record;
    RaceOptions race;
    char *setup; /* a command to run before racing; may be NULL */
    char *proxy; /* the application's address, as it was typed; may be NULL */
    gboolean allow_remote;
    gboolean clean_up;
    char *save_directory; /* for several; may be NULL */
    char *shrink_to;      /* may be NULL */
    Report report;
    gboolean predict;
    guint permutation; /* of a spec, to step through; 0 if none was named */
    char *output_path; /* NULL for standard output */
    FILE *output;
    Status status; /* of what has been reported so far */
} Invocation;

/* A command takes only the options that it heeds. */
typedef enum Trait
{
    USES_SERVER = 1 << 0,     /* --dbname, --superuser and --timeout */
    RUNS_SCENARIOS = 1 << 1,  /* --isolation and --unit */
    COMPARES = 1 << 2,        /* levels and servers may be repeated */
    WATCHES_PROGRAM = 1 << 3, /* its options end at the first argument, and -d is the program's */
    SENDS_REQUESTS = 1 << 4   /* -d is the program's */
} Trait;

typedef struct Command
{
    const char *name;
    const char *arguments; /* for --help; NULL if it takes none */
    const char *summary;
    guint traits;
    guint formats; /* of its report; 0 if it has none */
    gboolean (*execute)(Invocation *invocation, GError **error);
    void (*add_options)(GArray *options, Invocation *invocation); /* its own; may be NULL */
} Command;

/* Appends the entries, which end with an empty one. */
extern void options_add(GArray *options, const GOptionEntry *entries);

/* For an option's callback: a number from 1 to the most. */
extern gboolean parse_count(const char *option, const char *value, guint64 most, guint64 *count,
                            GError **error);

extern gboolean command_run(Invocation *invocation, GError **error);
extern void run_add_options(GArray *options, Invocation *invocation);
extern gboolean command_step(Invocation *invocation, GError **error);
extern void step_add_options(GArray *options, Invocation *invocation);

/* For those two: --locks and --plans. */
extern void extras_add_options(GArray *options, Invocation *invocation);

extern gboolean command_matrix(Invocation *invocation, GError **error);
extern gboolean command_diff(Invocation *invocation, GError **error);
extern gboolean command_list(Invocation *invocation, GError **error);
extern gboolean command_lint(Invocation *invocation, GError **error);
extern gboolean command_serve(Invocation *invocation, GError **error);
extern void serve_add_options(GArray *options, Invocation *invocation);
extern gboolean command_mcp(Invocation *invocation, GError **error);

/* For those two: --store and --idle. */
extern void workspace_add_options(GArray *options, Invocation *invocation);

extern gboolean command_explore(Invocation *invocation, GError **error);
extern void explore_add_options(GArray *options, Invocation *invocation);
extern gboolean command_shrink(Invocation *invocation, GError **error);
extern void shrink_add_options(GArray *options, Invocation *invocation);
extern gboolean command_fix(Invocation *invocation, GError **error);
extern void fix_add_options(GArray *options, Invocation *invocation);

extern gboolean command_record(Invocation *invocation, GError **error);
extern void record_add_options(GArray *options, Invocation *invocation);

extern gboolean command_race(Invocation *invocation, GError **error);
extern void race_add_options(GArray *options, Invocation *invocation);

/* For those two: --accepted, --accept-all, --export and --redact. */
extern void findings_add_options(GArray *options, Invocation *invocation);

/* For those two: a process that calls the function if this one dies without dismissing it. */
typedef struct Janitor
{
    pid_t pid;
    int pipe; /* a byte dismisses it; the end of the file sets it to work */
} Janitor;

typedef gboolean (*CleanUp)(const OpsOptions *options, gboolean *found, GError **error);

extern gboolean janitor_hire(Janitor *janitor, CleanUp clean_up, const OpsOptions *options,
                             GError **error);
extern void janitor_dismiss(const Janitor *janitor);

/* For the commands that search: the budgets, and those with --jobs. */
extern void search_add_limit_options(GArray *options);
extern void search_add_budget_options(GArray *options, Invocation *invocation);

/*
 * Loads their one scenario, for the caller to free, and opens the report.  From then on, a line
 * on standard error says how far the search has come; progress_show() takes over another line,
 * and returns TRUE, so that the search goes on.
 */
extern Scenario *search_begin(Invocation *invocation, GError **error);
extern void progress_begin(Progress *progress);
extern gboolean progress_show(Progress *progress, char *line);
extern void progress_end(const Progress *progress);

/* The one scenario that the arguments name, for the caller to free. */
extern Scenario *load_one(const Invocation *invocation, GError **error);

/* The callback of --save, whose data is the invocation. */
extern gboolean parse_save_path(const char *option, const char *value, gpointer data,
                                GError **error);
extern gboolean save_scenario(const char *path, const Scenario *scenario, GError **error);

/* Does what --save asks, if anything.  With no scenario, says that nothing was written. */
extern gboolean save_result(const Invocation *invocation, const Scenario *scenario, GError **error);

/* Fills a zeroed invocation from the words that start with the command's name. */
extern gboolean options_parse(Invocation *invocation, const Command *command, char **words,
                              GError **error);

/* Opens the report's file, and fits its page to it. */
extern gboolean output_open(Invocation *invocation, GError **error);

/* Writes what the report has gained. */
extern gboolean output_flush(Invocation *invocation, GError **error);

/* A line on standard error: a failure, or a remark that is no part of the report. */
extern void output_tell(const char *line);

#endif
