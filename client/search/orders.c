#include "search/orders.h"

double
orders_estimate(const Scenario *scenario)
{
    guint placed[SCENARIO_MAX_SESSIONS] = {0};
    double count = 1;

    for (guint i = 0; i < scenario->steps->len && count < G_MAXDOUBLE / SCENARIO_MAX_STEPS; i++)
        count = count * (i + 1) / ++placed[((Step *) scenario->steps->pdata[i])->session];
    return count;
}

guint
orders_count(const Scenario *scenario)
{
    double count = orders_estimate(scenario);

    return (guint) MIN(count, G_MAXUINT);
}

GArray *
orders_first(const Scenario *scenario)
{
    GArray *moves = permutation_new();

    for (guint i = 0; i < scenario->steps->len; i++)
        g_array_append_vals(moves, &(Move){.step = scenario->steps->pdata[i]}, 1);
    return moves;
}

static int
compare_sessions(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return (int) ((const Move *) a)->step->session - (int) ((const Move *) b)->step->session;
}

/* The first move of the nearest higher session after this place, or NULL. */
static Move *
find_successor(Move *place, Move *end)
{
    Move *best = NULL;

    for (Move *move = place + 1; move < end; move++)
        if (move->step->session > place->step->session &&
            (best == NULL || move->step->session < best->step->session))
            best = move;
    return best;
}

gboolean
orders_next(GArray *moves, guint length)
{
    Move *end = &g_array_index(moves, Move, moves->len);

    for (guint i = MIN(length, moves->len); i-- > 0;)
    {
        Move *place = &g_array_index(moves, Move, i);
        Move *successor = find_successor(place, end);

        if (successor == NULL)
            continue;

        Move chosen = *successor;

        /* Shifting, and a stable sort, keep each session's steps in their order. */
        for (; successor > place; successor--)
            successor[0] = successor[-1];
        *place = chosen;
        g_qsort_with_data(place + 1, (int) (end - place - 1), sizeof(Move), compare_sessions, NULL);
        return TRUE;
    }
    return FALSE;
}
