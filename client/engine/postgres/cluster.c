/*
 * Copying a data directory is many times faster than making one, so initdb's result
 * is trimmed and kept under $XDG_CACHE_HOME/isolate, and each cluster starts from a copy.
 */
#include "engine/postgres/cluster.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "engine/postgres/conninfo.h"
#include "engine/connection.h"
#include "engine/directory.h"
#include "engine/interrupt.h"
#include "status.h"

#define DATA "data"
#define SUPERUSER "postgres"
#define PORT "5432"
#define START_SECONDS 60
#define LOG_TAIL_BYTES 2000
#define MEMORY_DIRECTORY "/dev/shm"
#define MEMORY_WANTED ((guint64) 2 << 30)

#define INITDB_ARGUMENTS                                                                           \
    "-D " DATA " -U " SUPERUSER " -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1"

/* The templates would be two thirds of what every start copies. */
#define TRIM_SQL                                                                                   \
    "UPDATE pg_database SET datistemplate = false\n"                                               \
    "DROP DATABASE template0\n"                                                                    \
    "DROP DATABASE template1\n"                                                                    \
    "UPDATE pg_database SET datname = '" CLUSTER_DATABASE "'\n"

/* Likewise half of the rest would be spare WAL segments. */
#define TRIM_WAL "pg_resetwal " DATA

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
    Account account; /* that the server runs as */
    pid_t client;
    Directory *home;
    int log;
    GPid server; /* 0 if it is not running */
};

/* PostgreSQL refuses to run as root. */
static gboolean
choose_account(Account *account, GError **error)
{
    *account = (Account){geteuid(), getegid()};
    if (account->uid != 0)
        return TRUE;

    const struct passwd *nobody = getpwnam("nobody");

    if (nobody == NULL)
        return status_fail(error, STATUS_NO_VERDICT,
                           "there is no user \"nobody\" to run the server as; do not run as root");
    *account = (Account){nobody->pw_uid, nobody->pw_gid};
    return TRUE;
}

/* Runs in the child, between fork and exec. */
static void
prepare_child(gpointer data)
{
    const Cluster *cluster = data;

    /* Ctrl-C is for the client, which then stops its children in good order. */
    setsid();
    if (geteuid() != cluster->account.uid &&
        (setgroups(0, NULL) != 0 || setgid(cluster->account.gid) != 0 ||
         setuid(cluster->account.uid) != 0))
        _exit(127);
    (void) signal(SIGQUIT, SIG_DFL);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGQUIT); /* after setuid(), which clears it */
#endif
    if (getppid() != cluster->client)
        _exit(127);
}

/* The user's PG variables are meant for other servers. */
static GStrv
child_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    GStrv environment = g_get_environ();

    for (char **name = names; *name != NULL; name++)
        if (g_str_has_prefix(*name, "PG"))
            environment = g_environ_unsetenv(environment, *name);
    environment = g_environ_setenv(environment, "LC_ALL", "C", TRUE);
    return g_environ_setenv(environment, "TZ", "UTC", TRUE);
}

/* Starts a program of the installation, in the cluster's directory.  No shell is involved. */
static gboolean
spawn(Cluster *cluster, const char *command_line, const char *input, GPid *pid, GError **error)
{
    g_auto(GStrv) command = NULL;
    g_auto(GStrv) environment = child_environment();
    g_autoptr(GError) cause = NULL;
    int pipe_in;

    if (!g_shell_parse_argv(command_line, NULL, &command, &cause))
        return status_fail(error, STATUS_NO_VERDICT, "%s", cause->message);

    g_autofree char *program = command[0];

    command[0] = g_build_filename(cluster->installation->bindir, program, NULL);
    if (!g_spawn_async_with_pipes_and_fds(
            cluster->home->path, (const char *const *) command, (const char *const *) environment,
            G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, cluster, -1, cluster->log, cluster->log, NULL,
            NULL, 0, pid, &pipe_in, NULL, NULL, &cause))
        return status_fail(error, STATUS_NO_VERDICT,
                           "%s; a private cluster needs PostgreSQL's server programs",
                           cause->message);

    /* A child that is gone before it reads reports that in its exit status. */
    ssize_t written G_GNUC_UNUSED = write(pipe_in, input, strlen(input));

    close(pipe_in);
    return TRUE;
}

static int
reap(GPid pid)
{
    int status = -1;

    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static gboolean
fail_with_log(const Cluster *cluster, const char *what, GError **error)
{
    char tail[LOG_TAIL_BYTES + 1] = "";
    off_t size = lseek(cluster->log, 0, SEEK_END);

    if (pread(cluster->log, tail, LOG_TAIL_BYTES, MAX(size - LOG_TAIL_BYTES, 0)) < 0)
        tail[0] = '\0';
    return status_fail(error, STATUS_NO_VERDICT, "%s in %s%s; TMPDIR can name another place\n%s",
                       what, cluster->home->path,
                       cluster->account.uid != geteuid() ? ", as the user nobody" : "",
                       g_strchomp(tail));
}

static gboolean
run_to_end(Cluster *cluster, const char *command_line, const char *input, GError **error)
{
    GPid pid = 0;

    if (!spawn(cluster, command_line, input, &pid, error))
        return FALSE;
    if (reap(pid) != 0)
        return fail_with_log(cluster, "could not create a private cluster", error);
    return interrupt_check(error);
}

/* Whether nobody else, root apart, can replace what the directory holds. */
static gboolean
is_private(const char *path)
{
    g_autofree char *directory = g_strdup(path);
    struct stat status;

    if (stat(path, &status) != 0 || status.st_uid != geteuid() || (status.st_mode & 077) != 0)
        return FALSE;
    while (!g_str_equal(directory, "/"))
    {
        char *parent = g_path_get_dirname(directory);

        g_free(directory);
        directory = parent;
        if (stat(directory, &status) != 0 || (status.st_uid != geteuid() && status.st_uid != 0) ||
            (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
            return FALSE;
    }
    return TRUE;
}

/*
 * The new path at which the data directory made by this server program with this recipe is
 * kept, whether it is there yet or not.  NULL if no place is safe from other users.
 */
static char *
cache_locate(const char *program, const char *recipe)
{
    g_autofree char *wanted = g_build_filename(g_get_user_cache_dir(), "isolate", NULL);
    g_autofree char *home = g_mkdir_with_parents(wanted, 0700) == 0 ? realpath(wanted, NULL) : NULL;
    struct stat status;

    if (home == NULL || !is_private(home) || stat(program, &status) != 0)
        return NULL;

    g_autofree char *identity = g_strdup_printf("%s %jd %jd %s", program, (intmax_t) status.st_size,
                                                (intmax_t) status.st_mtime, recipe);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);

    return g_strdup_printf("%s/initdb-%.16s", home, key);
}

/* The tree appears at that path whole or not at all. */
static void
cache_store(const char *path, int parent, const char *name)
{
    Account self = {geteuid(), getegid()};
    g_autofree char *home = g_path_get_dirname(path);
    g_autoptr(Directory) unfinished = directory_create(home, self, NULL);

    /* If the rename fails, a concurrent run has stored its own. */
    if (unfinished != NULL && directory_copy(parent, name, unfinished->fd, name, self, NULL))
        (void) renameat(unfinished->fd, name, AT_FDCWD, path);
}

static gboolean
fill_home(Cluster *cluster, GError **error)
{
    const Installation *installation = cluster->installation;
    g_autofree char *program = g_build_filename(installation->bindir, "postgres", NULL);
    g_autofree char *cached = cache_locate(program, INITDB_ARGUMENTS TRIM_SQL TRIM_WAL);
    gboolean hit = cached != NULL && g_file_test(cached, G_FILE_TEST_IS_DIR);
    int home = cluster->home->fd;

    /* The server's account may be unable to read the library where it was built. */
    if (!directory_copy(AT_FDCWD, installation->library, home, "isolate" ISOLATE_DLSUFFIX,
                        cluster->account, error) ||
        (hit && !directory_copy(AT_FDCWD, cached, home, DATA, cluster->account, error)))
        return FALSE;

    cluster->log = openat(home, "log", O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (cluster->log < 0 || fchown(home, cluster->account.uid, cluster->account.gid) != 0)
        return status_fail(error, STATUS_NO_VERDICT, "could not prepare %s: %s",
                           cluster->home->path, g_strerror(errno));
    if (hit)
        return TRUE;

    if (!run_to_end(cluster, "initdb " INITDB_ARGUMENTS, "", error) ||
        !run_to_end(cluster, "postgres --single -F --exit_on_error=on -D " DATA " postgres",
                    TRIM_SQL, error) ||
        !run_to_end(cluster, TRIM_WAL, "", error))
        return FALSE;
    if (cached != NULL)
        cache_store(cached, home, DATA);
    return TRUE;
}

/* Reads the status from the lock file, as pg_ctl does, but far more often. */
static gboolean
await_ready(Cluster *cluster, GError **error)
{
    g_autofree char *path = g_build_filename(cluster->home->path, DATA, "postmaster.pid", NULL);
    gint64 deadline = seconds_from_now(START_SECONDS);

    while (interrupt_check(error))
    {
        g_autofree char *lines = NULL;

        if (g_file_get_contents(path, &lines, NULL, NULL) && strstr(lines, "\nready") != NULL)
            return TRUE;
        if (waitpid(cluster->server, NULL, WNOHANG) != 0)
            cluster->server = 0;
        if (cluster->server == 0 || g_get_monotonic_time() > deadline)
            return fail_with_log(cluster, "the private server did not start", error);
        g_usleep(500);
    }
    return FALSE;
}

/*
 * Starting a cluster and setting up a scenario are mostly the making of files, which is
 * far quicker in memory.  Containers often allow little room there, and no library.
 */
static const char *
choose_parent(void)
{
#ifdef __linux__
    struct statvfs memory;

    if (g_getenv("TMPDIR") == NULL && access(MEMORY_DIRECTORY, W_OK) == 0 &&
        statvfs(MEMORY_DIRECTORY, &memory) == 0 && !(memory.f_flag & ST_NOEXEC) &&
        (guint64) memory.f_bavail * memory.f_frsize >= MEMORY_WANTED)
        return MEMORY_DIRECTORY;
#endif
    return g_get_tmp_dir();
}

Cluster *
cluster_start(const Installation *installation, GError **error)
{
    g_autoptr(Cluster) cluster = g_new0(Cluster, 1);
    g_autofree char *parent = g_canonicalize_filename(choose_parent(), NULL);

    cluster->installation = installation;
    cluster->client = getpid();
    cluster->log = -1;
    if (!choose_account(&cluster->account, error))
        return NULL;
    cluster->home = directory_create(parent, cluster->account, error);
    if (cluster->home == NULL || !fill_home(cluster, error))
        return NULL;

    g_autofree char *home = g_shell_quote(cluster->home->path);
    g_autofree char *command = g_strdup_printf(
        "postgres " SERVER_ARGUMENTS " -k %s --dynamic_library_path=%s:'$libdir'", home, home);

    if (!spawn(cluster, command, "", &cluster->server, error) || !await_ready(cluster, error))
        return NULL;
    return g_steal_pointer(&cluster);
}

void
cluster_stop(Cluster *cluster)
{
    /* An immediate shutdown: the postmaster exits once all its children have. */
    if (cluster->server != 0 && kill(cluster->server, SIGQUIT) == 0)
        reap(cluster->server);
    if (cluster->log >= 0)
        close(cluster->log);
    g_clear_pointer(&cluster->home, directory_remove);
    g_free(cluster);
}

GString *
cluster_conninfo(const Cluster *cluster)
{
    /* With a password given, libpq reads no ~/.pgpass, and so cannot warn about it. */
    GString *conninfo = g_string_new("port=" PORT " user=" SUPERUSER " dbname=" CLUSTER_DATABASE
                                     " password=unused options=''");

    conninfo_set(conninfo, "host", cluster->home->path);
    return conninfo;
}
