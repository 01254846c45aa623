/*
 * ON CONFLICT, for an insert that can meet a row which its lookup missed.
 */
#include "fix/derive.h"

#include "scenario/bind.h"

static void
add_clause(Recipe *recipe, const Use *insert, const char *clause)
{
    Token returning = outline_find(insert->sql, insert->query, "returning");
    json_int_t place = returning.start != NULL ? returning.start - insert->sql
                                               : member_number(insert->query, "end");

    recipe_splice(recipe, insert, place, place,
                  subject_text(recipe->subject, returning.start != NULL ? "%s " : " %s", clause));
}

static const char *
written_name(const Use *use)
{
    const char *alias = member_text(use->source, "quoted_alias");

    return alias != NULL ? alias : member_text(use->source, "text");
}

/* A term of another statement in DO UPDATE, where the table's columns must be qualified. */
static const char *
requalify(Subject *subject, const Use *insert, const Use *lookup, const Use *update,
          const json_t *term)
{
    const char *sql = use_fragment(subject, update, term);
    char **names = subject_step(subject, lookup->step)->into;
    g_autoptr(GString) out = g_string_new(NULL);
    const char *copied = sql;

    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
    {
        const json_t *column = NULL;

        member_foreach(used, term, "columns")
        {
            const json_t *named = table_column(update->table, member_text(used, "name"));

            if (named != NULL && token_is(token, member_text(named, "quoted")))
                column = named;
        }
        member_foreach(target, lookup->query, "targets")
            if (names != NULL && target_index < g_strv_length(names) &&
                token_is(token, subject_text(subject, ":%s", names[target_index])))
                column = use_column(lookup, target);
        if (column == NULL)
            continue;
        g_string_append_len(out, copied, token.start - copied);
        g_string_append_printf(out, "%s.%s", written_name(insert), member_text(column, "quoted"));
        copied = token.end;
    }
    return subject_text(subject, "%s%s", out->str, copied);
}

/* Whether it changes the row that the lookup found, whatever that holds. */
static gboolean
updates_any_row_found(Subject *subject, const Use *lookup, const Use *update)
{
    member_foreach(condition, update->query, "conditions")
    {
        gboolean is_met =
            member_equals(condition, "operator", "=") &&
            intent_uses_result(subject_step(subject, lookup->step), member_text(condition, "text"));

        member_foreach(other, lookup->query, "conditions")
            is_met |=
                use_fragment(subject, lookup, other) == use_fragment(subject, update, condition);
        if (!is_met)
            return FALSE;
    }
    return intent_question(subject, lookup, subject_step(subject, update->step)->when.text) ==
           ASKS_IF_FOUND;
}

/* ON CONFLICT sees only the key, so a condition on anything else would be lost. */
static gboolean
asks_only_for_key(const Use *use, const char *target)
{
    member_foreach(condition, use->query, "conditions")
    {
        const json_t *value;
        const json_t *own = use_compares(use, condition, &value);
        const json_t *term =
            own != NULL && member_equals(condition, "operator", "=") ? own : condition;

        if (!use_is_local(use, term))
            return FALSE;
        member_foreach(column, term, "columns")
            if (!token_has_name(target, member_text(column, "name")))
                return FALSE;
    }
    return TRUE;
}

/* "If it is there update it, else insert it" is one upsert.  Returns its SET list, or NULL. */
static const char *
take_other_branch(Recipe *recipe, const Use *lookup, const Use *insert)
{
    Subject *subject = recipe->subject;
    const char *when = subject_step(subject, insert->step)->when.text;
    const char *list = NULL;
    Use update;

    if (intent_question(subject, lookup, when) != ASKS_IF_ABSENT ||
        !find_write_after(subject, lookup, &update) ||
        !updates_any_row_found(subject, lookup, &update))
        return NULL;
    member_foreach(target, update.query, "targets")
        list = subject_join(
            subject, list, ", ",
            subject_text(
                subject, "%s = %s",
                member_text(table_column(update.table, member_text(target, "name")), "quoted"),
                requalify(subject, insert, lookup, &update, target)));
    if (list == NULL)
        return NULL;
    recipe->steps[update.step].removed = TRUE;
    recipe->steps[lookup->step].removed = TRUE;
    recipe->steps[insert->step].when = "";
    return list;
}

/*
 * A lookup that locks just the numbers which each session then inserts for itself was going to
 * add to them.  Returns the SET list for that, or NULL.
 */
static const char *
add_up(Recipe *recipe, const Use *lookup, const Use *insert)
{
    Subject *subject = recipe->subject;
    g_autoptr(GPtrArray) own = intent_own_values(subject, insert, NULL);
    const char *names = NULL;
    const char *list = NULL;

    if (!member_is_true(lookup->query, "is_locking") || own->len == 0 ||
        own->len != member_count(lookup->query, "targets"))
        return NULL;
    member_foreach(target, lookup->query, "targets")
    {
        const json_t *column = use_column(lookup, target);
        const char *name = member_text(column, "quoted");

        if (!g_ptr_array_find(own, column, NULL) || !member_is_true(column, "is_number") ||
            intent_refers(lookup->table, column, NULL))
            return NULL;
        names = subject_join(subject, names, ", ", name);
        list = subject_join(subject, list, ", ",
                            subject_text(subject, "%s = %s.%s + excluded.%s", name,
                                         written_name(insert), name, name));
    }
    recipe->steps[lookup->step].removed = TRUE;
    recipe_assume(recipe, subject_text(subject,
                                       "the application adds to %s if the read finds the row, and "
                                       "needs the read for nothing else",
                                       names));
    return list;
}

/* Says what DO NOTHING drops. */
static void
assume_insert_is_spare(Recipe *recipe, const Use *insert)
{
    Subject *subject = recipe->subject;
    g_autoptr(GPtrArray) own = intent_own_values(subject, insert, NULL);
    const char *names = NULL;

    ptr_array_foreach(const json_t, column, own)
        names = subject_join(subject, names, ", ", member_text(column, "quoted"));
    recipe_assume(recipe, "the insert happens only if the read found nothing");
    if (names != NULL)
        recipe_assume(recipe, subject_text(subject,
                                           "the loser goes on as if the read had found the row, "
                                           "since its own %s will not be stored",
                                           names));
}

static void
add_reread(Recipe *recipe, const Use *insert, const Step *like, const char *sql)
{
    Step *step = recipe_add_after(recipe, insert->step, sql);

    if (step->when.text != NULL)
        return;
    step->when = (Sql){g_strdup(":" VARIABLE_ROW_COUNT " = 0"), step->sql.line};
    step->into = g_strdupv(like->into);
}

/* The loser gets the winner's row: as its insert would have returned it, or else by its lookup. */
static void
read_winner(Recipe *recipe, const Use *lookup, const Use *insert)
{
    Subject *subject = recipe->subject;
    const Step *finder = subject_step(subject, lookup->step);
    const Step *inserter = subject_step(subject, insert->step);
    Token returning = outline_find(insert->sql, insert->query, "returning");
    const char *filter = use_filter(subject, lookup);

    if (inserter->into != NULL && returning.start != NULL && filter != NULL)
    {
        int length = (int) (insert->sql + member_number(insert->query, "end") - returning.end);

        add_reread(recipe, insert, inserter,
                   subject_sql(subject, "SELECT%.*s FROM %s WHERE %s", length, returning.end,
                               member_text(insert->source, "text"), filter));
    }
    else if (finder != inserter)
        add_reread(recipe, insert, finder, subject_inline(subject, lookup->step, finder->sql.text));
}

static gboolean
has_later_write(Subject *subject, const Use *insert)
{
    const char *when = subject_step(subject, insert->step)->when.text;

    steps_foreach(step, subject, insert->step, subject_span(subject, SPAN_WORK, insert->step)->last)
        if (step != (int) insert->step && subject_may_write(subject, step) &&
            g_strcmp0(subject_step(subject, step)->when.text, when) == 0)
            return TRUE;
    return FALSE;
}

gboolean
handle_conflicts(Recipe *recipe, const Use *lookup, const char *target)
{
    Subject *subject = recipe->subject;
    gboolean guesses = result_is_unused(subject->variant, lookup->step) &&
                       !subject_may_write(subject, lookup->step);
    gboolean is_handled = FALSE;
    Use insert;

    steps_foreach(step, subject, lookup->step, subject_span(subject, SPAN_WORK, lookup->step)->last)
    {
        if (!subject_is_plain(subject, step, "insert", lookup->table, &insert) ||
            member_text(insert.query, "on_conflict") != NULL)
            continue;

        const char *list = *target == '(' && asks_only_for_key(lookup, target)
                               ? take_other_branch(recipe, lookup, &insert)
                               : NULL;

        if (list == NULL && guesses && *target == '(')
            list = add_up(recipe, lookup, &insert);
        if (list == NULL && guesses)
            assume_insert_is_spare(recipe, &insert);
        if (list != NULL && g_str_equal(recipe->kind, "on-conflict"))
            recipe->title = "Insert or update in one statement, with ON CONFLICT";
        is_handled = TRUE;
        add_clause(recipe, &insert,
                   subject_sql(subject, "ON CONFLICT %s%s%s", target, *target != '\0' ? " " : "",
                               list != NULL ? subject_sql(subject, "DO UPDATE SET %s", list)
                                            : subject_sql(subject, "DO NOTHING")));

        if (list != NULL)
            continue;
        if (guesses && intent_shares_row(subject, lookup, &insert))
        {
            recipe->steps[lookup->step].removed = TRUE;
            recipe_add_after(recipe, step,
                             subject_inline(subject, lookup->step,
                                            subject_step(subject, lookup->step)->sql.text));
            recipe_assume(recipe, "the later writes happen whoever inserted the row");
        }
        else if (has_later_write(subject, &insert) &&
                 (guesses || subject_step(subject, step)->when.text != NULL))
        {
            add_gates(recipe, &insert);
            if (guesses)
                recipe_assume(recipe,
                              "only the request that inserts the row makes the later writes");
        }
        else
            read_winner(recipe, lookup, &insert);
    }
    recipe->guesses_logic |= guesses && is_handled;
    return is_handled;
}

/* What names the key after ON CONFLICT; "" if only leaving it out does. */
static const char *
target_of(Subject *subject, const json_t *table, const json_t *key)
{
    const char *predicate = member_text(key, "predicate");

    if (!member_is_true(key, "is_plain"))
        return "";

    const char *target = subject_text(
        subject, "(%s)", subject_columns(subject, table, json_object_get(key, "columns")));

    return predicate != NULL ? subject_join(subject, target, " WHERE ", predicate) : target;
}

static const json_t *
violated_key(Subject *subject, const Evidence *evidence, const json_t *table)
{
    member_foreach(key, evidence->duplicate != NULL ? table : NULL, "keys")
        if (strstr(evidence->duplicate, subject_text(subject, "\"%s\"", member_text(key, "name"))))
            return key;
    return NULL;
}

/* A key that the application computed, as the next number or path, was not looked up. */
static gboolean
looks_up(const Use *use, const json_t *key)
{
    member_foreach(column, member_is_true(key, "is_plain") ? key : NULL, "columns")
        if (use_value_of(use, json_string_value(column)) == NULL)
            return FALSE;
    return member_equals(use->query, "kind", "select");
}

static const char *
inserted_column(const Use *merge, const json_t *target, guint position)
{
    return member_text(member_text(target, "name") != NULL
                           ? table_column(merge->table, member_text(target, "name"))
                           : json_array_get(json_object_get(merge->table, "columns"), position),
                       "quoted");
}

/* In DO UPDATE, a column of the source is known only as the value that would be inserted. */
static const char *
merged_value(Subject *subject, const Use *merge, const json_t *inserts, const json_t *term)
{
    g_autoptr(GString) text = g_string_new(member_text(term, "text"));

    for (gsize i = member_count(term, "columns"); i-- > 0;)
    {
        const json_t *column = json_array_get(json_object_get(term, "columns"), i);
        gssize start = member_number(column, "start") - member_number(term, "start");
        const char *name = member_text(column, "text");

        if (member_text(column, "qualifier") == NULL &&
            table_column(merge->table, member_text(column, "name")) != NULL)
            name = subject_text(subject, "%s.%s", written_name(merge), name);
        member_foreach(value, inserts, "targets")
            if (member_equals(value, "text", member_text(column, "text")))
                name = subject_text(subject, "excluded.%s",
                                    inserted_column(merge, value, value_index));
        g_string_insert(g_string_erase(text, start, (gssize) strlen(member_text(column, "text"))),
                        start, name);
    }
    return subject_text(subject, "%s", text->str);
}

/* MERGE decides from its snapshot whether to insert.  ON CONFLICT decides from the index. */
static void
rewrite_merge(Recipe *recipe, const Use *merge, const char *target)
{
    Subject *subject = recipe->subject;
    const json_t *actions[2] = {0};
    const char *lists[3] = {0};
    Token first = token_next(merge->sql);
    Token using = outline_find(merge->sql, merge->query, "using");
    Token on = outline_find(merge->sql, merge->query, "on");
    const char *alias = member_text(merge->source, "quoted_alias");

    member_foreach(action, merge->query, "actions")
        actions[member_equals(action, "kind", "update")] =
            member_text(action, "kind") ? action : NULL;
    member_foreach(value, actions[0], "targets")
    {
        lists[0] =
            subject_join(subject, lists[0], ", ", inserted_column(merge, value, value_index));
        lists[1] = subject_join(subject, lists[1], ", ", member_text(value, "text"));
    }
    member_foreach(value, actions[1], "targets")
        lists[2] = subject_join(subject, lists[2], ", ",
                                subject_text(subject, "%s = %s", inserted_column(merge, value, 0),
                                             merged_value(subject, merge, actions[0], value)));
    if (lists[0] == NULL || member_count(merge->query, "actions") != 1U + (lists[2] != NULL) ||
        !token_is(first, "merge") || on.start == NULL || !asks_only_for_key(merge, target))
        return;
    recipe_splice(
        recipe, merge, first.start - merge->sql, member_number(merge->query, "end"),
        subject_sql(subject, "INSERT INTO %s%s (%s) SELECT %s FROM%.*s\n  ON CONFLICT %s %s",
                    member_text(merge->source, "text"),
                    alias != NULL ? subject_sql(subject, " AS %s", alias) : "", lists[0], lists[1],
                    (int) (on.start - using.end) - g_ascii_isspace(on.start[-1]), using.end, target,
                    lists[2] != NULL ? subject_sql(subject, "DO UPDATE SET %s", lists[2])
                                     : subject_sql(subject, "DO NOTHING")));
}

/*
 * "WITH new AS (INSERT ... DO NOTHING RETURNING ...) SELECT ... UNION SELECT ..." misses the
 * winner's row, which is too new for its snapshot.  The INSERT alone can return that row.
 */
static void
return_winner(Recipe *recipe, const GArray *uses, const Use *insert)
{
    Subject *subject = recipe->subject;
    Token action = outline_find(insert->sql, insert->query, "do nothing");
    Token first = token_next(insert->sql);
    const char *column = NULL;

    if (uses->len != 2)
        return;

    const Use *lookup = &g_array_index(uses, Use, insert == &g_array_index(uses, Use, 0));

    member_foreach(key, lookup->table == insert->table ? insert->table : NULL, "keys")
        if (member_is_true(key, "is_plain") && looks_up(lookup, key))
            member_foreach(name, key, "columns")
                column =
                    member_text(table_column(insert->table, json_string_value(name)), "quoted");
    if (column == NULL || !member_is_true(lookup->query, "is_grouped") ||
        !token_is(first, "with") ||
        outline_find(insert->sql, insert->query, "on conflict do").start != NULL ||
        outline_find(insert->sql, insert->query, "returning").start == NULL)
        return;
    recipe_splice(recipe, insert, first.start - insert->sql, member_number(insert->query, "start"),
                  subject_sql(subject, "INSERT INTO "));
    recipe_splice(
        recipe, insert, action.start - insert->sql, action.end - insert->sql,
        subject_sql(subject, "DO UPDATE SET %s = %s.%s", column, written_name(insert), column));
    recipe_splice(recipe, insert, member_number(insert->query, "end"),
                  (json_int_t) strlen(insert->sql) - g_str_has_suffix(insert->sql, ";"), "");
}

DERIVER(derive_conflict_clauses)
{
    Recipe *recipe =
        derive_add(recipes, subject, "on-conflict", RANK_CONSTRAINT,
                   "Let the insert give way with ON CONFLICT, and use the winner's row");
    Recipe *returning = derive_add(recipes, subject, "on-conflict", RANK_CONSTRAINT,
                                   "Have ON CONFLICT return the winner's row");

    recipe->adds_logic = recipe->turns_away = returning->adds_logic = returning->turns_away = TRUE;
    bits_foreach(step, &evidence->steps)
    {
        g_autoptr(GArray) uses = subject_uses(subject, step, NULL, NULL);

        array_foreach(const Use, use, uses)
        {
            const json_t *key = violated_key(subject, evidence, use->table);

            if (member_equals(use->query, "on_conflict", "nothing"))
                return_winner(returning, uses, use);
            if (key != NULL && use_is_written(use) && member_equals(use->query, "kind", "merge"))
                rewrite_merge(recipe, use, target_of(subject, use->table, key));
            else if (key != NULL && looks_up(use, key) && recipe->steps[step].after->len == 0)
                handle_conflicts(recipe, use, target_of(subject, use->table, key));
        }
    }
}
