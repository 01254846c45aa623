#include "ops/ops.h"

#include <string.h>

#include "search/variant.h"
#include "replay/serial.h"
#include "spec/series.h"
#include "run/verdict.h"
#include "scenario/lint.h"
#include "scenario/load.h"
#include "scenario/suggest.h"
#include "engine/interrupt.h"
#include "store/library.h"

typedef struct Loader
{
    GPtrArray *scenarios;
    GPtrArray *complaints;
} Loader;

static void
add_file(Loader *loader, const char *path)
{
    g_autoptr(GError) error = NULL;
    Scenario *scenario = load_file(path, &error);

    if (scenario != NULL)
        g_ptr_array_add(loader->scenarios, scenario);
    else
        g_ptr_array_add(loader->complaints, g_strdup(error->message));
}

static int
compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *) a, *(const char *const *) b);
}

/* Hidden entries are passed over, and so are links to directories, which could loop. */
static void
add_directory(Loader *loader, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) directory = g_dir_open(path, 0, &error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    if (directory == NULL)
    {
        g_ptr_array_add(loader->complaints, g_strdup(error->message));
        return;
    }
    for (const char *name; (name = g_dir_read_name(directory)) != NULL;)
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    ptr_array_foreach(const char, entry, paths)
    {
        if (g_file_test(entry, G_FILE_TEST_IS_DIR) && !g_file_test(entry, G_FILE_TEST_IS_SYMLINK))
            add_directory(loader, entry);
        else if (load_knows_ending(entry))
            add_file(loader, entry);
    }
}

/* A new complaint.  A path gets a suggestion only if it is one that "isolate list" prints. */
static char *
complain_of_name(const char *name)
{
    g_autoptr(GPtrArray) stems = g_ptr_array_new_with_free_func(g_free);
    const char *nearest = NULL;

    for (const LibraryFile *file = library_files; file->path != NULL; file++)
    {
        const char *base = strchr(file->path, '/') + 1;

        g_ptr_array_add(stems, g_strndup(base, strcspn(base, ".")));
        if (g_str_equal(name, file->path) || g_str_equal(name, base))
            nearest = stems->pdata[stems->len - 1];
    }
    if (strpbrk(name, "./") == NULL)
        nearest = suggest_nearest(name, stems);
    return g_strconcat(name, ": no such file, directory or library scenario",
                       nearest != NULL ? "; did you mean \"" : NULL, nearest, "\"?", NULL);
}

static void
add_name(Loader *loader, const char *name)
{
    guint before = loader->scenarios->len + loader->complaints->len;
    g_autoptr(GError) error = NULL;
    gboolean is_directory = name != NULL && g_file_test(name, G_FILE_TEST_IS_DIR);

    if (is_directory)
        add_directory(loader, name);
    else if (name != NULL && (g_str_equal(name, "-") || g_file_test(name, G_FILE_TEST_EXISTS)))
        add_file(loader, name);
    else if (!library_find(name, loader->scenarios, &error))
        g_ptr_array_add(loader->complaints, g_strdup(error->message));
    if (name != NULL && loader->scenarios->len + loader->complaints->len == before)
        g_ptr_array_add(loader->complaints,
                        is_directory ? g_strconcat(name, ": the directory holds no scenario", NULL)
                                     : complain_of_name(name));
}

/* A new array of the scenarios that could be loaded. */
static GPtrArray *
load_names(const char *const *names, GPtrArray *complaints)
{
    Loader loader = {g_ptr_array_new_with_free_func((GDestroyNotify) scenario_free), complaints};

    if (names[0] == NULL)
        add_name(&loader, NULL);
    for (; *names != NULL; names++)
        add_name(&loader, *names);
    return loader.scenarios;
}

GPtrArray *
ops_lint(const char *const *names)
{
    g_autoptr(GPtrArray) complaints = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) scenarios = load_names(names, complaints);
    GPtrArray *lints = lints_new();

    for (guint i = 0; i < complaints->len; i++)
        lints_add(lints, STATUS_BAD_INPUT, complaints->pdata[i]);
    for (guint i = 0; i < scenarios->len; i++)
        lint_scenario(scenarios->pdata[i], lints);
    return lints;
}

GPtrArray *
ops_load(const char *const *names, GError **error)
{
    g_autoptr(GPtrArray) complaints = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) scenarios = load_names(names, complaints);
    g_autofree char *message = names_join(complaints, "\n");

    return complaints->len == 0 ? g_steal_pointer(&scenarios)
                                : status_fail_null(error, STATUS_BAD_INPUT, "%s", message);
}

GPtrArray *
ops_load_library(const OpsOptions *options, GError **error)
{
    g_autoptr(GPtrArray) scenarios = g_ptr_array_new_with_free_func((GDestroyNotify) scenario_free);

    return library_find_for(server_engine(&options->server), FALSE, scenarios, error)
               ? g_steal_pointer(&scenarios)
               : NULL;
}

Scenario *
ops_pick_permutation(const Scenario *scenario, gint64 number, GError **error)
{
    const GPtrArray *listed = scenario->spec != NULL ? scenario->spec->permutations : NULL;

    if (listed == NULL || number < 1 || number > MAX(listed->len, 1))
        return status_fail_null(error, STATUS_BAD_INPUT,
                                "the scenario has no permutation %" G_GINT64_FORMAT "%s", number,
                                listed == NULL ? "; only a spec has any" : "");

    Scenario *variant =
        variant_new(scenario, listed->len > 0 ? listed->pdata[number - 1] : NULL, &(RunOptions){0});

    ptr_array_foreach(Step, step, variant->steps)
        step->may_err = TRUE;
    if (listed->len > 1)
    {
        g_free(variant->name);
        variant->name =
            g_strdup_printf("%s, permutation %d of %u", scenario->name, (int) number, listed->len);
    }
    return variant;
}

ServerOptions
ops_server_for(const Scenario *scenario, const OpsOptions *options)
{
    ServerOptions server = server_or_engine(&options->server, scenario->engine);

    dialect_use(scenario->dialect);
    server.superuser |= scenario->spec != NULL && server.dbname == NULL &&
                        options->named_files != NULL &&
                        g_strv_contains(options->named_files, scenario->source);
    return server;
}

guint
ops_count_runs(const GPtrArray *scenarios, const OpsOptions *options)
{
    guint64 count = 0;

    ptr_array_foreach(const Scenario, scenario, scenarios)
        count += scenario->spec != NULL ? series_length(scenario, &options->run) : 1;
    return MIN(count, G_MAXUINT);
}

static gboolean
check_verbatim(const GPtrArray *scenarios, const OpsOptions *options, GError **error)
{
    for (guint i = 0; options->run.wanted == WANT_TRANSCRIPT && i < scenarios->len; i++)
        if (((Scenario *) scenarios->pdata[i])->spec == NULL)
            return status_fail(error, STATUS_BAD_INPUT,
                               "%s: the format isolationtester is only for .spec files",
                               ((Scenario *) scenarios->pdata[i])->source);
    return TRUE;
}

gboolean
ops_run_in(Scratch **scratch, const GPtrArray *scenarios, const OpsOptions *options,
           TraceHandler handler, gpointer data, GError **error)
{
    if (!check_verbatim(scenarios, options, error))
        return FALSE;
    ptr_array_foreach(const Scenario, scenario, scenarios)
    {
        ServerOptions server = ops_server_for(scenario, options);

        if (scenario->spec != NULL)
        {
            if (!series_run(&server, scenario, &options->run, handler, data, error))
                return FALSE;
            continue;
        }
        if (*scratch != NULL && !scratch_suits(*scratch, &server))
            g_clear_pointer(scratch, scratch_close);
        if (*scratch == NULL && (*scratch = scratch_open(&server, error)) == NULL)
            return FALSE;

        g_autoptr(Trace) trace = serial_run(*scratch, scenario, &options->run);

        verdict_check_expectations(trace);
        if (!interrupt_check(error) || !handler(trace, data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean
ops_run(const GPtrArray *scenarios, const OpsOptions *options, TraceHandler handler, gpointer data,
        GError **error)
{
    g_autoptr(Scratch) scratch = NULL;

    return ops_run_in(&scratch, scenarios, options, handler, data, error);
}

Matrix *
ops_matrix(const OpsOptions *options, GError **error)
{
    g_autoptr(GPtrArray) scenarios = g_ptr_array_new_with_free_func((GDestroyNotify) scenario_free);

    if (!library_find_for(server_engine(&options->server), TRUE, scenarios, error))
        return NULL;

    g_autoptr(Scratch) scratch = scratch_open(&options->server, error);

    return scratch != NULL ? matrix_run(scratch, scenarios, &options->run, error) : NULL;
}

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
        guint wanted, GError **error)
{
    ServerOptions server = ops_server_for(scenario, options);
    g_autoptr(Scratch) scratch = scratch_open(&server, error);

    return scratch != NULL
               ? fix_run(scratch, scenario, &options->run, search_options, wanted, error)
               : NULL;
}
