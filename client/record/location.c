/*
 * sqlcommenter and Rails write file='a.py:12' and source_location='a.rb:12:in `pay'', Marginalia
 * calls the same "line", and others give the file and the line a tag each.
 */
#include "record/location.h"

#define FILE_AND_LINE "^(?:file|source_location|line(?==\\d*\\D))=(.+?)(?::(\\d{1,9})(?::.*)?)?$"

/* The first, as they are sorted; or NULL. */
static const char *
tag_value(const json_t *statement, const char *key)
{
    json_foreach(tag, json_object_get(statement, "tags"))
        if (g_str_has_prefix(json_string_value(tag), key) && json_string_length(tag) > strlen(key))
            return json_string_value(tag) + strlen(key);
    return NULL;
}

static void
add_location(json_t *locations, const char *file, const char *line)
{
    guint64 number;

    json_array_append_new(
        locations,
        json_pack("{s:s, s:o*}", "file", file, "line",
                  line != NULL && g_ascii_string_to_unsigned(line, 10, 1, G_MAXINT, &number, NULL)
                      ? json_integer((json_int_t) number)
                      : NULL));
}

json_t *
statement_locations(const json_t *statement)
{
    g_autoptr(GRegex) form = g_regex_new(FILE_AND_LINE, 0, 0, NULL);
    g_autoptr(json_t) files = json_array();
    json_t *lines = json_array();

    json_foreach(tag, json_object_get(statement, "tags"))
    {
        g_autoptr(GMatchInfo) match = NULL;
        g_auto(GStrv) parts = g_regex_match(form, json_string_value(tag), 0, &match)
                                  ? g_match_info_fetch_all(match)
                                  : NULL;

        if (parts != NULL)
            add_location(files, parts[1], parts[2]);
    }

    /* Tags are gathered from many runs, so a line by itself can be placed only in a sole file. */
    const json_t *sole = json_array_size(files) == 1 ? json_array_get(files, 0) : NULL;

    json_foreach(tag, json_object_get(statement, "tags"))
        if (sole != NULL && member_number(sole, "line") == 0 &&
            g_str_has_prefix(json_string_value(tag), "line="))
            add_location(lines, member_text(sole, "file"),
                         json_string_value(tag) + strlen("line="));
    if (json_array_size(lines) == 0)
        json_array_extend(lines, files);
    return lines;
}

static gboolean
is_others(const json_t *statement)
{
    return member_equals(statement, "action", "write");
}

json_t *
pattern_locations(const Pattern *pattern)
{
    for (int others = FALSE; others <= TRUE; others++)
        json_foreach(statement, json_object_get(pattern->row, "statements"))
        {
            g_autoptr(json_t) locations =
                is_others(statement) == others ? statement_locations(statement) : NULL;

            if (json_array_size(locations) > 0)
                return g_steal_pointer(&locations);
        }
    return json_array();
}

static char *
route_of(const json_t *statement)
{
    const char *controller = tag_value(statement, "controller=");
    const char *action = tag_value(statement, "action=");

    if (tag_value(statement, "route=") != NULL)
        return g_strdup(tag_value(statement, "route="));
    if (controller != NULL && action != NULL)
        return g_strconcat(controller, "#", action, NULL);
    return g_strdup(controller != NULL ? controller : tag_value(statement, "job="));
}

/* The first that differs from the given one, which may be NULL. */
static char *
find_route(const Pattern *pattern, const char *known)
{
    json_foreach(statement, json_object_get(pattern->row, "statements"))
    {
        g_autofree char *route =
            known != NULL || !is_others(statement) ? route_of(statement) : NULL;

        if (route != NULL && g_strcmp0(route, known) != 0)
            return g_steal_pointer(&route);
    }
    return NULL;
}

char *
pattern_route(const Pattern *pattern)
{
    return find_route(pattern, NULL);
}

static void
append_word(GString *command, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    gboolean plain = word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.")] == '\0';

    g_string_append_printf(command, " %s", plain ? word : quoted);
}

/* A recording has a request's SQL, and not its address or its body.  Those are left to fill in. */
char *
pattern_race_command(const Pattern *pattern)
{
    GString *command = g_string_new("isolate race -d");
    g_autofree char *route = pattern_route(pattern);
    g_autofree char *other = route != NULL ? find_route(pattern, route) : NULL;
    g_autoptr(json_t) locations = pattern_locations(pattern);
    const char *file = member_text(json_array_get(locations, 0), "file");

    append_word(command, member_text(pattern->row, "database"));
    for (const char *const *each = NAMES(route, other); *each != NULL; each++)
    {
        g_autofree char *request = g_strdup_printf("curl -s <request to %s>", *each);

        append_word(command, request);
    }
    if (route == NULL)
    {
        g_autofree char *request = g_strdup_printf("<command that runs %s once>",
                                                   file != NULL ? file : "these statements");

        append_word(command, request);
    }
    return g_string_free(command, FALSE);
}
