#include "engine/mysql/address.h"

#include "status.h"

#define FORM "mysql://user:password@host:port"

static gboolean
parse_query(const char *query, MyAddress *address, GError **error)
{
    g_autoptr(GHashTable) members = g_uri_parse_params(query, -1, "&", G_URI_PARAMS_NONE, NULL);

    if (members != NULL)
    {
        address->socket = g_strdup(g_hash_table_lookup(members, "socket"));
        address->authority = g_strdup(g_hash_table_lookup(members, "ssl-ca"));
    }
    return (members != NULL && g_hash_table_size(members) == (guint) (address->socket != NULL) +
                                                                 (address->authority != NULL)) ||
           status_fail(error, STATUS_BAD_INPUT,
                       "-d: after " FORM " may come only ?socket=PATH and ssl-ca=FILE");
}

/* No message quotes the name, which may hold a password. */
gboolean
my_address_parse(const char *url, MyAddress *address, GError **error)
{
    g_autoptr(GUri) uri =
        g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED_QUERY, NULL);

    if (uri == NULL || g_uri_get_host(uri) == NULL)
        return status_fail(error, STATUS_BAD_INPUT,
                           "-d: write " FORM ", with %%40 for an @ in the password, and so on");

    const char *host = g_uri_get_host(uri);
    const char *password = g_uri_get_password(uri);

    address->port = MAX(g_uri_get_port(uri), 0);
    address->user = g_strdup(g_uri_get_user(uri) ? g_uri_get_user(uri) : g_get_user_name());
    address->password = g_strdup(password != NULL ? password : g_getenv("MYSQL_PWD"));
    if (g_uri_get_query(uri) != NULL && !parse_query(g_uri_get_query(uri), address, error))
        return FALSE;

    /* For "localhost", libmariadb would ignore the port, and reach the default socket's server. */
    gboolean is_local = *host == '\0' || g_ascii_strcasecmp(host, "localhost") == 0;

    if (address->socket != NULL && !is_local)
        return status_fail(error, STATUS_BAD_INPUT, "-d: name a host or a socket, but not both");
    address->host = g_strdup(!is_local                                       ? host
                             : address->port != 0 && address->socket == NULL ? "127.0.0.1"
                                                                             : "localhost");
    return TRUE;
}

void
my_address_clear(MyAddress *address)
{
    g_free(address->host);
    g_free(address->socket);
    g_free(address->user);
    g_free(address->password);
    g_free(address->authority);
    *address = (MyAddress){0};
}
