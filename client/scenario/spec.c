#include "scenario/spec.h"

Spec *
spec_new(void)
{
    Spec *spec = g_new0(Spec, 1);

    spec->permutations = g_ptr_array_new_with_free_func((GDestroyNotify) g_array_unref);
    return spec;
}

void
spec_free(Spec *spec)
{
    g_free(spec->teardown.text);
    for (guint i = 0; i < SCENARIO_MAX_SESSIONS; i++)
    {
        g_clear_pointer(&spec->session_setups[i], step_free);
        g_clear_pointer(&spec->session_teardowns[i], step_free);
    }
    g_ptr_array_unref(spec->permutations);
    g_free(spec);
}

static void
move_clear(gpointer data)
{
    g_clear_pointer(&((Move *) data)->markers, g_array_unref);
}

GArray *
permutation_new(void)
{
    GArray *moves = g_array_new(FALSE, TRUE, sizeof(Move));

    g_array_set_clear_func(moves, move_clear);
    return moves;
}
