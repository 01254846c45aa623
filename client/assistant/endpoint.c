#include "assistant/endpoint.h"

#include <curl/curl.h>
#include <string.h>

#include "assistant/key.h"
#include "engine/interrupt.h"
#include "status.h"
#include "tools/fit.h"

#define POLL_MILLISECONDS 50
#define MAX_BODY_BYTES (8 << 20)
#define MAX_CAUSE_BYTES 800
#define MODELS_SECONDS 20
#define HTTP_OK 200

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

typedef struct Transfer
{
    CURL *handle;
    GString *body;          /* unless it goes to the completion */
    Completion *completion; /* NULL if the answer is not a completion */
    void (*grown)(gpointer);
    gpointer data;
} Transfer;

void
endpoint_clear(Endpoint *endpoint)
{
    g_clear_pointer(&endpoint->url, g_free);
    g_clear_pointer(&endpoint->key, g_free);
}

/* A new string, or NULL if the URL has no such part. */
static char *
url_part(CURLU *url, CURLUPart which, unsigned flags)
{
    char *part = NULL;

    curl_url_get(url, which, &part, flags);

    char *copy = g_strdup(part);

    curl_free(part);
    return copy;
}

/* The messages do not quote it, since what is wrong with it may be that it holds a key. */
char *
endpoint_url(const char *typed, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(typed));
    g_autoptr(CURLU) url = curl_url();
    g_autofree char *scheme =
        g_str_is_ascii(trimmed) && curl_url_set(url, CURLUPART_URL, trimmed, 0) == CURLUE_OK
            ? url_part(url, CURLUPART_SCHEME, 0)
            : NULL;

    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return status_fail_null(error, STATUS_BAD_INPUT,
                                "the base URL must be an http:// or https:// address, such as "
                                "http://127.0.0.1:8080/v1");

    g_autofree char *user = url_part(url, CURLUPART_USER, 0);
    g_autofree char *password = url_part(url, CURLUPART_PASSWORD, 0);
    g_autofree char *host = url_part(url, CURLUPART_HOST, 0);
    g_autofree char *lower = g_ascii_strdown(host, -1);

    if (user != NULL || password != NULL || strpbrk(trimmed, "?#") != NULL)
        return status_fail_null(error, STATUS_BAD_INPUT,
                                "the base URL cannot have a user, a password, a query or a "
                                "fragment; a key has a field of its own");
    curl_url_set(url, CURLUPART_HOST, lower, 0);

    char *whole = url_part(url, CURLUPART_URL, CURLU_NO_DEFAULT_PORT);

    while (g_str_has_suffix(whole, "/"))
        whole[strlen(whole) - 1] = '\0';
    return whole;
}

json_t *
endpoint_censor(const Endpoint *endpoint, const char *text, gboolean growing)
{
    g_autofree char *hidden =
        key_hide(key_is_secret(endpoint->key) ? endpoint->key : NULL, text, growing);

    return json_string(hidden);
}

/* Every failure leaves through here, since servers quote the key that they refuse. */
static gboolean
fail_without_key(const Endpoint *endpoint, const GError *cause, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(cause->message, -1);
    g_autofree char *text = key_hide(endpoint->key, valid, FALSE);
    g_autofree char *brief = fit_text(text, MAX_CAUSE_BYTES);

    return status_fail(error, STATUS_NO_VERDICT, "%s", brief);
}

static long
status_of(const Transfer *transfer)
{
    long status = 0;

    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* To take nothing ends the transfer. */
static size_t
take_bytes(char *bytes, size_t size G_GNUC_UNUSED, size_t count, void *data)
{
    Transfer *transfer = data;

    if (transfer->completion != NULL && status_of(transfer) == HTTP_OK)
        return completion_feed(transfer->completion, bytes, count) ? count : 0;
    g_string_append_len(transfer->body, bytes, (gssize) count);
    return transfer->body->len <= MAX_BODY_BYTES ? count : 0;
}

static const char *
explain_status(long status)
{
    switch (status)
    {
        case 401:
        case 403:
            return "the endpoint refused access; check the key";
        case 404:
            return "the endpoint has no such model or path; a base URL usually ends in /v1";
        case 429:
            return "the endpoint's rate limit or quota is reached";
        default:
            return status / 100 == 3   ? "the endpoint redirects, which is never followed; give "
                                         "the base URL that it leads to"
                   : status / 100 == 5 ? "the endpoint failed"
                                       : "the endpoint refused the request";
    }
}

static gboolean
fail_status(const Transfer *transfer, GError **error)
{
    g_autoptr(json_t) answer = json_loadb(transfer->body->str, transfer->body->len, 0, NULL);
    g_autoptr(GString) text = g_string_new(explain_status(status_of(transfer)));
    g_autofree char *cause =
        answer != NULL ? completion_error_text(answer) : g_strstrip(g_strdup(transfer->body->str));
    curl_off_t pause = 0;

    curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &pause);
    if (pause > 0)
        g_string_append_printf(text, "; try again in %ld s", (long) pause);
    g_string_append_printf(text, " (HTTP %ld)", status_of(transfer));
    if (cause[0] != '\0' && cause[0] != '<') /* a proxy's HTML page tells no more than its status */
        g_string_append_printf(text, ": %s", cause);
    return status_fail(error, STATUS_NO_VERDICT, "%s", text->str);
}

/* Only a completion that grows shows life: a server may send comments for ever. */
static gboolean
await_end(Transfer *transfer, CURLM *transfers, json_int_t seconds, GError **error)
{
    gint64 heard = g_get_monotonic_time();
    gsize known = 0;
    int running = 0;

    while (curl_multi_perform(transfers, &running) == CURLM_OK && running > 0)
    {
        if (transfer->completion != NULL && transfer->completion->size != known)
        {
            known = transfer->completion->size;
            transfer->grown(transfer->data);
            heard = g_get_monotonic_time();
        }
        if (!interrupt_check(error))
            return FALSE;
        if (g_get_monotonic_time() - heard > seconds * G_TIME_SPAN_SECOND)
            return status_fail(error, STATUS_NO_VERDICT,
                               "the endpoint was silent for %d s, so the request was given up",
                               (int) seconds);
        curl_multi_poll(transfers, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    return TRUE;
}

/* Once a stream has begun, the completion itself knows whether it is whole. */
static gboolean
check_end(const Transfer *transfer, const char *url, const CURLMsg *end, const char *detail,
          GError **error)
{
    CURLcode code = end != NULL ? end->data.result : CURLE_RECV_ERROR;
    long status = status_of(transfer);

    if (status != 0 && status != HTTP_OK)
        return fail_status(transfer, error);
    return code == CURLE_OK || (status == HTTP_OK && transfer->completion != NULL) ||
           status_fail(error, STATUS_NO_VERDICT, "no answer came from %s: %s", url,
                       detail[0] != '\0' ? detail : curl_easy_strerror(code));
}

/* With no body, it is a GET. */
static gboolean
perform(const Endpoint *endpoint, const char *path, const char *body, json_int_t seconds,
        Transfer *transfer, GError **error)
{
    g_autofree char *url = g_strconcat(endpoint->url, path, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    char detail[CURL_ERROR_SIZE] = "";
    CURLM *transfers = curl_multi_init();
    CURL *handle = transfer->handle = curl_easy_init();
    int left;

    if (body != NULL)
    {
        headers = curl_slist_append(headers, "Content-Type: application/json");
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body);
    }
    if (endpoint->key != NULL)
    {
        curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, endpoint->key);
    }
    /* The environment's proxy only tunnels https, but would read plain http. */
    if (g_str_has_prefix(url, "http:"))
        curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "isolate/" ISOLATE_VERSION);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_multi_add_handle(transfers, handle);

    gboolean ok = await_end(transfer, transfers, seconds, error) &&
                  check_end(transfer, url, curl_multi_info_read(transfers, &left), detail, error);

    curl_multi_remove_handle(transfers, handle);
    curl_easy_cleanup(handle);
    curl_multi_cleanup(transfers);
    curl_slist_free_all(headers);
    return ok;
}

json_t *
endpoint_models(const Endpoint *endpoint, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;

    if (!perform(endpoint, "/models", NULL, MODELS_SECONDS, &(Transfer){.body = body}, &cause))
    {
        fail_without_key(endpoint, cause, error);
        return NULL;
    }

    g_autoptr(json_t) answer = json_loadb(body->str, body->len, 0, NULL);
    g_autoptr(json_t) names = json_array();

    json_foreach(model, json_object_get(answer, "data"))
        if (member_text(model, "id") != NULL)
            json_array_append_new(names,
                                  endpoint_censor(endpoint, member_text(model, "id"), FALSE));
    if (json_array_size(names) > 0)
        return g_steal_pointer(&names);
    return status_fail_null(error, STATUS_NO_VERDICT, "%s/models %s", endpoint->url,
                            json_object_get(answer, "data") != NULL
                                ? "lists no model"
                                : "is not a list of models; a base URL usually ends in /v1");
}

gboolean
endpoint_complete(const Endpoint *endpoint, const json_t *request, Completion *completion,
                  void (*grown)(gpointer), gpointer data, GError **error)
{
    g_autofree char *text = json_dumps(request, JSON_COMPACT | JSON_REAL_PRECISION(15));
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;
    Transfer transfer = {NULL, body, completion, grown, data};

    return (perform(endpoint, "/chat/completions", text, endpoint->timeout, &transfer, &cause) &&
            completion_end(completion, &cause)) ||
           fail_without_key(endpoint, cause, error);
}
