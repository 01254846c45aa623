/*
 * access.h
 *    Who may use the workbench.  It runs SQL, so neither another user of the machine
 *    nor another site in the user's browser may reach it.
 */
#ifndef ISOLATE_WEB_ACCESS_H
#define ISOLATE_WEB_ACCESS_H

#include <glib.h>
#include <microhttpd.h>

typedef enum Admission
{
    ADMITTED,
    REFUSED_HOST,   /* the name may be one that another site has pointed at loopback */
    REFUSED_ORIGIN, /* another site's page sent it */
    REFUSED_TOKEN
} Admission;

/* A new random word, fit for a token or a nonce. */
extern char *access_new_secret(void);

/* NULL if the request has none of that name. */
extern const char *request_header(struct MHD_Connection *connection, const char *name);

/* The token may be a bearer token, or "token" in the query. */
extern Admission access_admit(struct MHD_Connection *connection, const char *token);

#endif
