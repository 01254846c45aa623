/*
 * endpoint.h
 *    Requests to an OpenAI-compatible server.  The key goes to the base URL and nowhere else: no
 *    redirect is followed, and no proxy sees it.  No failure's message holds it.
 */
#ifndef ISOLATE_ASSISTANT_ENDPOINT_H
#define ISOLATE_ASSISTANT_ENDPOINT_H

#include "assistant/completion.h"

typedef struct Endpoint
{
    char *url; /* as endpoint_url() gives it */
    char *key; /* may be NULL */
    json_int_t timeout;
} Endpoint;

extern void endpoint_clear(Endpoint *endpoint);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Endpoint, endpoint_clear)

/* A new string: the base URL in the one spelling under which its key is kept. */
extern char *endpoint_url(const char *typed, GError **error);

/* A new array of the names of its models. */
extern json_t *endpoint_models(const Endpoint *endpoint, GError **error);

/*
 * Streams a chat completion into the completion, and calls "grown" as that grows.  Fails unless the
 * completion is whole, and at once if the thread is interrupted.
 */
extern gboolean endpoint_complete(const Endpoint *endpoint, const json_t *request,
                                  Completion *completion, void (*grown)(gpointer), gpointer data,
                                  GError **error);

/* A new string: what key_hide() makes of the text, if the key is a secret. */
extern json_t *endpoint_censor(const Endpoint *endpoint, const char *text, gboolean growing);

#endif
