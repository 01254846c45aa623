#include "engine/mysql/globals.h"

#include "containers.h"

static const char *const names[] = {"innodb_deadlock_detect", "innodb_autoinc_lock_mode",
                                    "innodb_rollback_on_timeout", NULL};

/* Each takes a digit, or on and off.  With any other value it goes to the server, and fails. */
gboolean
my_globals_include(const Setting *setting)
{
    g_autofree char *name = g_ascii_strdown(setting->name, -1);
    g_autofree char *value = g_ascii_strdown(setting->value, -1);

    return g_strv_contains(names, name) &&
           g_strv_contains(g_str_has_suffix(name, "_mode")
                               ? NAMES("0", "1", "2")
                               : NAMES("0", "1", "on", "off", "true", "false"),
                           value);
}

static void
add_arguments(GString *arguments, const Profile *profile)
{
    ptr_array_foreach(const Setting, setting, profile->settings)
        if (my_globals_include(setting))
            g_string_append_printf(arguments, " --%s=%s", setting->name, setting->value);
}

char *
my_globals_arguments(const Scenario *scenario)
{
    GString *arguments = g_string_new(NULL);

    add_arguments(arguments, &scenario->common);
    for (guint i = 0; i < scenario->sessions->len; i++)
        add_arguments(arguments, &scenario->profiles[i]);
    return g_string_free(g_string_ascii_down(arguments), FALSE);
}
