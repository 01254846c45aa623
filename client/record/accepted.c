#include "record/accepted.h"

#include <errno.h>
#include <stdio.h>

#include "scenario/load.h"

#define MAX_BYTES (16 << 20)
#define FINGERPRINT_LENGTH 16

/* What may stand around a fingerprint: a byte-order mark, and spaces of any kind. */
#define SPACE "[\\s\\h\\x{FEFF}]"

GHashTable *
accepted_read(const char *path, GError **error)
{
    g_autoptr(GHashTable) accepted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gsize length;
    g_autofree char *bytes = load_contents(path, MAX_BYTES, &length, error);

    if (bytes == NULL)
        return NULL;
    if (strlen(bytes) < length)
        return status_fail_null(error, STATUS_BAD_INPUT,
                                "%s: this is not UTF-8 text; save the file as UTF-8", path);

    /* Only the fingerprints count, so the encoding of the rest does not. */
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    g_autoptr(GRegex) form = g_regex_new(
        "^" SPACE "*+(?:([[:xdigit:]]{" G_STRINGIFY(FINGERPRINT_LENGTH) "})(?!\\w)|#|$)", 0, 0,
        NULL);
    int number = 1;

    for (const char *at = valid; *at != '\0'; number++)
    {
        g_autofree char *line = g_strndup(at, strcspn(at, "\r\n"));
        g_autoptr(GMatchInfo) match = NULL;

        if (!g_regex_match(form, line, 0, &match))
            return status_fail_null(
                error, STATUS_BAD_INPUT,
                "%s:%d: a line must start with a finding's fingerprint, which is %d "
                "hexadecimal digits, or with #",
                path, number, FINGERPRINT_LENGTH);

        g_autofree char *fingerprint = g_match_info_fetch(match, 1);

        if (fingerprint != NULL)
            g_hash_table_add(accepted, g_ascii_strdown(fingerprint, -1));
        at += strlen(line);
        at += at[0] == '\r' && at[1] == '\n' ? 2 : *at != '\0';
    }
    return g_steal_pointer(&accepted);
}

void
accepted_mark(GHashTable *accepted, RecordResult *result)
{
    ptr_array_foreach(Pattern, pattern, result->patterns)
        pattern->accepted = g_hash_table_contains(accepted, pattern->fingerprint);
}

/* A line end in a name or a statement would start an entry of its own. */
static void
append_line(GString *text, const char *start, const char *rest)
{
    g_autofree char *flat = g_strdelimit(g_strdup(rest), "\r\n", ' ');

    g_string_append_printf(text, "%s %s\n", start, flat);
}

static void
append_entry(GString *text, const Pattern *pattern)
{
    g_autofree char *title = pattern_title(pattern);

    g_string_append_c(text, '\n');
    append_line(text, pattern->fingerprint, title);
    json_foreach(statement, json_object_get(pattern->row, "statements"))
        append_line(text, "#  ", member_text(statement, "sql"));
}

gboolean
accepted_extend(const char *path, RecordResult *result, GError **error)
{
    g_autoptr(GString) text = g_string_new(
        g_file_test(path, G_FILE_TEST_EXISTS) ? "" : "# Findings that isolate accepts.\n");

    ptr_array_foreach(Pattern, pattern, result->patterns)
    {
        if (!pattern_fails(pattern))
            continue;
        append_entry(text, pattern);
        pattern->accepted = TRUE;
    }

    FILE *file = fopen(path, "ae");
    gboolean written = file != NULL && fputs(text->str, file) >= 0;

    return (file != NULL && fclose(file) == 0 && written) ||
           status_fail(error, STATUS_BAD_INPUT, "could not write %s: %s", path, g_strerror(errno));
}
