/* The file is read at each use, since another workbench may have the same store. */
#include "assistant/settings.h"

#include <string.h>

#include "assistant/files.h"

#define FILE_NAME "assistant"
#define MAX_KEPT 20
#define MAX_KEY_BYTES 8192
#define DEFAULT_TIMEOUT 180
#define SAMPLING "temperature", "top_p", "max_tokens"
#define MEMBERS NAMES("url", "model", SAMPLING, "extra", "timeout")

/* Is held from reading the file to writing it. */
static GMutex changing;

static const struct
{
    const char *name;
    double least;
    double most;
} ranges[] = {
    {"temperature", 0, 2}, {"top_p", 0, 1}, {"max_tokens", 1, 10000000}, {"timeout", 1, 3600}};

/* The settings are newest first.  If "on", the first are in use. */
static json_t *
read_file(const Store *store, GError **error)
{
    return files_read(store, FILE_NAME, json_pack("{s:b, s:[], s:{}}", "on", 0, "settings", "keys"),
                      error);
}

static const char *
key_for(const json_t *file, const char *url)
{
    return member_text(json_object_get(file, "keys"), url);
}

static json_t *
describe(const json_t *file)
{
    json_t *list = json_array();

    json_foreach(settings, json_object_get(file, "settings"))
        json_array_append_new(list,
                              json_pack("{s:o, s:b}", "settings",
                                        members_copy(json_object(), settings, MEMBERS), "has_key",
                                        key_for(file, member_text(settings, "url")) != NULL));
    return json_pack("{s:b, s:o}", "on", member_is_true(file, "on"), "kept", list);
}

/* Drops the keys that no settings need, and returns the description. */
static json_t *
write_file(Workspace *workspace, json_t *file, GError **error)
{
    json_t *needed = json_object();

    json_foreach(settings, json_object_get(file, "settings"))
        members_copy(needed, json_object_get(file, "keys"), NAMES(member_text(settings, "url")));
    json_object_set_new(file, "keys", needed);
    if (!files_write(workspace->store, FILE_NAME, file, error))
        return NULL;
    workspace_announce(workspace, TOPIC_ASSISTANT);
    return describe(file);
}

/* A new object. */
static json_t *
parse_extra(const json_t *settings, GError **error)
{
    const char *text = member_text(settings, "extra");
    json_error_t flaw = {0};
    g_autoptr(json_t) extra =
        text != NULL ? json_loads(text, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &flaw)
                     : json_object();

    if (extra == NULL)
        return status_fail_null(error, STATUS_BAD_INPUT, "extra JSON, line %d: %s", flaw.line,
                                flaw.text);
    if (!json_is_object(extra))
        return status_fail_null(error, STATUS_BAD_INPUT, "the extra JSON must be an object");
    for (const char *const *name = NAMES("model", "messages", "tools", "stream"); *name; name++)
        if (json_object_get(extra, *name) != NULL)
            return status_fail_null(error, STATUS_BAD_INPUT, "the extra JSON cannot set \"%s\"",
                                    *name);
    return g_steal_pointer(&extra);
}

/* All but the key is shown on the page. */
static gboolean
check_settings(const json_t *settings, const Endpoint *endpoint, GError **error)
{
    for (const char *const *name = NAMES("url", "model", "extra"); *name != NULL; name++)
    {
        const char *text = member_text(settings, *name) ?: "";
        g_autoptr(json_t) shown = endpoint_censor(endpoint, text, FALSE);

        if (!g_str_equal(json_string_value(shown), text))
            return status_fail(error, STATUS_BAD_INPUT,
                               "\"%s\" holds the key, which belongs only in its own field", *name);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(ranges); i++)
    {
        const json_t *value = json_object_get(settings, ranges[i].name);
        double number = json_number_value(value);

        if (value != NULL && (number < ranges[i].least || number > ranges[i].most))
            return status_fail(error, STATUS_BAD_INPUT, "\"%s\" must be from %.0f to %.0f",
                               ranges[i].name, ranges[i].least, ranges[i].most);
    }

    g_autoptr(json_t) extra = parse_extra(settings, error);

    return extra != NULL && (!member_equals(settings, "model", "") ||
                             status_fail(error, STATUS_BAD_INPUT, "choose a model"));
}

/* The key is the one that is given, or else the one that is kept for that URL. */
static gboolean
find_endpoint(const json_t *file, const json_t *given, Endpoint *endpoint, GError **error)
{
    const char *url = member_text(given, "url");
    const char *key = member_text(given, "key");

    endpoint->timeout = member_number(given, "timeout") ?: DEFAULT_TIMEOUT;
    if ((endpoint->url = endpoint_url(url != NULL ? url : "", error)) == NULL)
        return FALSE;
    key = key != NULL ? key : key_for(file, endpoint->url);

    g_autofree char *trimmed = g_strstrip(g_strdup(key != NULL ? key : ""));

    for (const char *each = trimmed; *each != '\0'; each++)
        if (!g_ascii_isgraph(*each) || each - trimmed >= MAX_KEY_BYTES)
            return status_fail(error, STATUS_BAD_INPUT,
                               "a key is one word of at most %d ASCII characters", MAX_KEY_BYTES);
    endpoint->key = trimmed[0] != '\0' ? g_steal_pointer(&trimmed) : NULL;
    return TRUE;
}

json_t *
settings_load(const Store *store, Endpoint *endpoint, GError **error)
{
    g_autoptr(json_t) file = read_file(store, error);
    const json_t *settings = json_array_get(json_object_get(file, "settings"), 0);

    if (file != NULL && !member_is_true(file, "on"))
        return status_fail_null(error, STATUS_BAD_INPUT,
                                "the assistant is off; give it an endpoint in its settings");
    if (file == NULL || !find_endpoint(file, settings, endpoint, error))
        return NULL;

    json_t *request = parse_extra(settings, error);

    return request != NULL ? members_copy(request, settings, NAMES("model", SAMPLING)) : NULL;
}

static json_t *
api_settings(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) file = read_file(workspace->store, error);

    return file != NULL ? describe(file) : NULL;
}

static API_HANDLER(api_models)
{
    g_autoptr(json_t) file = read_file(workspace->store, error);
    g_auto(Endpoint) endpoint = {0};

    if (file == NULL || !find_endpoint(file, arguments, &endpoint, error))
        return NULL;
    return json_pack("{s:o}", "models", endpoint_models(&endpoint, error));
}

static API_HANDLER(api_configure)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&changing);
    g_autoptr(json_t) file = read_file(workspace->store, error);
    g_auto(Endpoint) endpoint = {0};

    if (file == NULL || !find_endpoint(file, arguments, &endpoint, error) ||
        !check_settings(arguments, &endpoint, error))
        return NULL;

    json_t *settings = members_copy(json_object(), arguments, MEMBERS);
    json_t *kept = json_pack("[o]", settings);

    json_object_set_new(settings, "url", json_string(endpoint.url));
    json_foreach(earlier, json_object_get(file, "settings"))
        if (!json_equal(earlier, settings) && json_array_size(kept) < MAX_KEPT)
            json_array_append(kept, earlier);
    json_object_set_new(json_object_get(file, "keys"), endpoint.url, json_pack("s?", endpoint.key));
    json_object_update_new(file, json_pack("{s:b, s:o}", "on", 1, "settings", kept));
    return write_file(workspace, file, error);
}

static json_t *
api_off(Workspace *workspace, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&changing);
    g_autoptr(json_t) file = read_file(workspace->store, error);

    json_object_set_new(file, "on", json_false());
    return file != NULL ? write_file(workspace, file, error) : NULL;
}

/* If those were in use, no others take their place unasked. */
static API_HANDLER(api_forget)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&changing);
    g_autofree char *url = endpoint_url(member_text(arguments, "url"), error);
    g_autoptr(json_t) file = url != NULL ? read_file(workspace->store, error) : NULL;

    if (file == NULL)
        return NULL;

    json_t *kept = json_array();

    json_foreach(settings, json_object_get(file, "settings"))
        if (!member_equals(settings, "url", url))
            json_array_append(kept, settings);
        else if (settings_index == 0)
            json_object_set_new(file, "on", json_false());
    json_object_set_new(file, "settings", kept);
    return write_file(workspace, file, error);
}

/* clang-format off */
#define URL {"url", JSON_STRING, TRUE, "An OpenAI-compatible base URL"}
#define KEY {"key", JSON_STRING, FALSE, "Its key, or \"\" for none; by default the one kept for that URL"}

const ApiOperation settings_operations[] = {
    {"assistant_settings", "Give the settings in use and the earlier ones, without their keys",
     NO_ARGUMENTS, FALSE, api_settings},
    {"assistant_models", "List an endpoint's models", ARGUMENTS(URL, KEY), FALSE, api_models},
    {"assistant_configure", "Turn the assistant on with these settings",
     ARGUMENTS(URL, KEY, {"model", JSON_STRING, TRUE, "One of the endpoint's models"},
               {"temperature", JSON_REAL, FALSE, "Sent with each request"},
               {"top_p", JSON_REAL, FALSE, "Sent with each request"},
               {"max_tokens", JSON_INTEGER, FALSE, "Sent with each request"},
               {"extra", JSON_STRING, FALSE, "The text of an object, whose members are sent too"},
               {"timeout", JSON_INTEGER, FALSE, "Seconds of silence after which to give up"}),
     FALSE, api_configure},
    {"assistant_off", "Turn the assistant off, and keep its settings", NO_ARGUMENTS, FALSE, api_off},
    {"assistant_forget", "Forget a base URL's key, and all settings that have that URL",
     ARGUMENTS(URL), FALSE, api_forget},
    {0}};
/* clang-format on */
