/*
 * respond.h
 *    The kinds of response.  Each has the headers that keep a browser from
 *    storing it, guessing its type or showing it inside another site.
 */
#ifndef ISOLATE_WEB_RESPOND_H
#define ISOLATE_WEB_RESPOND_H

#include <microhttpd.h>

#include "ops/workspace.h"

/* Takes over the value. */
extern enum MHD_Result respond_json(struct MHD_Connection *connection, guint status, json_t *value);

/* The same, with one header more unless that is NULL. */
extern enum MHD_Result respond_json_with(struct MHD_Connection *connection, guint status,
                                         json_t *value, const char *header, const char *content);

/* Status 202, and no body. */
extern enum MHD_Result respond_accepted(struct MHD_Connection *connection);

/* {"error": message} */
extern enum MHD_Result respond_error(struct MHD_Connection *connection, guint status,
                                     const char *message);

/* The page that one of report/html.h's scripts draws. */
extern enum MHD_Result respond_page(struct MHD_Connection *connection, guint status,
                                    const char *script);

/* Waits a while for server-sent events, and appends any.  Returns FALSE to end the stream. */
typedef gboolean (*StreamSource)(gpointer data, GString *events);

/* The data is freed when the stream ends, or its reader has gone. */
extern enum MHD_Result respond_stream(struct MHD_Connection *connection, StreamSource source,
                                      gpointer data, GDestroyNotify free_data);

/* Server-sent events, each naming a topic that has changed. */
extern enum MHD_Result respond_events(struct MHD_Connection *connection, Workspace *workspace);

#endif
