#include "report/fix_diff.h"

#include "fix/apply.h"
#include "sql/split.h"

/* Of a long line, the characters that are kept at its start, and on each side of a change. */
#define KEPT 70
#define CONTEXT_LINES 2

/* As sqlcommenter writes it, file='a.py%3A7'; or as Marginalia does, file:a.rb:7. */
static char *
tag_in(const char *comment)
{
    g_auto(GStrv) pairs = g_strsplit_set(comment, ",*", -1);

    for (char **pair = pairs; *pair != NULL; pair++)
    {
        char *text = g_strstrip(*pair);

        if (!g_str_has_prefix(text, "file=") && !g_str_has_prefix(text, "file:"))
            continue;
        text = g_strstrip(g_strdelimit(text + strlen("file="), "'", ' '));

        g_autofree char *decoded = g_uri_unescape_string(text, NULL);

        return g_utf8_make_valid(decoded != NULL ? decoded : text, -1);
    }
    return NULL;
}

char *
fix_diff_file_tag(const char *sql)
{
    char *file = NULL;

    while (file == NULL && sql != NULL && *sql != '\0')
    {
        const char *next = split_skip_blank(sql);
        g_autofree char *comment = next != NULL && *sql == '/' ? g_strndup(sql, next - sql) : NULL;

        file = comment != NULL ? tag_in(comment) : NULL;
        sql = next != NULL ? next : token_next(sql).end;
    }
    return file;
}

/* One place's lines, each with its mark in front. */
typedef struct Hunk
{
    GString *lines;
    GPtrArray *places;
    gboolean verbose;
} Hunk;

/* Appends the bytes from "start" to "end", less the middle if they are many. */
static void
append_cut(Hunk *hunk, const char *start, const char *end)
{
    if (hunk->verbose || g_utf8_strlen(start, end - start) <= 2 * KEPT)
    {
        g_string_append_len(hunk->lines, start, end - start);
        return;
    }

    const char *head = g_utf8_offset_to_pointer(start, KEPT / 2);
    const char *tail = g_utf8_offset_to_pointer(end, -KEPT);

    g_string_append_printf(hunk->lines, "%.*s ... %.*s", (int) (head - start), start,
                           (int) (end - tail), tail);
}

/* Only what it shares with the other line, if there is one, may be cut. */
static void
add_line(Hunk *hunk, char mark, const char *line, const char *other)
{
    const char *end = line + strlen(line);
    const char *from = line;
    const char *to = end;

    for (const char *same = other; other != NULL && from < end && *from == *same; same++)
        from++;
    for (const char *same = other != NULL ? other + strlen(other) : NULL;
         same > other && to > from && to[-1] == same[-1]; same--)
        to--;
    while ((*from & 0xC0) == 0x80)
        from--;
    while ((*to & 0xC0) == 0x80)
        to++;
    g_string_append_c(hunk->lines, mark);
    append_cut(hunk, line, from);
    g_string_append_len(hunk->lines, from, to - from);
    append_cut(hunk, to, end);
    g_string_append_c(hunk->lines, '\n');
}

/* Either text may be empty.  Of what they share, only the lines near the change are shown. */
static void
add_difference(Hunk *hunk, const char *before, const char *after, gboolean is_new)
{
    g_auto(GStrv) old = g_strsplit(before, "\n", -1);
    g_auto(GStrv) new = g_strsplit(after, "\n", -1);
    int old_end = (int) g_strv_length(old);
    int new_end = (int) g_strv_length(new);
    int first = 0;

    while (first < MIN(old_end, new_end) && g_str_equal(old[first], new[first]))
        first++;
    while (first < MIN(old_end, new_end) && g_str_equal(old[old_end - 1], new[new_end - 1]))
    {
        old_end--;
        new_end--;
    }
    for (int i = MAX(first - CONTEXT_LINES, 0); i < first; i++)
        add_line(hunk, ' ', old[i], old[i]);
    for (int i = first; i < old_end; i++)
        add_line(hunk, '-', old[i], i < new_end ? new[i] : old[i]);
    for (int i = first; i < new_end; i++)
        add_line(hunk, '+', new[i], i < old_end ? old[i] : is_new ? NULL : new[i]);
    for (int i = old_end; i < old_end + CONTEXT_LINES && old[i] != NULL; i++)
        add_line(hunk, ' ', old[i], old[i]);
}

static gboolean
has_line(const GPtrArray *lines, const char *line)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *) lines, line, g_str_equal, NULL);
}

static void
add_change(Hunk *hunk, const Change *change)
{
    gboolean removes = g_str_equal(change->action, "remove");
    gboolean replaces = removes || g_str_equal(change->action, "replace");

    add_difference(hunk, replaces ? change->beside : "", removes ? "" : change->text, !replaces);
    ptr_array_foreach(const char, line, change->old_details)
        g_string_append_printf(hunk->lines, "%c  %s\n", has_line(change->details, line) ? ' ' : '-',
                               line);
    ptr_array_foreach(const char, line, change->details)
        if (!has_line(change->old_details, line))
            g_string_append_printf(hunk->lines, "+  %s\n", line);
}

static void
add_context(Hunk *hunk, const Change *change)
{
    g_autofree char *line = page_abridge(change->beside, KEPT);

    if (change->session != NULL)
        add_line(hunk, ' ', line, NULL);
}

/* Takes in the changes at one statement, from this one on.  Returns the index of the next. */
static guint
fill_hunk(Hunk *hunk, const GPtrArray *changes, guint index)
{
    const Change *first = changes->pdata[index];
    gboolean is_shown = FALSE;

    for (;
         index < changes->len && ((const Change *) changes->pdata[index])->beside == first->beside;
         index++)
    {
        const Change *change = changes->pdata[index];

        if (g_str_equal(change->action, "after") && !is_shown)
            add_context(hunk, change);
        is_shown |= !g_str_equal(change->action, "before");
        add_change(hunk, change);
    }
    if (!is_shown)
        add_context(hunk, first);
    return index;
}

static char *
place_of(const char *source, const Change *change)
{
    char *file = change->session != NULL ? fix_diff_file_tag(change->beside) : NULL;

    if (file != NULL)
        return file;
    if (change->beside == NULL)
        return g_strdup(source);
    if (change->session == NULL && g_str_equal(change->action, "after"))
        return g_strdup_printf("%s:%d (after the set-up)", source, change->line);
    return g_strdup_printf("%s:%d (%s)", source, change->line,
                           change->session != NULL ? change->session : "set-up");
}

static void
hunk_clear(gpointer data)
{
    g_string_free(((Hunk *) data)->lines, TRUE);
    g_ptr_array_unref(((Hunk *) data)->places);
}

static void
write_hunk(Page *page, int column, const Hunk *hunk)
{
    g_autofree char *places = names_join(hunk->places, ", ");
    g_auto(GStrv) lines = g_strsplit(hunk->lines->str, "\n", -1);

    page_say(page, column, 3, INK_FAINT, "@@ %s", places);
    for (char **line = lines; *line != NULL && **line != '\0'; line++)
    {
        Ink ink = **line == '+' ? INK_GOOD : **line == '-' ? INK_BAD : INK_PLAIN;

        page_put(page, column, ink, (char[]){**line, '\0'});
        page_put_wrapped(page, column + 2, 2, ink, *line + 1, TRUE);
    }
}

void
fix_diff_write(Page *page, int column, const char *source, const GPtrArray *changes,
               gboolean verbose)
{
    g_autoptr(GArray) hunks = g_array_new(FALSE, FALSE, sizeof(Hunk));

    g_array_set_clear_func(hunks, hunk_clear);
    for (guint i = 0; i < changes->len;)
    {
        Hunk hunk = {g_string_new(NULL), g_ptr_array_new_with_free_func(g_free), verbose};
        g_autofree char *place = place_of(source, changes->pdata[i]);
        GPtrArray *places = hunk.places;

        i = fill_hunk(&hunk, changes, i);
        array_foreach(const Hunk, other, hunks)
            places = g_string_equal(other->lines, hunk.lines) ? other->places : places;
        if (!has_line(places, place))
            g_ptr_array_add(places, g_steal_pointer(&place));
        if (places == hunk.places)
            g_array_append_val(hunks, hunk);
        else
            hunk_clear(&hunk);
    }
    array_foreach(const Hunk, hunk, hunks)
        write_hunk(page, column, hunk);
}
