/*
 * Each job is a thread with a server of its own.  The mutex guards the tree, the
 * tally and the search; a job holds it only between runs.
 *
 * Which orders are alike depends on what the SQL calls: once a step reads now(), the order
 * of BEGINs matters.  Only running it shows that, so a search assumes that it calls no such
 * thing, and starts over when a run proves otherwise.  Nearly always that is the first run.
 * If no run does, then neither does any order that was skipped for being like one of them.
 *
 * Likewise only runs show where a step is worth pausing.  A search goes in rounds, each with
 * a tree of its own: the first with whole steps, and each later one pausing at all the points
 * that those before it learnt.  So a violation that whole steps show is shown with no pause.
 */
#include "search/search.h"

#include "containers.h"
#include "replay/replay.h"
#include "search/core.h"
#include "search/orders.h"
#include "search/tally.h"
#include "search/tree.h"

/* A further job takes about this long to start, so a shorter search does without. */
#define HIRING_DELAY (250 * G_TIME_SPAN_MILLISECOND)
#define BRANCHES_PER_JOB 4
#define DEFAULT_MAX_JOBS 8
#define PROGRESS_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

typedef struct Team
{
    const SearchOptions *options;
    const RunOptions *run_options;
    ServerOptions server;
    SearchSpace *space;
    guint max_jobs;
    gint64 began;
    gint64 first_run_ended;

    GMutex mutex;
    GCond changed;
    Search *search;
    Tree *tree;
    guint shards; /* among which this round is divided */
    guint64 round_runs;
    Tally *tally;
    GPtrArray *threads;
    guint running; /* branches that have been taken and not returned */
    gboolean stopped;
    guint effects; /* if these go beyond the space's, the search is void */
    gint64 next_progress;
    GError *error;
} Team;

/* The violations of one run that are yet to be confirmed. */
typedef struct Suspects
{
    Trace *trace;
    GPtrArray *found;
} Suspects;

typedef struct Job
{
    Scratch *scratch;
    Driver *driver;
    RunOptions options; /* for the runs that confirm, which share their serial replays */
    GArray *suspects;
} Job;

static gpointer work_in_thread(gpointer data);

static void
stop(Team *team, const char *why)
{
    if (!team->stopped && tree_pending(team->tree) + team->running > 0)
        tally_limit(team->tally, "%s", why);
    team->stopped = TRUE;
    g_cond_broadcast(&team->changed);
}

static void
check_budgets(Team *team)
{
    const SearchOptions *options = team->options;
    gint64 now = g_get_monotonic_time();

    team->search->pending = tree_pending(team->tree);
    if (!options->all && search_first_failure(team->search) != NULL)
        stop(team, "it stopped at the first violation");
    if (options->max_runs > 0 && team->search->runs >= options->max_runs)
        stop(team, "it reached its budget of runs");
    if (options->max_seconds > 0 &&
        (double) (now - team->began) >= options->max_seconds * G_TIME_SPAN_SECOND)
        stop(team, "it reached its budget of time");
    if (options->progress != NULL && now >= team->next_progress)
    {
        team->next_progress = now + PROGRESS_INTERVAL;
        if (!options->progress(team->search, options->data))
            stop(team, "it was stopped");
    }
    if (!team->stopped && team->threads->len + 1 < team->max_jobs &&
        now - team->first_run_ended > HIRING_DELAY &&
        team->search->pending >= (guint64) BRANCHES_PER_JOB * (team->threads->len + 1))
        g_ptr_array_add(team->threads, g_thread_new("search", work_in_thread, team));
}

/* Waits for a branch.  Returns NULL when the search is over. */
static Branch *
take_branch(Team *team, Route *route)
{
    guint64 max_runs = team->options->max_runs;

    for (; !team->stopped; g_cond_wait(&team->changed, &team->mutex))
    {
        gboolean affordable = max_runs == 0 || team->search->runs + team->running < max_runs;
        Branch *branch = affordable ? tree_take(team->tree, route) : NULL;

        if (branch != NULL)
        {
            team->running++;
            return branch;
        }
        if (team->running == 0)
            break;
    }
    return NULL;
}

/* A bad file is the search's failure; anything else only cuts it short. */
static void
take_failure(Team *team, const GError *error)
{
    if (team->error == NULL && (error->code == STATUS_BAD_INPUT || team->search->runs == 0))
        team->error = g_error_copy(error);
    tally_limit(team->tally, "%s", error->message);
    stop(team, "a run failed");
}

static void
suspects_clear(gpointer data)
{
    g_ptr_array_unref(((Suspects *) data)->found);
    trace_free(((Suspects *) data)->trace);
}

static void
confirm(Team *team, const Job *job)
{
    array_foreach(const Suspects, suspects, job->suspects)
        while (suspects->found->len > 0)
        {
            Violation *violation = g_ptr_array_steal_index(suspects->found, 0);

            g_mutex_unlock(&team->mutex);
            driver_pause(job->driver);

            Confirmation confirmation =
                violation_confirm(violation, suspects->trace, job->scratch, &job->options);

            g_mutex_lock(&team->mutex);
            violation->declared &= !team->options->declared_too;
            tally_confirmation(team->tally, violation, confirmation);
        }
    g_array_set_size(job->suspects, 0);
}

/*
 * Confirming costs the driver its sessions, so a note waits for the next violation or the
 * end.  One from a race among waiters does not, since a later run may have to try again.
 */
static void
take_suspects(Team *team, const Job *job, const Attempt *attempt, GPtrArray *found)
{
    gboolean can_wait = !attempt->raced;
    Suspects suspects = {driver_steal_trace(job->driver), g_ptr_array_ref(found)};

    ptr_array_foreach(const Violation, violation, found)
        can_wait &= violation->note;
    g_array_append_val(job->suspects, suspects);
    if (!can_wait)
        confirm(team, job);
}

static void
take_attempt(Team *team, const Job *job, Branch *branch, const Attempt *attempt)
{
    const GError *error = attempt->trace->error;
    int differs = tree_return(team->tree, branch, error == NULL ? &attempt->execution : NULL);

    if (error != NULL)
    {
        take_failure(team, error);
        return;
    }
    team->effects |= attempt->effects;
    if (team->effects != team->space->effects)
    {
        stop(team, "it must start over");
        return;
    }
    if (differs != NONE)
        tally_divergence(team->tally, attempt, (guint) differs);

    g_autoptr(GPtrArray) found = tally_add(team->tally, attempt);

    if (team->options->inspect != NULL &&
        !team->options->inspect(attempt, team->space->flows, job->scratch,
                                team->options->inspect_data))
        stop(team, "it was stopped");
    g_cond_broadcast(&team->changed);
    while (team->options->inspect_only && found->len > 0)
        tally_confirmation(team->tally, g_ptr_array_steal_index(found, 0), SETTLED);
    if (found->len > 0)
        take_suspects(team, job, attempt, found);
}

static void
begin_round(Team *team)
{
    TreeOptions tree = {!team->options->no_reduce, team->shards > 1 ? team->options->shard - 1 : 0,
                        .shards = team->shards};

    memcpy(tree.twin_of, team->space->twin_of, sizeof(tree.twin_of));
    g_clear_pointer(&team->tree, tree_free);
    team->tree = tree_new(&tree);
    team->round_runs = 0;
    team->search->points = team->space->nsplits = team->space->nlearnt;
}

/*
 * Every shard makes a round's first run, and so learns the same from it.  What this one
 * learns later the others may not, so it then covers for them all.
 */
static void
end_round_if_due(Team *team)
{
    gboolean cut_short = ++team->round_runs == 1 && (team->shards > 1 || team->options->no_reduce);

    if (team->space->nlearnt == team->space->nsplits || team->running > 0 || team->stopped ||
        (tree_pending(team->tree) > 0 && !cut_short))
        return;
    if (!cut_short)
        team->shards = 1;
    begin_round(team);
}

static void
work(Team *team, Scratch *scratch, gboolean is_first)
{
    g_autoptr(Driver) driver =
        driver_new(scratch, team->space, team->run_options, team->search->reduced);
    g_autoptr(Replays) replays = replays_new();
    g_autoptr(GArray) suspects = g_array_new(FALSE, FALSE, sizeof(Suspects));
    Job job = {scratch, driver, *team->run_options, suspects};
    g_autoptr(GByteArray) choices = g_byte_array_new();
    g_autoptr(GByteArray) hint = g_byte_array_new();
    Route route = {choices, hint};

    job.options.replays = replays;
    g_array_set_clear_func(suspects, suspects_clear);
    g_mutex_lock(&team->mutex);
    for (Branch *branch; (branch = take_branch(team, &route)) != NULL; is_first = FALSE)
    {
        g_mutex_unlock(&team->mutex);

        const Attempt *attempt = driver_run(driver, &route);

        for (int i = 0; is_first && i < 2 && attempt->trace->error == NULL &&
                        !(attempt->effects & ~team->space->effects);
             i++)
        {
            tally_rehearse(team->tally, attempt);
            if (i == 0)
                attempt = driver_run(driver, &route);
            team->first_run_ended = g_get_monotonic_time();
        }
        g_mutex_lock(&team->mutex);
        take_attempt(team, &job, branch, attempt);
        team->running--;
        end_round_if_due(team);
        check_budgets(team);
        g_cond_broadcast(&team->changed);
    }

    /* Unless the search is void, or has failed. */
    if (team->effects == team->space->effects && team->error == NULL)
        confirm(team, &job);
    g_mutex_unlock(&team->mutex);
}

/* A job that cannot start leaves the work to the others. */
static gpointer
work_in_thread(gpointer data)
{
    Team *team = data;
    g_autoptr(GError) error = NULL;

    core_scatter(NULL, 0);

    g_autoptr(Scratch) scratch = scratch_open(&team->server, &error);

    if (scratch != NULL)
    {
        work(team, scratch, FALSE);
        return NULL;
    }
    g_mutex_lock(&team->mutex);
    g_ptr_array_add(team->search->warnings,
                    g_strconcat("a job could not start: ", error->message, NULL));
    team->max_jobs = 0;
    g_mutex_unlock(&team->mutex);
    return NULL;
}

static Search *
search_new(const Scenario *scenario, const SearchOptions *options)
{
    Search *search = g_new(Search, 1);

    *search =
        (Search){.scenario = scenario,
                 .reduced = !options->no_reduce,
                 .whole_statements = options->whole_statements,
                 .allows_gaps = options->allow_gaps,
                 .shard = options->shard,
                 .shards = options->shards,
                 .orders = orders_estimate(scenario),
                 .violations = g_ptr_array_new_with_free_func((GDestroyNotify) violation_free),
                 .notes = g_ptr_array_new_with_free_func((GDestroyNotify) violation_free),
                 .limits = g_ptr_array_new_with_free_func(g_free),
                 .warnings = g_ptr_array_new_with_free_func(g_free)};
    return search;
}

/* Adds to *effects what its runs had. */
static Search *
search_assuming(guint *effects, Scratch *scratch, const Scenario *scenario,
                const RunOptions *run_options, const SearchOptions *options, gint64 began,
                GError **error)
{
    g_autoptr(SearchSpace) space = space_new(scenario, !options->no_reduce, *effects, error);

    if (space == NULL)
        return NULL;

    g_autoptr(Search) search = search_new(scenario, options);
    g_autoptr(Tally) tally = tally_new(search, space);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    Team team = {.options = options,
                 .run_options = run_options,
                 .server = scratch->options,
                 .space = space,
                 .max_jobs = options->jobs > 0 ? options->jobs
                                               : MIN(g_get_num_processors(), DEFAULT_MAX_JOBS),
                 .began = began,
                 .effects = *effects,
                 .search = search,
                 .shards = options->shards,
                 .tally = tally,
                 .threads = threads};

    search->strict = run_options->strict;
    space->controls_chance = scratch->engine->search->controls_chance;
    space->splitting = options->whole_statements ? SPLIT_NOTHING
                       : options->no_reduce      ? SPLIT_EVERYTHING
                       : space->watches_commits  ? SPLIT_COMMITS
                                                 : SPLIT_CONFLICTS;
    begin_round(&team);
    work(&team, scratch, TRUE);
    g_mutex_lock(&team.mutex);
    team.stopped = TRUE;
    g_mutex_unlock(&team.mutex);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
    g_mutex_clear(&team.mutex);
    g_cond_clear(&team.changed);
    search->pending = tree_pending(team.tree);
    tree_free(team.tree);
    tally_finish(tally);
    *effects = team.effects;
    if (team.error == NULL)
        return g_steal_pointer(&search);
    g_propagate_error(error, team.error);
    return NULL;
}

Search *
search_run(Scratch *scratch, const Scenario *scenario, const RunOptions *run_options,
           const SearchOptions *options, GError **error)
{
    gint64 began = g_get_monotonic_time();
    gboolean learnt_late = FALSE;
    RunOptions timed = *run_options;

    dialect_use(scratch->engine->dialect);

    /* Near the real time, by which counterexamples and replays run, and never ahead of it. */
    timed.clock = (g_get_real_time() / G_USEC_PER_SEC - 1) * G_USEC_PER_SEC;
    for (guint effects = 0;;)
    {
        guint assumed = effects;
        g_autoptr(Search) search =
            search_assuming(&effects, scratch, scenario, &timed, options, began, error);

        if (search != NULL && effects == assumed && learnt_late && options->shards > 1)
            g_ptr_array_add(
                search->limits,
                g_strdup(
                    "only some orders read the clock, draw at random or ask for their session's "
                    "name, so other shards may have divided the orders differently"));
        if (search == NULL || effects == assumed)
            return g_steal_pointer(&search);
        learnt_late |= search->runs > 0;
    }
}

const Violation *
search_first_failure(const Search *search)
{
    for (guint i = 0; i < search->violations->len; i++)
        if (!((const Violation *) search->violations->pdata[i])->declared)
            return search->violations->pdata[i];
    return NULL;
}

static gboolean
needs_sessions(const Violation *note)
{
    const GPtrArray *findings = note->trace->recording->notes;

    for (guint i = 0; i < findings->len; i++)
    {
        const Finding *finding = findings->pdata[i];

        if (g_str_equal(finding->code, note->code) && !finding->by_session)
            return FALSE;
    }
    return TRUE;
}

gboolean
search_tell_notes(const Search *search, GPtrArray *sentences)
{
    gboolean fails = FALSE;

    for (guint i = 0; i < search->notes->len; i++)
    {
        const Violation *note = search->notes->pdata[i];
        g_autofree char *title = violation_title(note);

        fails |= search->strict && !note->declared;
        if (sentences != NULL)
            g_ptr_array_add(sentences,
                            g_strdup_printf("some order has a note of %s%s", title,
                                            needs_sessions(note)
                                                ? ", which shows only with --unit session"
                                                : ""));
    }
    return fails;
}

gboolean
search_is_complete(const Search *search)
{
    return search->limits->len == 0;
}

Status
search_status(const Search *search)
{
    if (search_first_failure(search) != NULL || search_tell_notes(search, NULL))
        return STATUS_FAILED;
    return search_is_complete(search) ? STATUS_PASSED : STATUS_NO_VERDICT;
}

void
search_free(Search *search)
{
    g_ptr_array_unref(search->violations);
    g_ptr_array_unref(search->notes);
    g_ptr_array_unref(search->limits);
    g_ptr_array_unref(search->warnings);
    g_free(search);
}
