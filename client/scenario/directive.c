#include "scenario/directive.h"

#include <string.h>

#include "scenario/attribute.h"
#include "scenario/suggest.h"
#include "status.h"

#define LONGEST_DESCRIPTION 20000

typedef struct Argument
{
    const char *directive;
    const char *text;
    int line;
} Argument;

typedef struct Directive
{
    const char *name;
    gboolean (*apply)(Scenario *scenario, Argument argument, GError **error);
    gboolean may_stand_alone;
} Directive;

static gboolean
apply_name(Scenario *scenario, Argument argument, GError **error G_GNUC_UNUSED)
{
    g_free(scenario->name);
    scenario->name = g_strdup(argument.text);
    return TRUE;
}

static gboolean
apply_isolation(Scenario *scenario, Argument argument, GError **error)
{
    return level_parse(argument.text, &scenario->level, error);
}

static gboolean
apply_engine(Scenario *scenario, Argument argument, GError **error)
{
    return engine_parse(argument.text, &scenario->engine, error);
}

static gboolean
apply_unit(Scenario *scenario, Argument argument, GError **error)
{
    return unit_parse(argument.text, &scenario->unit, error);
}

static gboolean
apply_incomplete(Scenario *scenario, Argument argument, GError **error)
{
    scenario->incomplete = TRUE;
    return *argument.text == '\0' ||
           status_fail(error, STATUS_BAD_INPUT, "@incomplete takes nothing after it");
}

static gboolean
apply_probes(Scenario *scenario, Argument argument, GError **error)
{
    scenario->probes = anomaly_kind_parse(argument.text, error);
    return scenario->probes != NULL;
}

/* CODE, ... [at LEVEL, ...] */
static gboolean
apply_anomalies(Scenario *scenario, Argument argument, GError **error)
{
    g_autoptr(GRegex) at = g_regex_new("\\s+at\\s+", G_REGEX_CASELESS, 0, NULL);
    g_auto(GStrv) halves = g_regex_split_full(at, argument.text, -1, 0, 0, 2, NULL);

    if (halves[1] == NULL)
        return attribute_add_anomalies(scenario, halves[0], LEVEL_UNSET, argument.line, error);

    g_auto(GStrv) levels = g_strsplit(halves[1], ",", -1);
    Level level;

    for (char **name = levels; *name != NULL; name++)
        if (!level_parse(*name, &level, error) ||
            !attribute_add_anomalies(scenario, halves[0], level, argument.line, error))
            return FALSE;
    return TRUE;
}

static gboolean
apply_description(Scenario *scenario, Argument argument, GError **error)
{
    g_autofree char *before = scenario->description;

    scenario->description =
        before != NULL ? g_strjoin("\n", before, argument.text, NULL) : g_strdup(argument.text);
    return before == NULL || strlen(before) <= LONGEST_DESCRIPTION ||
           status_fail(error, STATUS_BAD_INPUT, "@description takes at most %d bytes in all",
                       LONGEST_DESCRIPTION);
}

static gboolean
apply_tags(Scenario *scenario, Argument argument, GError **error G_GNUC_UNUSED)
{
    attribute_add_tags(scenario, argument.text);
    return TRUE;
}

static gboolean
apply_link(Scenario *scenario, Argument argument, GError **error)
{
    return attribute_add_link(scenario, argument.text, error);
}

static gboolean
apply_retry(Scenario *scenario, Argument argument, GError **error)
{
    return attribute_set_retries(&scenario->common, argument.text, error);
}

/* NAME = VALUE, with TO and quotes as in SET */
static gboolean
apply_set(Scenario *scenario, Argument argument, GError **error)
{
    g_autofree char *name = g_strndup(argument.text, strcspn(argument.text, " \t="));
    const char *rest = argument.text + strlen(name);

    rest += strspn(rest, " \t");
    if (*rest != '=' && g_ascii_strncasecmp(rest, "to ", 3) != 0)
        return status_fail(error, STATUS_BAD_INPUT, "write \"@set NAME = VALUE\"");

    g_autofree char *value = g_strstrip(g_strdup(rest + (*rest == '=' ? 1 : 3)));
    gsize length = strlen(value);
    gboolean quoted = length >= 2 && value[0] == '\'' && value[length - 1] == '\'';

    value[length - quoted] = '\0';
    return attribute_add_setting(&scenario->common, name, value + quoted, argument.line, error);
}

/* mariadb, server 16, superuser, prepared transactions */
static gboolean
apply_requires(Scenario *scenario, Argument argument, GError **error)
{
    g_autofree char *lower = g_strdelimit(g_ascii_strdown(argument.text, -1), "_-:", ' ');
    g_auto(GStrv) words = attribute_words(lower);
    Requirements *needs = &scenario->requires;

    for (char **word = words; *word != NULL; word++)
    {
        if (engine_parse(*word, &needs->engine, NULL))
            continue;
        if (g_str_equal(*word, "superuser"))
            needs->superuser = TRUE;
        else if (g_str_equal(*word, "prepared") && g_strcmp0(*++word, "transactions") == 0)
            needs->prepared_transactions = TRUE;
        else if (g_strcmp0(*word, "server") != 0 || word[1] == NULL)
            return status_fail(error, STATUS_BAD_INPUT,
                               "@requires takes \"server N\", \"superuser\", "
                               "\"prepared transactions\" and an engine's name");
        else if (!attribute_set_server(scenario, *++word, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
apply_invariant(Scenario *scenario, Argument argument, GError **error)
{
    InvariantKind kind = INVARIANT_ALWAYS;

    while (!g_str_equal(argument.directive + 1, invariant_kind_names[kind]))
        kind++;
    return attribute_add_invariant(scenario, kind, argument.text, argument.line, error) != NULL;
}

/* [at LEVEL, ...] */
static gboolean
apply_broken(Scenario *scenario, Argument argument, GError **error)
{
    const GPtrArray *invariants = scenario->invariants;
    const char *levels = argument.text + (g_ascii_strncasecmp(argument.text, "at ", 3) ? 0 : 3);

    if (invariants->len == 0)
        return status_fail(error, STATUS_BAD_INPUT, "@broken must follow an invariant");

    Invariant *last = invariants->pdata[invariants->len - 1];

    last->broken |= *levels == '\0' ? LEVEL_BIT(LEVEL_UNSET) : 0;
    return attribute_add_broken(last, levels, error);
}

static const Directive directives[] = {
    {"@name", apply_name, FALSE},
    {"@description", apply_description, TRUE},
    {"@tags", apply_tags, FALSE},
    {"@link", apply_link, FALSE},
    {"@requires", apply_requires, FALSE},
    {"@isolation", apply_isolation, FALSE},
    {"@unit", apply_unit, FALSE},
    {"@set", apply_set, FALSE},
    {"@retry", apply_retry, FALSE},
    {"@anomalies", apply_anomalies, FALSE},
    {"@probes", apply_probes, FALSE},
    {"@always", apply_invariant, FALSE},
    {"@never", apply_invariant, FALSE},
    {"@eventually", apply_invariant, FALSE},
    {"@broken", apply_broken, TRUE},
    {"@engine", apply_engine, FALSE},
    {"@incomplete", apply_incomplete, TRUE},
};

gboolean
directive_apply(Scenario *scenario, const char *text, int line, GError **error)
{
    g_autofree char *name = g_strndup(text, strcspn(text, " \t:"));
    const char *rest = text + strlen(name);
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    /* A colon may follow the name, but in "@always :committed = ..." it starts a variable. */
    rest += strspn(rest, ":");
    rest += strspn(rest, " \t");
    if (rest[0] == ':' && g_ascii_isspace(rest[1]))
        rest += 1 + strspn(rest + 1, " \t");
    for (gsize i = 0; i < G_N_ELEMENTS(directives); i++)
    {
        const Directive *directive = &directives[i];

        g_ptr_array_add(known, (char *) directive->name);
        if (g_ascii_strcasecmp(name, directive->name) != 0)
            continue;
        if (*rest == '\0' && !directive->may_stand_alone)
            return status_fail(error, STATUS_BAD_INPUT, "%s needs a value", name);
        return directive->apply(scenario, (Argument){directive->name, rest, line}, error);
    }

    g_autofree char *suggestion = suggest(name, known);

    return status_fail(error, STATUS_BAD_INPUT, "unknown directive \"%s\"; %s", name, suggestion);
}

EngineKind
directive_find_engine(const char *text)
{
    g_autoptr(GRegex) line = g_regex_new("^\\h*+(?:--|#)\\h*+@engine[\\h:]++(\\w++)",
                                         G_REGEX_MULTILINE | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *name =
        g_regex_match(line, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    EngineKind engine = ENGINE_UNSET;

    if (name != NULL)
        engine_parse(name, &engine, NULL);
    return engine;
}
