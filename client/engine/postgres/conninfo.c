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

char *
conninfo_get(const GString *conninfo, const char *keyword)
{
    PQconninfoOption *options = PQconninfoParse(conninfo->str, NULL);
    char *value = NULL;

    for (const PQconninfoOption *option = options; option && option->keyword != NULL; option++)
        if (strcmp(option->keyword, keyword) == 0)
            value = g_strdup(option->val);
    PQconninfoFree(options);
    return value;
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

/* A new string that leads to the same server with no help from the environment. */
char *
conninfo_spell_out(const char *dbname, GError **error)
{
    g_autoptr(GString) given = conninfo_from_dbname(dbname, error);

    if (given == NULL)
        return NULL;

    g_autofree char *usual_service = g_strdup(g_getenv("PGSERVICE"));
    g_autofree char *named_service = conninfo_get(given, "service");
    GString *whole = g_string_new(NULL);

    /* libpq tells what a service holds only when the environment names it. */
    if (named_service != NULL)
        g_setenv("PGSERVICE", named_service, TRUE);

    PQconninfoOption *options = PQconndefaults();

    for (const PQconninfoOption *option = options; option && option->keyword != NULL; option++)
        if (option->val != NULL && g_strcmp0(option->val, option->compiled) != 0)
            conninfo_set(whole, option->keyword, option->val);
    PQconninfoFree(options);
    if (usual_service != NULL)
        g_setenv("PGSERVICE", usual_service, TRUE);
    else
        g_unsetenv("PGSERVICE");
    return g_string_free(g_string_append(whole, given->str), FALSE);
}

/* A connection string cannot do this: it has no way to say "no service". */
void
conninfo_leave_environment(void)
{
    PQconninfoOption *options = PQconninfoParse("", NULL);

    /* PGOPTIONS stays for the sessions of a spec; cluster_conninfo() overrides it for the rest. */
    for (const PQconninfoOption *option = options; option && option->keyword != NULL; option++)
        if (option->envvar != NULL && strcmp(option->keyword, "options") != 0)
            g_unsetenv(option->envvar);
    g_unsetenv("PGREQUIRESSL");
    PQconninfoFree(options);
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
    g_autofree char *given = conninfo_get(conninfo, "options");
    g_autoptr(GString) settings = g_string_new(given != NULL ? given : g_getenv("PGOPTIONS"));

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
        {"idle_in_transaction_session_timeout", "0"},
        {"jit", "off"},
    };

    conninfo_set(conninfo, "client_encoding", "UTF8");
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++)
        conninfo_add_setting(conninfo, settings[i][0], settings[i][1]);
}
