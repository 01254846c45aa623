/*
 * libpq's trace of a message and its reply, kept in memory.
 */
#include <string.h>
#include "common/protocol.h"

#include "engine/postgres/connection_private.h"

#define MAX_BYTES 65536

/* One byte past the limit shows that it was cut. */
static ssize_t
keep_bytes(void *data, const char *bytes, size_t size)
{
    GString *text = data;

    g_string_append_len(text, bytes, (gssize) MIN(size, MAX_BYTES + 1 - text->len));
    return (ssize_t) size;
}

void
wire_begin(PgConnection *connection)
{
    connection->wire = g_string_new(NULL);
    connection->wire_file =
        fopencookie(connection->wire, "w", (cookie_io_functions_t){.write = keep_bytes});
    PQtrace(connection->pq, connection->wire_file);
    PQsetTraceFlags(connection->pq, PQTRACE_SUPPRESS_TIMESTAMPS | PQTRACE_REGRESS_MODE);
}

/*
 * The LOG notices are those that the runner asks for, to learn of waits.  They
 * hold pids and xids, as do the detail and context of a deadlock's error.  The
 * extension's notices of effects are isolate's own too.
 */
void
wire_end(PgConnection *connection)
{
    if (connection->wire == NULL)
        return;
    PQuntrace(connection->pq);
    (void) fclose(connection->wire_file);

    g_autoptr(GString) wire = g_steal_pointer(&connection->wire);
    GPtrArray *messages = connection->base.protocol = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text =
        g_strchomp(g_utf8_make_valid(wire->str, (gssize) MIN(wire->len, MAX_BYTES)));
    g_auto(GStrv) lines = g_regex_split_simple("\n(?=[FB]\t\\w+\t\\w)", text, 0, 0);

    for (char **line = lines; *line != NULL; line++)
    {
        char *detail = strstr(*line, "\tErrorResponse\t") && strstr(*line, " C \"40")
                           ? strstr(*line, "\" D \"")
                           : NULL;

        if (detail != NULL)
            g_ptr_array_add(messages, g_strdup_printf("%.*s\" ...", (int) (detail - *line), *line));
        else if (!g_str_has_prefix(*line, "B\tNN\tNoticeResponse\t S \"LOG\"") &&
                 !(g_str_has_prefix(*line, "B\tNN\tNoticeResponse") &&
                   strstr(*line, " M \"" EFFECTS_NOTICE)))
            g_ptr_array_add(messages, g_strdup(*line));
    }
    if (wire->len > MAX_BYTES)
        g_ptr_array_add(messages, g_strdup("..."));
}
