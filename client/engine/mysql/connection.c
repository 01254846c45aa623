/*
 * Opening and freeing connections, and quoting for them.  exchange.c has the rest.
 */
#include "engine/mysql/connection.h"

#include <string.h>

#include "engine/mysql/wire.h"
#include "status.h"

#define CONNECT_SECONDS 10

Connection *
my_connection_new(void)
{
    MyConnection *connection = g_new0(MyConnection, 1);

    connection->base.ops = &mysql_connection;
    connection->xids = g_ptr_array_new_with_free_func(g_free);
    connection->settings = g_ptr_array_new_with_free_func(g_free);
    return &connection->base;
}

static MYSQL *
new_handle(const MyAddress *address)
{
    static gsize ready;

    /* mysql_init() would do this, but not safely among threads. */
    if (g_once_init_enter(&ready))
    {
        mysql_library_init(0, NULL, NULL);
        my_wire_install();
        g_once_init_leave(&ready, 1);
    }

    MYSQL *mysql = mysql_init(NULL);

    mysql_options(mysql, MYSQL_OPT_NONBLOCK, NULL);
    mysql_options(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &(guint){CONNECT_SECONDS});
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");

    /* Or a scenario, or a server, could ask for the client's files. */
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(guint){0});
    if (address->authority != NULL)
    {
        mysql_options(mysql, MYSQL_OPT_SSL_CA, address->authority);
        mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &(my_bool){1});
        mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){1});
    }
    return mysql;
}

gboolean
my_connection_connect(Connection *connection, const MyAddress *address, const char *database,
                      GError **error)
{
    MYSQL *mysql = new_handle(address);

    if (mysql_real_connect(mysql, address->host, address->user, address->password, database,
                           address->port, address->socket,
                           CLIENT_FOUND_ROWS | CLIENT_MULTI_RESULTS) == NULL)
    {
        g_autofree char *cause = g_utf8_make_valid(mysql_error(mysql), -1);

        mysql_close(mysql);
        return status_fail(error, STATUS_NO_VERDICT, "could not connect: %s", cause);
    }
    MY(connection)->mysql = mysql;
    connection->pid = (int) mysql_thread_id(mysql);
    return TRUE;
}

Connection *
my_connection_open(const MyAddress *address, const char *database, GError **error)
{
    Connection *connection = my_connection_new();

    if (my_connection_connect(connection, address, database, error))
        return connection;
    my_connection_free(connection);
    return NULL;
}

void
my_connection_free(Connection *base)
{
    MyConnection *connection = MY(base);

    if (base == NULL)
        return;
    my_connection_close(base);
    g_clear_pointer(&base->reply, reply_free);
    g_clear_pointer(&connection->answer, reply_free);
    g_clear_pointer(&connection->statements, g_ptr_array_unref);
    g_clear_pointer(&base->protocol, g_ptr_array_unref);
    g_ptr_array_unref(connection->settings);
    g_ptr_array_unref(connection->xids);
    g_free(connection->session);
    g_free(connection->pauses);
    g_free(connection);
}

char *
my_quote(const Connection *connection, const char *text)
{
    if (text == NULL)
        return g_strdup("NULL");

    gsize length = strlen(text);
    g_autofree char *escaped = g_malloc(2 * length + 1);

    mysql_real_escape_string(MY(connection)->mysql, escaped, text, length);
    return g_strconcat("'", escaped, "'", NULL);
}

char *
my_quote_name(const char *name)
{
    GString *quoted = g_string_new(name);

    g_string_replace(quoted, "`", "``", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '`'), '`'), FALSE);
}
