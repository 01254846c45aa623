#include "scenario/load.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "scenario/directive.h"
#include "scenario/spec_reader.h"
#include "scenario/sql_reader.h"
#include "scenario/usage.h"
#include "scenario/yaml_reader.h"
#include "status.h"

typedef struct Format
{
    const char *ending;
    gboolean (*read)(Scenario *scenario, const char *text, int *error_line, GError **error);
} Format;

static const Format formats[] = {
    {".sql", sql_reader_read},
    {".spec", spec_reader_read},
    {".yaml", yaml_reader_read},
    {".yml", yaml_reader_read},
};

static const Format *
find_format(const char *path)
{
    const char *ending = strrchr(path, '.');

    for (gsize i = 0; ending != NULL && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(ending, formats[i].ending) == 0)
            return &formats[i];
    return NULL;
}

gboolean
load_knows_ending(const char *path)
{
    return find_format(path) != NULL;
}

gboolean
load_takes_yaml(const char *path)
{
    return !load_knows_ending(path) || find_format(path)->read == yaml_reader_read;
}

static gboolean
has_line(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
}

/*
 * Every YAML scenario has the key "steps", JSON starts with "{", and every spec has
 * "step NAME {".  SQL does none of these.
 */
static const Format *
guess_format(const char *source, const char *text)
{
    if (g_str_has_suffix(source, ".json") || has_line("^[\"']?steps[\"']? *:|\\A\\s*+\\{", text))
        return find_format(".yaml");
    if (has_line("^\\h*+(session\\h++\\S++\\h++)?step\\h++(\"[^\"\\n]*+\"|\\w++)\\s*+\\{", text))
        return find_format(".spec");
    return find_format(".sql");
}

static const Format *
choose_format(const char *source, const char *text)
{
    return load_knows_ending(source) ? find_format(source) : guess_format(source, text);
}

const char *
load_ending(const char *source, const char *text)
{
    text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

    const Format *format = choose_format(source, text);

    if (format->read != yaml_reader_read)
        return format->ending;
    return has_line("\\A\\s*+\\{\\s*+\"", text) ? ".json" : ".yaml";
}

/* Returns the text with Unix line ends, and counts its lines. */
static char *
unify_line_ends(const char *start, const char *end, int *lines)
{
    char *text = g_strndup(start, end - start);
    char *out = text;

    *lines = 1;
    for (const char *c = text; *c != '\0'; c++)
    {
        if (*c == '\r' && c[1] == '\n')
            continue;
        *lines += *c == '\r' || *c == '\n';
        *out++ = *c == '\r' ? '\n' : *c;
    }
    *out = '\0';
    return text;
}

/* It looks like a space, and YAML may stumble over it only on a later line. */
static void
name_no_break_space(const char *text, int error_line, GError **error)
{
    int found = 0;

    for (int line = 1; *text != '\0' && line <= error_line; line += *text++ == '\n')
        found = g_str_has_prefix(text, "\u00a0") ? line : found;
    if (found == 0 || error == NULL)
        return;

    g_autofree char *message = (*error)->message;

    (*error)->message = g_strdup_printf("%s; line %d has a no-break space", message, found);
}

Scenario *
load_bytes(const char *source, const char *bytes, gsize length, GError **error)
{
    g_autoptr(Scenario) scenario = scenario_new(source);
    const char *end;
    gboolean valid = g_utf8_validate_len(bytes, length, &end);
    int line;
    g_autofree char *text = unify_line_ends(bytes, end, &line);
    gsize mark = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const Format *format = choose_format(source, text + mark);

    /* No SQL can be split until this is known.  YAML's reader takes that key first. */
    scenario_set_engine(scenario, format->read == sql_reader_read
                                      ? directive_find_engine(text + mark)
                                      : ENGINE_UNSET);
    if (!valid)
        status_fail(error, STATUS_BAD_INPUT, "this is not UTF-8 text; save the file as UTF-8");
    else if (g_str_has_prefix(text + mark, "```"))
    {
        line = 1;
        status_fail(error, STATUS_BAD_INPUT, "this is Markdown; leave out the ``` lines");
    }
    else if (format->read(scenario, text + mark, &line, error) &&
             usage_check_invariants(scenario, &line, error))
        return g_steal_pointer(&scenario);
    else if (scenario->steps->len == 0 &&
             has_line("process \\d+ waits for .* blocked by process", text))
    {
        g_clear_error(error);
        status_fail(error, STATUS_BAD_INPUT,
                    "this is a server's report of a deadlock, which has only the last statement of "
                    "each session; write all the statements of each transaction, under \"-- "
                    "Session 1\" and "
                    "\"-- Session 2\", and explore that");
    }
    name_no_break_space(text, line, error);
    g_prefix_error(error, "%s:%d: ", scenario->source, line);
    return NULL;
}

static const char *
source_of(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

char *
load_contents(const char *path, gsize limit, gsize *length, GError **error)
{
    gboolean piped = strcmp(path, "-") == 0;
    g_autofree char *bytes = g_malloc(limit + 1);
    FILE *file = piped ? stdin : fopen(path, "rb");

    *length = file != NULL ? fread(bytes, 1, limit + 1, file) : 0;

    int failure = file == NULL || ferror(file) ? errno : 0;

    if (file != NULL && !piped)
        (void) fclose(file);
    if (failure != 0)
        status_fail(error, STATUS_BAD_INPUT, "%s: %s", source_of(path), g_strerror(failure));
    else if (*length > limit)
        status_fail(error, STATUS_BAD_INPUT, "%s: the file may be at most %zu MB", source_of(path),
                    limit >> 20);
    else
    {
        bytes[*length] = '\0';
        return g_steal_pointer(&bytes);
    }
    return NULL;
}

Scenario *
load_file(const char *path, GError **error)
{
    gsize length;
    g_autofree char *bytes = load_contents(path, SCENARIO_MAX_BYTES, &length, error);

    return bytes != NULL ? load_bytes(source_of(path), bytes, length, error) : NULL;
}
