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

    for (int i = 0; i < ANOMALY_CODES; i++)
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

/* PostgreSQL runs read uncommitted as read committed. */
Level
level_in_effect(Level level)
{
    return level == LEVEL_READ_UNCOMMITTED && dialect_now() == DIALECT_MYSQL
               ? level
               : MAX(level, LEVEL_READ_COMMITTED);
}

/* MySQL's errors that PostgreSQL has too. */
static const char *const numbers[][2] = {
    {"1020", SQLSTATE_SERIALIZATION_FAILURE},
    {"1062", SQLSTATE_UNIQUE},
    {"1205", SQLSTATE_LOCK_NOT_AVAILABLE},
    {"1213", SQLSTATE_DEADLOCK},
    {"1451", SQLSTATE_FOREIGN_KEY},
    {"1452", SQLSTATE_FOREIGN_KEY},
    {"1644", SQLSTATE_RAISED},
    {"1969", SQLSTATE_QUERY_CANCELED},
    {"3024", SQLSTATE_QUERY_CANCELED},
    {"3058", SQLSTATE_DEADLOCK},
    {"3572", SQLSTATE_LOCK_NOT_AVAILABLE},
    {"3819", SQLSTATE_CHECK},
    {"4025", SQLSTATE_CHECK},
};

gboolean
sqlstate_means(const char *code, const char *sqlstate)
{
    for (gsize i = 0; code != NULL && i < G_N_ELEMENTS(numbers); i++)
        if (g_str_equal(code, numbers[i][0]) && g_str_equal(sqlstate, numbers[i][1]))
            return TRUE;
    return g_strcmp0(code, sqlstate) == 0;
}

gboolean
sqlstate_is_number(const char *code)
{
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (g_str_equal(code, numbers[i][0]))
            return TRUE;
    return dialect_habits(dialect_now()).numbers_errors &&
           g_ascii_string_to_unsigned(code, 10, 1000, 9999, NULL, NULL);
}

gboolean
sqlstate_is_timeout(const char *code)
{
    return sqlstate_means(code, SQLSTATE_LOCK_NOT_AVAILABLE) ||
           sqlstate_means(code, SQLSTATE_QUERY_CANCELED);
}

gboolean
sqlstate_is_transient(const char *code)
{
    return sqlstate_means(code, SQLSTATE_SERIALIZATION_FAILURE) ||
           sqlstate_means(code, SQLSTATE_DEADLOCK);
}

gboolean
sqlstate_is_duplicate(const char *code)
{
    return sqlstate_means(code, SQLSTATE_UNIQUE) || sqlstate_means(code, SQLSTATE_EXCLUSION);
}
