#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>

#include "engine/reply.h"

static PGresult *
rebuild(const Result *result)
{
    PGresult *answer = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);
    int width = (int) result->columns->len;
    g_autofree PGresAttDesc *columns = g_new0(PGresAttDesc, width);

    for (int column = 0; column < width; column++)
        columns[column].name = result->columns->pdata[column];

    gboolean ok = PQsetResultAttrs(answer, width, columns);

    for (guint row = 0; row < result->rows->len; row++)
    {
        for (int column = 0; column < width; column++)
        {
            char *value = (char *) result_value(result, row, column);

            ok &= PQsetvalue(answer, (int) row, column, value, value ? (int) strlen(value) : -1);
        }
    }
    if (!ok)
        g_error("out of memory");
    return answer;
}

void
result_append_aligned(GString *text, const Result *result)
{
    if (result->columns->len == 0)
        return;

    PGresult *answer = rebuild(result);
    char *table = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&table, &length);

    if (stream != NULL)
        PQprint(stream, answer, &(PQprintOpt){.header = 1, .align = 1, .fieldSep = "|"});
    if (stream == NULL || fclose(stream) != 0)
        g_error("out of memory");
    g_string_append_len(text, table, (gssize) length);
    free(table);
    PQclear(answer);
}
