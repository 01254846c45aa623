#include "engine/postgres/wire.h"

#include <string.h>

#define MAX_BYTES 65536

struct Wire
{
    FILE *file;
    GString *text;
    gboolean cut;
};

static ssize_t
keep_bytes(void *data, const char *bytes, size_t size)
{
    Wire *wire = data;
    gsize room = MAX_BYTES - wire->text->len;

    g_string_append_len(wire->text, bytes, (gssize) MIN(size, room));
    wire->cut |= size > room;
    return (ssize_t) size;
}

Wire *
wire_new(void)
{
    Wire *wire = g_new0(Wire, 1);

    wire->text = g_string_new(NULL);
    wire->file = fopencookie(wire, "w", (cookie_io_functions_t){.write = keep_bytes});
    return wire;
}

void
wire_free(Wire *wire)
{
    (void) fclose(wire->file);
    g_string_free(wire->text, TRUE);
    g_free(wire);
}

FILE *
wire_file(const Wire *wire)
{
    return wire->file;
}

/*
 * The LOG notices are those that the runner asks for, to learn of waits.  They
 * hold pids and xids, as do the detail and context of a deadlock's error.
 */
GPtrArray *
wire_messages(const Wire *wire)
{
    (void) fflush(wire->file);

    GPtrArray *messages = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = g_strchomp(g_utf8_make_valid(wire->text->str, -1));
    g_auto(GStrv) lines = g_regex_split_simple("\n(?=[FB]\t\\w+\t\\w)", text, 0, 0);

    for (char **line = lines; *line != NULL; line++)
    {
        char *detail = strstr(*line, "\tErrorResponse\t") && strstr(*line, " C \"40")
                           ? strstr(*line, "\" D \"")
                           : NULL;

        if (detail != NULL)
            g_ptr_array_add(messages, g_strdup_printf("%.*s\" ...", (int) (detail - *line), *line));
        else if (!g_str_has_prefix(*line, "B\tNN\tNoticeResponse\t S \"LOG\""))
            g_ptr_array_add(messages, g_strdup(*line));
    }
    if (wire->cut)
        g_ptr_array_add(messages, g_strdup("..."));
    return messages;
}
