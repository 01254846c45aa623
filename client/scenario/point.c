#include "scenario/point.h"

#include <string.h>

#include "status.h"

#define MAX_COUNT 999999999

static const struct
{
    PointKind kind;
    const char *words;
} kinds[] = {
    {POINT_BEFORE_STATEMENT, "before statement "},
    {POINT_AFTER_SNAPSHOT, "after snapshot "},
    {POINT_AFTER_STATEMENT, "after statement "},
    {POINT_AFTER_TABLE, "after table lock "},
    {POINT_BEFORE_CALL, "before call "},
    {POINT_AFTER_DRAW, "after draw "},
    {POINT_BEFORE_ROW, "before row "},
    {POINT_BEFORE_ADVISORY, "before advisory lock "},
};

gboolean
point_parse(const char *text, Point *point, GError **error)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    guint64 count;

    for (const char *c = text; *c != '\0'; c++)
        if (!g_ascii_isspace(*c) || !g_ascii_isspace(c[1]))
            g_string_append_c(plain, g_ascii_isspace(*c) ? ' ' : g_ascii_tolower(*c));
    g_strstrip(plain->str);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(plain->str, kinds[i].words) &&
            g_ascii_string_to_unsigned(plain->str + strlen(kinds[i].words), 10, 1, MAX_COUNT,
                                       &count, NULL))
        {
            *point = (Point){kinds[i].kind, (guint) count};
            return TRUE;
        }
    return status_fail(error, STATUS_BAD_INPUT,
                       "cannot pause \"%.60s\"; write \"before statement 1\", or one of these with "
                       "N from 1: \"after statement N\", \"after snapshot N\", \"before row N\", "
                       "\"before call N\", \"after draw N\", \"before advisory lock N\", "
                       "\"after table lock N\"",
                       text);
}

char *
point_describe(Point point)
{
    gsize i = 0;

    while (i + 1 < G_N_ELEMENTS(kinds) && kinds[i].kind != point.kind)
        i++;
    return g_strdup_printf("%s%u", kinds[i].words, point.count);
}

Point
point_from_name(const char *name)
{
    return (Point){*name, *name != '\0' ? (guint) g_ascii_strtoull(name + 1, NULL, 10) : 0};
}

char *
point_append_name(char *names, Point point)
{
    g_autofree char *before = names;

    return g_strdup_printf("%s%c%u", before != NULL ? before : "", point.kind, point.count);
}
