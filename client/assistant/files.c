#include "assistant/files.h"

#include <string.h>

#include "status.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static char *
path_of(const Store *store, const char *name)
{
    return g_strconcat(store_path(store), "-", name, ".json", NULL);
}

json_t *
files_read(const Store *store, const char *name, json_t *empty, GError **error)
{
    g_autoptr(json_t) model = empty;
    g_autofree char *path = path_of(store, name);
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;

    if (!g_file_get_contents(path, &text, NULL, &cause))
        return g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT)
                   ? g_steal_pointer(&model)
                   : status_fail_null(error, STATUS_BAD_INPUT, "%s", cause->message);

    json_error_t flaw;
    gsize start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    g_autoptr(json_t) object = json_loads(text + start, 0, &flaw);
    const char *member;
    json_t *example;

    /* The parser's own message quotes the text, which may be a key. */
    if (object == NULL)
        return status_fail_null(error, STATUS_BAD_INPUT,
                                "%s:%d: this is not JSON; mend the file, or remove it", path,
                                flaw.line);
    json_object_foreach(model, member, example)
    {
        const json_t *value = json_object_get(object, member);

        if (value == NULL || (json_typeof(value) != json_typeof(example) &&
                              !(json_is_boolean(value) && json_is_boolean(example))))
            return status_fail_null(
                error, STATUS_BAD_INPUT,
                "%s: \"%s\" is missing or of the wrong type; mend the file, or remove it", path,
                member);
    }
    return g_steal_pointer(&object);
}

gboolean
files_write(const Store *store, const char *name, const json_t *object, GError **error)
{
    g_autofree char *path = path_of(store, name);
    g_autofree char *text = json_dumps(object, JSON_INDENT(1));
    g_autoptr(GError) cause = NULL;

    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &cause) ||
           status_fail(error, STATUS_NO_VERDICT, "%s", cause->message);
}
