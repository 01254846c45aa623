#include "engine/postgres/cluster.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "engine/postgres/conninfo.h"
#include "engine/home.h"

#define DATA HOME_DATA
#define SUPERUSER "postgres"
#define PORT "5432"

#define INITDB_ARGUMENTS                                                                           \
    "-D " DATA " -U " SUPERUSER " -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1"

/* The templates would be two thirds of what every start copies. */
#define TRIM_SQL                                                                                   \
    "UPDATE pg_database SET datistemplate = false\n"                                               \
    "DROP DATABASE template0\n"                                                                    \
    "DROP DATABASE template1\n"                                                                    \
    "UPDATE pg_database SET datname = '" CLUSTER_DATABASE "'\n"

/* Likewise half of the rest would be spare WAL segments. */
#define TRIM_WAL "pg_resetwal"

/*
 * None of these changes a plan or a result.  There is room for 32 sessions.  Autovacuum
 * never comes round, but is left on: without it, CREATE INDEX may not count a table's rows.
 */
#define SERVER_ARGUMENTS                                                                           \
    "-D " DATA " -p " PORT " --listen_addresses= --max_connections=40"                             \
    " --max_prepared_transactions=32 --shared_buffers=16MB --fsync=off --full_page_writes=off"     \
    " --autovacuum_naptime=20d --max_wal_senders=0 --max_logical_replication_workers=0"            \
    " --wal_init_zero=off --max_wal_size=256MB --restart_after_crash=off --log_min_messages=fatal" \
    " --log_min_error_statement=panic --cluster_name=isolate_scratch"

struct Cluster
{
    const Installation *installation;
    Home *home;
};

static gboolean
run(const Cluster *cluster, const char *name, const char *arguments, const char *input,
    GError **error)
{
    g_autofree char *program = g_build_filename(cluster->installation->bindir, name, NULL);

    return home_run(cluster->home, program, arguments, input, error);
}

static gboolean
make_data(gpointer cluster, GError **error)
{
    return run(cluster, "initdb", INITDB_ARGUMENTS, "", error) &&
           run(cluster, "postgres", "--single -F --exit_on_error=on -D " DATA " postgres", TRIM_SQL,
               error) &&
           run(cluster, TRIM_WAL, DATA, "", error);
}

/* Reads the status from the lock file, as pg_ctl does. */
static gboolean
is_ready(gpointer home)
{
    g_autofree char *path =
        g_build_filename(((Home *) home)->directory->path, DATA, "postmaster.pid", NULL);
    g_autofree char *lines = NULL;

    return g_file_get_contents(path, &lines, NULL, NULL) && strstr(lines, "\nready") != NULL;
}

Cluster *
cluster_start(const Installation *installation, GError **error)
{
    g_autoptr(Cluster) cluster = g_new0(Cluster, 1);
    g_autofree char *program = g_build_filename(installation->bindir, "postgres", NULL);

    /* An immediate shutdown: the postmaster exits once all its children have. */
    Home *home = cluster->home = home_new(SIGQUIT, error);

    cluster->installation = installation;

    /* The server's account may be unable to read the library where it was built. */
    if (home == NULL ||
        !directory_copy(AT_FDCWD, installation->library, home->directory->fd,
                        "isolate" ISOLATE_DLSUFFIX, home->account, error) ||
        !home_fill(home, program, INITDB_ARGUMENTS TRIM_SQL TRIM_WAL " " DATA, make_data, cluster,
                   error))
        return NULL;

    g_autofree char *path = g_shell_quote(home->directory->path);
    g_autofree char *arguments =
        g_strdup_printf(SERVER_ARGUMENTS " -k %s --dynamic_library_path=%s:'$libdir'", path, path);

    return home_start(home, program, arguments, is_ready, home, error) ? g_steal_pointer(&cluster)
                                                                       : NULL;
}

void
cluster_stop(Cluster *cluster)
{
    g_clear_pointer(&cluster->home, home_free);
    g_free(cluster);
}

GString *
cluster_conninfo(const Cluster *cluster)
{
    /* With a password given, libpq reads no ~/.pgpass, and so cannot warn about it. */
    GString *conninfo = g_string_new("port=" PORT " user=" SUPERUSER " dbname=" CLUSTER_DATABASE
                                     " password=unused options=''");

    conninfo_set(conninfo, "host", cluster->home->directory->path);
    return conninfo;
}
