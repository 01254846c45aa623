#include "scenario/attribute.h"

#include <string.h>

#include "containers.h"
#include "common/protocol.h"
#include "status.h"

#define OLDEST_SERVER 8
#define NEWEST_SERVER 99
#define SEPARATORS ", \t\n"

GStrv
attribute_words(const char *text)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    while (*(text += strspn(text, SEPARATORS)) != '\0')
    {
        g_autofree char *word = g_strndup(text, strcspn(text, SEPARATORS));

        g_strv_builder_add(words, word);
        text += strlen(word);
    }
    return g_strv_builder_end(words);
}

static gboolean
is_declared(const Scenario *scenario, Declaration declaration)
{
    array_foreach(const Declaration, other, scenario->declarations)
        if (other->kind == declaration.kind && other->level == declaration.level)
            return TRUE;
    return FALSE;
}

gboolean
attribute_add_anomalies(Scenario *scenario, const char *codes, Level level, int line,
                        GError **error)
{
    g_auto(GStrv) words = attribute_words(codes);

    for (char **code = words; *code != NULL; code++)
    {
        Declaration declaration = {anomaly_kind_parse(*code, error), level, line};

        if (declaration.kind == NULL)
            return FALSE;
        if (!is_declared(scenario, declaration))
            g_array_append_val(scenario->declarations, declaration);
    }
    return TRUE;
}

void
attribute_add_tags(Scenario *scenario, const char *tags)
{
    g_auto(GStrv) words = attribute_words(tags);

    for (char **word = words; *word != NULL; word++)
        g_ptr_array_add(scenario->tags, g_strdup(*word));
}

/* Any other scheme could run a script from a page that shows the link. */
gboolean
attribute_add_link(Scenario *scenario, const char *link, GError **error)
{
    const char *scheme = g_uri_peek_scheme(link);

    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return status_fail(error, STATUS_BAD_INPUT, "a link starts with http:// or https://");
    g_ptr_array_add(scenario->links, g_strdup(link));
    return TRUE;
}

gboolean
attribute_add_setting(Profile *profile, const char *name, const char *value, int line,
                      GError **error)
{
    if (g_ascii_strncasecmp(name, "isolate.", strlen("isolate.")) == 0 &&
        g_ascii_strcasecmp(name, SEED_SETTING) != 0)
        return status_fail(error, STATUS_BAD_INPUT, "the setting %s is isolate's own", name);
    if (g_ascii_strcasecmp(name, "default_transaction_isolation") == 0 ||
        g_ascii_strcasecmp(name, "transaction_isolation") == 0 ||
        g_ascii_strcasecmp(name, "tx_isolation") == 0)
        return status_fail(error, STATUS_BAD_INPUT, "give the level as \"isolation\", not as %s",
                           name);
    ptr_array_foreach(const Setting, setting, profile->settings)
        if (g_ascii_strcasecmp(name, setting->name) == 0)
            return status_fail(error, STATUS_BAD_INPUT, "the setting %s is there twice", name);
    if (profile->settings->len >= SCENARIO_MAX_VALUES)
        return status_fail(error, STATUS_BAD_INPUT, "a session has at most %d settings",
                           SCENARIO_MAX_VALUES);
    profile_add_setting(profile, name, value, line);
    return TRUE;
}

static gboolean
parse_int(const char *text, const char *what, int least, int most, int *number, GError **error)
{
    gint64 parsed;

    if (!g_ascii_string_to_signed(text, 10, least, most, &parsed, NULL))
        return status_fail(error, STATUS_BAD_INPUT, "%s is a number from %d to %d, not \"%.60s\"",
                           what, least, most, text);
    *number = (int) parsed;
    return TRUE;
}

gboolean
attribute_set_retries(Profile *profile, const char *text, GError **error)
{
    return parse_int(text, "retry", 0, SCENARIO_MAX_RETRIES, &profile->retries, error);
}

gboolean
attribute_set_server(Scenario *scenario, const char *text, GError **error)
{
    return parse_int(text, "a server's major version", OLDEST_SERVER, NEWEST_SERVER,
                     &scenario->requires.server_major, error);
}

gboolean
attribute_add_broken(Invariant *invariant, const char *levels, GError **error)
{
    g_auto(GStrv) names = g_strsplit(levels, ",", -1);

    for (char **name = names; *name != NULL; name++)
    {
        Level level;

        if (!level_parse(*name, &level, error))
            return FALSE;
        invariant->broken |= LEVEL_BIT(level);
    }
    return TRUE;
}

Invariant *
attribute_add_invariant(Scenario *scenario, InvariantKind kind, const char *sql, int line,
                        GError **error)
{
    if (scenario->invariants->len < SCENARIO_MAX_INVARIANTS)
        return scenario_add_invariant(scenario, kind, sql, line);
    status_fail(error, STATUS_BAD_INPUT, "a scenario has at most %d invariants",
                SCENARIO_MAX_INVARIANTS);
    return NULL;
}
