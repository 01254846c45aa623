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
is_written_by(gpointer shape, gpointer read, gpointer play)
{
    ptr_array_foreach(const Entry, entry, ((const Play *) play)->entries)
        if (entry_is_write(entry) &&
            (KEY(entry->shape) == shape || tables_meet(entry->written, ((Entry *) read)->read)))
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

gboolean
occasional_find(GHashTable *reads, const GPtrArray *runs)
{
    gsize before = sum_shapes(reads);

    ptr_array_foreach(const Run, run, runs)
        ptr_array_foreach(Entry, entry, run->play.entries)
            if (run->order < RACE_SIDES && entry_is_raced_step(entry) && entry->read[0] != NULL &&
                is_missing_from_a_repeat(entry, run, runs) && comes_again(entry, run, runs))
                g_hash_table_insert(reads, KEY(entry->shape), entry);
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
