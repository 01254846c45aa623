/* The mutex guards the list, and keeps a message from being sent once its call is cancelled. */
#include "mcp/calls.h"

#include "engine/interrupt.h"

struct Calls
{
    Workspace *workspace;
    GMutex mutex;
    GCond changed;
    GPtrArray *calls; /* oldest first */
};

typedef struct Call
{
    Calls *calls;
    const Tool *tool;
    json_t *arguments;
    Request request;
    char *peer;
    GAsyncQueue *outbox;
    guint reports;
    gint cancelled; /* atomic */
} Call;

static void
call_free(gpointer data)
{
    Call *call = data;

    json_decref(call->arguments);
    json_decref(call->request.id);
    json_decref(call->request.progress_token);
    g_async_queue_unref(call->outbox);
    g_free(call->peer);
    g_free(call);
}

Calls *
calls_new(Workspace *workspace)
{
    Calls *calls = g_new0(Calls, 1);

    calls->workspace = workspace;
    calls->calls = g_ptr_array_new_with_free_func(call_free);
    g_mutex_init(&calls->mutex);
    g_cond_init(&calls->changed);
    return calls;
}

void
calls_await(Calls *calls, gint64 deadline)
{
    g_mutex_lock(&calls->mutex);
    while (calls->calls->len > 0 && g_cond_wait_until(&calls->changed, &calls->mutex, deadline))
        continue;
    g_mutex_unlock(&calls->mutex);
}

void
calls_free(Calls *calls)
{
    calls_cancel(calls, NULL, NULL, NULL);
    calls_await(calls, G_MAXINT64);
    g_ptr_array_unref(calls->calls);
    g_mutex_clear(&calls->mutex);
    g_cond_clear(&calls->changed);
    g_free(calls);
}

GAsyncQueue *
calls_new_outbox(void)
{
    return g_async_queue_new_full((GDestroyNotify) json_decref);
}

/* Takes over the message. */
static void
post(Call *call, json_t *message)
{
    g_mutex_lock(&call->calls->mutex);
    if (g_atomic_int_get(&call->cancelled))
        json_decref(message);
    else
        g_async_queue_push(call->outbox, message);
    g_mutex_unlock(&call->calls->mutex);
}

json_t *
calls_add_to_batch(Batch *batch, json_t *answer)
{
    static GMutex mutex;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    json_t *answers = batch->answers;

    json_array_append_new(answers, answer);
    if (--batch->awaited > 0)
        return NULL;
    g_free(batch);
    return answers;
}

/* Takes over the answer, which may be NULL.  In a batch, the last call speaks for all. */
static void
conclude(Batch *batch, GAsyncQueue *outbox, json_t *answer)
{
    if (batch != NULL && (answer = calls_add_to_batch(batch, answer)) == NULL)
        return;
    if (batch != NULL && json_array_size(answer) == 0)
        g_clear_pointer(&answer, json_decref);
    if (answer != NULL)
        g_async_queue_push(outbox, answer);
    g_async_queue_push(outbox, json_null());
}

static void
report_progress(const char *line, gpointer data)
{
    Call *call = data;

    if (call->request.progress_token != NULL)
        post(call, message_progress(&call->request, ++call->reports, json_string(line)));
}

/* Called with the mutex held.  A model may send several steps at once, and means them in order. */
static gboolean
has_turn(const Call *call)
{
    const json_t *handle = json_object_get(call->arguments, "handle");

    for (Call **other = (Call **) call->calls->calls->pdata; *other != call; other++)
        if (json_equal(handle, json_object_get((*other)->arguments, "handle")))
            return FALSE;
    return TRUE;
}

static gpointer
work(gpointer data)
{
    Call *call = data;
    Calls *calls = call->calls;
    ToolCall use = {calls->workspace, call->tool, call->arguments, report_progress, call};
    g_autoptr(GError) error = NULL;

    g_mutex_lock(&calls->mutex);
    while (!has_turn(call))
        g_cond_wait(&calls->changed, &calls->mutex);
    g_mutex_unlock(&calls->mutex);
    interrupt_follow(&call->cancelled);

    json_t *result = interrupt_check(&error) ? tools_perform(&use, &error) : NULL;
    json_t *answer = message_tool_result(&call->request, result, error);

    interrupt_follow(NULL);
    g_mutex_lock(&calls->mutex);
    if (g_atomic_int_get(&call->cancelled))
        g_clear_pointer(&answer, json_decref);
    conclude(call->request.batch, call->outbox, answer);
    g_ptr_array_remove(calls->calls, call);
    g_cond_broadcast(&calls->changed);
    g_mutex_unlock(&calls->mutex);
    return NULL;
}

static void
refuse_busy(const Request *request, GAsyncQueue *outbox)
{
    g_autoptr(GError) error = NULL;

    status_fail(&error, STATUS_NO_VERDICT, "%d calls are under way already; wait for one to end",
                CALLS_MAX);
    conclude(request->batch, outbox, message_tool_result(request, NULL, error));
}

void
calls_start(Calls *calls, const Tool *tool, json_t *arguments, const Request *request,
            const char *peer, GAsyncQueue *outbox)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&calls->mutex);

    if (calls->calls->len >= CALLS_MAX)
    {
        refuse_busy(request, outbox);
        return;
    }

    Call *call = g_new(Call, 1);

    *call = (Call){.calls = calls,
                   .tool = tool,
                   .arguments = json_is_object(arguments) ? json_incref(arguments) : json_object(),
                   .request = {json_incref(request->id), json_incref(request->progress_token),
                               request->modern, request->batch},
                   .peer = g_strdup(peer),
                   .outbox = g_async_queue_ref(outbox)};
    g_ptr_array_add(calls->calls, call);
    g_thread_unref(g_thread_new("tool", work, call));
}

void
calls_cancel(Calls *calls, const char *peer, const json_t *id, const GAsyncQueue *outbox)
{
    g_mutex_lock(&calls->mutex);
    ptr_array_foreach(Call, call, calls->calls)
        if ((peer == NULL || g_strcmp0(call->peer, peer) == 0) &&
            (id == NULL || json_equal(call->request.id, id)) &&
            (outbox == NULL || call->outbox == outbox))
            g_atomic_int_set(&call->cancelled, TRUE);
    g_mutex_unlock(&calls->mutex);
}
