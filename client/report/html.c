#include "report/html.h"

#include <string.h>

#include "status.h"

#define SHA256_BYTES 32

gboolean
html_check(GError **error)
{
    return bundle_report[0] != '\0' ||
           status_fail(error, STATUS_BAD_INPUT,
                       "this isolate was built without its pages; install Node.js 18 or later "
                       "and npm, and run make again");
}

static char *
digest(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 bytes[SHA256_BYTES];
    gsize length = sizeof bytes;

    g_checksum_update(checksum, (const guchar *) text, (gssize) strlen(text));
    g_checksum_get_digest(checksum, bytes, &length);
    return g_base64_encode(bytes, length);
}

char *
html_policy(const char *script, const char *nonce)
{
    g_autofree char *script_digest = digest(script);
    g_autofree char *style_digest = digest(bundle_style);
    GString *policy = g_string_new(NULL);

    g_string_printf(policy,
                    "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
                    "script-src 'sha256-%s'; style-src 'sha256-%s'",
                    script_digest, style_digest);
    if (nonce != NULL)
        g_string_append_printf(policy, " 'nonce-%s'; connect-src 'self'", nonce);
    return g_string_free(policy, FALSE);
}

void
html_open(GString *text, const char *policy)
{
    g_string_append(text, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n");
    if (policy != NULL)
        g_string_append_printf(
            text, "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n", policy);
    g_string_append_printf(
        text,
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>isolate</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>%s</style>\n"
        "<body>\n<noscript>This page needs JavaScript.</noscript>\n<div id=\"app\"></div>\n"
        "<script type=\"application/json\" id=\"data\">",
        bundle_style);
}

void
html_close(GString *text, const char *script)
{
    g_string_append_printf(text, "</script>\n<script>%s</script>\n</html>\n", script);
}

/* In JSON a "<" can only be inside a string, where it has another spelling. */
void
html_shield(GString *text, gsize offset)
{
    g_auto(GStrv) pieces = g_strsplit(text->str + offset, "<", -1);
    g_autofree char *json = g_strjoinv("\\u003c", pieces);

    g_string_append(g_string_truncate(text, offset), json);
}

void
html_open_report(GString *text)
{
    g_autofree char *policy = html_policy(bundle_report, NULL);

    html_open(text, policy);
}

void
html_wrap(GString *text)
{
    g_autoptr(GString) head = g_string_new(NULL);

    html_open_report(head);
    html_shield(text, 0);
    g_string_prepend(text, head->str);
    html_close(text, bundle_report);
}
