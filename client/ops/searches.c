#include "ops/searches.h"

Search *
ops_explore(const Scenario *scenario, const OpsOptions *options,
            const SearchOptions *search_options, GError **error)
{
    ServerOptions server = ops_server_for(scenario, options);
    g_autoptr(Scratch) scratch = scratch_open(&server, error);

    return scratch != NULL ? search_run(scratch, scenario, &options->run, search_options, error)
                           : NULL;
}

Shrinkage *
ops_shrink(const Scenario *scenario, const OpsOptions *options, const ShrinkOptions *shrink_options,
           GError **error)
{
    ServerOptions server = ops_server_for(scenario, options);
    g_autoptr(Scratch) scratch = scratch_open(&server, error);

    return scratch != NULL ? shrink_run(scratch, scenario, &options->run, shrink_options, error)
                           : NULL;
}

Fix *
ops_fix(const Scenario *scenario, const OpsOptions *options, const SearchOptions *search_options,
        GError **error)
{
    ServerOptions server = ops_server_for(scenario, options);
    g_autoptr(Scratch) scratch = scratch_open(&server, error);

    return scratch != NULL ? fix_run(scratch, scenario, &options->run, search_options, error)
                           : NULL;
}
