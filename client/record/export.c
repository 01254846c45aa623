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

/*
 * A replay has no privileges, its own isolation level and encoding, and needs the server's
 * messages.  It takes its time, so a limit on that is kept only where a step ran into one.
 */
static const char presets[] =
    "(SELECT p.* FROM isolate.get_example_presets() WITH ORDINALITY p, lower(p.name) own"
    " LEFT JOIN pg_settings s ON lower(s.name) = own"
    " WHERE prepares OR (coalesce(context = 'user', own LIKE '%.%') AND own NOT LIKE 'isolate.%'"
    "  AND own NOT IN ('application_name', 'client_encoding', 'client_min_messages',"
    "                  'default_transaction_isolation', 'default_tablespace', 'temp_tablespaces')"
    "  AND (own NOT LIKE '%timeout' OR fingerprint IN"
    "   (SELECT fingerprint FROM isolate.example_steps WHERE sqlstate IN ('55P03', '57014'))))"
    " ORDER BY ordinality)";

static const char rows_made[] =
    "(SELECT fingerprint, table_name AS table, json_object(columns, \"values\") AS values"
    " FROM isolate.example_rows WHERE state = 'absent')";

static const char references[] =
    "(SELECT lower(own.relname) AS table, lower(attname) AS column, lower(target.relname) AS target"
    " FROM pg_constraint JOIN pg_class own ON own.oid = conrelid"
    "  JOIN pg_class target ON target.oid = confrelid"
    "  JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey) WHERE conparentid = 0)";

gboolean
sources_read(Sources *sources, Connection *observer, const char *pg_config, gboolean recorded,
             GError **error)
{
    return (sources->dump = dump_take(observer, pg_config, error)) != NULL &&
           (sources->references = record_read_rows(observer, references, error)) != NULL &&
           (!recorded || ((sources->presets = record_read_rows(observer, presets, error)) != NULL &&
                          (sources->made = record_read_rows(observer, rows_made, error)) != NULL));
}

void
sources_clear(Sources *sources)
{
    g_clear_pointer(&sources->dump, dump_free);
    json_decref(sources->presets);
    json_decref(sources->made);
    json_decref(sources->references);
}

json_t *
export_rows_made(const Pattern *pattern, const Sources *sources)
{
    json_t *made = json_array();

    json_array_extend(made, json_object_get(pattern->row, "made"));
    json_foreach(row, sources->made)
        if (member_equals(row, "fingerprint", pattern->fingerprint))
            json_array_append(made, row);
    return made;
}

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

static char *
session_of(const json_t *step)
{
    const char *transaction = member_text(step, "transaction");

    return g_strndup(transaction, strcspn(transaction, "."));
}

/* "done" has the statement that last set each name in each session. */
static gboolean
add_preset(Scenario *scenario, const char *session, const json_t *steps, const json_t *preset,
           json_t *done, GError **error)
{
    const char *name = member_text(preset, "name");
    g_autofree char *key =
        g_strdup_printf("%s %d %s", session, member_is_true(preset, "prepares"), name);
    g_autoptr(json_t) text = members_copy(json_object(), preset, NAMES("sql", "parameters"));
    gboolean needed = !member_is_true(preset, "prepares");

    json_foreach(step, steps)
        needed |= token_has_name(member_text(step, "sql"), name);
    if (!needed || json_equal(json_object_get(done, key), text))
        return TRUE;

    /* One of the example's own steps may have prepared it. */
    ptr_array_foreach(const Step, step, scenario->steps)
        if (member_is_true(preset, "prepares") && member_equals(preset, "sql", step->sql.text) &&
            g_str_equal(scenario->sessions->pdata[step->session], session))
            return TRUE;
    json_object_set(done, key, text);
    return add_statement(scenario, session, preset, error) != NULL;
}

/* Statements that shared a transaction without BEGIN, as in one message, are given one. */
static gboolean
add_step(Scenario *scenario, const json_t *steps, guint index, const char *session, GError **error)
{
    const json_t *recorded = json_array_get(steps, index);
    gboolean first = !has_sibling(steps, index, -1);
    gboolean last = !has_sibling(steps, index, 1);
    gboolean ends = (statement_kind(member_text(recorded, "sql")) &
                     (STATEMENT_COMMIT | STATEMENT_ROLLBACK | STATEMENT_CHAINS)) != 0;

    if (member_is_true(recorded, "truncated"))
        return status_fail(error, STATUS_NO_VERDICT, "a statement was too long to record whole");
    if (first && !last && !member_is_true(recorded, "in_block") &&
        scenario_add_step(scenario, session, "BEGIN", 0, error) == NULL)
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
export_scenario(const Pattern *pattern, Connection *observer, const Sources *sources,
                const char *source, GPtrArray *times, GError **error)
{
    g_autoptr(Scenario) scenario = scenario_new(source);
    g_autoptr(json_t) done = json_object();
    const json_t *steps = json_object_get(pattern->row, "steps");

    g_free(scenario->name);
    scenario->name = pattern_title(pattern);
    scenario->description =
        g_strdup_printf("An example of the recorded finding %s.", pattern->fingerprint);
    json_foreach(step, steps)
    {
        g_autofree char *session = session_of(step);

        if (!has_sibling(steps, step_index, -1) &&
            !begin_transaction(scenario, session, step, error))
            return NULL;
        json_foreach(preset, sources->presets)
            if (member_number(preset, "position") == step_index + 1 &&
                member_equals(preset, "fingerprint", pattern->fingerprint) &&
                !add_preset(scenario, session, steps, preset, done, error))
                return NULL;
        if (!add_step(scenario, steps, step_index, session, error))
            return NULL;
        while (times->len < scenario->steps->len)
            g_ptr_array_add(times, (char *) item_of(pattern->row, "start_times", step_index));
    }
    for (gsize i = 0; item_of(pattern->row, "serial_outcomes", i) != NULL; i++)
        g_ptr_array_add(scenario->serial_outcomes,
                        g_strdup(item_of(pattern->row, "serial_outcomes", i)));
    return setup_add(scenario, pattern, observer, sources->dump, error) ? g_steal_pointer(&scenario)
                                                                        : NULL;
}
