#include "race/row_turns.h"

#include "containers.h"

GHashTable *
row_turns_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) g_byte_array_unref);
}

/* Copies of one statement take their rows in one order. */
static gboolean
may_deadlock(const Entry *entry, const Entry *waiter)
{
    return entry->side == 1 - waiter->side && (entry->flags & ENTRY_MANY_ROWS) &&
           entry->first_turn > 0 && entry->number < waiter->number &&
           tables_meet(entry->read, waiter->read) &&
           (!g_str_equal(entry->sql, waiter->sql) ||
            g_strcmp0(entry->parameters, waiter->parameters) != 0);
}

void
row_turns_find(GHashTable *beginnings, const Play *play)
{
    ptr_array_foreach(const Entry, waiter, play->entries)
    {
        if (!(waiter->flags & ENTRY_WAITED) || !(waiter->flags & ENTRY_MANY_ROWS))
            continue;
        ptr_array_foreach(const Entry, entry, play->entries)
            if (may_deadlock(entry, waiter))
                g_hash_table_insert(
                    beginnings,
                    GSIZE_TO_POINTER(2 * (gsize) entry->shape + (gsize) waiter->shape +
                                     entry->side),
                    g_byte_array_append(g_byte_array_new(), play->order->data, entry->first_turn));
    }
}

GByteArray *
row_turns_order(const GByteArray *beginning, guint rows)
{
    GByteArray *order =
        g_byte_array_append(g_byte_array_new(), beginning->data, beginning->len - 1);
    guint8 side = beginning->data[beginning->len - 1];

    for (guint i = 0; i < rows; i++)
        g_byte_array_append(order, &(guint8){side | ONE_ROW}, 1);
    return g_byte_array_append(order, &(guint8){1 - side}, 1);
}

gboolean
row_turns_stopped(const GByteArray *beginning, guint rows, const Play *play)
{
    guint last = beginning->len - 1 + rows;

    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry_is_raced_step(entry) && (guint) entry->first_turn == beginning->len &&
            (guint) entry->last_turn > last && (play->order->data[last - 1] & ONE_ROW))
            return TRUE;
    return FALSE;
}
