/*
 * api_searches.c
 *    The jobs.  Each one's result is the JSON report of the command of the same name.
 */
#include "ops/jobs.h"
#include "ops/searches.h"
#include "report/fix.h"
#include "report/json.h"
#include "report/search.h"
#include "report/shrink.h"

static gboolean
report_search(const Search *search, gpointer job)
{
    g_autofree char *line = search_progress_line(search);

    return job_report(job, json_string(line));
}

/* It goes on past the first violation, since whoever watches can stop it. */
static json_t *
explore(Job *job, const Scenario *scenario, const OpsOptions *options, GError **error)
{
    SearchOptions how = {.all = TRUE, .strict = TRUE, .progress = report_search, .data = job};
    g_autoptr(Search) search = ops_explore(scenario, options, &how, error);

    return search != NULL ? json_report_with_format(search_json(search)) : NULL;
}

API_HANDLER(api_explore)
{
    return jobs_start(workspace, "explore", explore, arguments, error);
}

static gboolean
report_shrinkage(const Shrinkage *shrinkage, gpointer job)
{
    g_autofree char *line = shrink_progress_line(shrinkage);

    return job_report(job, json_string(line));
}

static json_t *
shrink(Job *job, const Scenario *scenario, const OpsOptions *options, GError **error)
{
    ShrinkOptions how = {.search = {.progress = report_search, .data = job},
                         .progress = report_shrinkage};
    g_autoptr(Shrinkage) shrinkage = ops_shrink(scenario, options, &how, error);

    return shrinkage != NULL ? json_report_with_format(shrink_json(shrinkage)) : NULL;
}

API_HANDLER(api_shrink)
{
    return jobs_start(workspace, "shrink", shrink, arguments, error);
}

static gboolean
report_remedy(const Search *search, gpointer job)
{
    g_autofree char *line = search_progress_line(search);
    const char *title = search->scenario->description;

    return job_report(job, json_sprintf("%s\n%s", title != NULL ? title : "", line));
}

static json_t *
fix(Job *job, const Scenario *scenario, const OpsOptions *options, GError **error)
{
    SearchOptions how = {.progress = report_remedy, .data = job};
    g_autoptr(Fix) found = ops_fix(scenario, options, &how, error);

    return found != NULL ? json_report_with_format(fix_json(found)) : NULL;
}

API_HANDLER(api_fix)
{
    return jobs_start(workspace, "fix", fix, arguments, error);
}
