#include "fix/apply.h"

#include "scenario/copy.h"
#include "scenario/override.h"
#include "search/variant.h"

/* A scenario being made from a recipe. */
typedef struct Making
{
    const Recipe *recipe;
    Scenario *scenario;
    GPtrArray *changes;
    GHashTable *origins;
} Making;

static void
change_free(gpointer data)
{
    Change *change = data;

    g_free(change->text);
    g_ptr_array_unref(change->old_details);
    g_ptr_array_unref(change->details);
    g_free(change);
}

GPtrArray *
changes_new(void)
{
    return g_ptr_array_new_with_free_func(change_free);
}

/* The step may be NULL. */
static GPtrArray *
details_of(const Step *step)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

    if (step == NULL)
        return lines;

    g_autofree char *names = step->into != NULL ? g_strjoinv(", ", step->into) : NULL;

    if (names != NULL)
        g_ptr_array_add(lines, g_strdup_printf(step->into[1] ? "into: [%s]" : "into: %s", names));
    if (step->when.text != NULL)
        g_ptr_array_add(lines, g_strconcat("when: ", step->when.text, NULL));
    if (*step->allowed.sqlstates != '\0')
        g_ptr_array_add(lines, g_strconcat("expect: may error ", step->allowed.sqlstates, NULL));
    for (guint i = 0; step->pauses != NULL && i < step->pauses->len; i++)
    {
        g_autofree char *point = point_describe(g_array_index(step->pauses, Pause, i).point);

        g_ptr_array_add(lines, g_strconcat("pause: ", point, NULL));
    }
    return lines;
}

static void
add_change(Making *making, Change change, const Step *was, const Step *is)
{
    change.text = g_strdup(change.text);
    change.old_details = details_of(was);
    change.details = details_of(is);
    g_ptr_array_add(making->changes, g_memdup2(&change, sizeof(change)));
}

static void
add_step_change(Making *making, const char *action, const Step *beside, const Step *was,
                const Step *is)
{
    const char *session = making->recipe->subject->variant->sessions->pdata[beside->session];

    add_change(making,
               (Change){action, session, beside->sql.line, beside->sql.text,
                        .text = (is != NULL ? is : beside)->sql.text},
               was, is);
}

static void
add_setting(Making *making, const char *yaml)
{
    add_change(making, (Change){"set", .text = (char *) yaml}, NULL, NULL);
}

static char *
spliced(const char *sql, const Edit *edit)
{
    GString *out = g_string_new(NULL);
    json_int_t copied = 0;

    array_foreach(const Splice, splice, edit->splices)
    {
        g_string_append(g_string_append_len(out, sql + copied, splice->start - copied),
                        splice->text);
        copied = splice->end;
    }
    return g_string_free(g_string_append(out, sql + copied), FALSE);
}

/* The server can give no type to a parameter that is never used. */
static gboolean
uses_each_parameter(const Step *step)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);

    for (Token token = token_next(step->sql.text); *token.start != '\0';
         token = token_next(token.end))
        if (*token.start == '$' && g_ascii_isdigit(token.start[1]))
            g_hash_table_add(used, GSIZE_TO_POINTER(g_ascii_strtoull(token.start + 1, NULL, 10)));
    return !values_are_positional(step->arguments) ||
           g_hash_table_size(used) >= step->arguments->len;
}

static Step *
add_edited(Making *making, guint index)
{
    const Recipe *recipe = making->recipe;
    const Edit *edit = &recipe->steps[index];
    const Step *written = subject_step(recipe->subject, index);
    Step *step = variant_add_step(making->scenario, written);
    g_autofree char *sql = spliced(written->sql.text, edit);

    variant_set_sql(step, override_level(sql, recipe->level));
    if (edit->splices->len > 0 && !uses_each_parameter(step))
    {
        variant_set_sql(step, g_strdup(subject_inline(recipe->subject, index, step->sql.text)));
        g_clear_pointer(&step->arguments, g_ptr_array_unref);
    }
    if (edit->when != NULL)
    {
        g_free(step->when.text);
        step->when = (Sql){*edit->when != '\0' ? g_strdup(edit->when) : NULL, step->sql.line};
    }
    if (edit->into != NULL)
        step->into = g_strdupv((char *[]){(char *) edit->into, NULL});
    if (edit->may_fail != NULL && !step_allows_error(step, edit->may_fail))
        allowed_add(&step->allowed, edit->may_fail, NULL);
    if (recipe->no_barriers)
        g_clear_pointer(&step->barrier, g_free);
    g_hash_table_insert(making->origins, step, GUINT_TO_POINTER(index));
    return step;
}

/* A step that follows one with pauses comes when the last of them is over. */
static guint
position_after(const Step *step)
{
    const GArray *pauses = step->pauses;

    return pauses != NULL && pauses->len > 0
               ? 2 * g_array_index(pauses, Pause, pauses->len - 1).until + 1
               : 2 * step->position;
}

static void
add_new(Making *making, const char *action, const Step *beside, const Step *step)
{
    Step *copy = scenario_copy_step(making->scenario, step);

    variant_set_sql(copy, override_level(copy->sql.text, making->recipe->level));
    copy->position = g_str_equal(action, "after") ? position_after(beside) : 2 * beside->position;
    add_step_change(making, action, beside, NULL, copy);
}

static void
add_control(Making *making, const char *action, const Step *beside, const char *sql)
{
    gboolean needs_end = g_str_has_suffix(beside->sql.text, ";") && !g_str_has_suffix(sql, ";");
    Step *step = step_new(beside->session,
                          subject_text(making->recipe->subject, "%s%s", sql, needs_end ? ";" : ""),
                          beside->sql.line);

    add_new(making, action, beside, step);
    step_free(step);
}

static void
add_written(Making *making, guint index)
{
    const Edit *edit = &making->recipe->steps[index];
    const Step *written = subject_step(making->recipe->subject, index);
    gboolean is_gone = edit->removed || edit->moved_before != NONE;
    Step *step = is_gone ? NULL : add_edited(making, index);

    if (is_gone)
    {
        add_step_change(making, "remove", written, written, NULL);
        return;
    }
    if (!g_str_equal(step->sql.text, written->sql.text) || edit->when != NULL ||
        edit->into != NULL || edit->may_fail != NULL)
        add_step_change(making, "replace", written, written, step);
    step->position *= 2;
    for (guint i = 0; step->pauses != NULL && i < step->pauses->len; i++)
        g_array_index(step->pauses, Pause, i).until *= 2;
}

static void
add_step(Making *making, guint index)
{
    const Recipe *recipe = making->recipe;
    const Edit *edit = &recipe->steps[index];
    const Step *written = subject_step(recipe->subject, index);

    if (edit->ahead != NULL)
        add_control(making, "before", written, edit->ahead);
    if (edit->begin != NULL)
        add_control(making, "before", written, edit->begin);
    ptr_array_foreach(const Step, step, edit->before)
        add_new(making, "before", written, step);
    for (guint i = index + 1; i < recipe->subject->variant->steps->len; i++)
        if (recipe->steps[i].moved_before == (int) index)
        {
            Step *moved = add_edited(making, i);

            g_clear_pointer(&moved->pauses, g_array_unref);
            moved->position = 2 * written->position;
            add_step_change(making, "before", written, NULL, moved);
        }
    add_written(making, index);
    ptr_array_foreach(const Step, step, edit->after)
        add_new(making, "after", written, step);
    if (edit->commits)
        add_control(making, "after", written, subject_sql(recipe->subject, "COMMIT"));
    if (edit->behind != NULL)
        add_control(making, "after", written, edit->behind);
}

static void
edit_setup(Making *making)
{
    const Recipe *recipe = making->recipe;
    const Sql *last = &(Sql){"", 1};

    ptr_array_foreach(const Sql, written, recipe->subject->variant->setup)
    {
        Sql *sql = making->scenario->setup->pdata[written_index];

        last = written;
        if (recipe->setup[written_index].splices->len == 0)
            continue;
        g_free(sql->text);
        sql->text = spliced(written->text, &recipe->setup[written_index]);
        add_change(making, (Change){"replace", NULL, sql->line, written->text, .text = sql->text},
                   NULL, NULL);
    }
    ptr_array_foreach(char, sql, recipe->definitions)
    {
        scenario_add_setup(making->scenario, sql, last->line);
        add_change(making, (Change){"after", NULL, last->line, last->text, .text = sql}, NULL,
                   NULL);
    }
}

static void
set_profiles(Making *making)
{
    const Recipe *recipe = making->recipe;
    Scenario *scenario = making->scenario;

    variant_set_level(scenario, recipe->level);
    if (recipe->level != LEVEL_UNSET)
        add_setting(making,
                    subject_text(recipe->subject, "isolation: %s", level_name(recipe->level)));
    if (recipe->retries > 0)
    {
        scenario->common.retries = MAX(scenario->common.retries, recipe->retries);
        for (guint i = 0; i < scenario->sessions->len; i++)
            if (scenario->profiles[i].retries <= scenario->common.retries)
                scenario->profiles[i].retries = RETRIES_UNSET;
        add_setting(making, subject_text(recipe->subject, "retry: %d", scenario->common.retries));
    }
    if (recipe->no_barriers)
        add_setting(making, "barrier: null");
}

static int
by_position(gconstpointer a, gconstpointer b)
{
    return (int) (*(Step *const *) a)->position - (int) (*(Step *const *) b)->position;
}

/* Positions are doubled, to leave room right after the end of each pause. */
Scenario *
recipe_apply(const Recipe *recipe, GPtrArray *changes, GHashTable *origins)
{
    const Scenario *variant = recipe->subject->variant;
    Making making = {recipe, scenario_copy_frame(variant, variant->source), changes, origins};

    set_profiles(&making);
    edit_setup(&making);
    for (guint i = 0; i < variant->steps->len; i++)
        add_step(&making, i);
    if (scenario_has_pauses(variant))
        g_ptr_array_sort(making.scenario->steps, by_position);
    return making.scenario;
}
