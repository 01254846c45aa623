#include "engine/postgres/conninfo.h"

#include <libpq-fe.h>
#include <string.h>

#include "status.h"

static void
append_escaped(GString *out, const char *value, const char *special)
{
    for (const char *c = value; *c != '\0'; c++)
    {
        if (*c == '\\' || strchr(special, *c) != NULL)
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c);
    }
}

void
conninfo_set(GString *conninfo, const char *keyword, const char *value)
{
    g_string_append_printf(conninfo, " %s='", keyword);
    append_escaped(conninfo, value, "'");
    g_string_append_c(conninfo, '\'');
}

GString *
conninfo_from_dbname(const char *dbname, GError **error)
{
    g_autoptr(GString) conninfo = g_string_new(NULL);
    char *message = NULL;

    if (strchr(dbname, '=') == NULL && !g_str_has_prefix(dbname, "postgresql://") &&
        !g_str_has_prefix(dbname, "postgres://"))
    {
        conninfo_set(conninfo, "dbname", dbname);
        return g_steal_pointer(&conninfo);
    }

    PQconninfoOption *options = PQconninfoParse(dbname, &message);

    if (options == NULL)
    {
        status_fail(error, STATUS_BAD_INPUT, "bad connection string: %s",
                    message != NULL ? g_strchomp(message) : "out of memory");
        PQfreemem(message);
        return NULL;
    }
    for (const PQconninfoOption *option = options; option->keyword != NULL; option++)
        if (option->val != NULL)
            conninfo_set(conninfo, option->keyword, option->val);
    PQconninfoFree(options);
    return g_steal_pointer(&conninfo);
}

char *
conninfo_take_password(GString *conninfo)
{
    PQconninfoOption *options = PQconninfoParse(conninfo->str, NULL);
    char *password = NULL;

    g_string_truncate(conninfo, 0);
    for (const PQconninfoOption *option = options; option && option->keyword != NULL; option++)
    {
        if (strcmp(option->keyword, "password") == 0)
            password = g_strdup(option->val);
        else if (option->val != NULL)
            conninfo_set(conninfo, option->keyword, option->val);
    }
    PQconninfoFree(options);
    return password;
}

void
conninfo_add_setting(GString *conninfo, const char *name, const char *value)
{
    PQconninfoOption *options = PQconninfoParse(conninfo->str, NULL);
    g_autoptr(GString) settings = g_string_new(g_getenv("PGOPTIONS"));

    for (const PQconninfoOption *option = options; option && option->keyword != NULL; option++)
        if (option->val != NULL && strcmp(option->keyword, "options") == 0)
            g_string_assign(settings, option->val);
    PQconninfoFree(options);

    g_string_append_printf(settings, " -c %s=", name);
    append_escaped(settings, value, " \t\n");
    conninfo_set(conninfo, "options", settings->str);
}

void
conninfo_set_for_observer(GString *conninfo)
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
