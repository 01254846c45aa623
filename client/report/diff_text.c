/*
 * diff_text.c
 *    Each difference is a heading, then a line for each value with the sides that
 *    gave it.  Unlike a column for each side, that fits twelve sides as well as two.
 */
#include "report/results.h"

#include <string.h>

#include "compare/diff.h"

#define MAX_DIFFERENCES 50
#define MAX_ROWS 5
#define SQL_LENGTH 200
#define VALUE_LENGTH 40
#define WIDEST_LABEL 32
#define ABOUT_COLUMN 8

/*
 * A line is {sides, value, text}: sides that have something in common, and the words for it.
 * This puts the side on the line of that value, whose words are at first the value itself.
 */
static void
lines_add(json_t *lines, json_t *side, json_t *value)
{
    json_foreach(line, lines)
        if (fact_values_equal(json_object_get(line, "value"), value))
        {
            json_array_append(json_object_get(line, "sides"), side);
            return;
        }
    json_array_append_new(
        lines, json_pack("{s:[O], s:O, s:O}", "sides", side, "value", value, "text", value));
}

static void
add_once(GPtrArray *names, const char *name)
{
    if (name != NULL && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (char *) name);
}

/* The labels of the sides on one server, or with NULL on any. */
static char *
list_labels(const json_t *sides, const char *server)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();

    json_foreach(side, sides)
        if (server == NULL || member_equals(side, "server", server))
            add_once(labels, member_text(side, "label"));
    return names_join(labels, ", ");
}

static GPtrArray *
servers_of(const json_t *sides)
{
    GPtrArray *servers = g_ptr_array_new();

    json_foreach(side, sides)
        add_once(servers, member_text(side, "server"));
    return servers;
}

/* Names some of all the sides, leaving out the server or the level where it makes no odds. */
static char *
name_sides(const json_t *some, const json_t *all)
{
    g_autoptr(GPtrArray) servers = servers_of(all);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *labels = list_labels(some, NULL);
    g_autofree char *all_labels = list_labels(all, NULL);
    gboolean alike = TRUE;

    ptr_array_foreach(const char, server, servers)
    {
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
write_lines(Page *page, const json_t *lines, const json_t *all)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    int width = 0;

    json_foreach(line, lines)
    {
        g_ptr_array_add(names, name_sides(json_object_get(line, "sides"), all));
        width = MAX(width, page_measure(names->pdata[line_index]));
    }
    ptr_array_foreach(const char, name, names)
    {
        if (width <= WIDEST_LABEL)
            page_put(page, 2, INK_FAINT, name);
        else
            page_say(page, 2, 0, INK_FAINT, "%s:", name);
        page_say(page, width <= WIDEST_LABEL ? width + 4 : 6, 2, INK_PLAIN, "%s",
                 member_text(json_array_get(lines, name_index), "text"));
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
all_have_row(const json_t *lines, gsize statement, json_t *row)
{
    json_foreach(line, lines)
        if (!has_row(rows_in(json_object_get(line, "value"), statement), row))
            return FALSE;
    return TRUE;
}

/* Of many rows, only those that tell the lines apart. */
static void
append_rows(GString *text, json_t *value, gsize statement, const json_t *lines)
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
        json_foreach(item, row)
            append_cell(g_string_append(text, item_index > 0 ? ", " : ""), item);
        g_string_append_c(text, ')');
    }
    if (shown > 0 && shown < count)
        g_string_append(text, ", ...");
}

static void
append_step(GString *text, json_t *step, const json_t *lines)
{
    json_t *results = json_object_get(step, "results");
    const char *state = member_text(step, "state");
    const char *separator = "";

    if (!g_str_equal(state, "ended"))
    {
        g_string_append(text, g_str_equal(state, "blocked") ? "still waiting at the end" : state);
        return;
    }
    if (member_is_true(step, "blocked"))
        g_string_append(text, "waited, then ");
    for (gsize i = 0; member_text(json_array_get(results, i), "tag") != NULL; i++, separator = "; ")
    {
        g_string_append_printf(text, "%s%s", separator,
                               member_text(json_array_get(results, i), "tag"));
        append_rows(text, step, i, lines);
    }
    if (member_text(step, "sqlstate") != NULL)
        g_string_append_printf(text, "%serror %s", separator, member_text(step, "sqlstate"));
    if (member_number(step, "error_number") != 0)
        g_string_append_printf(text, " (%d)", (int) member_number(step, "error_number"));
    if (member_text(step, "message") != NULL)
        g_string_append_printf(text, ": %s", member_text(step, "message"));
}

static json_t *
describe(const json_t *difference, const json_t *line, const json_t *lines)
{
    json_t *value = json_object_get(line, "value");
    json_int_t rows = member_number(value, "row_count");
    g_autofree char *findings = member_join(line, "value");
    g_autoptr(GString) text = g_string_new(NULL);

    if (json_is_null(value) || json_is_string(value))
        return json_is_null(value) ? json_string("(absent)") : json_incref(value);
    if (json_is_array(value))
        return json_string(*findings != '\0' ? findings : "none");
    if (member_equals(difference, "kind", "step"))
        append_step(text, value, lines);
    else
    {
        g_string_printf(text, "%" JSON_INTEGER_FORMAT " row%s", rows, plural(rows));
        append_rows(text, value, 0, lines);
    }
    return json_string(text->str);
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
write_difference(Page *page, const json_t *sides, const json_t *difference, const json_t *ran)
{
    const char *whole = member_text(difference, "sql");
    g_autoptr(json_t) lines = json_array();
    g_autofree char *flat = on_one_line(whole != NULL ? whole : "");
    g_autofree char *sql = page_abridge(flat, SQL_LENGTH);

    json_foreach(side, sides)
        if (member_text(side, "error") == NULL)
            lines_add(lines, side,
                      json_array_get(json_object_get(difference, "values"), side_index));
    json_foreach(line, lines)
        json_object_set_new(line, "text", describe(difference, line, lines));
    page_end_line(page);
    page_put(page, 0, INK_STRONG, member_text(difference, "subject"));
    page_say(page, page->column + 2, 0, INK_PLAIN, "%s", sql);
    write_lines(page, lines, ran);
}

/* A matrix says which levels and servers it took; a diff, what each side is. */
static void
write_heading(Page *page, const char *name, const json_t *sides)
{
    g_autoptr(GPtrArray) servers = servers_of(sides);
    g_autofree char *server_list = names_join(servers, ", ");
    g_autofree char *labels = list_labels(sides, NULL);

    if (name != NULL)
        page_say(page, 0, 2, INK_STRONG, "%s", name);
    if (servers->len > 0)
        page_say(page, 0, 3, INK_PLAIN, "at %s\non %s", labels, server_list);
    json_foreach(side, servers->len == 0 ? sides : NULL)
    {
        const char *about = member_text(side, "about");

        page_put(page, 0, INK_FAINT, member_text(side, "label"));
        page_say(page, ABOUT_COLUMN, 2, INK_PLAIN, "%s", about != NULL ? about : "(no run)");
    }
}

static void
write_warnings(Page *page, const char *title, Ink ink, const json_t *lines, const json_t *all)
{
    if (json_array_size(lines) == 0)
        return;
    page_end_line(page);
    page_say(page, 0, 0, ink, "%s", title);
    write_lines(page, lines, all);
}

/* Returns FALSE, having written nothing, if it is one of several and has nothing to say. */
static gboolean
write_comparison(Page *page, const json_t *comparison, gboolean several)
{
    const json_t *sides = json_object_get(comparison, "sides");
    const json_t *differences = json_object_get(comparison, "differences");
    gsize count = json_array_size(differences);
    g_autoptr(json_t) ran = json_array();
    g_autoptr(json_t) errors = json_array();
    g_autoptr(json_t) caveats = json_array();

    json_foreach(side, sides)
    {
        if (member_text(side, "error") != NULL)
            lines_add(errors, side, json_object_get(side, "error"));
        else
            json_array_append(ran, side);
        json_foreach(caveat, json_object_get(side, "caveats"))
            if (caveat_index < MAX_DIFFERENCES)
                lines_add(caveats, side, caveat);
    }
    if (several && count + json_array_size(errors) + json_array_size(caveats) == 0)
        return FALSE;
    write_heading(page, member_text(comparison, "name"), sides);
    for (gsize i = 0; i < MIN(count, MAX_DIFFERENCES); i++)
        write_difference(page, sides, json_array_get(differences, i), ran);
    write_warnings(page, "Take care", INK_WARNING, caveats, ran);
    write_warnings(page, "Could not run", INK_BAD, errors, sides);
    page_end_line(page);
    if (json_array_size(ran) < 2)
        page_say(page, 0, 0, INK_PLAIN, "Nothing was compared, as that takes two runs.");
    else if (count == 0)
        page_say(page, 0, 0, INK_PLAIN, "No difference between %zu runs.", json_array_size(ran));
    else
        page_say(page, 0, 0, INK_PLAIN, "%zu difference%s between %zu runs%s.", count,
                 plural(count), json_array_size(ran),
                 count > MAX_DIFFERENCES ? "; --format json has them all" : "");
    if (several)
        page_end_line(page);
    return TRUE;
}

void
diff_text(Page *page, const json_t *members)
{
    const json_t *comparisons = json_object_get(members, "comparisons");
    gsize count = json_array_size(comparisons);
    gsize quiet = 0;

    json_foreach(comparison, comparisons)
        quiet += !write_comparison(page, comparison, count > 1);
    if (count > 1)
        page_say(page, 0, 0, INK_STRONG, "%zu comparisons: %zu with no difference", count, quiet);
}
