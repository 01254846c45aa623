#include "containers.h"

const char *
member_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

json_int_t
member_number(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

gboolean
member_is_true(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

gboolean
member_equals(const json_t *object, const char *name, const char *text)
{
    return g_strcmp0(member_text(object, name), text) == 0;
}

char *
member_join(const json_t *object, const char *name)
{
    GString *list = g_string_new(NULL);

    json_foreach(item, json_object_get(object, name))
        g_string_append_printf(list, "%s%s", item_index > 0 ? ", " : "", json_string_value(item));
    return g_string_free(list, FALSE);
}

json_t *
members_copy(json_t *to, const json_t *from, const char *const *names)
{
    for (; *names != NULL; names++)
        json_object_set(to, *names, json_object_get(from, *names));
    return to;
}
