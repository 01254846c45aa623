#include "replay/colouring.h"

#include <string.h>

#include "containers.h"
#include "engine/reply.h"

/* One that has values. */
typedef struct Row
{
    guint64 digest; /* of the rest of it */
    guint end;      /* of its values in Colouring.uses */
} Row;

Colouring
colouring_new(void)
{
    return (Colouring){g_hash_table_new(NULL, NULL), g_ptr_array_new_with_free_func(g_free),
                       g_ptr_array_new(), g_array_new(FALSE, FALSE, sizeof(Row))};
}

void
colouring_clear(Colouring *colouring)
{
    g_hash_table_unref(colouring->known);
    g_ptr_array_unref(colouring->values);
    g_ptr_array_unref(colouring->uses);
    g_array_unref(colouring->rows);
}

Coloured *
colouring_add(Colouring *colouring, NewKind kind, guint64 source, const char *text,
              gboolean stands_alone)
{
    gpointer key = GSIZE_TO_POINTER(digest_text(source, text));
    Coloured *value = stands_alone ? NULL : g_hash_table_lookup(colouring->known, key);

    if (value == NULL)
    {
        value = g_malloc(sizeof(Coloured) + strlen(text) + 1);
        *value = (Coloured){kind, .colour = digest_mix(kind, source)};
        g_stpcpy(value->text, text);
        g_ptr_array_add(colouring->values, value);
        g_hash_table_insert(colouring->known, key, value);
    }
    g_ptr_array_add(colouring->uses, value);
    return value;
}

void
colouring_end_row(Colouring *colouring, guint64 digest)
{
    GArray *rows = colouring->rows;

    if (colouring->uses->len > (rows->len > 0 ? g_array_index(rows, Row, rows->len - 1).end : 0))
        g_array_append_vals(rows, &(Row){digest, colouring->uses->len}, 1);
}

/* Digests the rows with each value's rank in its stead; or with its colour, adding to its sum. */
static guint64
digest_rows(const Colouring *colouring, gboolean by_rank)
{
    Coloured **uses = (Coloured **) colouring->uses->pdata;
    guint64 all = 0;

    for (guint i = 0, start = 0; i < colouring->rows->len; i++)
    {
        const Row *row = &g_array_index(colouring->rows, Row, i);
        guint64 digest = row->digest;

        for (guint j = start; j < row->end; j++)
            digest = digest_mix(digest, by_rank ? uses[j]->rank : uses[j]->colour);
        for (guint j = start; !by_rank && j < row->end; j++)
            uses[j]->sum += digest_mix(digest, j - start);
        all += digest;
        start = row->end;
    }
    return all;
}

/* The sort is stable, which leaves other values as they were met. */
static int
compare_values(gconstpointer a, gconstpointer b)
{
    const Coloured *left = *(Coloured *const *) a;
    const Coloured *right = *(Coloured *const *) b;

    if (left->colour != right->colour)
        return left->colour < right->colour ? -1 : 1;
    return left->kind == NEW_TIME ? strcmp(left->text, right->text) : 0;
}

guint
colouring_refine(Colouring *colouring, guint64 *digest)
{
    guint colours = 0;

    *digest = digest_rows(colouring, FALSE);
    ptr_array_foreach(Coloured, value, colouring->values)
    {
        value->colour = digest_mix(value->colour, value->sum);
        value->sum = 0;
    }
    g_ptr_array_sort(colouring->values, compare_values);

    Coloured **values = (Coloured **) colouring->values->pdata;

    for (guint i = 0; i < colouring->values->len; i++)
    {
        values[i]->rank = i;
        colours += i == 0 || values[i]->colour != values[i - 1]->colour;
    }
    return colours;
}

/*
 * Where nothing tells some values apart, it cannot matter which is taken first, and others
 * follow from that.  There are not enough rounds to take a great many one by one.
 */
void
colouring_split_tie(Colouring *colouring)
{
    Coloured **values = (Coloured **) colouring->values->pdata;
    guint best = 0;
    guint size = 0;

    for (guint start = 0, end = 0; start < colouring->values->len; start = end)
    {
        while (end < colouring->values->len && values[end]->colour == values[start]->colour)
            end++;
        if (end - start > 1 && (size == 0 || end - start < size))
        {
            best = start;
            size = end - start;
        }
    }
    for (guint i = 0; i < (size > COLOURING_MAX_ROUNDS / 4 ? size : MIN(size, 1)); i++)
        values[best + i]->colour = digest_mix(values[best + i]->colour, i);
}

guint64
colouring_digest_ranks(const Colouring *colouring)
{
    return digest_rows(colouring, TRUE);
}
