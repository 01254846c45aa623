#include "assistant/key.h"

#include <string.h>

#define HIDDEN "[key]"
#define SHORTEST_SECRET 8

gboolean
key_is_secret(const char *key)
{
    return key != NULL && strlen(key) >= SHORTEST_SECRET;
}

/* Past the character as an escape, or NULL.  At the end of the text, a start of one will do. */
static const char *
skip_escape(const char *text, char character)
{
    char escapes[3][sizeof "\\u0000"];

    if (*text != '\\' && *text != '%')
        return NULL;
    g_snprintf(escapes[0], sizeof escapes[0], "\\u%04x", character);
    g_snprintf(escapes[1], sizeof escapes[1], "%%%02x", character);
    g_snprintf(escapes[2], sizeof escapes[2], "\\%c", character);
    for (gsize i = 0; i < G_N_ELEMENTS(escapes); i++)
    {
        gsize length = strnlen(text, strlen(escapes[i]));

        if (g_ascii_strncasecmp(text, escapes[i], length) == 0)
            return text + length;
    }
    return NULL;
}

/* Past as much of the key as the text starts with.  Moves *key past that too. */
static const char *
skip_key(const char *text, const char **key, gboolean escaped)
{
    for (const char *next; **key != '\0'; text = next, ++*key)
    {
        next = escaped ? skip_escape(text, **key) : NULL;
        if (next == NULL && *text != **key)
            break;
        next = next != NULL ? next : text + 1;
    }
    return text;
}

char *
key_hide(const char *key, const char *text, gboolean growing)
{
    if (key == NULL)
        return g_strdup(text);

    GString *out = g_string_new(NULL);
    gboolean secret = key_is_secret(key);

    for (const char *at = text; *at != '\0';)
    {
        const char *rest = key;
        const char *end = skip_key(at, &rest, FALSE);

        if (*rest != '\0' && *end != '\0')
        {
            rest = key;
            end = skip_key(at, &rest, TRUE);
        }

        gboolean is_word = (at == text || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(*end);

        if (*rest == '\0' && (secret || is_word))
        {
            g_string_append(out, HIDDEN);
            at = end;
        }
        else if (growing && *end == '\0')
            break;
        else
            g_string_append_c(out, *at++);
    }
    return g_string_free(out, FALSE);
}
