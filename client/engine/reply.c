#include "engine/reply.h"

#include <string.h>

/* A query can return rows for as long as it is let. */
#define MAX_PACKED_BYTES (256 << 20)

Result *
result_new(void)
{
    Result *result = g_new0(Result, 1);

    result->columns = g_ptr_array_new_with_free_func(g_free);
    result->types = g_array_new(FALSE, TRUE, sizeof(guint));
    result->rows = g_ptr_array_new_with_free_func((GDestroyNotify) g_ptr_array_unref);
    return result;
}

void
result_free(Result *result)
{
    g_free(result->tag);
    g_ptr_array_unref(result->columns);
    g_array_unref(result->types);
    g_ptr_array_unref(result->rows);
    if (result->packed != NULL)
        g_string_free(result->packed, TRUE);
    g_free(result);
}

/* The finalizer of SplitMix64, so that sums of digests do not cancel. */
guint64
digest_mix(guint64 digest, guint64 value)
{
    guint64 mixed = digest * G_GUINT64_CONSTANT(0x9E3779B97F4A7C15) + value + 1;

    mixed = (mixed ^ (mixed >> 30)) * G_GUINT64_CONSTANT(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ (mixed >> 27)) * G_GUINT64_CONSTANT(0x94D049BB133111EB);
    return mixed ^ (mixed >> 31);
}

guint64
digest_text(guint64 digest, const char *text)
{
    gsize length = text != NULL ? strlen(text) : 0;

    for (gsize at = 0; at < length; at += sizeof(guint64))
    {
        guint64 word = 0;

        memcpy(&word, text + at, MIN(sizeof(word), length - at));
        digest = digest_mix(digest, word);
    }
    return digest_mix(digest, text != NULL ? length : G_MAXUINT64);
}

static guint64
row_digest(const GPtrArray *row)
{
    guint64 digest = 0;

    for (guint i = 0; i < row->len; i++)
        digest = digest_text(digest, row->pdata[i]);
    return digest;
}

void
result_add_row(Result *result, GPtrArray *row, guint limit)
{
    result->row_count++;
    if (result->rows->len < limit)
    {
        g_ptr_array_add(result->rows, row);
        return;
    }
    if (limit > 0 && result->row_count == limit + 1)
        result->packed = g_string_new(NULL);
    else if (result->packed != NULL && result->packed->len > MAX_PACKED_BYTES)
        g_string_free(g_steal_pointer(&result->packed), TRUE);

    /* A cell is a byte that says whether it is null, and if not its text. */
    for (guint i = 0; result->packed != NULL && i < row->len; i++)
    {
        g_string_append_c(result->packed, row->pdata[i] != NULL);
        if (row->pdata[i] != NULL)
            g_string_append_c(g_string_append(result->packed, row->pdata[i]), '\0');
    }
    result->digest += row_digest(row);
    g_ptr_array_unref(row);
}

const char *const *
result_next_row(RowCursor *cursor)
{
    const Result *result = cursor->result;

    if (cursor->count < result->rows->len)
        return (const char *const *) ((GPtrArray *) result->rows->pdata[cursor->count++])->pdata;
    if (result->packed == NULL || cursor->offset == result->packed->len)
        return NULL;
    if (cursor->cells == NULL)
        cursor->cells = g_new(const char *, result->columns->len);
    for (guint i = 0; i < result->columns->len; i++)
    {
        const char *cell = result->packed->str + cursor->offset;

        cursor->cells[i] = *cell ? cell + 1 : NULL;
        cursor->offset += strlen(cell) + 1;
    }
    cursor->count++;
    return cursor->cells;
}

void
row_cursor_clear(RowCursor *cursor)
{
    g_free(cursor->cells);
}

const char *
result_value(const Result *result, guint row, guint column)
{
    return ((GPtrArray *) result->rows->pdata[row])->pdata[column];
}

guint64
result_count(const Result *result)
{
    const char *last_word = strrchr(result->tag, ' ');

    return last_word != NULL && g_ascii_isdigit(last_word[1])
               ? g_ascii_strtoull(last_word + 1, NULL, 10)
               : result->row_count;
}

guint64
result_digest(const Result *result)
{
    guint64 digest = result->digest;

    for (guint i = 0; i < result->rows->len; i++)
        digest += row_digest(result->rows->pdata[i]);
    return digest;
}

gboolean
result_equal(const Result *a, const Result *b)
{
    return g_strcmp0(a->tag, b->tag) == 0 && a->row_count == b->row_count &&
           result_digest(a) == result_digest(b);
}

Reply *
reply_new(void)
{
    Reply *reply = g_new0(Reply, 1);

    reply->results = g_ptr_array_new_with_free_func((GDestroyNotify) result_free);
    reply->log = g_ptr_array_new_with_free_func(g_free);
    reply->notices = g_ptr_array_new_with_free_func(g_free);
    return reply;
}

void
reply_free(Reply *reply)
{
    g_ptr_array_unref(reply->results);
    g_ptr_array_unref(reply->log);
    g_ptr_array_unref(reply->notices);
    g_clear_pointer(&reply->flows, g_ptr_array_unref);
    g_free(reply->sqlstate);
    g_free(reply->severity);
    g_free(reply->message);
    g_free(reply->full_error);
    g_free(reply->loss);
    g_free(reply->detail);
    g_free(reply->hint);
    g_free(reply);
}

const char *
reply_code(const Reply *reply)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    if (reply->error_number == 0)
        return reply->sqlstate;
    g_snprintf(number, sizeof(number), "%u", reply->error_number);
    return g_intern_string(number);
}

const Result *
reply_result(const Reply *reply)
{
    if (reply->sqlstate != NULL || reply->results->len == 0)
        return NULL;
    return reply->results->pdata[reply->results->len - 1];
}

gboolean
reply_equal(const Reply *a, const Reply *b)
{
    if (g_strcmp0(reply_code(a), reply_code(b)) != 0 || a->results->len != b->results->len)
        return FALSE;
    for (guint i = 0; i < a->results->len; i++)
        if (!result_equal(a->results->pdata[i], b->results->pdata[i]))
            return FALSE;
    return TRUE;
}

static void
table_free(gpointer data)
{
    Table *table = data;

    g_clear_pointer(&table->contents, result_free);
    g_free(table->name);
    g_free(table);
}

GPtrArray *
tables_new(void)
{
    return g_ptr_array_new_with_free_func(table_free);
}
