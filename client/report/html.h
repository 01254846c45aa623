/*
 * html.h
 *    A page in one file: a style sheet, a JSON document, and the script that draws it.
 */
#ifndef ISOLATE_REPORT_HTML_H
#define ISOLATE_REPORT_HTML_H

#include <glib.h>

/* Bundled from client/web/page.  They are empty in a client that was built without Node. */
extern const char bundle_style[];
extern const char bundle_report[];
extern const char bundle_workbench[];
extern const char bundle_token[];

/* Fails, saying why, if this client has no pages. */
extern gboolean html_check(GError **error);

/*
 * A new content policy that allows this script, the style sheet, and nothing more.
 * With a nonce it also allows styles that bear it, and requests to the page's own server.
 */
extern char *html_policy(const char *script, const char *nonce);

/* What goes before and after the JSON.  The policy is NULL if a header carries it. */
extern void html_open(GString *text, const char *policy);
extern void html_close(GString *text, const char *script);

/* Makes the JSON from that offset on safe to stand between the two. */
extern void html_shield(GString *text, gsize offset);

/* Makes a report, which can be opened anywhere, of the JSON document that the text holds. */
extern void html_wrap(GString *text);

/* The same for a document that is written a piece at a time. */
extern void html_open_report(GString *text);

#endif
