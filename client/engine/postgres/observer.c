#include "engine/postgres/observer.h"

#include "engine/postgres/conninfo.h"

void
observer_configure(GString *conninfo)
{
    static const char *const settings[][2] = {
        {"search_path", "pg_catalog"},
        {"default_transaction_isolation", "read committed"},
        {"default_transaction_read_only", "off"},
        {"standard_conforming_strings", "on"},
        {"synchronous_commit", "off"},
        {"statement_timeout", "0"},
        {"lock_timeout", "0"},
        {"idle_session_timeout", "0"},
        {"jit", "off"},
    };

    conninfo_set(conninfo, "client_encoding", "UTF8");
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++)
        conninfo_add_setting(conninfo, settings[i][0], settings[i][1]);
}

gboolean
observer_roll_back_prepared(Connection *observer, GPtrArray *gids, GError **error)
{
    g_autoptr(Reply) reply = connection_query(observer, error,
                                              "SELECT quote_literal(gid) FROM pg_prepared_xacts"
                                              " WHERE database = current_database() ORDER BY gid");

    if (reply == NULL)
        return FALSE;
    for (guint i = 0; i < reply_result(reply)->rows->len; i++)
    {
        const char *gid = result_value(reply_result(reply), i, 0);

        if (!connection_execute(observer, error, "ROLLBACK PREPARED %s", gid))
            return FALSE;
        if (gids != NULL)
            g_ptr_array_add(gids, g_strdup(gid));
    }
    return TRUE;
}
