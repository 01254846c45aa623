#include "record/dump.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "containers.h"
#include "sql/split.h"
#include "sql/statement.h"
#include "sql/token.h"
#include "engine/postgres/conninfo.h"
#include "engine/postgres/installation.h"
#include "status.h"

/* In the archive's list: "ID; CATALOG OID DESCRIPTION ...", and what that depends on. */
#define ENTRY "^(\\d+); (\\d+ \\d+) (.*)(?:\\n;\\tdepends on: (.*))?"

/* Entries that are no object of their own, and belong wherever all that they join is. */
#define JOINT "^(TABLE ATTACH|INDEX ATTACH|SEQUENCE OWNED BY) "

struct Dump
{
    char *pg_restore;
    char *archive; /* a temporary file */
    char *list;
};

/* Returns the program's output, as a new string. */
static char *
call(const char *const *command, char **environment, GError **error)
{
    g_autofree char *output = NULL;
    g_autofree char *complaint = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **) command, environment, 0, NULL, NULL, &output, &complaint,
                      &status, error))
        return NULL;
    if (status == 0)
        return g_utf8_make_valid(output, -1);
    return status_fail_null(error, STATUS_NO_VERDICT, "%s",
                            *complaint ? g_strchomp(complaint) : "interrupted");
}

/* A new path, of a file that only this user can read. */
static char *
write_temporary(const char *text, GError **error)
{
    g_autofree char *path = NULL;
    int file = g_file_open_tmp("isolate-dump-XXXXXX", &path, error);

    if (file < 0)
        return NULL;
    close(file);
    if (g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return g_steal_pointer(&path);
    (void) g_unlink(path);
    return NULL;
}

static gboolean
run_pg_dump(const Connection *observer, const char *bindir, const char *archive, GError **error)
{
    g_autofree char *pg_dump = g_build_filename(bindir, "pg_dump", NULL);
    g_autoptr(GString) conninfo = g_string_new(connection_conninfo(observer));

    connection_pin(observer, conninfo);

    g_autofree char *password = conninfo_take_password(conninfo);
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "PGPASSWORD", password != NULL ? password : "", TRUE);
    g_autofree char *output =
        call((const char *[]){pg_dump, "--schema-only", "--format=custom", "--encoding=UTF8",
                              "--no-password", "--no-sync", "--lock-wait-timeout=10s", "--file",
                              archive, "--dbname", conninfo->str, NULL},
             environment, error);

    return output != NULL;
}

Dump *
dump_take(const Connection *observer, const char *pg_config, GError **error)
{
    g_autoptr(Installation) installation = installation_find(pg_config, error);

    if (installation == NULL)
        return NULL;

    const char *bindir = installation->bindir;
    Dump *dump = g_new0(Dump, 1);

    dump->pg_restore = g_build_filename(bindir, "pg_restore", NULL);
    dump->archive = write_temporary("", error);
    if (dump->archive != NULL && run_pg_dump(observer, bindir, dump->archive, error))
        dump->list = call((const char *[]){dump->pg_restore, "--list", "-v", dump->archive, NULL},
                          NULL, error);
    if (dump->list == NULL)
        g_clear_pointer(&dump, dump_free);
    return dump;
}

void
dump_free(Dump *dump)
{
    if (dump->archive != NULL)
        (void) g_unlink(dump->archive);
    g_free(dump->pg_restore);
    g_free(dump->archive);
    g_free(dump->list);
    g_free(dump);
}

static gboolean
all_chosen(const char *ids, GHashTable *chosen)
{
    g_auto(GStrv) each = g_strsplit(ids != NULL ? ids : "", " ", -1);

    for (char **id = each; *id != NULL; id++)
        if (!g_hash_table_contains(chosen, *id))
            return FALSE;
    return *each != NULL;
}

/* A new list for pg_restore, which is in the order of dependence as the archive's is. */
static char *
choose_entries(const Dump *dump, GHashTable *objects)
{
    g_autoptr(GRegex) entry = g_regex_new(ENTRY, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) joint = g_regex_new(JOINT, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) chosen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *list = g_string_new(NULL);

    for (g_regex_match(entry, dump->list, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
    {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);

        if (g_hash_table_contains(objects, parts[2]) ||
            (g_regex_match(joint, parts[3], 0, NULL) && all_chosen(parts[4], chosen)))
        {
            g_hash_table_add(chosen, g_strdup(parts[1]));
            g_string_append_printf(list, "%s;\n", parts[1]);
        }
    }
    return g_string_free(list, FALSE);
}

static gboolean
add_statements(const char *script, Scenario *scenario, GError **error)
{
    g_autofree char *sql = token_drop_commands(script);
    int line;
    g_autoptr(GArray) pieces = split_sql(sql, &line, error);

    for (guint i = 0; pieces != NULL && i < pieces->len; i++)
    {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        g_autofree char *text = g_strndup(piece->start, piece->end - piece->start);

        /* With these pg_restore prepares its own session. */
        if (piece->kind == PIECE_STATEMENT &&
            !(statement_kind(text) & (STATEMENT_SET | STATEMENT_QUERY)))
            scenario_add_setup(scenario, text, 0);
    }
    return pieces != NULL;
}

gboolean
dump_add_section(const Dump *dump, GHashTable *objects, const char *section, Scenario *scenario,
                 GError **error)
{
    g_autofree char *entries = choose_entries(dump, objects);
    g_autofree char *list = write_temporary(entries, error);

    if (list == NULL)
        return FALSE;

    g_autofree char *script = call(
        (const char *[]){dump->pg_restore, "--no-owner", "--no-privileges", "--no-tablespaces",
                         "--section", section, "--use-list", list, "--file=-", dump->archive, NULL},
        NULL, error);

    (void) g_unlink(list);
    return script != NULL && add_statements(script, scenario, error);
}
