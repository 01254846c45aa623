#include "scenario/ties.h"

#include <string.h>

#include "containers.h"
#include "scenario/bind.h"

typedef struct Flow
{
    GPtrArray *variables; /* Value: those that a step has set so far */
    GHashTable *origins;  /* for each, the earliest position whose value it may hold */
    guint *held_until;    /* for each position, the last that uses a value from it */
} Flow;

static void
note_uses(Flow *flow, guint position, const char *sql, const GPtrArray *arguments)
{
    g_autoptr(Bound) bound =
        sql != NULL && strchr(sql, ':') != NULL ? bind_sql(sql, arguments, flow->variables) : NULL;

    for (guint i = 0; bound != NULL && i < bound->used->len; i++)
    {
        const char *name = ((const Value *) bound->used->pdata[i])->name;

        if (values_find(arguments, name) == NULL)
            flow->held_until[GPOINTER_TO_UINT(g_hash_table_lookup(flow->origins, name))] = position;
    }
}

/* A step with a condition may be skipped, and leave the variable as it was. */
static void
note_assignment(Flow *flow, guint position, const Step *step, const char *name)
{
    const Value *known = values_find(flow->variables, name);

    if (known == NULL)
        values_add(flow->variables, name, NULL, TYPE_UNKNOWN);
    if (known == NULL || step->when.text == NULL)
        g_hash_table_insert(flow->origins, known != NULL ? known->name : (char *) name,
                            GUINT_TO_POINTER(position));
}

gboolean *
ties_find(const Scenario *scenario, guint session)
{
    g_autoptr(GPtrArray) variables = values_new();
    g_autoptr(GHashTable) origins = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree guint *held_until = g_new0(guint, scenario->steps->len);
    Flow flow = {variables, origins, held_until};
    guint count = 0;

    ptr_array_foreach(const Step, step, scenario->steps)
    {
        if (step->session != session)
            continue;
        note_uses(&flow, count, step->when.text, NULL);
        note_uses(&flow, count, step->sql.text, step->arguments);
        note_assignment(&flow, count, step, VARIABLE_ROW_COUNT);
        note_assignment(&flow, count, step, VARIABLE_SQLSTATE);
        for (char **name = step->into; name != NULL && *name != NULL; name++)
            note_assignment(&flow, count, step, *name);
        count++;
    }

    gboolean *ties = g_new0(gboolean, count + 1);

    for (guint position = 1, reach = 0; position < count; position++)
    {
        reach = MAX(reach, held_until[position - 1]);
        ties[position] = position <= reach;
    }
    return ties;
}
