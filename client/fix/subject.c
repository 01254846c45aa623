#include "fix/subject.h"

#include "sql/rewrite.h"
#include "sql/statement.h"

void
subject_init(Subject *subject, Scratch *scratch, const Scenario *variant, const GPtrArray *outcomes)
{
    const RemedyOps *ops = scratch->engine->remedy;

    *subject = (Subject){scratch,
                         variant,
                         outcomes,
                         g_ptr_array_new(),
                         ops != NULL ? ops->read_schema(scratch) : NULL,
                         json_object(),
                         .texts = g_string_chunk_new(BUFSIZ)};
    for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
        subject->spans[kind] = spans_find(variant, kind);
    ptr_array_foreach(const Step, step, variant->steps)
        while (!rewrite_same_but_for_values(
            step->sql.text, subject_step(subject, subject->shapes[step_index])->sql.text))
            subject->shapes[step_index]++;
}

void
subject_clear(Subject *subject)
{
    g_ptr_array_unref(subject->traces);
    json_decref(subject->schema);
    json_decref(subject->outlines);
    for (SpanKind kind = 0; kind < SPAN_KINDS; kind++)
        g_array_unref(subject->spans[kind]);
    g_string_chunk_free(subject->texts);
}

const Span *
subject_span(const Subject *subject, SpanKind kind, guint step)
{
    const Span *span = &g_array_index(subject->spans[kind], Span, 0);

    while (span->session != subject_step(subject, step)->session || span->last < step)
        span++;
    return span;
}

static const json_t *
outline_of(Subject *subject, const char *sql)
{
    const RemedyOps *ops = subject->scratch->engine->remedy;

    if (json_object_get(subject->outlines, sql) == NULL)
    {
        g_autofree char *prepared = outline_prepare(sql);
        json_t *outline = ops != NULL ? ops->parse(subject->scratch, prepared) : NULL;

        outline_complete(outline, sql);
        json_object_set_new(subject->outlines, sql, outline != NULL ? outline : json_array());
    }
    return json_object_get(subject->outlines, sql);
}

gboolean
subject_is_control(const Subject *subject, guint step)
{
    return !(statement_kinds(subject_step(subject, step)->sql.text) &
             (STATEMENT_OTHER | STATEMENT_QUERY | STATEMENT_WRITE));
}

gboolean
subject_may_write(Subject *subject, guint step)
{
    const char *sql = subject_step(subject, step)->sql.text;
    gboolean reads = FALSE;

    if (statement_kinds(sql) != STATEMENT_QUERY)
        return !subject_is_control(subject, step);
    json_foreach(query, outline_of(subject, sql))
    {
        if (!member_equals(query, "kind", "select"))
            return TRUE;
        member_foreach(source, query, "sources")
            reads |= member_text(source, "name") != NULL;
    }
    return !reads;
}

static const char *
keep(Subject *subject, char *text)
{
    const char *kept = g_string_chunk_insert_const(subject->texts, text);

    g_free(text);
    return kept;
}

const char *
subject_text(Subject *subject, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    return keep(subject, text);
}

static const char *
in_own_case(Subject *subject, const char *words)
{
    const GPtrArray *steps = subject->variant->steps;
    gboolean is_lower = TRUE;

    ptr_array_foreach(const Step, step, steps)
        is_lower &= !g_ascii_isupper(*token_next(step->sql.text).start);
    return is_lower ? keep(subject, g_ascii_strdown(words, -1)) : words;
}

const char *
subject_sql(Subject *subject, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = g_strdup_vprintf(in_own_case(subject, format), arguments);

    va_end(arguments);
    return keep(subject, text);
}

const char *
subject_join(Subject *subject, const char *first, const char *between, const char *second)
{
    return first == NULL
               ? second
               : subject_text(subject, "%s%s%s", first, in_own_case(subject, between), second);
}

const char *
subject_literal(Subject *subject, const char *value, gboolean is_bare)
{
    if (value == NULL)
        return subject_sql(subject, "NULL");
    if (is_bare && value_literal_type(value) != TYPE_UNKNOWN)
        return subject_text(subject, "%s", value);

    g_autoptr(GString) text = g_string_new(value);
    guint backslashes = g_string_replace(text, "\\", "\\\\", 0);

    g_string_replace(text, "'", "''", 0);
    return subject_text(subject, "%s'%s'", backslashes > 0 ? "E" : "", text->str);
}

const char *
subject_inline(Subject *subject, guint step, const char *sql)
{
    GString *out = g_string_new(NULL);
    const char *copied = sql;

    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
    {
        gboolean is_named = *token.start == ':' && (token.start == sql || token.start[-1] != ':');
        g_autofree char *name =
            g_strndup(token.start + is_named, token.end - token.start - is_named);
        const Value *value = is_named || *token.start == '$'
                                 ? values_find(subject_step(subject, step)->arguments, name)
                                 : NULL;

        if (value == NULL)
            continue;

        const char *literal = subject_literal(subject, value->text, value->type != TYPE_UNKNOWN);

        g_string_append_len(out, copied, token.start - copied);
        g_string_append_printf(out, *literal == '-' ? "(%s)" : "%s", literal);
        copied = token.end;
    }
    return keep(subject, g_string_free(g_string_append(out, copied), FALSE));
}

static const json_t *
find_by(const json_t *object, const char *list, const char *member, const char *text)
{
    member_foreach(item, object, list)
        if (member_equals(item, member, text))
            return item;
    return NULL;
}

const json_t *
subject_table(const Subject *subject, const char *title)
{
    return find_by(subject->schema, "tables", "title", title);
}

gboolean
subject_is_referenced(const Subject *subject, const json_t *table)
{
    member_foreach(child, subject->schema, "tables")
        if (find_by(child, "references", "parent", member_text(table, "title")) != NULL)
            return TRUE;
    return FALSE;
}

const json_t *
table_column(const json_t *table, const char *name)
{
    return find_by(table, "columns", "name", name);
}

const char *
subject_columns(Subject *subject, const json_t *table, const json_t *names)
{
    const char *list = NULL;

    json_foreach(name, names)
        list = subject_join(subject, list, ", ",
                            member_text(table_column(table, json_string_value(name)), "quoted"));
    return list;
}

static const json_t *
table_of(const Subject *subject, const json_t *source)
{
    const char *schema = member_text(source, "schema");

    member_foreach(table, subject->schema, "tables")
        if (member_equals(table, "name", member_text(source, "name")) &&
            (schema == NULL || member_equals(table, "schema", schema)))
            return table;
    return NULL;
}

GArray *
subject_uses(Subject *subject, guint step, const char *sql, const json_t *table)
{
    GArray *uses = g_array_new(FALSE, FALSE, sizeof(Use));

    sql = sql != NULL ? sql : subject_step(subject, step)->sql.text;
    json_foreach(query, outline_of(subject, sql))
        member_foreach(source, query, "sources")
        {
            Use use = {step, sql, query, source, table_of(subject, source)};

            if (member_text(source, "name") != NULL && (table == NULL || use.table == table))
                g_array_append_val(uses, use);
        }
    return uses;
}

gboolean
subject_is_plain(Subject *subject, guint step, const char *kind, const json_t *table, Use *use)
{
    g_autoptr(GArray) uses = subject_uses(subject, step, NULL, table);
    g_autoptr(GPtrArray) statements = statement_split(subject_step(subject, step)->sql.text);

    if (uses->len == 0 || statements->len != 1)
        return FALSE;
    *use = g_array_index(uses, Use, 0);
    return use->table != NULL && member_equals(use->query, "kind", kind) &&
           member_number(use->query, "depth") == 0 && member_count(use->query, "sources") == 1;
}

gboolean
use_is_written(const Use *use)
{
    return !member_equals(use->query, "kind", "select") && use->source == query_source(use->query);
}

static const json_t *
own_column(const Use *use, const json_t *column)
{
    const char *qualifier = member_text(column, "qualifier");

    return qualifier == NULL || member_equals(use->source, "alias", qualifier)
               ? table_column(use->table, member_text(column, "name"))
               : NULL;
}

const json_t *
use_column(const Use *use, const json_t *term)
{
    return member_is_true(term, "is_column")
               ? own_column(use, json_array_get(json_object_get(term, "columns"), 0))
               : NULL;
}

guint
use_count_own(const Use *use, const json_t *term)
{
    guint count = 0;

    member_foreach(column, term, "columns")
        count += own_column(use, column) != NULL;
    return count;
}

gboolean
use_is_local(const Use *use, const json_t *term)
{
    return !member_is_true(term, "has_subquery") &&
           use_count_own(use, term) == member_count(term, "columns");
}

const json_t *
use_compares(const Use *use, const json_t *condition, const json_t **other)
{
    const json_t *left = json_object_get(condition, "left");
    const json_t *right = json_object_get(condition, "right");
    gboolean is_left = use_count_own(use, left) > 0;

    *other = is_left ? right : left;
    return is_left != (use_count_own(use, right) > 0) && use_is_local(use, is_left ? left : right)
               ? (is_left ? left : right)
               : NULL;
}

const json_t *
use_value_of(const Use *use, const char *column)
{
    const json_t *wanted = table_column(use->table, column);
    const json_t *value;

    member_foreach(condition, use->query, "conditions")
        if (member_equals(condition, "operator", "=") &&
            use_column(use, use_compares(use, condition, &value)) == wanted)
            return value;
    member_foreach(target, member_equals(use->query, "kind", "insert") ? use->query : NULL,
                   "targets")
        if (member_text(target, "name") != NULL
                ? member_equals(target, "name", column)
                : json_array_get(json_object_get(use->table, "columns"), target_index) == wanted)
            return member_is_true(target, "is_default") ? NULL : target;
    return NULL;
}

gboolean
use_is_one_row(const Use *use)
{
    member_foreach(key, use->table, "keys")
    {
        gboolean is_given = member_is_true(key, "is_plain");

        member_foreach(column, key, "columns")
            is_given &= use_value_of(use, json_string_value(column)) != NULL;
        if (is_given)
            return TRUE;
    }
    return FALSE;
}

/* The parser gives a term's columns in the order of its tree, which is not always the text's. */
static const json_t *
next_own_column(const Use *use, const json_t *term, json_int_t from)
{
    const json_t *next = NULL;

    member_foreach(column, member_is_true(term, "has_subquery") ? NULL : term, "columns")
        if (own_column(use, column) != NULL && member_number(column, "start") >= from &&
            (next == NULL || member_number(column, "start") < member_number(next, "start")))
            next = column;
    return next;
}

const char *
use_fragment(Subject *subject, const Use *use, const json_t *term)
{
    g_autoptr(GString) out = g_string_new(NULL);
    json_int_t copied = member_number(term, "start");

    for (const json_t *column; (column = next_own_column(use, term, copied)) != NULL;
         copied = member_number(column, "end"))
    {
        g_string_append_len(out, use->sql + copied, member_number(column, "start") - copied);
        g_string_append(out, member_text(own_column(use, column), "quoted"));
    }
    g_string_append_len(out, use->sql + copied, member_number(term, "end") - copied);
    if (member_is_true(term, "is_or"))
        g_string_append_c(g_string_prepend_c(out, '('), ')');
    return subject_inline(subject, use->step, out->str);
}

const char *
use_filter(Subject *subject, const Use *use)
{
    const char *filter = NULL;

    member_foreach(condition, use->query, "conditions")
        if (use_is_local(use, condition))
            filter = subject_join(subject, filter, " AND ", use_fragment(subject, use, condition));
    return filter;
}
