#include "report/page.h"

#include <string.h>

#include "sql/token.h"

#define NARROWEST 12

static const char *const escapes[] = {
    [INK_STRONG] = "\033[1m",   [INK_FAINT] = "\033[2m",  [INK_GOOD] = "\033[32m",
    [INK_WARNING] = "\033[33m", [INK_BAD] = "\033[1;31m", [INK_STRUCK] = "\033[2;9m",
};

static const struct
{
    const char *word;
    Ink ink;
} labels[] = {
    [LABEL_OK] = {"ok", INK_GOOD},
    [LABEL_FAILED] = {"FAILED", INK_BAD},
    [LABEL_INVALID] = {"INVALID", INK_BAD},
    [LABEL_UNKNOWN] = {"UNKNOWN", INK_WARNING},
    [LABEL_SKIPPED] = {"skipped", INK_WARNING},
    [LABEL_PARTIAL] = {"partial", INK_WARNING},
    [LABEL_WARNING] = {"warning", INK_WARNING},
    [LABEL_NOTE] = {"note", INK_WARNING},
    [LABEL_NONE] = {NULL, INK_PLAIN},
};

static gboolean
is_harmful(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    gboolean reorders = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);

    return reorders || type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR ||
           type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *
page_harmless(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);

    for (const char *next = valid; *next != '\0'; next = g_utf8_next_char(next))
    {
        gunichar c = g_utf8_get_char(next);

        if (c == '\t')
            g_string_append(out, "  ");
        else if (c != '\n' && is_harmful(c))
            g_string_append_printf(out, c < 0x80 ? "\\x%02X" : "\\u%04X", c);
        else
            g_string_append_unichar(out, c);
    }
    return g_string_free(out, FALSE);
}

static int
character_width(const char *character)
{
    gunichar c = g_utf8_get_char(character);

    return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

int
page_measure(const char *text)
{
    int width = 0;

    for (; *text != '\0'; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

char *
page_abridge(const char *text, int length)
{
    GString *out = g_string_new(NULL);

    for (; *text != '\0' && length > 0; text = g_utf8_next_char(text), length--)
    {
        if (*text == '\n')
            g_string_append(out, "\\n");
        else
            g_string_append_unichar(out, g_utf8_get_char(text));
    }
    return g_string_free(g_string_append(out, *text != '\0' ? "..." : ""), FALSE);
}

/* A new set of the places at which they start. */
static GHashTable *
find_clauses(const char *sql)
{
    static const char *const keywords[] = {"from",  "where",  "values",    "join",      "on",
                                           "order", "group",  "limit",     "returning", "for",
                                           "and",   "select", "isolation", "set"};
    GHashTable *starts = g_hash_table_new(NULL, NULL);

    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
        for (gsize i = 0; *token.end == ' ' && i < G_N_ELEMENTS(keywords); i++)
            if (token_is(token, keywords[i]))
                g_hash_table_add(starts, (char *) token.start);
    return starts;
}

/* How good a place a space is to end a line at.  "id = 1" and "step 4" are best kept whole. */
static int
break_merit(const char *line, const char *space, GHashTable *clauses)
{
    if (g_hash_table_contains(clauses, space + 1))
        return 3;
    if (space[1] == '=' || space[-1] == '=' ||
        (space - line >= 4 && strncmp(space - 4, "step", 4) == 0))
        return 1;
    return 2;
}

/* Where the first line ends: at the best space in its second half, or the last in its first. */
static const char *
find_break(const char *text, int width, GHashTable *clauses)
{
    const char *best = NULL;
    int best_merit = 0;
    int used = 0;

    for (const char *next = text; *next != '\0'; next = g_utf8_next_char(next))
    {
        int merit = *next != ' ' ? -1 : used < width / 2 ? 0 : break_merit(text, next, clauses);

        if (merit >= best_merit)
        {
            best = next;
            best_merit = merit;
        }
        used += character_width(next);
        if (used > width)
            return best != NULL ? best : next;
    }
    return text + strlen(text);
}

static void
wrap_line(GPtrArray *lines, const char *text, int width, int hang, GHashTable *clauses)
{
    int indent = MIN((int) strspn(text, " "), width / 3);
    int later_indent = MIN(indent + hang, width / 2);

    text += strspn(text, " ");
    do
    {
        const char *end = find_break(text, width - indent, clauses);

        g_ptr_array_add(
            lines, g_strchomp(g_strdup_printf("%*s%.*s", indent, "", (int) (end - text), text)));
        text = end + strspn(end, " ");
        indent = later_indent;
    } while (*text != '\0');
}

GPtrArray *
page_wrap(const char *text, int width, int hang, gboolean sql)
{
    g_autofree char *harmless = page_harmless(text);
    g_autoptr(GHashTable) clauses = find_clauses(sql ? harmless : "");
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

    for (char *rest = harmless; rest != NULL;)
        wrap_line(lines, strsep(&rest, "\n"), MAX(width, NARROWEST), hang, clauses);
    return lines;
}

void
page_put(Page *page, int column, Ink ink, const char *text)
{
    g_autofree char *harmless = g_strdelimit(page_harmless(text), "\n", ' ');
    gboolean inked = page->colour && ink != INK_PLAIN;

    if (*harmless == '\0' || page->text == NULL)
        return;
    g_string_append_printf(page->text, "%*s%s%s%s", MAX(column - page->column, 0), "",
                           inked ? escapes[ink] : "", harmless, inked ? "\033[0m" : "");
    page->column = MAX(column, page->column) + page_measure(harmless);
}

void
page_end_line(Page *page)
{
    if (page->text != NULL)
        g_string_append_c(page->text, '\n');
    page->column = 0;
}

void
page_put_wrapped(Page *page, int column, int hang, Ink ink, const char *text, gboolean sql)
{
    int start = MAX(column, page->column);
    g_autoptr(GPtrArray) lines = page_wrap(text, page->width - start, hang, sql);

    ptr_array_foreach(const char, line, lines)
    {
        page_put(page, start, ink, line);
        page_end_line(page);
    }
}

void
page_say(Page *page, int column, int hang, Ink ink, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    page_put_wrapped(page, column, hang, ink, text, FALSE);
}

void
page_verdict(Page *page, Label label, const char *format, ...)
{
    const char *word = labels[label].word;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (page->verdict != NULL)
    {
        g_autofree char *valid = g_utf8_make_valid(text, -1);

        json_array_append_new(page->verdict,
                              json_pack("{s:s?, s:s}", "label", word, "text", valid));
    }
    else if (word == NULL)
        page_say(page, 0, 2, INK_PLAIN, "%s", text);
    else
    {
        page_put(page, 0, labels[label].ink, word);
        page_say(page, VERDICT_COLUMN, 0, INK_PLAIN, "%s", text);
    }
}

void
page_verdict_each(Page *page, Label label, const GPtrArray *sentences)
{
    for (guint i = 0; i < sentences->len; i++)
        page_verdict(page, label, "%s", (const char *) sentences->pdata[i]);
}

const char *
plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

json_t *
page_headline(const json_t *verdict)
{
    static const Label gravest_first[] = {LABEL_INVALID, LABEL_FAILED, LABEL_UNKNOWN, LABEL_SKIPPED,
                                          LABEL_OK};

    for (gsize i = 0; i < G_N_ELEMENTS(gravest_first); i++)
        json_foreach(line, verdict)
            if (member_equals(line, "label", labels[gravest_first[i]].word))
                return line;
    return json_array_get(verdict, 0);
}
