/*
 * Each kind of mapping has a table of keys.  docs/scenario.schema.json lists the same.
 */
#include "scenario/yaml_reader.h"

#include <string.h>

#include "scenario/attribute.h"
#include "sql/split.h"
#include "scenario/usage.h"
#include "scenario/yaml_steps.h"

/* Sessions, and what they have in common */

static gboolean
read_level(Walk *walk, const char *text)
{
    Scenario *scenario = walk->scenario;

    return level_parse(
        text, walk->profile == &scenario->common ? &scenario->level : &walk->profile->level,
        walk->error);
}

static gboolean
read_retry(Walk *walk, const char *text)
{
    return attribute_set_retries(walk->profile, text, walk->error);
}

static gboolean
read_setting(Walk *walk, const char *name, const Node *value)
{
    if (value->kind != NODE_TEXT)
        return walk_fail(walk, "the setting %.60s needs one value", name);
    return attribute_add_setting(walk->profile, name, value->text, value->line, walk->error);
}

static gboolean
read_settings(Walk *walk, const Node *node)
{
    return walk_pairs(walk, node, read_setting);
}

static gboolean
read_variable(Walk *walk, const char *name, const Node *value)
{
    return walk_variable_name(walk, name) &&
           walk_value(walk, name, value, walk->profile->variables);
}

static gboolean
read_variables(Walk *walk, const Node *node)
{
    return walk_pairs(walk, node, read_variable);
}

static const Key session_keys[] = {
    {"isolation", NULL, read_level},
    {"retry", NULL, read_retry},
    {"settings", read_settings, NULL},
    {"variables", read_variables, NULL},
    {0},
};

static gboolean
read_session(Walk *walk, const char *name, const Node *node)
{
    guint index;

    if (!walk_session(walk, name, &index))
        return FALSE;
    walk->profile = &walk->scenario->profiles[index];
    return node == NULL || node->kind == NODE_NULL ||
           walk_keys(walk, node, "a session", session_keys);
}

static gboolean
read_session_name(Walk *walk, const char *name)
{
    return read_session(walk, name, NULL);
}

static gboolean
read_sessions(Walk *walk, const Node *node)
{
    gboolean ok = node->kind == NODE_MAPPING ? walk_pairs(walk, node, read_session)
                                             : walk_texts(walk, node, read_session_name);

    walk->sessions_listed = walk->scenario->sessions->len > 0;
    return ok;
}

/* Invariants */

static gboolean
read_query(Walk *walk, const Node *node)
{
    Invariant *invariant = walk->invariant;

    if (invariant->sql.text != NULL)
        return walk_fail(walk, "start each invariant with \"- \"; this one has two queries");
    while (!g_str_equal(walk->key, invariant_kind_names[invariant->kind]))
        invariant->kind++;
    return walk_sql(walk, node, &invariant->sql);
}

static gboolean
read_invariant_name(Walk *walk, const char *text)
{
    return walk_keep(&walk->invariant->name, text);
}

static gboolean
read_broken_text(Walk *walk, const char *text)
{
    Walk trial = *walk;
    gboolean broken;

    trial.error = NULL;
    if (!walk_boolean(&trial, text, &broken))
        return attribute_add_broken(walk->invariant, text, walk->error);
    walk->invariant->broken |= broken ? LEVEL_BIT(LEVEL_UNSET) : 0;
    return TRUE;
}

static gboolean
read_broken(Walk *walk, const Node *node)
{
    return walk_texts(walk, node, read_broken_text);
}

static const Key invariant_keys[] = {
    {"always", read_query, NULL},     {"never", read_query, NULL},
    {"eventually", read_query, NULL}, {"name", NULL, read_invariant_name},
    {"broken", read_broken, NULL},    {0},
};

static gboolean
read_invariant(Walk *walk, const Node *node)
{
    walk->invariant =
        attribute_add_invariant(walk->scenario, INVARIANT_ALWAYS, NULL, node->line, walk->error);
    if (walk->invariant == NULL ||
        (node->kind == NODE_MAPPING && !walk_keys(walk, node, "an invariant", invariant_keys)))
        return FALSE;
    return walk->invariant->sql.text != NULL ||
           walk_fail(walk, "an invariant needs \"always:\", \"never:\" or \"eventually:\"");
}

static gboolean
read_invariants(Walk *walk, const Node *node)
{
    return walk_items(walk, node, read_invariant);
}

/* Requirements */

static gboolean
read_server(Walk *walk, const char *text)
{
    return attribute_set_server(walk->scenario, text, walk->error);
}

static gboolean
read_superuser(Walk *walk, const char *text)
{
    return walk_boolean(walk, text, &walk->scenario->requires.superuser);
}

static gboolean
read_prepared(Walk *walk, const char *text)
{
    return walk_boolean(walk, text, &walk->scenario->requires.prepared_transactions);
}

static gboolean
read_required_engine(Walk *walk, const char *text)
{
    return engine_parse(text, &walk->scenario->requires.engine, walk->error);
}

static const Key requirement_keys[] = {
    {"engine", NULL, read_required_engine},
    {"server", NULL, read_server},
    {"superuser", NULL, read_superuser},
    {"prepared_transactions", NULL, read_prepared},
    {0},
};

static gboolean
read_requirements(Walk *walk, const Node *node)
{
    return walk_keys(walk, node, "requires", requirement_keys);
}

/* The scenario */

static gboolean
read_nothing(Walk *walk G_GNUC_UNUSED, const char *text G_GNUC_UNUSED)
{
    return TRUE;
}

static gboolean
read_name(Walk *walk, const char *text)
{
    return walk_keep(&walk->scenario->name, text);
}

static gboolean
read_description(Walk *walk, const char *text)
{
    return walk_keep(&walk->scenario->description, text);
}

static gboolean
read_tag(Walk *walk, const char *text)
{
    attribute_add_tags(walk->scenario, text);
    return TRUE;
}

static gboolean
read_tags(Walk *walk, const Node *node)
{
    return walk_texts(walk, node, read_tag);
}

static gboolean
read_link(Walk *walk, const char *text)
{
    return attribute_add_link(walk->scenario, text, walk->error);
}

static gboolean
read_links(Walk *walk, const Node *node)
{
    return walk_texts(walk, node, read_link);
}

static gboolean
read_serial_outcome(Walk *walk, const Node *node)
{
    Sql sql;

    if (!walk_sql(walk, node, &sql))
        return FALSE;
    g_ptr_array_add(walk->scenario->serial_outcomes, sql.text);
    return TRUE;
}

static gboolean
read_serial_outcomes(Walk *walk, const Node *node)
{
    return walk_items(walk, node, read_serial_outcome);
}

static gboolean
read_engine(Walk *walk, const char *text)
{
    EngineKind engine = ENGINE_UNSET;

    if (!engine_parse(text, &engine, walk->error))
        return FALSE;
    scenario_set_engine(walk->scenario, engine);
    return TRUE;
}

static gboolean
read_unit(Walk *walk, const char *text)
{
    return unit_parse(text, &walk->scenario->unit, walk->error);
}

static gboolean
read_incomplete(Walk *walk, const char *text)
{
    return walk_boolean(walk, text, &walk->scenario->incomplete);
}

static gboolean
read_probes(Walk *walk, const char *text)
{
    walk->scenario->probes = anomaly_kind_parse(text, walk->error);
    return walk->scenario->probes != NULL;
}

static gboolean
read_anomalies_at(Walk *walk, const char *levels, const Node *codes)
{
    g_auto(GStrv) names = g_strsplit(levels, ",", -1);
    gboolean listed = codes->kind == NODE_LIST;

    for (char **name = names; *name != NULL; name++)
    {
        Level level = LEVEL_UNSET;

        if (g_ascii_strcasecmp(*name, ANY_LEVEL) != 0 && !level_parse(*name, &level, walk->error))
            return FALSE;
        for (guint i = 0; i < (listed ? codes->items->len : codes->kind != NODE_NULL); i++)
        {
            const Node *code = listed ? codes->items->pdata[i] : codes;

            *walk->line = code->line;
            if (code->kind != NODE_TEXT)
                return walk_fail(walk, "anomalies are a list of codes, such as [P4]");
            if (!attribute_add_anomalies(walk->scenario, code->text, level, code->line,
                                         walk->error))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean
read_anomalies(Walk *walk, const Node *node)
{
    return node->kind == NODE_MAPPING ? walk_pairs(walk, node, read_anomalies_at)
                                      : read_anomalies_at(walk, ANY_LEVEL, node);
}

/* Each statement is sent by itself, as psql would, so that VACUUM can be among them. */
static gboolean
read_setup_text(Walk *walk, const Node *node)
{
    Sql sql = {0};
    int line;

    if (node->text != NULL && (node->kind == NODE_NULL || !*split_skip_space(node->text)))
        return TRUE;
    if (!walk_sql(walk, node, &sql))
        return FALSE;

    g_autofree char *text = sql.text;
    g_autoptr(GArray) pieces = split_sql(text, &line, walk->error);

    if (pieces == NULL)
    {
        *walk->line = sql.line + line - 1;
        return FALSE;
    }
    for (guint i = 0; i < pieces->len; i++)
    {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        g_autofree char *statement = g_strndup(piece->start, piece->end - piece->start);

        if (piece->kind == PIECE_STATEMENT || piece->kind == PIECE_UNFINISHED)
            scenario_add_setup(walk->scenario, statement, sql.line + piece->line - 1);
    }
    return TRUE;
}

static gboolean
read_setup(Walk *walk, const Node *node)
{
    return walk_items(walk, node, read_setup_text);
}

/* What fills the common profile comes before the sessions, and they before the steps. */
static const Key scenario_keys[] = {
    {"name", NULL, read_name},
    {"description", NULL, read_description},
    {"tags", read_tags, NULL},
    {"links", read_links, NULL},
    {"engine", NULL, read_engine},
    {"requires", read_requirements, NULL},
    {"isolation", NULL, read_level},
    {"unit", NULL, read_unit},
    {"setup", read_setup, NULL},
    {"settings", read_settings, NULL},
    {"variables", read_variables, NULL},
    {"retry", NULL, read_retry},
    {"sessions", read_sessions, NULL},
    {"steps", yaml_steps_read, NULL},
    {"invariants", read_invariants, NULL},
    {"serial_outcomes", read_serial_outcomes, NULL},
    {"anomalies", read_anomalies, NULL},
    {"incomplete", NULL, read_incomplete},
    {"probes", NULL, read_probes},
    {"$schema", NULL, read_nothing},
    {0},
};

gboolean
yaml_reader_read(Scenario *scenario, const char *text, int *error_line, GError **error)
{
    g_autoptr(Document) document = document_parse(text, error_line, error);
    Walk walk = {
        .scenario = scenario, .profile = &scenario->common, .line = error_line, .error = error};

    if (document == NULL || !walk_keys(&walk, document->root, "a scenario", scenario_keys))
        return FALSE;
    if (scenario->steps->len == 0)
        return walk_fail(&walk, "there are no steps");
    return usage_check_steps(scenario, error_line, error);
}
