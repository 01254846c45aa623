/*
 * request.h
 *    Something that makes the application work and can be sent again and again, such as a
 *    shell command or an HTTP exchange.  Each kind's own struct begins with a Request.
 */
#ifndef ISOLATE_RACE_REQUEST_H
#define ISOLATE_RACE_REQUEST_H

#include <glib.h>

/* What is compared of a request's answer. */
typedef struct Response
{
    int status;       /* an exit status, or HTTP's */
    gboolean crashed; /* as an HTTP 5xx says */
    char *text;       /* valid UTF-8 */
} Response;

typedef struct Request Request;

/* A "call" is one sending.  Two calls of one request may be under way at once. */
typedef struct RequestOps
{
    /* Must not wait for the application.  Returns the call, or NULL. */
    gpointer (*start)(Request *request, GError **error);

    /* Becomes readable when receive() has something to do. */
    int (*descriptor)(gpointer call);

    /* Never waits.  Sets *response to a new one once it is whole. */
    gboolean (*receive)(gpointer call, Response **response, GError **error);

    /* Frees the call, and cancels it if it is still under way. */
    void (*end)(gpointer call);
} RequestOps;

struct Request
{
    const RequestOps *ops;
    char *name;               /* for reports: the command, or the method and path */
    gboolean is_calm;         /* it sends one statement at a time, and none after its answer */
    gboolean deletes;         /* as HTTP's DELETE does */
    gboolean is_out_of_place; /* it is being raced without writes that came before it */
    gboolean is_spent;        /* sent again, it did not get its real status */
    int real_status;          /* of the call whose writes were kept; else 0 */
    guint turns;              /* that it took to answer, when it last took turns */
    int group; /* the process group of its latest call, if that is a command; else 0 */
};

/* Copies the bytes, and makes them valid text. */
extern Response *response_new(int status, gboolean crashed, const char *bytes, gsize length);
extern void response_free(Response *response);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Response, response_free)

/* A shell command.  Its response is its exit status and standard output. */
extern Request *command_request_new(const char *command);
extern void command_request_free(Request *request);

#endif
