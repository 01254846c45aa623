/*
 * Each kind of mapping has a table of keys.  docs/scenario.schema.json lists the same.
 */
#include "scenario/yaml_reader.h"

#include <string.h>

#include "scenario/attribute.h"
#include "sql/split.h"
#include "scenario/suggest.h"
#include "scenario/usage.h"
#include "scenario/yaml_claims.h"

#define LONGEST_SESSION_NAME 40

static gboolean
keep(char **field, const char *text)
{
    if (*text != '\0')
    {
        g_free(*field);
        *field = g_strdup(text);
    }
    return TRUE;
}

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

/* A name that differs only in letter case is the same session. */
static gboolean
find_session(Walk *walk, const char *name, guint *index)
{
    const GPtrArray *sessions = walk->scenario->sessions;
    gboolean valid = *name != '\0' && strlen(name) <= LONGEST_SESSION_NAME;

    for (*index = 0; *index < sessions->len; ++*index)
        if (g_ascii_strcasecmp(name, sessions->pdata[*index]) == 0)
            return TRUE;
    if (walk->sessions_listed)
    {
        g_autofree char *suggestion = suggest(name, sessions);

        return walk_fail(walk, "\"%.60s\" is not among the sessions; %s", name, suggestion);
    }
    for (const char *c = name; *c != '\0'; c = g_utf8_next_char(c))
        valid &= g_unichar_isalnum(g_utf8_get_char(c)) || strchr("_- ", *c) != NULL;
    if (!valid)
        return walk_fail(walk,
                         "\"%.60s\" cannot name a session; use up to %d letters, digits, _ and -",
                         name, LONGEST_SESSION_NAME);
    return scenario_add_session(walk->scenario, name, index, walk->error);
}

static gboolean
read_session(Walk *walk, const char *name, const Node *node)
{
    guint index;

    if (!find_session(walk, name, &index))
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

/* Steps */

static gboolean
read_step_session(Walk *walk, const char *name)
{
    return find_session(walk, name, &walk->step->session);
}

static gboolean
read_sql(Walk *walk, const Node *node)
{
    return walk_sql(walk, node, &walk->step->sql);
}

static gboolean
read_when(Walk *walk, const Node *node)
{
    return walk_sql(walk, node, &walk->step->when);
}

static gboolean
read_label(Walk *walk, const char *text)
{
    return keep(&walk->step->name, text);
}

static gboolean
read_note(Walk *walk, const char *text)
{
    return keep(&walk->step->note, text);
}

static gboolean
read_barrier(Walk *walk, const char *text)
{
    return keep(&walk->step->barrier, text);
}

static gboolean
read_named_argument(Walk *walk, const char *name, const Node *value)
{
    return walk_variable_name(walk, name) && walk_value(walk, name, value, walk->step->arguments);
}

static gboolean
read_positional_argument(Walk *walk, const Node *value)
{
    g_autofree char *name = g_strdup_printf("$%u", walk->step->arguments->len + 1);

    return walk_value(walk, name, value, walk->step->arguments);
}

static gboolean
read_arguments(Walk *walk, const Node *node)
{
    walk->step->arguments = values_new();
    return node->kind == NODE_MAPPING ? walk_pairs(walk, node, read_named_argument)
                                      : walk_items(walk, node, read_positional_argument);
}

static gboolean
read_into_names(Walk *walk, const char *text)
{
    Step *step = walk->step;
    g_auto(GStrv) names = attribute_words(text);

    for (char **word = names; *word != NULL; word++)
    {
        const char *name = *word + (**word == ':');
        guint count = step->into != NULL ? g_strv_length(step->into) : 0;

        if (!walk_variable_name(walk, name))
            return FALSE;
        if (count >= SCENARIO_MAX_VALUES)
            return walk_fail(walk, "into takes at most %d names", SCENARIO_MAX_VALUES);
        step->into = g_renew(char *, step->into, count + 2);
        step->into[count] = g_strdup(name);
        step->into[count + 1] = NULL;
    }
    return TRUE;
}

static gboolean
read_into(Walk *walk, const Node *node)
{
    return walk_texts(walk, node, read_into_names);
}

static gboolean
read_pause(Walk *walk, const char *text)
{
    Step *step = walk->step;
    Pause pause = {0};

    if (!point_parse(text, &pause.point, walk->error))
        return FALSE;
    for (guint i = 0; step->pauses != NULL && i < step->pauses->len; i++)
    {
        Point earlier = g_array_index(step->pauses, Pause, i).point;

        if (earlier.kind == pause.point.kind && earlier.count >= pause.point.count)
            return walk_fail(walk, "the step has already come past that point");
        if (i + 1 == MAX_PAUSES)
            return walk_fail(walk, "a step has at most %d pauses", MAX_PAUSES);
    }
    step_add_pause(step, pause);
    return TRUE;
}

static gboolean
read_resumed_session(Walk *walk, const char *name)
{
    guint session;

    if (!find_session(walk, name, &session))
        return FALSE;
    walk->step = g_steal_pointer(&walk->paused[session]);
    if (walk->step == NULL)
        return walk_fail(walk, "%.60s is not paused here; give its step a pause", name);
    g_array_index(walk->step->pauses, Pause, walk->step->pauses->len - 1).until = ++walk->position;
    return TRUE;
}

static const Key resume_keys[] = {
    {"resume", NULL, read_resumed_session},
    {"pause", NULL, read_pause},
    {0},
};

static gboolean
is_resume(const Node *node)
{
    for (guint i = 0; node->kind == NODE_MAPPING && i < node->items->len; i += 2)
    {
        const Node *key = node->items->pdata[i];

        if (g_ascii_strcasecmp(key->text, "resume") == 0)
            return ((const Node *) node->items->pdata[i + 1])->kind != NODE_NULL;
    }
    return FALSE;
}

static gboolean
note_pause(Walk *walk)
{
    const GArray *pauses = walk->step->pauses;

    if (pauses != NULL && g_array_index(pauses, Pause, pauses->len - 1).until == 0)
        walk->paused[walk->step->session] = walk->step;
    return TRUE;
}

static gboolean
check_resumed(Walk *walk, guint session)
{
    const Step *step = walk->paused[session];

    if (step == NULL)
        return TRUE;
    *walk->line = step->sql.line;
    return walk_fail(walk, "this step pauses, and needs \"- resume: %s\" before its session's next",
                     (char *) walk->scenario->sessions->pdata[session]);
}

static const Key step_keys[] = {
    {"session", NULL, read_step_session},
    {"sql", read_sql, NULL},
    {"label", NULL, read_label},
    {"note", NULL, read_note},
    {"args", read_arguments, NULL},
    {"expect", yaml_claims_read, NULL},
    {"into", read_into, NULL},
    {"when", read_when, NULL},
    {"barrier", NULL, read_barrier},
    {"pause", NULL, read_pause},
    {0},
};

static gboolean
read_step(Walk *walk, const Node *node)
{
    GPtrArray *steps = walk->scenario->steps;

    if (node->kind == NODE_NULL)
        return TRUE;
    if (is_resume(node))
        return walk_keys(walk, node, "a resume", resume_keys) && note_pause(walk);
    if (steps->len >= SCENARIO_MAX_STEPS)
        return walk_fail(walk, "a scenario has at most %d steps", SCENARIO_MAX_STEPS);
    walk->step = step_new(SCENARIO_MAX_SESSIONS, NULL, node->line);
    walk->step->position = ++walk->position;
    g_ptr_array_add(steps, walk->step);
    if (!walk_keys(walk, node, "a step", step_keys))
        return FALSE;
    if (walk->step->session == SCENARIO_MAX_SESSIONS)
        return walk_fail(walk, "this step names no session");
    if (walk->step->sql.text == NULL)
        return walk_fail(walk, "this step has no sql");
    return check_resumed(walk, walk->step->session) && note_pause(walk);
}

static gboolean
read_steps(Walk *walk, const Node *node)
{
    gboolean ok = walk_items(walk, node, read_step);

    for (guint i = 0; ok && i < walk->scenario->sessions->len; i++)
        ok = check_resumed(walk, i);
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
    return keep(&walk->invariant->name, text);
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

static const Key requirement_keys[] = {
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
    return keep(&walk->scenario->name, text);
}

static gboolean
read_description(Walk *walk, const char *text)
{
    return keep(&walk->scenario->description, text);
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
read_unit(Walk *walk, const char *text)
{
    return unit_parse(text, &walk->scenario->unit, walk->error);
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
    {"requires", read_requirements, NULL},
    {"isolation", NULL, read_level},
    {"unit", NULL, read_unit},
    {"setup", read_setup, NULL},
    {"settings", read_settings, NULL},
    {"variables", read_variables, NULL},
    {"retry", NULL, read_retry},
    {"sessions", read_sessions, NULL},
    {"steps", read_steps, NULL},
    {"invariants", read_invariants, NULL},
    {"anomalies", read_anomalies, NULL},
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
