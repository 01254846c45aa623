#include "record/export.h"

#include "record/setup.h"
#include "sql/statement.h"
#include "sql/token.h"

static const struct
{
    const char *name;
    ValueType type;
} literal_types[] = {{"boolean", TYPE_BOOLEAN},
                     {"integer", TYPE_INTEGER},
                     {"bigint", TYPE_BIGINT},
                     {"numeric", TYPE_NUMERIC}};

/* From a step's "parameters" or "parameter_types"; NULL if it has none there. */
static const char *
item_of(const json_t *step, const char *list, gsize index)
{
    return json_string_value(json_array_get(json_object_get(step, list), index));
}

/* The parameter's type, if its text has that type as a bare literal.  Else TYPE_UNKNOWN. */
static ValueType
bare_type(const json_t *step, guint index)
{
    const char *text = item_of(step, "parameters", index);

    for (gsize i = 0; text != NULL && i < G_N_ELEMENTS(literal_types); i++)
        if (g_strcmp0(item_of(step, "parameter_types", index), literal_types[i].name) == 0 &&
            value_literal_type(text) == literal_types[i].type)
            return literal_types[i].type;
    return TYPE_UNKNOWN;
}

/* A driver sends types with its parameters.  A scenario's arguments have none, so SQL says them. */
static char *
cast_parameters(const json_t *step)
{
    GString *sql = g_string_new(NULL);
    const char *copied = member_text(step, "sql");

    for (Token token = token_next(copied); *token.start != '\0'; token = token_next(token.end))
    {
        guint64 index =
            *token.start == '$' ? g_ascii_strtoull(token.start + 1, NULL, 10) - 1 : G_MAXUINT64;
        const char *type = item_of(step, "parameter_types", index);

        if (type == NULL || *token.end == ':' || bare_type(step, index) != TYPE_UNKNOWN)
            continue;
        g_string_append_len(sql, copied, token.start - copied);
        g_string_append_printf(sql,
                               *token.end == '[' || *token.end == '.' ? "(%.*s::%s)" : "%.*s::%s",
                               (int) (token.end - token.start), token.start, type);
        copied = token.end;
    }
    return g_string_free(g_string_append(sql, copied), FALSE);
}

static Step *
add_statement(Scenario *scenario, const char *session, const json_t *recorded, GError **error)
{
    g_autofree char *sql = cast_parameters(recorded);
    Step *step = scenario_add_step(scenario, session, sql, 0, error);
    gsize count = step != NULL ? json_array_size(json_object_get(recorded, "parameters")) : 0;

    if (count > 0)
        step->arguments = values_new();
    for (guint i = 0; i < count; i++)
    {
        g_autofree char *name = g_strdup_printf("$%u", i + 1);

        values_add(step->arguments, name, item_of(recorded, "parameters", i),
                   bare_type(recorded, i));
    }
    return step;
}

/* Whether the step's transaction has another step, before it (-1) or after it (1). */
static gboolean
has_sibling(const json_t *steps, guint index, int direction)
{
    const char *own = member_text(json_array_get(steps, index), "transaction");

    for (guint i = index + direction; i < json_array_size(steps); i += direction)
        if (member_equals(json_array_get(steps, i), "transaction", own))
            return TRUE;
    return FALSE;
}

/* The first transaction of a session gives it its level; a second makes it a unit of work. */
static gboolean
begin_transaction(Scenario *scenario, const char *session, const json_t *step, GError **error)
{
    guint known = scenario->sessions->len;
    guint index;
    Level level;

    if (!scenario_add_session(scenario, session, &index, error) ||
        !level_parse(member_text(step, "isolation"), &level, error))
        return FALSE;
    if (index < known)
        scenario->unit = UNIT_SESSION;
    else if (index == 0)
        scenario->level = level;
    else if (level != scenario->level)
        scenario->profiles[index].level = level;
    return TRUE;
}

/* Statements that shared a transaction without BEGIN, as in one message, are given one. */
static gboolean
add_step(Scenario *scenario, const json_t *steps, guint index, GError **error)
{
    const json_t *recorded = json_array_get(steps, index);
    const char *transaction = member_text(recorded, "transaction");
    g_autofree char *session = g_strndup(transaction, strcspn(transaction, "."));
    gboolean first = !has_sibling(steps, index, -1);
    gboolean last = !has_sibling(steps, index, 1);
    gboolean ends = (statement_kind(member_text(recorded, "sql")) &
                     (STATEMENT_COMMIT | STATEMENT_ROLLBACK | STATEMENT_CHAINS)) != 0;

    if (member_is_true(recorded, "truncated"))
        return status_fail(error, STATUS_NO_VERDICT, "a statement was too long to record whole");
    if ((first && !begin_transaction(scenario, session, recorded, error)) ||
        (first && !last && !member_is_true(recorded, "in_block") &&
         scenario_add_step(scenario, session, "BEGIN", 0, error) == NULL))
        return FALSE;

    Step *step = add_statement(scenario, session, recorded, error);

    if (step == NULL)
        return FALSE;
    if (member_text(recorded, "sqlstate") != NULL)
        g_strlcpy(step->claims.sqlstate, member_text(recorded, "sqlstate"),
                  sizeof(step->claims.sqlstate));
    return !last || ends || (first && !member_is_true(recorded, "in_block")) ||
           scenario_add_step(scenario, session,
                             member_equals(recorded, "status", "committed") ? "COMMIT" : "ROLLBACK",
                             0, error) != NULL;
}

Scenario *
export_scenario(const Pattern *pattern, Connection *observer, const Dump *dump, const char *source,
                GError **error)
{
    g_autoptr(Scenario) scenario = scenario_new(source);
    const json_t *steps = json_object_get(pattern->row, "steps");

    g_free(scenario->name);
    scenario->name = pattern_title(pattern);
    scenario->description =
        g_strdup_printf("An example of the recorded finding %s.", pattern->fingerprint);
    for (guint i = 0; i < json_array_size(steps); i++)
        if (!add_step(scenario, steps, i, error))
            return NULL;
    for (gsize i = 0; item_of(pattern->row, "serial_outcomes", i) != NULL; i++)
        g_ptr_array_add(scenario->serial_outcomes,
                        g_strdup(item_of(pattern->row, "serial_outcomes", i)));
    return setup_add(scenario, pattern, observer, dump, error) ? g_steal_pointer(&scenario) : NULL;
}
