#include "record/watch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/interrupt.h"
#include "status.h"

#define POLL_MICROSECONDS 10000

/* How long an interrupted command has to end, before it is killed. */
#define GRACE (10 * G_TIME_SPAN_SECOND)

static int
await_exit(GPid child, Chore chore, gpointer data)
{
    gint64 deadline = G_MAXINT64;
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0)
    {
        gboolean typed;
        int number = interrupt_take(&typed);

        if (number != 0)
            deadline = MIN(deadline, g_get_monotonic_time() + GRACE);
        if (number != 0 && !typed)
            kill(child, number);
        if (g_get_monotonic_time() > deadline)
            kill(child, SIGKILL);
        if (chore == NULL || !chore(data))
            g_usleep(POLL_MICROSECONDS);
    }
    return status;
}

static gboolean
run(const char *const *command, char **environment, gboolean quiet, Chore chore, gpointer data,
    char **failure, GError **error)
{
    g_autoptr(GError) cause = NULL;
    gboolean typed;
    GPid child;

    /* A copy, since GLib closes in the child whatever it is given. */
    int output = quiet ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;

    /* Descriptors stay open for make's job server and the like.  Ours are all close-on-exec. */
    gboolean spawned =
        g_spawn_async_with_fds(NULL, (char **) command, environment,
                               G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                   G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                               NULL, NULL, &child, -1, output, -1, &cause);

    if (output >= 0)
        close(output);
    if (!spawned)
        return status_fail(error, STATUS_BAD_INPUT, "%s", cause->message);

    int status = await_exit(child, chore, data);

    /* The command may have died of a Ctrl-C before it was noticed here. */
    interrupt_take(&typed);
    if (WIFSIGNALED(status))
        *failure = g_strdup_printf("was ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        *failure = g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    return TRUE;
}

gboolean
watch_command(const char *const *command, char **environment, gboolean quiet, char **failure,
              GError **error)
{
    return run(command, environment, quiet, NULL, NULL, failure, error);
}

gboolean
watch_with_chore(const char *const *command, gboolean quiet, Chore chore, gpointer data,
                 char **failure, GError **error)
{
    gboolean typed;

    if (command != NULL && command[0] != NULL)
        return run(command, NULL, quiet, chore, data, failure, error);
    while (interrupt_take(&typed) == 0 && chore(data))
        ;
    return TRUE;
}

void
watch_until_interrupt(Connection *observer)
{
    gboolean typed;

    while (interrupt_take(&typed) == 0 && !connection_is_lost(observer))
        observer->ops->poll(&observer, 1, G_MAXINT64, NULL);
}
