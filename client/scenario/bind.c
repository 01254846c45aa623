#include "scenario/bind.h"

#include <string.h>

#include "sql/split.h"

/* Takes in psql's :'name', and the second half of ":A.total".  Moves *end past that. */
static const Value *
look_up(const Piece *piece, const GPtrArray *arguments, const GPtrArray *variables,
        const char **end, char **name)
{
    int quoted = piece->start[1] == '\'';
    const char *first = piece->start + 1 + quoted;
    const char *dotted_end = piece->end + (*piece->end == '.');

    while (split_is_name_character(*dotted_end))
        dotted_end++;

    g_autofree char *simple = g_strndup(first, piece->end - quoted - first);
    const Value *value = values_find(arguments, simple);

    value = value != NULL ? value : values_find(variables, simple);
    *end = value != NULL || quoted ? piece->end : dotted_end;
    *name = g_strndup(first, *end - quoted - first);
    return value != NULL ? value : values_find(variables, *name);
}

/*
 * A typed value has one parameter, so that GROUP BY can match its uses.  Another has
 * one for each use, so that each can have its own type.  The server could not infer
 * any for a null in "$1 IS NULL".
 */
static void
append_parameter(GString *out, Bound *bound, const Value *value)
{
    const Value *earlier =
        value->type != TYPE_UNKNOWN ? values_find(bound->parameters, value->name) : NULL;
    guint index = bound->parameters->len;

    if (values_find(bound->used, value->name) == NULL)
        values_add_copy(bound->used, value->name, value);
    if (value->text == NULL && value->type == TYPE_UNKNOWN)
    {
        g_string_append(out, "NULL");
        return;
    }
    if (earlier != NULL)
        g_ptr_array_find(bound->parameters, earlier, &index);
    else
        values_add_copy(bound->parameters, value->name, value);
    g_string_append_printf(out, "$%u", index + 1);
}

Bound *
bind_sql(const char *sql, const GPtrArray *arguments, const GPtrArray *variables)
{
    Bound *bound = g_new0(Bound, 1);
    g_autoptr(GArray) pieces = strchr(sql, ':') != NULL ? split_variables(sql) : NULL;
    GString *out = g_string_new(NULL);
    const char *copied = sql;

    bound->parameters = values_new();
    bound->used = values_new();
    if (values_are_positional(arguments))
    {
        values_merge(bound->parameters, arguments);
        values_merge(bound->used, arguments);
    }
    for (guint i = 0; pieces != NULL && i < pieces->len; i++)
    {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        g_autofree char *name = NULL;
        const char *end;

        if (!split_is_variable(sql, piece))
            continue;
        if (++bound->references > BIND_MAX_REFERENCES)
            break;

        const Value *value = look_up(piece, arguments, variables, &end, &name);

        if (value == NULL && bound->unknown == NULL)
            bound->unknown = g_steal_pointer(&name);
        if (value == NULL)
            continue;
        g_string_append_len(out, copied, piece->start - copied);
        append_parameter(out, bound, value);
        copied = end;
    }
    bound->sql = g_string_free(g_string_append(out, copied), FALSE);
    return bound;
}

void
bound_free(Bound *bound)
{
    g_free(bound->sql);
    g_ptr_array_unref(bound->parameters);
    g_ptr_array_unref(bound->used);
    g_free(bound->unknown);
    g_free(bound);
}

gboolean
bind_uses(const char *sql, const char *name)
{
    g_autoptr(GPtrArray) variables = values_new();

    values_add(variables, name, NULL, TYPE_UNKNOWN);

    g_autoptr(Bound) bound = bind_sql(sql != NULL ? sql : "", NULL, variables);

    return bound->used->len > 0;
}

GPtrArray *
bind_first_variables(const Scenario *scenario, guint session)
{
    GPtrArray *variables = values_new();

    values_add(variables, VARIABLE_ROW_COUNT, "0", TYPE_BIGINT);
    values_add(variables, VARIABLE_SQLSTATE, "00000", TYPE_TEXT);
    values_add(variables, VARIABLE_ATTEMPT, "1", TYPE_INTEGER);
    values_add(variables, VARIABLE_NOTIFICATIONS, "{}", TYPE_TEXT_ARRAY);
    values_add(variables, VARIABLE_CHANNELS, "{}", TYPE_TEXT_ARRAY);
    for (guint i = 0; i < scenario->steps->len && variables->len <= SCENARIO_MAX_VALUES; i++)
    {
        const Step *step = scenario->steps->pdata[i];

        for (char **name = step->into; step->session == session && name && *name != NULL; name++)
            values_set(variables, *name, NULL, TYPE_UNKNOWN);
    }
    values_merge(variables, scenario->common.variables);
    values_merge(variables, scenario->profiles[session].variables);
    return variables;
}

GPtrArray *
bind_invariant_variables(const Scenario *scenario, GPtrArray *const *variables,
                         const GPtrArray *committed)
{
    GPtrArray *all = values_new();
    g_autoptr(GString) list = g_string_new("{");

    values_merge(all, scenario->common.variables);
    for (guint session = 0; session < scenario->sessions->len; session++)
    {
        for (guint i = 0; i < variables[session]->len; i++)
        {
            const Value *value = variables[session]->pdata[i];
            g_autofree char *name =
                g_strjoin(".", scenario->sessions->pdata[session], value->name, NULL);

            values_add_copy(all, name, value);
        }
    }

    /* A session's name holds no quote and no backslash. */
    for (guint i = 0; committed != NULL && i < committed->len; i++)
        g_string_append_printf(list, "%s\"%s\"", i > 0 ? "," : "", (char *) committed->pdata[i]);
    values_add(all, VARIABLE_COMMITTED, g_string_append_c(list, '}')->str, TYPE_TEXT_ARRAY);
    return all;
}
