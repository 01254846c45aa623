#include "fix/meaning.h"

#include "replay/new_values.h"
#include "replay/outcome.h"

#define VARYING_EFFECTS                                                                            \
    (EFFECT_SEQUENCE | EFFECT_RANDOM | EFFECT_START_TIME | EFFECT_CLOCK | EFFECT_UUID |            \
     EFFECT_IDENTITY | EFFECT_OPAQUE)

static const char *
mask(const NewValue *value G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
    return "";
}

/* A failed or skipped insert uses up a sequence's value, so what it gives is no part of this. */
static guint64
digest_cell(guint64 digest, const json_t *column, const char *cell)
{
    g_autofree char *rest = cell != NULL && !member_is_true(column, "is_drawn")
                                ? new_values_replace(cell, NEW_TIME | NEW_UUID, mask, NULL)
                                : NULL;

    return digest_text(digest, rest);
}

static const json_t *
find_column(const json_t *table, json_int_t number)
{
    member_foreach(column, table, "columns")
        if (member_number(column, "number") == number)
            return column;
    return NULL;
}

/* Each is a sum over the rows that the run added, less those that it removed. */
static void
digest_changes(Ending *ending, const Subject *subject, const char *changes)
{
    g_autofree char *copy = g_strdup(changes);

    for (char *rest = copy; rest != NULL && *rest != '\0';)
    {
        char *row = strsep(&rest, "\r");
        guint64 sign = *row++ == '+' ? 1 : G_MAXUINT64;
        const char *place = strsep(&row, "\t");
        const json_t *table = NULL;
        guint64 digest = digest_text(0, place);

        member_foreach(each, subject->schema, "tables")
            table = member_equals(each, "place", place) ? each : table;
        ending->counts += sign * digest;
        for (int number = 1; row != NULL; number++)
            digest = digest_cell(digest, find_column(table, number), strsep(&row, "\t"));
        ending->rows += sign * digest;
    }
}

static void
digest_tables(Ending *ending, const Subject *subject, const GPtrArray *tables)
{
    ptr_array_foreach(const Table, table, tables)
    {
        const Result *result = table->contents;
        const json_t *known = subject_table(subject, table->name);
        g_auto(RowCursor) cursor = {.result = result};

        ending->counts += digest_text(0, table->name) * result->row_count;
        for (const char *const *cells; (cells = result_next_row(&cursor)) != NULL;)
        {
            guint64 digest = digest_text(0, table->name);

            ptr_array_foreach(const char, name, result->columns)
                digest = digest_cell(digest, table_column(known, name), cells[name_index]);
            ending->rows += digest;
        }
    }
}

/* There is a digit for each step. */
static gboolean
has_drawn(const Iteration *iteration)
{
    for (const char *digit = iteration->draws; digit != NULL && *digit != '\0'; digit++)
        if ((*digit - '0') & (DRAW_NUMBER | DRAW_TIME))
            return TRUE;
    return FALSE;
}

void
endings_add(GArray *endings, const Subject *subject, const char *own_object, const Trace *trace,
            const Iteration *iteration, Scratch *scratch)
{
    const RemedyOps *ops = scratch->engine->remedy;
    Ending ending = {.varies = (trace->effects & VARYING_EFFECTS) != 0 || has_drawn(iteration)};

    member_foreach(table, subject->schema, "tables")
        member_foreach(column, table, "columns")
            ending.varies |= member_is_true(column, "is_drawn");

    if (iteration->changed_catalogs)
    {
        ending.objects = ops != NULL ? ops->digest_objects(scratch, own_object) : 0;
        digest_tables(&ending, subject, trace->tables);
    }
    else
        digest_changes(&ending, subject, iteration->changes);
    array_foreach(Ending, known, endings)
        if (known->objects == ending.objects && known->rows == ending.rows)
        {
            known->varies |= ending.varies;
            return;
        }
    g_array_append_val(endings, ending);
}

/*
 * Locks, levels and retries leave each statement as it is, so the absence of cycles vouches for
 * the values.  Where those vary, as random() does, it is enough that no row is lost or doubled.
 */
const char *
endings_differ(const GArray *endings, const GArray *serial, gboolean only_waits)
{
    gboolean varies = FALSE;

    array_foreach(const Ending, ending, endings)
        varies |= ending->varies;
    array_foreach(const Ending, ending, endings)
    {
        gboolean has_objects = FALSE;
        gboolean has_rows = FALSE;

        array_foreach(const Ending, other, serial)
        {
            has_objects |= other->objects == ending->objects;
            has_rows |= other->objects == ending->objects &&
                        (other->rows == ending->rows ||
                         (only_waits && varies && other->counts == ending->counts));
        }
        if (!has_rows)
            return has_objects ? "tables" : "catalogs";
    }
    return NULL;
}
