#include "web/access.h"

#include <string.h>
#include <unistd.h>

#define SECRET_BYTES 16
#define BEARER "Bearer "

/* Any port, since a tunnel may have another. */
#define LOOPBACK_HOST "\\A(127\\.0\\.0\\.1|localhost)(:[0-9]{1,5})?\\z"

char *
access_new_secret(void)
{
    guchar bytes[SECRET_BYTES];
    GString *secret = g_string_new(NULL);

    if (getentropy(bytes, sizeof bytes) != 0)
        g_error("the system has no random numbers");
    for (gsize i = 0; i < sizeof bytes; i++)
        g_string_append_printf(secret, "%02x", bytes[i]);
    return g_string_free(secret, FALSE);
}

/* Takes as long wherever the first difference is. */
static gboolean
is_token(const char *offered, const char *token)
{
    guchar difference = 0;

    if (offered == NULL || strlen(offered) != strlen(token))
        return FALSE;
    for (gsize i = 0; token[i] != '\0'; i++)
        difference |= (guchar) (offered[i] ^ token[i]);
    return difference == 0;
}

const char *
request_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

Admission
access_admit(struct MHD_Connection *connection, const char *token)
{
    const char *host = request_header(connection, MHD_HTTP_HEADER_HOST);
    const char *origin = request_header(connection, MHD_HTTP_HEADER_ORIGIN);
    const char *credentials = request_header(connection, MHD_HTTP_HEADER_AUTHORIZATION);

    if (host == NULL || !g_regex_match_simple(LOOPBACK_HOST, host, G_REGEX_CASELESS, 0))
        return REFUSED_HOST;

    g_autofree char *own = g_strconcat("http://", host, NULL);

    if (origin != NULL && g_ascii_strcasecmp(origin, own) != 0)
        return REFUSED_ORIGIN;

    const char *offered =
        credentials != NULL && g_ascii_strncasecmp(credentials, BEARER, strlen(BEARER)) == 0
            ? credentials + strlen(BEARER)
            : MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");

    return is_token(offered, token) ? ADMITTED : REFUSED_TOKEN;
}
