#include "scenario/yaml_steps.h"

#include "scenario/attribute.h"
#include "scenario/point.h"
#include "scenario/yaml_claims.h"

static gboolean
read_step_session(Walk *walk, const char *name)
{
    return walk_session(walk, name, &walk->step->session);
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
    return walk_keep(&walk->step->name, text);
}

static gboolean
read_note(Walk *walk, const char *text)
{
    return walk_keep(&walk->step->note, text);
}

static gboolean
read_barrier(Walk *walk, const char *text)
{
    return walk_keep(&walk->step->barrier, text);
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

    if (!walk_session(walk, name, &session))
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

gboolean
yaml_steps_read(Walk *walk, const Node *node)
{
    gboolean ok = walk_items(walk, node, read_step);

    for (guint i = 0; ok && i < walk->scenario->sessions->len; i++)
        ok = check_resumed(walk, i);
    return ok;
}
