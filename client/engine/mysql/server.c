#include "engine/mysql/server.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "containers.h"
#include "engine/home.h"
#include "status.h"

#define SOCKET "socket"

/*
 * None of these changes a lock or a result.  Statistics are neither stored nor worked out in
 * the background, so a plan does not depend on when that happens.
 */
#define COMMON_ARGUMENTS                                                                           \
    " --skip-networking --local-infile=0 --character-set-server=utf8mb4 --max-connections=60"      \
    " --innodb-buffer-pool-size=32M --innodb-doublewrite=0 --innodb-flush-log-at-trx-commit=0"     \
    " --innodb-flush-method=nosync --innodb-stats-persistent=0 --innodb-file-per-table=0"          \
    " --innodb-use-native-aio=0 --innodb-buffer-pool-load-at-startup=0"                            \
    " --innodb-buffer-pool-dump-at-shutdown=0 --innodb-read-io-threads=2"                          \
    " --innodb-write-io-threads=2 --table-open-cache=400 --performance-schema"                     \
    " --performance-schema-instrument=%=OFF"                                                       \
    " --performance-schema-instrument=wait/lock/metadata/sql/mdl=ON"                               \
    " --performance-schema-digests-size=0 --performance-schema-accounts-size=0"                    \
    " --performance-schema-hosts-size=0 --performance-schema-users-size=0"                         \
    " --performance-schema-events-waits-history-long-size=0"                                       \
    " --performance-schema-events-stages-history-long-size=0"                                      \
    " --performance-schema-events-statements-history-long-size=0"                                  \
    " --performance-schema-events-transactions-history-long-size=0"                                \
    " --performance-schema-events-statements-history-size=0"

/*
 * The binary log stays on, as it is by default: without it, an UPDATE that changes nothing
 * still writes a version, which later reads can tell.
 */
#define MYSQL_ARGUMENTS                                                                            \
    COMMON_ARGUMENTS " --innodb-redo-log-capacity=8M --loose-mysqlx=0 --auto-generate-certs=0"     \
                     " --tls-version= --secure-file-priv=NULL --event-scheduler=DISABLED"          \
                     " --sync-binlog=0 --log-bin-trust-function-creators"                          \
                     " --performance-schema-error-size=0 --innodb-log-writer-threads=0"            \
                     " --innodb-monitor-enable=lock_deadlock_rounds"

#define MARIADB_ARGUMENTS                                                                          \
    COMMON_ARGUMENTS " --innodb-log-file-size=4M --innodb-log-buffer-size=2M"                      \
                     " --innodb-status-output-locks --key-buffer-size=1M"                          \
                     " --aria-pagecache-buffer-size=8M"

#define MARIADB_INSTALL_ARGUMENTS                                                                  \
    "--skip-test-db --auth-root-authentication-method=normal --force"                              \
    " --innodb-log-file-size=4M --innodb-log-buffer-size=2M --innodb-buffer-pool-size=32M"

struct MyServer
{
    Home *home;
    char *program;
    gboolean is_mariadb;
    const MyAddress *address;
};

/* Servers are often installed outside an ordinary user's PATH. */
static char *
find_program(const char *name)
{
    char *path = g_find_program_in_path(name);

    for (const char *const *folder = NAMES("/usr/sbin", "/usr/libexec", "/usr/local/mysql/bin");
         path == NULL && *folder != NULL; folder++)
    {
        path = g_build_filename(*folder, name, NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            g_clear_pointer(&path, g_free);
    }
    return path;
}

static gboolean
choose_program(MyServer *server, const ServerOptions *options, GError **error)
{
    const char *named = options->mysqld;
    g_autofree char *path = named != NULL                     ? g_find_program_in_path(named)
                            : options->engine == ENGINE_MYSQL ? find_program("mysqld")
                                                              : NULL;

    if (path == NULL && named != NULL)
        return status_fail(error, STATUS_BAD_INPUT, "--mysqld: %s is not a program", named);
    if (path == NULL && (path = find_program("mariadbd")) == NULL)
        return status_fail(error, STATUS_NO_VERDICT,
                           "there is no %s here; install a server, such as Debian's "
                           "mariadb-server-core, or name one with --mysqld or -d",
                           options->engine == ENGINE_MYSQL ? "mysqld" : "mariadbd");
    server->program = realpath(path, NULL);

    g_autofree char *version = NULL;
    char *command[] = {server->program, "--no-defaults", "--version", NULL};

    /* Asking takes as long as a whole run, so it is done only where the name does not tell. */
    server->is_mariadb = server->program != NULL && g_str_has_suffix(server->program, "/mariadbd");
    if (server->is_mariadb)
        return TRUE;
    if (server->program == NULL ||
        !g_spawn_sync(NULL, command, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &version, NULL,
                      NULL, NULL) ||
        strstr(version, " Ver ") == NULL)
        return status_fail(error, STATUS_BAD_INPUT, "%s is neither mysqld nor mariadbd", path);
    server->is_mariadb = strstr(version, "MariaDB") != NULL;
    return TRUE;
}

/* New arguments that keep all of the server's files in its home, followed by the rest. */
static char *
arguments_with(const MyServer *server, const char *rest)
{
    g_autofree char *home = g_shell_quote(server->home->directory->path);

    return g_strdup_printf("--no-defaults --datadir=%s/" HOME_DATA " --tmpdir=%s %s", home, home,
                           rest);
}

/* MariaDB's script is in the bin or the scripts beside the server's own folder. */
static gboolean
install_mariadb(const MyServer *server, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(server->program);
    g_autofree char *base = g_path_get_dirname(folder);
    g_autofree char *quoted = g_shell_quote(base);
    g_autofree char *rest = g_strdup_printf("--basedir=%s " MARIADB_INSTALL_ARGUMENTS, quoted);
    g_autofree char *arguments = arguments_with(server, rest);

    for (const char *const *place = NAMES("bin", "scripts"); *place != NULL; place++)
    {
        g_autofree char *script = g_build_filename(base, *place, "mariadb-install-db", NULL);

        if (g_file_test(script, G_FILE_TEST_IS_EXECUTABLE))
            return home_run(server->home, script, arguments, "", error);
    }
    return status_fail(error, STATUS_NO_VERDICT,
                       "%s has no bin/mariadb-install-db, which a private server needs", base);
}

static gboolean
make_data(gpointer data, GError **error)
{
    const MyServer *server = data;
    g_autofree char *arguments = arguments_with(server, "--initialize-insecure" MYSQL_ARGUMENTS);

    return server->is_mariadb ? install_mariadb(server, error)
                              : home_run(server->home, server->program, arguments, "", error);
}

/* The server listens a little before it accepts, and a connection then waits its turn. */
static gboolean
is_ready(gpointer data)
{
    const MyServer *server = data;
    Connection *connection = g_file_test(server->address->socket, G_FILE_TEST_EXISTS)
                                 ? my_connection_open(server->address, NULL, NULL)
                                 : NULL;
    gboolean ready = connection != NULL;

    my_connection_free(connection);
    return ready;
}

static gboolean
start(MyServer *server, const char *more, GError **error)
{
    const Directory *directory = server->home->directory;
    g_autofree char *home = g_shell_quote(directory->path);

    /* MariaDB cannot be told to touch no files, but it can be given a folder that has none. */
    g_autofree char *own = server->is_mariadb ? g_strdup_printf("%s --secure-file-priv=%s/files",
                                                                MARIADB_ARGUMENTS, home)
                                              : g_strdup(MYSQL_ARGUMENTS);
    g_autofree char *rest =
        g_strdup_printf("--socket=%s/" SOCKET " --pid-file=%s/pid %s %s", home, home, own, more);
    g_autofree char *arguments = arguments_with(server, rest);

    (void) mkdirat(directory->fd, "files", 0555);
    return home_start(server->home, server->program, arguments, is_ready, server, error);
}

MyServer *
my_server_start(const ServerOptions *options, const char *arguments, MyAddress *address,
                GError **error)
{
    g_autoptr(MyServer) server = g_new0(MyServer, 1);

    if (!choose_program(server, options, error) ||
        (server->home = home_new(SIGKILL, error)) == NULL)
        return NULL;
    *address = (MyAddress){g_strdup("localhost"),
                           0,
                           g_build_filename(server->home->directory->path, SOCKET, NULL),
                           g_strdup("root"),
                           g_strdup(""),
                           NULL};
    server->address = address;
    if (strlen(address->socket) >= sizeof(((struct sockaddr_un *) NULL)->sun_path))
        return status_fail_null(error, STATUS_NO_VERDICT,
                                "%s is too long for a socket; TMPDIR can name another place",
                                address->socket);
    return home_fill(server->home, server->program,
                     server->is_mariadb ? MARIADB_INSTALL_ARGUMENTS : MYSQL_ARGUMENTS, make_data,
                     server, error) &&
                   start(server, arguments, error)
               ? g_steal_pointer(&server)
               : NULL;
}

void
my_server_stop(MyServer *server)
{
    g_clear_pointer(&server->home, home_free);
    free(server->program);
    g_free(server);
}
