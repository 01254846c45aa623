#include "shrink/parts.h"

#include "containers.h"
#include "search/variant.h"
#include "scenario/copy.h"
#include "sql/rewrite.h"
#include "sql/statement.h"

static void
part_free(gpointer data)
{
    Part *part = data;

    g_free(part->text);
    g_free(part->tail);
    g_free(part);
}

static Part *
add_part(GPtrArray *parts, PartKind kind, char *text, int line)
{
    Part *part = g_new(Part, 1);

    *part = (Part){kind, text, .line = line};
    g_ptr_array_add(parts, part);
    return part;
}

static void
add_statement(GPtrArray *parts, const char *sql, int line)
{
    g_autoptr(GArray) found = rewrite_find_rows(sql);
    const Token *rows = (const Token *) found->data;

    if (found->len < 2)
    {
        add_part(parts, PART_SETUP, g_strdup(sql), line);
        return;
    }
    add_part(parts, PART_SETUP, g_strndup(sql, rows[0].start - sql), line)->tail =
        g_strdup(rows[found->len - 1].end);
    for (guint i = 0; i < found->len; i++)
        add_part(parts, PART_ROW, g_strndup(rows[i].start, rows[i].end - rows[i].start), line);
}

GPtrArray *
parts_new(const Scenario *variant)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(part_free);

    ptr_array_foreach(const Sql, sql, variant->setup)
    {
        g_autoptr(GPtrArray) statements = statement_split(sql->text);

        for (guint j = 0; j < statements->len; j++)
            add_statement(parts, statements->pdata[j], sql->line);
    }
    ptr_array_foreach(const Step, step, variant->steps)
    {
        Part *part = add_part(parts, PART_STEP, g_strdup(step->sql.text), step->sql.line);

        part->step = step;
        part->session = variant->sessions->pdata[step->session];
    }
    ptr_array_foreach(const Invariant, invariant, variant->invariants)
        add_part(parts, PART_INVARIANT, invariant_title(invariant), invariant->sql.line);
    return parts;
}

/* The row at that index, or NULL past the last of its statement. */
static Part *
row_at(const GPtrArray *parts, guint index)
{
    Part *part = index < parts->len ? parts->pdata[index] : NULL;

    return part != NULL && part->kind == PART_ROW ? part : NULL;
}

static void
assemble_statement(Scenario *scenario, const GPtrArray *parts, guint index)
{
    const Part *statement = parts->pdata[index];
    g_autoptr(GString) sql = g_string_new(statement->text);
    guint rows = 0;

    for (const Part *row; (row = row_at(parts, ++index)) != NULL;)
        if (!row->dropped)
            g_string_append_printf(sql, "%s%s", rows++ > 0 ? ", " : "", row->text);
    if (statement->tail != NULL)
        g_string_append(sql, statement->tail);
    if (statement->tail == NULL || rows > 0)
        scenario_add_setup(scenario, sql->str, statement->line);
}

Scenario *
parts_assemble(const GPtrArray *parts, const Scenario *variant)
{
    Scenario *scenario = scenario_copy_frame(variant, variant->source);
    guint invariants = 0;

    g_ptr_array_set_size(scenario->setup, 0);
    ptr_array_foreach(const Part, part, parts)
    {
        if (part->kind == PART_INVARIANT && part->dropped)
            g_ptr_array_remove_index(scenario->invariants, invariants);
        else if (part->kind == PART_INVARIANT)
            invariants++;
        else if (part->kind == PART_SETUP && !part->dropped)
            assemble_statement(scenario, parts, part_index);
        else if (part->kind == PART_STEP && !part->dropped)
            variant_add_step(scenario, part->step);
    }
    variant_drop_idle_sessions(scenario);
    return scenario;
}

void
parts_settle(GPtrArray *parts)
{
    for (guint i = 0; i < parts->len; i++)
    {
        Part *statement = parts->pdata[i];
        gboolean has_rows = FALSE;

        if (statement->tail == NULL)
            continue;
        for (Part *row; (row = row_at(parts, i + 1)) != NULL; i++)
        {
            row->dropped |= statement->dropped;
            has_rows |= !row->dropped;
        }
        statement->dropped = !has_rows;
    }
}

guint
parts_count(const GPtrArray *parts, PartKind kind, gboolean dropped_too)
{
    guint count = 0;

    ptr_array_foreach(const Part, part, parts)
        count += part->kind == kind && (dropped_too || !part->dropped);
    return count;
}
