#include "scenario/vocabulary.h"

#include "status.h"

static const char *const level_names[] = {
    [LEVEL_READ_UNCOMMITTED] = "read uncommitted",
    [LEVEL_READ_COMMITTED] = "read committed",
    [LEVEL_REPEATABLE_READ] = "repeatable read",
    [LEVEL_SERIALIZABLE] = "serializable",
};

static const char *const unit_names[] = {
    [UNIT_UNSET] = "transaction",
    [UNIT_TRANSACTION] = "transaction",
    [UNIT_SESSION] = "session",
};

static const struct
{
    const char *name;
    const char *title;
    Dialect dialect;
} engines[] = {
    [ENGINE_UNSET] = {"postgres", "PostgreSQL", DIALECT_POSTGRES},
    [ENGINE_POSTGRES] = {"postgres", "PostgreSQL", DIALECT_POSTGRES},
    [ENGINE_MYSQL] = {"mysql", "MySQL", DIALECT_MYSQL},
    [ENGINE_MARIADB] = {"mariadb", "MariaDB", DIALECT_MYSQL},
};

gboolean
engine_parse(const char *text, EngineKind *engine, GError **error)
{
    for (EngineKind each = ENGINE_POSTGRES; each <= ENGINE_MARIADB; each++)
    {
        if (g_ascii_strcasecmp(text, engines[each].name) == 0 ||
            g_ascii_strcasecmp(text, engines[each].title) == 0)
        {
            *engine = each;
            return TRUE;
        }
    }
    return status_fail(error, STATUS_BAD_INPUT,
                       "unknown engine \"%.60s\"; use postgres, mysql or mariadb", text);
}

const char *
engine_name(EngineKind engine)
{
    return engines[engine].name;
}

const char *
engine_title(EngineKind engine)
{
    return engines[engine].title;
}

Dialect
engine_dialect(EngineKind engine)
{
    return engines[engine].dialect;
}

gboolean
level_parse(const char *text, Level *level, GError **error)
{
    g_auto(GStrv) words = g_regex_split_simple("[\\s_-]+", text, 0, 0);
    g_autofree char *name = g_strstrip(g_strjoinv(" ", words));

    for (Level each = LEVEL_READ_UNCOMMITTED; each <= LEVEL_SERIALIZABLE; each++)
    {
        if (g_ascii_strcasecmp(name, level_names[each]) == 0)
        {
            *level = each;
            return TRUE;
        }
    }
    return status_fail(error, STATUS_BAD_INPUT,
                       "unknown isolation level \"%s\"; use read committed, repeatable read or "
                       "serializable",
                       name);
}

gboolean
unit_parse(const char *text, Unit *unit, GError **error)
{
    for (Unit each = UNIT_TRANSACTION; each <= UNIT_SESSION; each++)
    {
        if (g_ascii_strcasecmp(text, unit_names[each]) == 0)
        {
            *unit = each;
            return TRUE;
        }
    }
    return status_fail(error, STATUS_BAD_INPUT, "unknown unit \"%s\"; use transaction or session",
                       text);
}

const AnomalyKind *
anomaly_kind_parse(const char *code, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (int i = 0; i < ANOMALY_KINDS; i++)
    {
        if (g_ascii_strcasecmp(code, anomaly_kinds[i].code) == 0)
            return &anomaly_kinds[i];
        g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", anomaly_kinds[i].code);
    }
    status_fail(error, STATUS_BAD_INPUT, "unknown anomaly \"%s\"; the codes are %s", code,
                known->str);
    return NULL;
}

const char *
level_name(Level level)
{
    return level_names[level];
}

const char *
unit_name(Unit unit)
{
    return unit_names[unit];
}

gboolean
sqlstate_is_timeout(const char *sqlstate)
{
    return g_strcmp0(sqlstate, SQLSTATE_LOCK_NOT_AVAILABLE) == 0 ||
           g_strcmp0(sqlstate, SQLSTATE_QUERY_CANCELED) == 0;
}

gboolean
sqlstate_is_transient(const char *sqlstate)
{
    return g_strcmp0(sqlstate, SQLSTATE_SERIALIZATION_FAILURE) == 0 ||
           g_strcmp0(sqlstate, SQLSTATE_DEADLOCK) == 0;
}

gboolean
sqlstate_is_duplicate(const char *sqlstate)
{
    return g_strcmp0(sqlstate, SQLSTATE_UNIQUE) == 0 ||
           g_strcmp0(sqlstate, SQLSTATE_EXCLUSION) == 0;
}
