#include "fix/recipe.h"

#include "sql/statement.h"

static Edit *
edits_new(guint count)
{
    Edit *edits = g_new(Edit, count);

    for (guint i = 0; i < count; i++)
        edits[i] = (Edit){g_array_new(FALSE, FALSE, sizeof(Splice)),
                          g_ptr_array_new_with_free_func((GDestroyNotify) step_free),
                          g_ptr_array_new_with_free_func((GDestroyNotify) step_free),
                          .moved_before = NONE};
    return edits;
}

static void
edits_free(Edit *edits, guint count)
{
    for (guint i = 0; i < count; i++)
    {
        g_array_unref(edits[i].splices);
        g_ptr_array_unref(edits[i].before);
        g_ptr_array_unref(edits[i].after);
    }
    g_free(edits);
}

Recipe *
recipe_new(Subject *subject, const char *kind, Rank rank, const char *title)
{
    Recipe *recipe = g_new(Recipe, 1);

    *recipe = (Recipe){subject,
                       kind,
                       title,
                       title,
                       rank,
                       .assumptions = g_ptr_array_new(),
                       .steps = edits_new(subject->variant->steps->len),
                       .setup = edits_new(subject->variant->setup->len),
                       .definitions = g_ptr_array_new(),
                       .object = ""};
    return recipe;
}

void
recipe_free(Recipe *recipe)
{
    g_ptr_array_unref(recipe->assumptions);
    edits_free(recipe->steps, recipe->subject->variant->steps->len);
    edits_free(recipe->setup, recipe->subject->variant->setup->len);
    g_ptr_array_unref(recipe->definitions);
    g_free(recipe);
}

/* They are kept in the order of the text, and those at one place in the order of their coming. */
void
edit_splice(Edit *edit, json_int_t start, json_int_t end, const char *text)
{
    guint place = 0;

    array_foreach(const Splice, other, edit->splices)
    {
        if ((other->start < end && start < other->end) ||
            (other->start == start && other->end == end && g_str_equal(other->text, text)))
            return;
        place += other->end <= start;
    }
    g_array_insert_vals(edit->splices, place, &(Splice){start, end, text}, 1);
}

gboolean
recipe_splice(Recipe *recipe, const Use *use, json_int_t start, json_int_t end, const char *text)
{
    const GPtrArray *setup = recipe->subject->variant->setup;
    const char *own = subject_step(recipe->subject, use->step)->sql.text;

    if (use->sql == own)
    {
        edit_splice(&recipe->steps[use->step], start, end, text);
        return TRUE;
    }

    /* The step may be a DO block; and of several definitions of a function, the last counts. */
    for (guint i = setup->len + 1; i-- > 0;)
    {
        int place = outline_place_in_function(
            i < setup->len ? ((const Sql *) setup->pdata[i])->text : own, use->sql, (int) end);

        if (place < 0)
            continue;
        edit_splice(i < setup->len ? &recipe->setup[i] : &recipe->steps[use->step],
                    place - (end - start), place, text);
        return TRUE;
    }
    return FALSE;
}

static Step *
add_beside(GPtrArray *steps, const Step *beside, const char *sql)
{
    gboolean needs_end = g_str_has_suffix(beside->sql.text, ";") && !g_str_has_suffix(sql, ";");
    g_autofree char *ended = g_strconcat(sql, needs_end ? ";" : "", NULL);

    ptr_array_foreach(Step, step, steps)
        if (g_str_equal(step->sql.text, ended))
            return step;
    g_ptr_array_add(steps, step_new(beside->session, ended, beside->sql.line));
    return steps->pdata[steps->len - 1];
}

Step *
recipe_add_before(Recipe *recipe, guint step, const char *sql)
{
    const Subject *subject = recipe->subject;
    guint place = subject_span(subject, SPAN_TRANSACTION, step)->first;

    steps_foreach(i, subject, place, step)
        if (!spans_looks_back(subject->variant, i))
            place = i;
    return add_beside(recipe->steps[place].before, subject_step(subject, place), sql);
}

Step *
recipe_add_after(Recipe *recipe, guint step, const char *sql)
{
    return add_beside(recipe->steps[step].after, subject_step(recipe->subject, step), sql);
}

static gboolean
is_in_transaction(const Subject *subject, guint step)
{
    gboolean is_in = FALSE;

    steps_foreach(i, subject, subject_span(subject, SPAN_TRANSACTION, step)->first, step)
        is_in |= (statement_kinds(subject_step(subject, i)->sql.text) & STATEMENT_BEGIN) != 0;
    return is_in;
}

static gboolean
may_roll_back(const Subject *subject, const Span *span)
{
    steps_foreach(i, subject, span->first, span->last)
        if (statement_kinds(subject_step(subject, i)->sql.text) & STATEMENT_ROLLBACK)
            return TRUE;
    return FALSE;
}

/*
 * The transactions that it takes in lose their own BEGIN and COMMIT.  It stops short of one whose
 * ROLLBACK would then undo an earlier write.
 */
void
recipe_enclose(Recipe *recipe, guint step, const Bits *colliding)
{
    Subject *subject = recipe->subject;
    guint first = subject_span(subject, SPAN_TRANSACTION, step)->first;
    guint last = subject_span(subject, SPAN_TRANSACTION, step)->last;
    const char *begin = subject_sql(subject, "BEGIN");
    gboolean has_written = FALSE;

    if (is_in_transaction(subject, step) || recipe->steps[step].enclosed)
        return;
    steps_foreach(i, subject, subject_span(subject, SPAN_WORK, step)->first, step)
        if (recipe->steps[i].enclosed)
            first = MIN(first, (guint) i);
    steps_foreach(i, subject, step, subject_span(subject, SPAN_WORK, step)->last)
    {
        const Span *span = subject_span(subject, SPAN_TRANSACTION, i);

        if (has_written && span->last > last && may_roll_back(subject, span))
            break;
        if (subject_may_write(subject, i) || recipe->steps[i].enclosed ||
            (colliding != NULL && bits_has(colliding, i)))
            last = span->last;
        has_written |= subject_may_write(subject, i);
    }
    if (last == first && recipe->steps[first].before->len == 0)
        return;
    steps_foreach(i, subject, first, last)
    {
        const Step *written = subject_step(subject, i);
        guint kinds = statement_kinds(written->sql.text);
        Edit *edit = &recipe->steps[i];

        edit->enclosed = TRUE;
        edit->begin = NULL;
        edit->removed |= kinds == STATEMENT_BEGIN || (kinds == STATEMENT_COMMIT && i < (int) last);
        edit->commits = i == (int) last && !(kinds & STATEMENT_ENDS);
        if (kinds == STATEMENT_BEGIN && token_has_name(written->sql.text, "isolation"))
            begin = written->sql.text;
    }
    recipe->steps[first].begin = begin;
}

void
recipe_assume(Recipe *recipe, const char *clause)
{
    if (!g_ptr_array_find_with_equal_func(recipe->assumptions, clause, g_str_equal, NULL))
        g_ptr_array_add(recipe->assumptions, (char *) clause);
}

gboolean
recipe_is_sound(const Recipe *recipe)
{
    const Subject *subject = recipe->subject;
    gboolean changes =
        recipe->definitions->len > 0 || recipe->retries > 0 || recipe->level != LEVEL_UNSET;

    for (guint i = 0; i < subject->variant->setup->len; i++)
        changes |= recipe->setup[i].splices->len > 0;
    for (guint i = 0; i < subject->variant->steps->len; i++)
    {
        const Edit *edit = &recipe->steps[i];

        changes |= edit->splices->len + edit->before->len + edit->after->len > 0 || edit->when ||
                   edit->ahead;
        for (guint j = 0; j < i; j++)
            if (subject->shapes[j] == subject->shapes[i] &&
                (recipe->steps[j].splices->len > 0) != (edit->splices->len > 0))
                return FALSE;
    }
    return changes && !recipe->is_refused;
}
