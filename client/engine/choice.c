/*
 * The choice of an engine.
 */
#include "engine/engine.h"

#include "engine/postgres/conninfo.h"
#include "engine/postgres/scratch.h"
#include "status.h"
#ifdef WITH_MYSQL
#include "engine/mysql/scratch.h"
#endif

ServerOptions
server_or_engine(const ServerOptions *options, EngineKind engine)
{
    ServerOptions server = *options;

    server.engine = server.engine != ENGINE_UNSET ? server.engine : engine;
    return server;
}

EngineKind
server_engine(const ServerOptions *options)
{
    if (options->dbname == NULL)
        return options->engine != ENGINE_UNSET ? options->engine : ENGINE_POSTGRES;

    const char *scheme = g_uri_peek_scheme(options->dbname);

    return g_strcmp0(scheme, "mysql") == 0     ? ENGINE_MYSQL
           : g_strcmp0(scheme, "mariadb") == 0 ? ENGINE_MARIADB
                                               : ENGINE_POSTGRES;
}

/* libmariadb is told all that it needs, so only libpq's variables matter. */
gboolean
servers_leave_environment(ServerOptions *servers, guint count, GError **error)
{
    for (guint i = 0; i < count; i++)
        if (servers[i].dbname != NULL && server_engine(&servers[i]) == ENGINE_POSTGRES &&
            (servers[i].dbname = conninfo_spell_out(servers[i].dbname, error)) == NULL)
            return FALSE;
    conninfo_leave_environment();
    return TRUE;
}

Scratch *
scratch_open(const ServerOptions *options, GError **error)
{
    if (server_engine(options) == ENGINE_POSTGRES)
        return postgres_engine.database->open(options, error);
#ifdef WITH_MYSQL
    return mysql_engine.database->open(options, error);
#else
    return status_fail_null(error, STATUS_BAD_INPUT,
                            "this isolate was built without libmariadb, which MySQL and MariaDB "
                            "need; run scripts/install-packages mysql, and build again");
#endif
}

gboolean
scratch_suits(const Scratch *scratch, const ServerOptions *options)
{
    EngineKind wanted = server_engine(options);

    return wanted == server_engine(&scratch->options) || wanted == scratch->kind;
}
