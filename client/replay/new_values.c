#include "replay/new_values.h"

#include <string.h>

/* As DateStyle's ISO (and JSON), SQL and German, and Postgres print the start of a timestamp. */
#define DATE_TEXT                                                                                  \
    "\\d{4}-\\d\\d-\\d\\d[ T]|\\d\\d[/.]\\d\\d[/.]\\d{4} "                                         \
    "|[A-Z]\\w\\w (?:\\w{3} \\d\\d|\\d\\d \\w{3}) "
#define TIME_TEXT "(?:" DATE_TEXT ")?\\d\\d:\\d\\d:\\d\\d(?:\\.\\d+)?"
#define UUID_TEXT "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
#define SHORTEST_TIME 8

static const GRegex *
pattern(void)
{
    static GRegex *regex;

    if (g_once_init_enter(&regex))
        g_once_init_leave(&regex, g_regex_new("(" TIME_TEXT ")|(" UUID_TEXT ")|(\\d+)",
                                              G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL));
    return regex;
}

char *
new_values_replace(const char *cell, guint kinds, NewValueVisitor visitor, gpointer data)
{
    if (cell == NULL || (!(kinds & NEW_NUMBER) && strlen(cell) < SHORTEST_TIME))
        return g_strdup(cell);

    GString *out = g_string_new(NULL);
    g_autoptr(GMatchInfo) match = NULL;
    guint index = 0;
    int copied = 0;

    for (g_regex_match(pattern(), cell, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
    {
        /* The count ends with the one group that matched. */
        NewKind kind = 1 << (g_match_info_get_match_count(match) - 2);
        g_autofree char *text = kinds & kind ? g_match_info_fetch(match, 0) : NULL;
        const char *other = text != NULL ? visitor(&(NewValue){kind, text, index++}, data) : NULL;
        int start;
        int end;

        if (other == NULL || !g_match_info_fetch_pos(match, 0, &start, &end))
            continue;
        g_string_append(g_string_append_len(out, cell + copied, start - copied), other);
        copied = end;
    }
    return g_string_free(g_string_append(out, cell + copied), FALSE);
}

static const char *
time_of_day(const char *time)
{
    return strchr(time, ':') - strlen("00");
}

static GTimeSpan
since_midnight(const char *time)
{
    char *end;
    GTimeSpan span = g_ascii_strtoll(time_of_day(time), &end, 10) * G_TIME_SPAN_HOUR;

    span += g_ascii_strtoll(end + 1, &end, 10) * G_TIME_SPAN_MINUTE;
    return span + (GTimeSpan) (g_ascii_strtod(end + 1, NULL) * G_TIME_SPAN_SECOND);
}

guint
new_time_precision(const char *time)
{
    const char *point = strchr(time_of_day(time), '.');

    return point != NULL ? strlen(point + 1) : 0;
}

/* The dates need no parsing: they are spelled alike, unless a midnight lies between. */
gboolean
new_time_follows(const char *first, const char *second, GTimeSpan least, GTimeSpan most)
{
    GTimeSpan gap = since_midnight(second) - since_midnight(first);

    if (ABS(gap) > G_TIME_SPAN_DAY / 2)
        gap += gap < 0 ? G_TIME_SPAN_DAY : -G_TIME_SPAN_DAY;
    else if (strncmp(first, second, time_of_day(first) - first) != 0)
        return FALSE;
    return gap >= least && gap <= most;
}
