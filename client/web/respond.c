#include "web/respond.h"

#include <string.h>

#include "report/html.h"
#include "web/access.h"

#define NOTHING_POLICY "default-src 'none'"
#define EVENT_BLOCK_BYTES 1024

/* A burst of changes, such as a search's progress, is told as one. */
#define EVENT_PAUSE (50 * G_TIME_SPAN_MILLISECOND)

static const struct
{
    const char *name;
    const char *value;
} headers[] = {
    {"Cache-Control", "no-store"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

static enum MHD_Result
queue(struct MHD_Connection *connection, guint status, struct MHD_Response *response,
      const char *type, const char *policy)
{
    g_autofree char *whole_policy = g_strconcat(policy, "; frame-ancestors 'none'", NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(headers); i++)
        MHD_add_response_header(response, headers[i].name, headers[i].value);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, "Content-Security-Policy", whole_policy);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");

    enum MHD_Result result = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return result;
}

enum MHD_Result
respond_json_with(struct MHD_Connection *connection, guint status, json_t *value,
                  const char *header, const char *content)
{
    char *text = json_dumps(value, JSON_COMPACT);

    json_decref(value);
    if (text == NULL)
        return MHD_NO;

    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);

    if (header != NULL)
        MHD_add_response_header(response, header, content);
    return queue(connection, status, response, "application/json", NOTHING_POLICY);
}

enum MHD_Result
respond_json(struct MHD_Connection *connection, guint status, json_t *value)
{
    return respond_json_with(connection, status, value, NULL, NULL);
}

enum MHD_Result
respond_accepted(struct MHD_Connection *connection)
{
    return queue(connection, MHD_HTTP_ACCEPTED,
                 MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT), "text/plain",
                 NOTHING_POLICY);
}

enum MHD_Result
respond_error(struct MHD_Connection *connection, guint status, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);

    return respond_json(connection, status, json_pack("{s:s}", "error", valid));
}

enum MHD_Result
respond_page(struct MHD_Connection *connection, guint status, const char *script)
{
    g_autofree char *nonce = access_new_secret();
    g_autofree char *policy = html_policy(script, nonce);
    g_autoptr(GString) text = g_string_new(NULL);

    html_open(text, NULL);
    g_string_append_printf(text, "{\"nonce\": \"%s\"}", nonce);
    html_close(text, script);
    return queue(connection, status,
                 MHD_create_response_from_buffer(text->len, text->str, MHD_RESPMEM_MUST_COPY),
                 "text/html; charset=utf-8", policy);
}

typedef struct Stream
{
    StreamSource source;
    gpointer data;
    GDestroyNotify free_data;
    GString *unsent;
} Stream;

/* With no news, a comment goes out, which is how a reader that has gone is noticed. */
static ssize_t
read_stream(void *data, uint64_t position G_GNUC_UNUSED, char *buffer, size_t size)
{
    Stream *stream = data;

    if (stream->unsent->len == 0 && !stream->source(stream->data, stream->unsent))
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (stream->unsent->len == 0)
        g_string_append(stream->unsent, ":\n\n");
    size = MIN(size, stream->unsent->len);
    memcpy(buffer, stream->unsent->str, size);
    g_string_erase(stream->unsent, 0, (gssize) size);
    return (ssize_t) size;
}

static void
free_stream(void *data)
{
    Stream *stream = data;

    stream->free_data(stream->data);
    g_string_free(stream->unsent, TRUE);
    g_free(stream);
}

enum MHD_Result
respond_stream(struct MHD_Connection *connection, StreamSource source, gpointer data,
               GDestroyNotify free_data)
{
    Stream *stream = g_new(Stream, 1);

    *stream = (Stream){source, data, free_data, g_string_new(":\n\n")};
    return queue(connection, MHD_HTTP_OK,
                 MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EVENT_BLOCK_BYTES, read_stream,
                                                   stream, free_stream),
                 "text/event-stream", NOTHING_POLICY);
}

typedef struct Watcher
{
    Workspace *workspace;
    Changes known;
} Watcher;

static gboolean
tell_changes(gpointer data, GString *events)
{
    Watcher *watcher = data;
    Changes before = watcher->known;

    g_usleep(EVENT_PAUSE);
    if (!workspace_await(watcher->workspace, &watcher->known))
        return FALSE;
    for (int topic = 0; topic < TOPICS; topic++)
        if (watcher->known.counts[topic] != before.counts[topic])
            g_string_append_printf(events, "data: %s\n\n", topic_names[topic]);
    return TRUE;
}

enum MHD_Result
respond_events(struct MHD_Connection *connection, Workspace *workspace)
{
    Watcher *watcher = g_new0(Watcher, 1);

    watcher->workspace = workspace;
    return respond_stream(connection, tell_changes, watcher, g_free);
}
