#include "race/occasional.h"

#include "containers.h"
#include "race/runs.h"

static gboolean
has_like(const Play *play, const Entry *read, int side)
{
    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry->side == side && entry->shape == read->shape)
            return TRUE;
    return FALSE;
}

/* Unlike one that warms the application up, or names a new cursor. */
static gboolean
comes_again(const Entry *read, const Run *run, const GPtrArray *runs)
{
    ptr_array_foreach(const Run, other, runs)
        if (other != run && (has_like(&other->play, read, 0) || has_like(&other->play, read, 1)))
            return TRUE;
    return FALSE;
}

/* Two runs of an overlapping order may have parted for other reasons. */
static gboolean
is_missing_from_a_repeat(const Entry *read, const Run *run, const GPtrArray *runs)
{
    ptr_array_foreach(const Run, other, runs)
        if (other->order == run->order && other != run && other->play.trouble == NULL &&
            !has_like(&other->play, read, read->side))
            return TRUE;
    return FALSE;
}

static gboolean
is_written_by(gpointer shape, gpointer tables, gpointer play)
{
    ptr_array_foreach(const Entry, entry, ((const Play *) play)->entries)
        if (entry_is_write(entry) &&
            (KEY(entry->shape) == shape || tables_meet(entry->written, tables)))
            return TRUE;
    return FALSE;
}

static gsize
sum_shapes(GHashTable *reads)
{
    g_autoptr(GList) shapes = g_hash_table_get_keys(reads);
    gsize sum = 0;

    for (const GList *link = shapes; link != NULL; link = link->next)
        sum += GPOINTER_TO_SIZE(link->data);
    return sum;
}

GHashTable *
occasional_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) g_strfreev);
}

static void
add_read(gpointer shape, gpointer tables, gpointer reads)
{
    g_hash_table_insert(reads, shape, g_strdupv(tables));
}

/* One that is occasional in another pair may be a regular step of this one. */
gboolean
occasional_find(GHashTable *reads, GHashTable *known, const GPtrArray *runs)
{
    g_autoptr(GHashTable) irregular = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) serial = g_ptr_array_new();
    gsize before = sum_shapes(reads);

    ptr_array_foreach(const Run, run, runs)
        ptr_array_foreach(Entry, entry, run->play.entries)
        {
            if (run->order >= RACE_SIDES || entry->side == NO_SIDE || entry->read[0] == NULL)
                continue;
            g_ptr_array_add(serial, entry);
            if (!is_missing_from_a_repeat(entry, run, runs))
                continue;
            g_hash_table_add(irregular, KEY(entry->shape));
            if (comes_again(entry, run, runs))
                add_read(KEY(entry->shape), entry->read, known);
        }
    g_hash_table_foreach(known, add_read, reads);
    ptr_array_foreach(const Entry, entry, serial)
        if (!g_hash_table_contains(irregular, KEY(entry->shape)))
            g_hash_table_remove(reads, KEY(entry->shape));
    ptr_array_foreach(Run, run, runs)
        g_hash_table_foreach_remove(reads, is_written_by, &run->play);
    return sum_shapes(reads) != before;
}

gboolean
occasional_is_in(GHashTable *reads, const Play *play)
{
    ptr_array_foreach(const Entry, entry, play->entries)
        if (g_hash_table_contains(reads, KEY(entry->shape)))
            return TRUE;
    return FALSE;
}

gboolean
occasional_is_felt(GHashTable *reads, const Play *play)
{
    return g_hash_table_find(reads, is_written_by, (gpointer) play) != NULL;
}
