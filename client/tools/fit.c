#include "tools/fit.h"

#include <string.h>

/* A string may keep this many bytes for each item that a list may. */
#define BYTES_PER_ITEM 100

/* No object of a fixed form has as many, so only those keyed by the user's names are cut. */
#define FEWEST_MEMBERS 40

typedef struct Cut
{
    gsize items;
    GString *path;
    json_t *omitted;
} Cut;

gsize
fit_measure(const json_t *value)
{
    return json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
}

char *
fit_text(const char *text, gsize bytes)
{
    gsize length = strlen(text);

    if (length <= bytes)
        return g_strdup(text);

    gsize kept = (gsize) (g_utf8_prev_char(text + bytes + 1) - text);

    return g_strdup_printf("%.*s... [%zu more bytes]", (int) kept, text, length - kept);
}

static json_t *cut_value(Cut *cut, json_t *value);

static json_t *
cut_part(Cut *cut, const char *name, json_t *value)
{
    gsize length = cut->path->len;

    g_string_append_printf(cut->path, length > 0 ? ".%s" : "%s", name);
    value = cut_value(cut, value);
    g_string_truncate(cut->path, length);
    return value;
}

/* All the items of a list share one path, so that the note stays short. */
static void
note_loss(Cut *cut, gsize lost)
{
    json_int_t before = member_number(cut->omitted, cut->path->str);

    if (lost > 0)
        json_object_set_new(cut->omitted, cut->path->str, json_integer(before + (json_int_t) lost));
}

static json_t *
cut_array(Cut *cut, const json_t *array)
{
    json_t *copy = json_array();
    gsize length = cut->path->len;

    g_string_append(cut->path, "[]");
    for (gsize i = 0; i < MIN(json_array_size(array), cut->items); i++)
        json_array_append_new(copy, cut_value(cut, json_array_get(array, i)));
    g_string_truncate(cut->path, length);
    note_loss(cut, json_array_size(array) - json_array_size(copy));
    return copy;
}

static json_t *
cut_object(Cut *cut, json_t *object)
{
    json_t *copy = json_object();
    const char *name;
    json_t *member;

    json_object_foreach(object, name, member)
        if (json_object_size(copy) < MAX(cut->items, FEWEST_MEMBERS))
            json_object_set_new(copy, name, cut_part(cut, name, member));
    note_loss(cut, json_object_size(object) - json_object_size(copy));
    return copy;
}

static json_t *
cut_value(Cut *cut, json_t *value)
{
    if (json_is_array(value))
        return cut_array(cut, value);
    if (json_is_object(value))
        return cut_object(cut, value);
    if (!json_is_string(value))
        return json_incref(value);

    g_autofree char *text = fit_text(json_string_value(value), cut->items * BYTES_PER_ITEM);

    return json_string(text);
}

json_t *
fit_result(json_t *result)
{
    g_autoptr(GString) path = g_string_new(NULL);
    json_t *fitted = json_incref(result);

    for (gsize items = FIT_BYTES / BYTES_PER_ITEM; items > 0 && fit_measure(fitted) > FIT_BYTES;
         items = items * 2 / 3)
    {
        Cut cut = {items, path, json_object()};

        json_decref(fitted);
        fitted = cut_object(&cut, result);
        if (json_object_size(cut.omitted) > 0)
            json_object_set(fitted, "omitted", cut.omitted);
        json_decref(cut.omitted);
    }
    return fitted;
}
