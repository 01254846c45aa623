#include "run/glances.h"

static void
glance_free(gpointer data)
{
    Glance *glance = data;

    g_clear_pointer(&glance->tables, g_ptr_array_unref);
    g_free(glance);
}

/* Only a spec lets a step run on meanwhile, and that step might trip over the reader's lock. */
static gboolean
is_at_rest(const Sessions *sessions)
{
    for (guint i = 0; i < sessions->count; i++)
        if (sessions->connections[i]->busy && sessions->blockers[i] == 0 &&
            sessions->connections[i]->paused.kind == 0)
            return FALSE;
    return TRUE;
}

void
glances_add(Trace *trace, const Sessions *sessions, Connection *reader)
{
    Glance glance = {trace->events->len, NULL};

    if (trace->glances == NULL)
        trace->glances = g_ptr_array_new_with_free_func(glance_free);
    if (!is_at_rest(sessions))
        g_clear_pointer(&trace->glance_mark, g_free);
    else if (!sessions->scratch->engine->owner->glance(reader, GLANCE_MAX_ROWS, &trace->glance_mark,
                                                       &glance.tables))
        return;
    g_ptr_array_add(trace->glances, g_memdup2(&glance, sizeof glance));
}
