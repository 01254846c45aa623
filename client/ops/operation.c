#include "ops/operation.h"

const ApiOperation *
api_find_in(const ApiOperation *table, const char *name)
{
    for (; table->name != NULL; table++)
        if (g_str_equal(table->name, name))
            return table;
    return NULL;
}

static gboolean
has_type(const json_t *value, json_type type)
{
    return type == JSON_TRUE   ? json_is_boolean(value)
           : type == JSON_REAL ? json_is_number(value)
                               : json_typeof(value) == type;
}

const char *
api_type_name(json_type type)
{
    static const char *const names[] = {[JSON_STRING] = "string",
                                        [JSON_INTEGER] = "integer",
                                        [JSON_REAL] = "number",
                                        [JSON_ARRAY] = "array",
                                        [JSON_TRUE] = "boolean"};

    return names[type];
}

json_t *
api_check_arguments(const char *name, const ApiArgument *wanted, json_t *arguments, GError **error)
{
    g_autoptr(json_t) checked = json_object();
    g_autoptr(json_t) unknown = json_copy(arguments);

    for (const ApiArgument *argument = wanted; argument->name != NULL; argument++)
    {
        json_t *value = json_object_get(arguments, argument->name);

        json_object_del(unknown, argument->name);
        if ((value == NULL || json_is_null(value)) && !argument->required)
            continue;
        if (value == NULL || !has_type(value, argument->type))
            return status_fail_null(error, STATUS_BAD_INPUT, "%s needs \"%s\" as a JSON %s", name,
                                    argument->name, api_type_name(argument->type));
        json_object_set(checked, argument->name, value);
    }
    if (json_object_size(unknown) == 0)
        return g_steal_pointer(&checked);
    return status_fail_null(error, STATUS_BAD_INPUT, "%s has no argument \"%s\"", name,
                            json_object_iter_key(json_object_iter(unknown)));
}
