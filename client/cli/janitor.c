/*
 * janitor.c
 *    A process that cleans up if this one is killed.  A preload list that still named the
 *    library would keep everyone out of the database, once the library was uninstalled.
 */
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

G_GNUC_NORETURN static void
be_janitor(CleanUp clean_up, const OpsOptions *options, int pipe)
{
    gboolean found;
    char byte;

    /* It must outlive the process group, and hold open nothing that a caller waits on. */
    setsid();
    dup2(pipe, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    dup(open("/dev/null", O_WRONLY));
    if (read(STDIN_FILENO, &byte, 1) == 0)
        clean_up(options, &found, NULL);
    _exit(0);
}

gboolean
janitor_hire(Janitor *janitor, CleanUp clean_up, const OpsOptions *options, GError **error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0 || (janitor->pid = fork()) < 0)
        return status_fail(error, STATUS_NO_VERDICT, "could not fork: %s", g_strerror(errno));
    if (janitor->pid == 0)
        be_janitor(clean_up, options, ends[0]);

    /* The reading end stays open here too, so that dismissing a dead janitor raises no SIGPIPE. */
    janitor->pipe = ends[1];
    return TRUE;
}

void
janitor_dismiss(const Janitor *janitor)
{
    if (write(janitor->pipe, "", 1) == 1)
        waitpid(janitor->pid, NULL, 0);
}
