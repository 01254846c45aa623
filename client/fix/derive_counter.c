/*
 * A counter row in place of "the highest number plus one".  No lock on the table's rows can
 * stand for that, since the row that matters is the one that is yet to be inserted.
 *
 * Numbers that count within one parent are left to a lock on the parent.
 */
#include "fix/derive.h"

#define NUMBER "next_number"

/* The column whose highest value the query gives, or NULL. */
static const json_t *
highest_column(Subject *subject, const Use *read)
{
    const json_t *target = json_array_get(json_object_get(read->query, "targets"), 0);
    const json_t *named = json_array_get(json_object_get(target, "columns"), 0);
    const json_t *column = table_column(read->table, member_text(named, "name"));

    if (member_count(read->query, "targets") != 1 || member_count(target, "columns") != 1 ||
        member_count(read->query, "conditions") > 0 || member_is_true(read->query, "is_grouped") ||
        !member_is_true(column, "is_number"))
        return NULL;

    Token order = outline_find(read->sql, read->query, "order by");
    Token key = token_next(order.start != NULL ? order.end : "");

    while (*key.start != '\0' && *token_next(key.end).start == '.')
        key = token_next(token_next(key.end).end);
    return intent_aggregates(subject, read->query, "max") ||
                   (token_has_name(
                        subject_text(subject, "%.*s", (int) (key.end - key.start), key.start),
                        member_text(column, "name")) &&
                    token_starts(token_next(key.end), "desc limit 1"))
               ? column
               : NULL;
}

/* Whether the literal is one more than the read gave in some run. */
static gboolean
follows_result(Subject *subject, const Use *read, const char *literal)
{
    ptr_array_foreach(const Trace, trace, subject->traces)
        ptr_array_foreach(const TraceStep, step, trace->steps)
        {
            const Result *result = step->reply != NULL ? reply_result(step->reply) : NULL;
            const char *highest =
                result != NULL && result->rows->len > 0 ? result_value(result, 0, 0) : NULL;
            gint64 next = (highest != NULL ? g_ascii_strtoll(highest, NULL, 10) : 0) + 1;

            if (evidence_step_in(subject, trace, step->number) == (int) read->step &&
                g_str_equal(literal, subject_text(subject, "%" G_GINT64_FORMAT, next)))
                return TRUE;
        }
    return FALSE;
}

/* Whether the term does no more than take a maximum, put a number for NULL, and add. */
static gboolean
only_adds(const json_t *term)
{
    const char *text = member_text(term, "text");

    token_foreach(token, text)
    {
        json_int_t place = member_number(term, "start") + (token.start - text);
        gboolean is_known = strchr(":+(),", *token.start) != NULL ||
                            g_ascii_isdigit(*token.start) || token_is(token, "max") ||
                            token_is(token, "coalesce");

        member_foreach(column, term, "columns")
            is_known |=
                place >= member_number(column, "start") && place < member_number(column, "end");
        if (!is_known)
            return FALSE;
    }
    return TRUE;
}

/* Whether the step's variable is used by nothing but this term, which only adds to it. */
static gboolean
serves_only(Subject *subject, const Use *read, const Use *insert, const json_t *term)
{
    const Step *reader = subject_step(subject, read->step);
    const char *rest = subject_text(subject, "%.*s%s", (int) member_number(term, "start"),
                                    insert->sql, insert->sql + member_number(term, "end"));

    steps_foreach(i, subject, read->step, subject->variant->steps->len)
        if (intent_uses_result(reader, subject_step(subject, i)->when.text) ||
            intent_uses_result(reader,
                               i == (int) insert->step ? rest : subject_step(subject, i)->sql.text))
            return FALSE;
    return intent_uses_result(reader, member_text(term, "text")) && only_adds(term) &&
           only_adds(json_array_get(json_object_get(read->query, "targets"), 0));
}

/* Returns the step that inserts the number, or NONE. */
static int
draw_number(Recipe *recipe, const Use *read, const json_t *column)
{
    Subject *subject = recipe->subject;
    const Step *reader = subject_step(subject, read->step);
    gboolean guesses = result_is_unused(subject->variant, read->step);
    const char *name = reader->into != NULL ? reader->into[0] : NUMBER;
    Use insert;

    steps_foreach(step, subject, read->step, subject_span(subject, SPAN_WORK, read->step)->last)
    {
        const json_t *term = subject_is_plain(subject, step, "insert", read->table, &insert) &&
                                     member_number(insert.query, "rows") == 1
                                 ? use_value_of(&insert, member_text(column, "name"))
                                 : NULL;

        if (term == NULL ||
            !(guesses ? follows_result(subject, read, use_fragment(subject, &insert, term))
                      : serves_only(subject, read, &insert, term)))
            continue;
        recipe_splice(
            recipe, read, token_next(read->sql).start - read->sql,
            (json_int_t) strlen(read->sql) - g_str_has_suffix(read->sql, ";"),
            subject_sql(subject, "UPDATE %s SET last = last + 1 RETURNING last", recipe->object));
        recipe_splice(recipe, &insert, member_number(term, "start"), member_number(term, "end"),
                      subject_text(subject, ":%s", name));
        recipe->steps[read->step].into = guesses ? name : NULL;
        recipe_enclose(recipe, read->step, NULL);
        recipe->guesses_logic |= guesses;
        return step;
    }
    return NONE;
}

/* A row that got its number in another way would put the counter behind. */
static gboolean
covers_inserts(Subject *subject, const json_t *table, const Bits *covered)
{
    for (guint step = 0; step < subject->variant->steps->len; step++)
    {
        g_autoptr(GArray) uses = subject_uses(subject, step, NULL, table);

        array_foreach(const Use, use, uses)
            if (use_is_written(use) && member_equals(use->query, "kind", "insert") &&
                !bits_has(covered, step))
                return FALSE;
    }
    return TRUE;
}

DERIVER(derive_counter)
{
    g_autoptr(Recipe) recipe =
        recipe_new(subject, "counter", RANK_PARENT_ROW, "Take the next number from a counter row");
    const json_t *table = NULL;
    const json_t *column = NULL;
    Bits covered = {0};
    Use read;

    array_foreach(const StaleRead, stale, evidence->stale_reads)
    {
        const json_t *own =
            stale->sql == NULL && subject_is_plain(subject, stale->step, "select", NULL, &read)
                ? highest_column(subject, &read)
                : NULL;

        if (own == NULL || (column != NULL && own != column))
            continue;
        column = own;
        table = read.table;
        recipe->object = derive_name(
            subject,
            subject_join(subject, member_text(table, "name"), "_", member_text(column, "name")),
            "counter");

        int insert = draw_number(recipe, &read, column);

        if (insert == NONE)
            return;
        bits_add(&covered, insert);
    }
    if (column == NULL || !covers_inserts(subject, table, &covered))
        return;
    recipe->adds_logic = TRUE;
    g_ptr_array_add(recipe->definitions,
                    (char *) subject_sql(
                        subject, "CREATE TABLE %s AS SELECT coalesce(max(%s), 0) AS last FROM %s;",
                        recipe->object, member_text(column, "quoted"),
                        member_text(table, "title")));
    if (recipe->guesses_logic)
        recipe_assume(recipe, "the application inserts the number that it read, plus one");
    recipe_assume(recipe, subject_text(subject,
                                       "every new row of %s takes its number so, and a deleted "
                                       "row's number need not be used again",
                                       member_text(table, "title")));
    g_ptr_array_add(recipes, g_steal_pointer(&recipe));
}
