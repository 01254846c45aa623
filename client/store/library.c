#include "store/library.h"

#include <string.h>

#include "scenario/load.h"

#define MYSQL_CATEGORY "mysql"

const char *
library_text(const LibraryFile *files, const char *path)
{
    while (files->path != NULL && !g_str_equal(files->path, path))
        files++;
    return files->text;
}

/* A name with an ending is never the library's, so a mistyped path does not run something else. */
static gboolean
is_called(const LibraryFile *file, const char *name)
{
    g_autofree char *stem = g_strndup(file->path, strcspn(file->path, "."));
    g_autofree char *category = g_path_get_dirname(stem);
    g_autofree char *base = g_path_get_basename(stem);

    return g_str_equal(name, stem) || g_str_equal(name, category) || g_str_equal(name, base);
}

static gboolean
add_file(const LibraryFile *file, GPtrArray *scenarios, GError **error)
{
    Scenario *scenario = load_bytes(file->path, file->text, strlen(file->text), error);

    if (scenario != NULL)
        g_ptr_array_add(scenarios, scenario);
    return scenario != NULL;
}

gboolean
library_find(const char *name, GPtrArray *scenarios, GError **error)
{
    for (const LibraryFile *file = library_files; file->path != NULL; file++)
        if ((name == NULL || is_called(file, name)) && !add_file(file, scenarios, error))
            return FALSE;
    return TRUE;
}

gboolean
library_find_for(EngineKind engine, gboolean probes_only, GPtrArray *scenarios, GError **error)
{
    if (engine_dialect(engine) == DIALECT_MYSQL)
        return library_find(MYSQL_CATEGORY, scenarios, error);
    if (probes_only)
        return library_find("hermitage", scenarios, error);
    for (const LibraryFile *file = library_files; file->path != NULL; file++)
        if (!is_called(file, MYSQL_CATEGORY) && !add_file(file, scenarios, error))
            return FALSE;
    return TRUE;
}
