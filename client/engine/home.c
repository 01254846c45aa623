/*
 * Copying a data directory is many times faster than making one, so the first that a server
 * program makes is kept under $XDG_CACHE_HOME/isolate, and each server starts from a copy.
 */
#include "engine/home.h"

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

#include "engine/connection.h"
#include "engine/interrupt.h"
#include "status.h"

#define START_SECONDS 60
#define LOG_TAIL_BYTES 2000
#define MEMORY_DIRECTORY "/dev/shm"
#define MEMORY_WANTED ((guint64) 2 << 30)

/* No server should run as root. */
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
    const Home *home = data;

    /* Ctrl-C is for the client, which then stops its children in good order. */
    setsid();
    if (geteuid() != home->account.uid &&
        (setgroups(0, NULL) != 0 || setgid(home->account.gid) != 0 ||
         setuid(home->account.uid) != 0))
        _exit(127);
    (void) signal(SIGQUIT, SIG_DFL);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, home->stop_signal); /* after setuid(), which clears it */
#endif
    if (getppid() != home->client)
        _exit(127);
}

/* The user's PG and MYSQL variables are meant for other servers. */
static GStrv
child_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    GStrv environment = g_get_environ();

    for (char **name = names; *name != NULL; name++)
        if (g_str_has_prefix(*name, "PG") || g_str_has_prefix(*name, "MYSQL"))
            environment = g_environ_unsetenv(environment, *name);
    environment = g_environ_setenv(environment, "LC_ALL", "C", TRUE);
    return g_environ_setenv(environment, "TZ", "UTC", TRUE);
}

static gboolean
spawn(Home *home, const char *program, const char *arguments, const char *input, GPid *pid,
      GError **error)
{
    g_autofree char *quoted = g_shell_quote(program);
    g_autofree char *command_line = g_strconcat(quoted, " ", arguments, NULL);
    g_auto(GStrv) command = NULL;
    g_auto(GStrv) environment = child_environment();
    g_autoptr(GError) cause = NULL;
    int pipe_in;

    if (!g_shell_parse_argv(command_line, NULL, &command, &cause))
        return status_fail(error, STATUS_NO_VERDICT, "%s", cause->message);
    if (!g_spawn_async_with_pipes_and_fds(
            home->directory->path, (const char *const *) command, (const char *const *) environment,
            G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, home, -1, home->log, home->log, NULL, NULL, 0,
            pid, &pipe_in, NULL, NULL, &cause))
        return status_fail(error, STATUS_NO_VERDICT,
                           "%s; a private cluster needs the server's programs", cause->message);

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
fail_with_log(const Home *home, const char *what, GError **error)
{
    char tail[LOG_TAIL_BYTES + 1] = "";
    off_t size = lseek(home->log, 0, SEEK_END);

    if (pread(home->log, tail, LOG_TAIL_BYTES, MAX(size - LOG_TAIL_BYTES, 0)) < 0)
        tail[0] = '\0';
    return status_fail(error, STATUS_NO_VERDICT, "%s in %s%s; TMPDIR can name another place\n%s",
                       what, home->directory->path,
                       home->account.uid != geteuid() ? ", as the user nobody" : "",
                       g_strchomp(tail));
}

gboolean
home_run(Home *home, const char *program, const char *arguments, const char *input, GError **error)
{
    GPid pid = 0;

    if (!spawn(home, program, arguments, input, &pid, error))
        return FALSE;
    if (reap(pid) != 0)
        return fail_with_log(home, "could not create a private cluster", error);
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

gboolean
home_fill(Home *home, const char *program, const char *recipe,
          gboolean (*make)(gpointer data, GError **error), gpointer data, GError **error)
{
    g_autofree char *cached = cache_locate(program, recipe);
    gboolean hit = cached != NULL && g_file_test(cached, G_FILE_TEST_IS_DIR);
    int fd = home->directory->fd;

    if (hit && !directory_copy(AT_FDCWD, cached, fd, HOME_DATA, home->account, error))
        return FALSE;
    home->log = openat(fd, "log", O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (home->log < 0 || fchown(fd, home->account.uid, home->account.gid) != 0)
        return status_fail(error, STATUS_NO_VERDICT, "could not prepare %s: %s",
                           home->directory->path, g_strerror(errno));
    if (hit)
        return TRUE;
    if (!make(data, error))
        return FALSE;
    if (cached != NULL)
        cache_store(cached, fd, HOME_DATA);
    return TRUE;
}

gboolean
home_start(Home *home, const char *program, const char *arguments,
           gboolean (*is_ready)(gpointer data), gpointer data, GError **error)
{
    gint64 deadline = seconds_from_now(START_SECONDS);

    if (!spawn(home, program, arguments, "", &home->server, error))
        return FALSE;
    while (interrupt_check(error))
    {
        if (is_ready(data))
            return TRUE;
        if (waitpid(home->server, NULL, WNOHANG) != 0)
            home->server = 0;
        if (home->server == 0 || g_get_monotonic_time() > deadline)
            return fail_with_log(home, "the private server did not start", error);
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

Home *
home_new(int stop_signal, GError **error)
{
    g_autoptr(Home) home = g_new(Home, 1);
    g_autofree char *parent = g_canonicalize_filename(choose_parent(), NULL);

    *home = (Home){.stop_signal = stop_signal, .client = getpid(), .log = -1};
    if (!choose_account(&home->account, error))
        return NULL;
    home->directory = directory_create(parent, home->account, error);
    return home->directory != NULL ? g_steal_pointer(&home) : NULL;
}

void
home_free(Home *home)
{
    if (home->server != 0 && kill(home->server, home->stop_signal) == 0)
        reap(home->server);
    if (home->log >= 0)
        close(home->log);
    g_clear_pointer(&home->directory, directory_remove);
    g_free(home);
}
