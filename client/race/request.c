#include "race/request.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "status.h"

#define MAX_OUTPUT (16 * 1024 * 1024)

/* As a shell reports a command that a signal ended. */
#define SIGNAL_STATUS 128

Response *
response_new(int status, gboolean crashed, const char *bytes, gsize length)
{
    Response response = {status, crashed, g_utf8_make_valid(length > 0 ? bytes : "", length)};

    return g_memdup2(&response, sizeof(response));
}

void
response_free(Response *response)
{
    if (response != NULL)
        g_free(response->text);
    g_free(response);
}

typedef struct Child
{
    pid_t pid; /* leads a process group; 0 once it has been waited for */
    int output;
    GString *text;
} Child;

/*
 * The shell runs the command in a subshell, and then prints a NUL, its status and a NUL.  The end
 * of the output would not do: a command may close it early, or leave it to a process that lives on.
 */
#define WRAPPER "(eval \"shift; $1\"); printf '\\000isolate %03d\\000' $?"
#define TRAILER "\0isolate "
#define TRAILER_LENGTH (sizeof(TRAILER) - 1 + sizeof("000"))

static gpointer
start_command(Request *request, GError **error)
{
    char *arguments[] = {"sh", "-c", WRAPPER, "sh", request->name, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;
    int ends[2];
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) != 0)
    {
        status_fail(error, STATUS_NO_VERDICT, "could not make a pipe: %s", g_strerror(errno));
        return NULL;
    }
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    int failure = posix_spawn(&pid, "/bin/sh", &actions, &attributes, arguments, environ);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(ends[1]);
    if (failure != 0)
    {
        close(ends[0]);
        status_fail(error, STATUS_NO_VERDICT, "could not start a shell: %s", g_strerror(failure));
        return NULL;
    }
    request->group = pid;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return g_memdup2(&(Child){pid, ends[0], g_string_new(NULL)}, sizeof(Child));
}

static int
command_descriptor(gpointer child)
{
    return ((Child *) child)->output;
}

static gboolean
receive_output(gpointer call, Response **response, GError **error)
{
    Child *child = call;
    GString *text = child->text;
    char buffer[16384];
    ssize_t count = read(child->output, buffer, sizeof(buffer));
    gsize from = text->len - MIN(text->len, TRAILER_LENGTH);

    if (count < 0)
        return errno == EAGAIN || errno == EINTR ||
               status_fail(error, STATUS_NO_VERDICT, "could not read: %s", g_strerror(errno));
    g_string_append_len(text, buffer, count);

    const char *trailer = memmem(text->str + from, text->len - from, TRAILER, sizeof(TRAILER) - 1);
    int status = 0;

    if (trailer != NULL && trailer + TRAILER_LENGTH > text->str + text->len)
        trailer = NULL;
    if (trailer == NULL && count > 0)
        return text->len <= MAX_OUTPUT ||
               status_fail(error, STATUS_NO_VERDICT, "a command printed more than %d MB",
                           MAX_OUTPUT >> 20);
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    child->pid = 0;
    *response = trailer != NULL
                    ? response_new((int) g_ascii_strtoll(trailer + sizeof(TRAILER) - 1, NULL, 10),
                                   FALSE, text->str, trailer - text->str)
                    : response_new(SIGNAL_STATUS + WTERMSIG(status), FALSE, text->str, text->len);
    return TRUE;
}

static void
end_command(gpointer call)
{
    Child *child = call;

    if (child->pid != 0)
    {
        kill(-child->pid, SIGKILL);
        while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(child->output);
    g_string_free(child->text, TRUE);
    g_free(child);
}

Request *
command_request_new(const char *command)
{
    static const RequestOps ops = {start_command, command_descriptor, receive_output, end_command};

    return g_memdup2(&(Request){&ops, .name = g_strdup(command)}, sizeof(Request));
}

void
command_request_free(Request *request)
{
    g_free(request->name);
    g_free(request);
}
