#include "record/accepted.h"

#include <errno.h>
#include <stdio.h>

#include "common/fingerprint.h"
#include "scenario/load.h"

#define MAX_BYTES (16 << 20)
#define FINGERPRINT_LENGTH 16

/* What may stand around a fingerprint: a byte-order mark, and spaces of any kind. */
#define SPACE "[\\s\\h\\x{FEFF}]"

/* Returns the list for its comments, which the table owns. */
static json_t *
add_entry(GHashTable *accepted, const char *fingerprint, int line, const char *title)
{
    char *key = g_ascii_strdown(fingerprint, -1);
    json_t *entry = json_pack("{s:s, s:i, s:s, s:[]}", "fingerprint", key, "line", line, "title",
                              title, "comments");

    g_hash_table_replace(accepted, key, entry);
    return json_object_get(entry, "comments");
}

GHashTable *
accepted_read(const char *path, GError **error)
{
    g_autoptr(GHashTable) accepted =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) json_decref);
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
    json_t *comments = NULL;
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

        int end;

        g_match_info_fetch_pos(match, 0, NULL, &end);

        g_autofree char *rest = g_strstrip(g_strdup(line + end));

        if (fingerprint != NULL && *fingerprint != '\0')
            comments = add_entry(accepted, fingerprint, number, rest);
        else if (*rest != '\0')
            json_array_append_new(comments, json_string(rest));
        at += strlen(line);
        at += at[0] == '\r' && at[1] == '\n' ? 2 : *at != '\0';
    }
    return g_steal_pointer(&accepted);
}

static int
by_line(gconstpointer a, gconstpointer b)
{
    return (int) (member_number(a, "line") - member_number(b, "line"));
}

void
accepted_mark(GHashTable *accepted, RecordResult *result)
{
    g_autoptr(GList) entries = g_list_sort(g_hash_table_get_values(accepted), by_line);

    ptr_array_foreach(Pattern, pattern, result->patterns)
        pattern->accepted = g_hash_table_contains(accepted, pattern->fingerprint);
    json_decref(result->outdated);
    result->outdated = json_array();
    for (const GList *entry = entries; entry != NULL; entry = entry->next)
    {
        guint64 fingerprint = g_ascii_strtoull(member_text(entry->data, "fingerprint"), NULL, 16);

        if (fingerprint_seal(fingerprint) != fingerprint)
            json_array_append(result->outdated, entry->data);
    }
}

gboolean
accepted_was(const json_t *entry, const Pattern *pattern)
{
    guint listed = 0;

    json_foreach(statement, json_object_get(pattern->row, "statements"))
    {
        gboolean found = FALSE;

        json_foreach(comment, json_object_get(entry, "comments"))
            found |=
                g_ascii_strcasecmp(json_string_value(comment), member_text(statement, "sql")) == 0;
        if (!found && (statement_index == 0 || member_equals(statement, "action", "overwrite")))
            return FALSE;
        listed += found;
    }
    return pattern->grave && listed > 0;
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
