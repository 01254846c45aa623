#include "run/identities.h"

static json_t *
log_lines(const Trace *trace)
{
    json_t *lines = json_array();

    for (guint i = 0; i < trace->steps->len; i++)
    {
        const TraceStep *step = trace->steps->pdata[i];

        for (guint j = 0; step->reply != NULL && j < step->reply->log->len; j++)
            json_array_append_new(lines, json_pack("{s:i, s:b, s:s}", "step", step->number,
                                                   "waiting", j < step->reply->log_until_wait,
                                                   "message", step->reply->log->pdata[j]));
    }
    return lines;
}

json_t *
identities_read(Scratch *scratch, const Trace *trace)
{
    g_autofree char *text =
        trace->error == NULL ? scratch->engine->observer->read_identities(scratch) : NULL;
    json_t *identities = text != NULL ? json_loads(text, 0, NULL) : NULL;

    if (identities != NULL)
        json_object_set_new(identities, "log", log_lines(trace));
    return identities;
}
