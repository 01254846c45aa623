#include "mcp/stdio.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "mcp/mcp.h"
#include "scenario/load.h"
#include "engine/interrupt.h"

#define BLOCK_BYTES 65536
#define TIDY_MILLISECONDS 100

/* So that a request piped in gets its answer.  Clients commonly wait two seconds for the exit. */
#define GRACE G_TIME_SPAN_SECOND

typedef struct Reader
{
    Calls *calls;
    McpPeer peer;
    GString *line;
    gboolean skipping; /* the rest of a line that is too long */
} Reader;

/* On a thread of its own, so that a client that reads slowly can still cancel.  Ends at false. */
static gpointer
write_messages(gpointer outbox)
{
    for (json_t *message; (message = g_async_queue_pop(outbox)) != json_false();
         json_decref(message))
    {
        if (json_is_null(message))
            continue;
        if (json_dumpf(message, stdout, JSON_COMPACT) != 0 || putchar('\n') == EOF ||
            fflush(stdout) != 0)
            interrupt_all();
    }
    return NULL;
}

static void
end_line(Reader *reader)
{
    GString *line = reader->line;

    if (g_str_has_prefix(line->str, BYTE_ORDER_MARK))
        g_string_erase(line, 0, strlen(BYTE_ORDER_MARK));
    if (strspn(line->str, " \t\r") < line->len)
    {
        json_t *answer = mcp_receive(reader->calls, &reader->peer, line->str, line->len).answer;

        if (answer != NULL)
            g_async_queue_push(reader->peer.outbox, answer);
    }
    g_string_truncate(line, 0);
    reader->skipping = FALSE;
}

static void
extend_line(Reader *reader, const char *bytes, gsize length)
{
    if (reader->skipping)
        return;
    g_string_append_len(reader->line, bytes, (gssize) length);
    if (reader->line->len <= MCP_MAX_MESSAGE_BYTES)
        return;
    g_string_truncate(reader->line, 0);
    reader->skipping = TRUE;
    g_async_queue_push(reader->peer.outbox, mcp_refuse_oversize());
}

static void
take_bytes(Reader *reader, const char *bytes, gsize length)
{
    const char *end = bytes + length;

    for (const char *stop; (stop = memchr(bytes, '\n', (gsize) (end - bytes))) != NULL;
         bytes = stop + 1)
    {
        extend_line(reader, bytes, (gsize) (stop - bytes));
        end_line(reader);
    }
    extend_line(reader, bytes, (gsize) (end - bytes));
}

static gboolean
read_messages(Reader *reader, Workspace *workspace, double idle_seconds, GError **error)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);

    for (; interrupt_check(NULL); api_tidy(workspace, idle_seconds))
    {
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, TIDY_MILLISECONDS) <= 0)
            continue;

        gssize length = read(STDIN_FILENO, block, BLOCK_BYTES);

        if (length == 0)
        {
            end_line(reader);
            calls_await(reader->calls, g_get_monotonic_time() + GRACE);
            break;
        }
        if (length > 0)
            take_bytes(reader, block, (gsize) length);
        else if (errno != EINTR && errno != EAGAIN)
            return status_fail(error, STATUS_NO_VERDICT, "could not read standard input: %s",
                               g_strerror(errno));
    }
    return TRUE;
}

gboolean
mcp_serve_stdio(Workspace *workspace, double idle_seconds, GError **error)
{
    g_autoptr(GAsyncQueue) outbox = calls_new_outbox();
    g_autoptr(GString) line = g_string_new(NULL);
    Reader reader = {calls_new(workspace), {"stdin", NULL, outbox}, line, FALSE};
    GThread *writer = g_thread_new("stdout", write_messages, outbox);
    gboolean ok = read_messages(&reader, workspace, idle_seconds, error);

    calls_cancel(reader.calls, NULL, NULL, NULL);
    interrupt_all();
    calls_free(reader.calls);
    g_async_queue_push(outbox, json_false());
    g_thread_join(writer);
    return ok;
}
