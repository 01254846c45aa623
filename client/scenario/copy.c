#include "scenario/copy.h"

#include "containers.h"

static void
copy_profile(Profile *copy, const Profile *profile)
{
    copy->level = profile->level;
    copy->retries = profile->retries;
    values_merge(copy->variables, profile->variables);
    ptr_array_foreach(const Setting, setting, profile->settings)
        profile_add_setting(copy, setting->name, setting->value, setting->line);
}

Scenario *
scenario_copy_frame(const Scenario *scenario, const char *source)
{
    Scenario *copy = scenario_new(source);

    g_free(copy->name);
    copy->name = g_strdup(scenario->name);
    copy->engine = scenario->engine;
    copy->dialect = scenario->dialect;
    copy->level = scenario->level;
    copy->unit = scenario->unit;
    copy->requires = scenario->requires;
    copy_profile(&copy->common, &scenario->common);
    ptr_array_foreach(const Sql, sql, scenario->setup)
        scenario_add_setup(copy, sql->text, sql->line);
    for (guint i = 0; i < scenario->sessions->len; i++)
    {
        g_ptr_array_add(copy->sessions, g_strdup(scenario->sessions->pdata[i]));
        copy_profile(&copy->profiles[i], &scenario->profiles[i]);
    }
    ptr_array_foreach(const Invariant, invariant, scenario->invariants)
        scenario_add_invariant(copy, invariant->kind, invariant->sql.text, invariant->sql.line)
            ->name = g_strdup(invariant->name);
    return copy;
}

Step *
scenario_copy_step(Scenario *scenario, const Step *step)
{
    Step *copy = step_new(step->session, step->sql.text, step->sql.line);

    copy->name = g_strdup(step->name);
    copy->allowed = step->allowed;
    copy->into = g_strdupv(step->into);
    copy->when = (Sql){g_strdup(step->when.text), step->when.line};
    copy->barrier = g_strdup(step->barrier);
    if (step->arguments != NULL)
        values_merge(copy->arguments = values_new(), step->arguments);
    g_ptr_array_add(scenario->steps, copy);
    return copy;
}
