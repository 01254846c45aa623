#include "fix/meaning.h"

#include "replay/new_values.h"
#include "replay/outcome.h"

#define VARYING_EFFECTS                                                                            \
    (EFFECT_RANDOM | EFFECT_START_TIME | EFFECT_CLOCK | EFFECT_UUID | EFFECT_IDENTITY |            \
     EFFECT_OPAQUE | FELT_NUMBERS)

typedef struct Cell
{
    const json_t *column; /* NULL if the schema lacks it */
    char *text;
} Cell;

/* One that the run left or, if "is_old", one that it changed or removed. */
typedef struct Row
{
    const json_t *table;
    guint64 place; /* a digest of the table's name */
    gboolean is_old;
    GArray *cells;
} Row;

static void
cell_clear(gpointer cell)
{
    g_free(((Cell *) cell)->text);
}

static void
row_clear(gpointer row)
{
    g_array_unref(((Row *) row)->cells);
}

static GArray *
add_row(GArray *rows, const json_t *table, const char *place, gboolean is_old)
{
    Row row = {table, digest_text(0, place), is_old, g_array_new(FALSE, FALSE, sizeof(Cell))};

    g_array_set_clear_func(row.cells, cell_clear);
    g_array_append_val(rows, row);
    return row.cells;
}

static const char *
mask(const NewValue *value G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
    return "";
}

static void
add_cell(GArray *cells, const json_t *column, const char *text)
{
    Cell cell = {column,
                 text != NULL ? new_values_replace(text, NEW_TIME | NEW_UUID, mask, NULL) : NULL};

    g_array_append_val(cells, cell);
}

static const json_t *
find_column(const json_t *table, json_int_t number)
{
    member_foreach(column, table, "columns")
        if (member_number(column, "number") == number)
            return column;
    return NULL;
}

static void
read_changes(GArray *rows, const Subject *subject, const char *changes)
{
    g_autofree char *copy = g_strdup(changes);

    for (char *rest = copy; rest != NULL && *rest != '\0';)
    {
        char *line = strsep(&rest, "\r");
        gboolean is_old = *line++ != '+';
        const char *place = strsep(&line, "\t");
        const json_t *table = NULL;

        member_foreach(each, subject->schema, "tables")
            table = member_equals(each, "place", place) ? each : table;

        GArray *cells = add_row(rows, table, place, is_old);

        for (int number = 1; line != NULL; number++)
            add_cell(cells, find_column(table, number), strsep(&line, "\t"));
    }
}

static void
read_tables(GArray *rows, const Subject *subject, const GPtrArray *tables)
{
    ptr_array_foreach(const Table, table, tables)
    {
        const json_t *known = subject_table(subject, table->name);
        g_auto(RowCursor) cursor = {.result = table->contents};

        for (const char *const *texts; (texts = result_next_row(&cursor)) != NULL;)
        {
            GArray *cells = add_row(rows, known, table->name, FALSE);

            ptr_array_foreach(const char, name, table->contents->columns)
                add_cell(cells, table_column(known, name), texts[name_index]);
        }
    }
}

static gpointer
id_of(const Cell *cell)
{
    return GSIZE_TO_POINTER(
        digest_text(digest_text(0, member_text(cell->column, "drawn_in")), cell->text));
}

/* With no table of new ids, it leaves out all ids. */
static guint64
digest_row(const Row *row, GHashTable *new_ids)
{
    guint64 digest = row->place;
    gpointer name = NULL;

    array_foreach(const Cell, cell, row->cells)
        if (member_text(cell->column, "drawn_in") != NULL &&
            (new_ids == NULL || g_hash_table_lookup_extended(new_ids, id_of(cell), NULL, &name)))
            digest = digest_mix(digest, GPOINTER_TO_SIZE(name));
        else
            digest = digest_text(digest, cell->text);
    return digest;
}

/*
 * A failed or skipped insert uses up a sequence's value, so a new row's id says nothing.  It is
 * known by the rest of that row instead, there and in the foreign keys that refer to it.
 */
static GHashTable *
find_new_ids(const GArray *rows)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    for (gboolean is_old = FALSE; is_old <= TRUE; is_old++)
        array_foreach(const Row, row, rows)
            array_foreach(const Cell, cell, row->cells)
            {
                if (row->is_old != is_old || !member_is_true(cell->column, "draws"))
                    continue;
                if (is_old)
                    g_hash_table_remove(ids, id_of(cell));
                else
                    g_hash_table_insert(ids, id_of(cell), GSIZE_TO_POINTER(digest_row(row, NULL)));
            }
    return ids;
}

/* Whether a sequence's value has come into a column that is not known to hold such. */
static gboolean
has_stray_id(const Row *row, Flows *flows)
{
    array_foreach(const Cell, cell, row->cells)
        if (cell->column != NULL && member_text(cell->column, "drawn_in") == NULL &&
            flows_sequence_of(flows, flows_table(member_text(row->table, "place")),
                              (guint) member_number(cell->column, "number"), cell->text) != 0)
            return TRUE;
    return FALSE;
}

/* Each digest is a sum over the rows that the run added, less those that it removed. */
static void
digest_rows(Ending *ending, const GArray *rows, Flows *flows, gboolean has_own_object)
{
    g_autoptr(GHashTable) new_ids = find_new_ids(rows);

    array_foreach(const Row, row, rows)
    {
        guint64 sign = row->is_old ? G_MAXUINT64 : 1;

        if (has_own_object && row->table == NULL)
            continue;
        ending->counts += sign * row->place;
        ending->rows += sign * digest_row(row, new_ids);
        ending->varies |= has_stray_id(row, flows);
    }
}

void
endings_add(GArray *endings, const Subject *subject, const char *own_object, const Attempt *attempt,
            Flows *flows, Scratch *scratch)
{
    const RemedyOps *ops = scratch->engine->remedy;
    guint effects = attempt->effects | attempt->trace->effects;
    guint varying = VARYING_EFFECTS | (subject->schema == NULL ? EFFECT_SEQUENCE : 0);
    Ending ending = {.varies = (effects & varying) != 0};
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));

    g_array_set_clear_func(rows, row_clear);
    if (attempt->iteration.changed_catalogs)
    {
        ending.objects = ops != NULL ? ops->digest_objects(scratch, own_object) : 0;
        read_tables(rows, subject, attempt->trace->tables);
    }
    else
        read_changes(rows, subject, attempt->iteration.changes);
    digest_rows(&ending, rows, flows, *own_object != '\0');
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
