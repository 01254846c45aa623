#include "engine/postgres/installation.h"

#include <string.h>

#include "sql/token.h"
#include "status.h"

#define LIBRARY "isolate" ISOLATE_DLSUFFIX
#define SCRIPT "isolate--" ISOLATE_VERSION ".sql"

/* The lines of pg_config's answer. */
enum
{
    VERSION,
    BINDIR,
    PKGLIBDIR,
    SHAREDIR,
    ANSWERS
};

static GStrv
ask(const char *pg_config, GError **error)
{
    const char *command[] = {pg_config, "--version", "--bindir", "--pkglibdir", "--sharedir", NULL};
    g_autofree char *output = NULL;
    g_autoptr(GError) cause = NULL;

    if (!g_spawn_sync(NULL, (char **) command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
                      NULL, &cause))
    {
        status_fail(error, STATUS_BAD_INPUT, "%s; name PostgreSQL's pg_config with --pg-config",
                    cause->message);
        return NULL;
    }

    g_auto(GStrv) answers = g_strsplit(output, "\n", -1);

    if (g_strv_length(answers) >= ANSWERS && g_str_has_prefix(answers[VERSION], "PostgreSQL "))
        return g_steal_pointer(&answers);
    status_fail(error, STATUS_BAD_INPUT, "%s did not answer as pg_config does", pg_config);
    return NULL;
}

/* Where "make" leaves the extension for a major version. */
static char *
stage_directory(int major)
{
    g_autofree char *link = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = link != NULL ? g_path_get_dirname(link) : g_strdup("build");

    return g_strdup_printf("%s/pg%d/stage", directory, major);
}

/* Does to the install script what CREATE EXTENSION would. */
static char *
prepare_script(const char *text)
{
    g_autofree char *body = token_drop_commands(text);
    GString *script = g_string_new("CREATE SCHEMA isolate;");

    g_string_append(script, body);
    g_string_replace(script, "MODULE_PATHNAME", "isolate", 0);
    return g_string_free(script, FALSE);
}

gboolean
installation_check_version(const char *version, const char *place, GError **error)
{
    return g_str_equal(version, ISOLATE_VERSION) ||
           status_fail(error, STATUS_NO_VERDICT,
                       "this client is version " ISOLATE_VERSION ", but %s has version %s of the "
                       "extension; install the client and the extension from the same release",
                       place, version);
}

/*
 * NULL if the directory has no extension.  The script's name would not tell, since
 * "make install" leaves the scripts of other versions beside the new library.
 */
static char *
read_version(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "isolate.control", NULL);
    g_autoptr(GRegex) setting =
        g_regex_new("^default_version = '(.*)'", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *text = NULL;
    g_autoptr(GMatchInfo) match = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) && g_regex_match(setting, text, 0, &match)
               ? g_match_info_fetch(match, 1)
               : NULL;
}

/* Leaves the installation without a library if the extension is not in those directories. */
static gboolean
take_extension(Installation *installation, const char *library_directory,
               const char *script_directory, GError **error)
{
    g_autofree char *version = read_version(script_directory);
    g_autofree char *library = g_build_filename(library_directory, LIBRARY, NULL);
    g_autofree char *script = g_build_filename(script_directory, SCRIPT, NULL);
    g_autofree char *text = NULL;

    if (version != NULL && !installation_check_version(version, script_directory, error))
        return FALSE;
    if (version != NULL && g_file_get_contents(script, &text, NULL, NULL) &&
        (installation->library = realpath(library, NULL)) != NULL)
        installation->script = prepare_script(text);
    return TRUE;
}

Installation *
installation_find(const char *pg_config, GError **error)
{
    if (pg_config == NULL)
        pg_config = ISOLATE_PG_CONFIG;

    g_auto(GStrv) answers = ask(pg_config, error);

    if (answers == NULL)
        return NULL;

    int major = (int) g_ascii_strtoll(strchr(answers[VERSION], ' '), NULL, 10);
    g_autofree char *stage = stage_directory(major);
    g_autofree char *installed = g_build_filename(answers[SHAREDIR], "extension", NULL);
    g_autoptr(Installation) installation = g_new0(Installation, 1);

    installation->bindir = g_strdup(answers[BINDIR]);
    if (!take_extension(installation, stage, stage, error) ||
        (installation->library == NULL &&
         !take_extension(installation, answers[PKGLIBDIR], installed, error)))
        return NULL;
    if (installation->library != NULL)
        return g_steal_pointer(&installation);
    status_fail(error, STATUS_NO_VERDICT,
                "PostgreSQL %d lacks the extension \"isolate\"; install its package, or run \"make "
                "install PG_CONFIG=%s\" in isolate's source directory (for build/isolate, leave "
                "out \"install\")",
                major, pg_config);
    return NULL;
}

void
installation_free(Installation *installation)
{
    g_free(installation->bindir);
    free(installation->library);
    g_free(installation->script);
    g_free(installation);
}
