#include "ops/api.h"

#include "ops/api_runs.h"
#include "ops/api_scenarios.h"
#include "ops/jobs.h"
#include "ops/open_runs.h"

void
api_close(Workspace *workspace)
{
    workspace_wind_down(workspace);
    open_runs_trim(workspace, G_MAXINT64);
    workspace_close(workspace);
}

void
api_tidy(Workspace *workspace, double idle_seconds)
{
    gint64 since = g_get_monotonic_time() - (gint64) (idle_seconds * G_TIME_SPAN_SECOND);

    open_runs_trim(workspace, since);
    scratch_pool_trim(workspace->pool, since);
}

const ApiOperation *
api_find(const char *name)
{
    const ApiOperation *found = NULL;
    const ApiOperation *tables[] = {scenario_operations, run_operations, open_run_operations,
                                    job_operations};

    for (gsize i = 0; found == NULL && i < G_N_ELEMENTS(tables); i++)
        found = api_find_in(tables[i], name);
    return found;
}

typedef struct Call
{
    Workspace *workspace;
    API_HANDLER((*handler));
    json_t *arguments;
    GError **error;
    json_t *result;
} Call;

static void
perform(gpointer data)
{
    Call *call = data;

    call->result = call->handler(call->workspace, call->arguments, call->error);
}

json_t *
api_call(Workspace *workspace, const ApiOperation *operation, json_t *arguments, GError **error)
{
    g_autoptr(json_t) checked =
        api_check_arguments(operation->name, operation->arguments, arguments, error);
    Call call = {workspace, operation->handler, checked, error, NULL};

    if (checked == NULL)
        return NULL;
    if (operation->uses_server)
        workspace_perform(workspace, perform, &call);
    else
        perform(&call);
    if (call.result == NULL && error != NULL && *error == NULL)
        status_fail(error, STATUS_NO_VERDICT, "%s made a result that is not JSON", operation->name);
    return call.result;
}
