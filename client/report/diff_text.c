/*
 * diff_text.c
 *    Each difference is a heading, then a line for each value with the sides that
 *    gave it.  Unlike a column for each side, that fits twelve sides as well as two.
 */
#include "report/diff.h"

#include <string.h>

#include "run/trace.h"

#define MAX_DIFFERENCES 50
#define MAX_ROWS 5
#define SQL_LENGTH 200
#define VALUE_LENGTH 40
#define WIDEST_LABEL 32
#define ABOUT_COLUMN 8

/* Sides that have something in common, and the words for it. */
typedef struct Line
{
    GPtrArray *sides;
    json_t *value;
    char *text;
} Line;

static void
line_clear(gpointer data)
{
    g_ptr_array_unref(((Line *) data)->sides);
    g_free(((Line *) data)->text);
}

static GArray *
lines_new(void)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));

    g_array_set_clear_func(lines, line_clear);
    return lines;
}

/* Puts the side on the line with that text or, with no text, that value. */
static void
lines_add(GArray *lines, const Side *side, json_t *value, const char *text)
{
    guint i = 0;

    while (i < lines->len &&
           !(text != NULL ? g_str_equal(g_array_index(lines, Line, i).text, text)
                          : fact_values_equal(g_array_index(lines, Line, i).value, value)))
        i++;
    if (i == lines->len)
        g_array_append_vals(lines, &(Line){g_ptr_array_new(), value, g_strdup(text)}, 1);
    g_ptr_array_add(g_array_index(lines, Line, i).sides, (Side *) side);
}

static void
add_once(GPtrArray *names, char *name)
{
    if (name != NULL && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, name);
}

/* The labels of the sides on one server, or with NULL on any. */
static char *
list_labels(const GPtrArray *sides, const char *server)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();

    for (guint i = 0; i < sides->len; i++)
        if (server == NULL || g_str_equal(((Side *) sides->pdata[i])->server, server))
            add_once(labels, ((Side *) sides->pdata[i])->label);
    return names_join(labels, ", ");
}

static GPtrArray *
servers_of(const GPtrArray *sides)
{
    GPtrArray *servers = g_ptr_array_new();

    for (guint i = 0; i < sides->len; i++)
        add_once(servers, ((Side *) sides->pdata[i])->server);
    return servers;
}

/* Names some of all the sides, leaving out the server or the level where it makes no odds. */
static char *
name_sides(const GPtrArray *some, const GPtrArray *all)
{
    g_autoptr(GPtrArray) servers = servers_of(all);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *labels = list_labels(some, NULL);
    g_autofree char *all_labels = list_labels(all, NULL);
    gboolean alike = TRUE;

    for (guint i = 0; i < servers->len; i++)
    {
        const char *server = servers->pdata[i];
        g_autofree char *here = list_labels(some, server);

        alike &= g_str_equal(here, labels);
        if (g_str_equal(here, all_labels))
            g_ptr_array_add(parts, g_strdup(server));
        else if (*here != '\0')
            g_ptr_array_add(parts, g_strconcat(server, " at ", here, NULL));
    }
    return alike ? g_steal_pointer(&labels) : names_join(parts, "; ");
}

static void
write_lines(Page *page, const GArray *lines, const GPtrArray *all, Ink ink)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    int width = 0;

    for (guint i = 0; i < lines->len; i++)
    {
        g_ptr_array_add(names, name_sides(g_array_index(lines, Line, i).sides, all));
        width = MAX(width, page_measure(names->pdata[i]));
    }
    for (guint i = 0; i < lines->len; i++)
    {
        if (width <= WIDEST_LABEL)
            page_put(page, 2, INK_FAINT, names->pdata[i]);
        else
            page_say(page, 2, 0, INK_FAINT, "%s:", (char *) names->pdata[i]);
        page_say(page, width <= WIDEST_LABEL ? width + 4 : 6, 2, ink, "%s",
                 g_array_index(lines, Line, i).text);
    }
}

/* Quoted where it could be taken for NULL, or for more or less than one value. */
static void
append_cell(GString *text, json_t *cell)
{
    const char *value = json_string_value(cell);
    g_autofree char *shown = page_abridge(value != NULL ? value : "NULL", VALUE_LENGTH);
    gboolean quoted = value != NULL && (*value == '\0' || strpbrk(value, " ,()") != NULL ||
                                        g_str_equal(value, "NULL"));

    g_string_append_printf(text, quoted ? "'%s'" : "%s", shown);
}

static gboolean
has_row(json_t *rows, json_t *row)
{
    for (gsize i = 0; i < json_array_size(rows); i++)
        if (json_equal(json_array_get(rows, i), row))
            return TRUE;
    return FALSE;
}

/* The rows of a table, or of a step's statement. */
static json_t *
rows_in(json_t *value, gsize statement)
{
    json_t *results = json_object_get(value, "results");

    return json_object_get(results != NULL ? json_array_get(results, statement) : value, "rows");
}

static gboolean
all_have_row(const GArray *lines, gsize statement, json_t *row)
{
    for (guint i = 0; i < lines->len; i++)
        if (!has_row(rows_in(g_array_index(lines, Line, i).value, statement), row))
            return FALSE;
    return TRUE;
}

/* Of many rows, only those that tell the lines apart. */
static void
append_rows(GString *text, json_t *value, gsize statement, const GArray *lines)
{
    json_t *rows = rows_in(value, statement);
    gsize count = json_array_size(rows);
    gsize shown = 0;

    for (gsize i = 0; i < count && shown < MAX_ROWS; i++)
    {
        json_t *row = json_array_get(rows, i);

        if (json_array_size(row) == 0 || (count > MAX_ROWS && all_have_row(lines, statement, row)))
            continue;
        g_string_append(text, shown++ == 0 ? ": (" : ", (");
        for (gsize j = 0; j < json_array_size(row); j++)
            append_cell(g_string_append(text, j > 0 ? ", " : ""), json_array_get(row, j));
        g_string_append_c(text, ')');
    }
    if (shown > 0 && shown < count)
        g_string_append(text, ", ...");
}

static const char *
text_in(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void
append_step(GString *text, json_t *step, const GArray *lines)
{
    json_t *results = json_object_get(step, "results");
    const char *state = text_in(step, "state");
    const char *separator = "";

    if (!g_str_equal(state, "ended"))
    {
        g_string_append(text, g_str_equal(state, "blocked") ? "still waiting at the end" : state);
        return;
    }
    if (json_is_true(json_object_get(step, "blocked")))
        g_string_append(text, "waited, then ");
    for (gsize i = 0; text_in(json_array_get(results, i), "tag") != NULL; i++, separator = "; ")
    {
        g_string_append_printf(text, "%s%s", separator, text_in(json_array_get(results, i), "tag"));
        append_rows(text, step, i, lines);
    }
    if (text_in(step, "sqlstate") != NULL)
        g_string_append_printf(text, "%serror %s", separator, text_in(step, "sqlstate"));
    if (text_in(step, "message") != NULL)
        g_string_append_printf(text, ": %s", text_in(step, "message"));
}

static char *
describe(FactKind kind, json_t *value, const GArray *lines)
{
    GString *text = g_string_new(value != NULL ? json_string_value(value) : "(absent)");
    json_int_t rows = json_integer_value(json_object_get(value, "row_count"));

    if (value != NULL && kind == FACT_STEP)
        append_step(text, value, lines);
    else if (value != NULL && kind == FACT_TABLE)
    {
        g_string_printf(text, "%" JSON_INTEGER_FORMAT " row%s", rows, plural(rows));
        append_rows(text, value, 0, lines);
    }
    else if (kind == FACT_FINDINGS)
    {
        for (gsize i = 0; i < json_array_size(value); i++)
            g_string_append_printf(text, "%s%s", i > 0 ? ", " : "",
                                   json_string_value(json_array_get(value, i)));
        g_string_append(text, text->len == 0 ? "none" : "");
    }
    return g_string_free(text, FALSE);
}

static char *
on_one_line(const char *text)
{
    GString *out = g_string_new(NULL);

    for (; *text != '\0'; text++)
        if (!g_ascii_isspace(text[0]) || !g_ascii_isspace(text[1]))
            g_string_append_c(out, g_ascii_isspace(*text) ? ' ' : *text);
    return g_string_free(out, FALSE);
}

static void
write_difference(Page *page, const Comparison *comparison, const Difference *difference,
                 const GPtrArray *ran)
{
    const Fact *fact = difference->fact;
    g_autoptr(GArray) lines = lines_new();
    g_autofree char *flat = on_one_line(fact->sql != NULL ? fact->sql : "");
    g_autofree char *sql = page_abridge(flat, SQL_LENGTH);

    for (guint i = 0; i < comparison->sides->len; i++)
        if (((Side *) comparison->sides->pdata[i])->error == NULL)
            lines_add(lines, comparison->sides->pdata[i], difference->values->pdata[i], NULL);
    for (guint i = 0; i < lines->len; i++)
        g_array_index(lines, Line, i).text =
            describe(fact->kind, g_array_index(lines, Line, i).value, lines);
    page_end_line(page);
    page_put(page, 0, INK_STRONG, fact->subject);
    page_say(page, page->column + 2, 0, INK_PLAIN, "%s", sql);
    write_lines(page, lines, ran, INK_PLAIN);
}

/* A matrix says which levels and servers it took; a diff, what each side is. */
static void
write_heading(Page *page, const Comparison *comparison)
{
    g_autoptr(GPtrArray) servers = servers_of(comparison->sides);
    g_autofree char *server_list = names_join(servers, ", ");
    g_autofree char *labels = list_labels(comparison->sides, NULL);

    if (*comparison->name != '\0')
        page_say(page, 0, 2, INK_STRONG, "%s", comparison->name);
    if (servers->len > 0)
        page_say(page, 0, 3, INK_PLAIN, "at %s\non %s", labels, server_list);
    for (guint i = 0; servers->len == 0 && i < comparison->sides->len; i++)
    {
        const Side *side = comparison->sides->pdata[i];

        page_put(page, 0, INK_FAINT, side->label);
        page_say(page, ABOUT_COLUMN, 2, INK_PLAIN, "%s",
                 side->about != NULL ? side->about : "(no run)");
    }
}

static void
write_warnings(Page *page, const char *title, Ink ink, const GArray *lines, const GPtrArray *all)
{
    if (lines->len == 0)
        return;
    page_end_line(page);
    page_say(page, 0, 0, ink, "%s", title);
    write_lines(page, lines, all, INK_PLAIN);
}

static void
write_comparison(Page *page, const Comparison *comparison)
{
    guint count = comparison->differences->len;
    g_autoptr(GPtrArray) ran = g_ptr_array_new();
    g_autoptr(GArray) errors = lines_new();
    g_autoptr(GArray) caveats = lines_new();

    for (guint i = 0; i < comparison->sides->len; i++)
    {
        Side *side = comparison->sides->pdata[i];

        if (side->error != NULL)
            lines_add(errors, side, NULL, side->error->message);
        else
            g_ptr_array_add(ran, side);
        for (guint j = 0; j < MIN(side->caveats->len, MAX_DIFFERENCES); j++)
            lines_add(caveats, side, NULL, side->caveats->pdata[j]);
    }
    write_heading(page, comparison);
    for (guint i = 0; i < MIN(count, MAX_DIFFERENCES); i++)
        write_difference(page, comparison, comparison->differences->pdata[i], ran);
    write_warnings(page, "Take care", INK_WARNING, caveats, ran);
    write_warnings(page, "Could not run", INK_BAD, errors, comparison->sides);
    page_end_line(page);
    if (ran->len < 2)
        page_say(page, 0, 0, INK_PLAIN, "Nothing was compared, as that takes two runs.");
    else if (count == 0)
        page_say(page, 0, 0, INK_PLAIN, "No difference between %u runs.", ran->len);
    else
        page_say(page, 0, 0, INK_PLAIN, "%u difference%s between %u runs%s.", count, plural(count),
                 ran->len, count > MAX_DIFFERENCES ? "; --format json has them all" : "");
}

/* Among several comparisons, those with nothing to say are only counted. */
void
diff_report_text(Page *page, const GPtrArray *comparisons)
{
    guint told = 0;

    for (guint i = 0; i < comparisons->len; i++)
    {
        const Comparison *comparison = comparisons->pdata[i];
        gboolean quiet = comparisons->len > 1 && comparison->differences->len == 0;

        for (guint j = 0; j < comparison->sides->len; j++)
        {
            const Side *side = comparison->sides->pdata[j];

            quiet &= side->error == NULL && side->caveats->len == 0;
        }
        if (quiet)
            continue;
        write_comparison(page, comparison);
        if (comparisons->len > 1)
            page_end_line(page);
        told++;
    }
    if (comparisons->len > 1)
        page_say(page, 0, 0, INK_STRONG, "%u comparisons: %u with no difference", comparisons->len,
                 comparisons->len - told);
}
