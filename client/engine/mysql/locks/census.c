#include "engine/mysql/locks/census.h"

#include <string.h>

#define SUPREMUM_HEAP "1"

static void
field_clear(gpointer data)
{
    KeyField *field = data;

    g_clear_pointer(&field->bytes, g_byte_array_unref);
    g_free(field->text);
}

static void
lock_free(gpointer data)
{
    ServerLock *lock = data;

    g_free(lock->transaction);
    g_free(lock->mode);
    g_free(lock->object_type);
    g_free(lock->schema);
    g_free(lock->name);
    g_free(lock->partition);
    g_free(lock->index);
    g_free(lock->place);
    g_array_unref(lock->fields);
    g_ptr_array_unref(lock->blockers);
    g_free(lock);
}

static void
holder_clear(gpointer data)
{
    g_free(((Holder *) data)->id);
}

Census *
census_new(void)
{
    Census *census = g_new0(Census, 1);

    census->locks = g_ptr_array_new_with_free_func(lock_free);
    census->holders = g_array_new(FALSE, TRUE, sizeof(Holder));
    g_array_set_clear_func(census->holders, holder_clear);
    return census;
}

void
census_free(Census *census)
{
    g_ptr_array_unref(census->locks);
    g_array_unref(census->holders);
    g_free(census);
}

ServerLock *
census_add(Census *census, int thread, Reach reach, const char *mode, gboolean granted)
{
    ServerLock *lock = g_new(ServerLock, 1);

    *lock = (ServerLock){.thread = thread,
                         .reach = reach,
                         .mode = g_strdup(mode),
                         .granted = granted,
                         .fields = key_fields_new(),
                         .blockers = g_ptr_array_new()};
    g_ptr_array_add(census->locks, lock);
    return lock;
}

ServerLock *
census_add_beside(Census *census, const ServerLock *other, int thread, Reach reach,
                  const char *mode)
{
    ServerLock *lock = census_add(census, thread, reach, mode, TRUE);

    lock->schema = g_strdup(other->schema);
    lock->name = g_strdup(other->name);
    lock->partition = g_strdup(other->partition);
    lock->index = g_strdup(other->index);
    lock->place = g_strdup(other->place);
    lock->is_supremum = other->is_supremum;
    g_array_unref(lock->fields);
    lock->fields = g_array_ref(other->fields);
    return lock;
}

void
lock_set_record(ServerLock *lock, const char *space, const char *page, const char *heap)
{
    lock->place = g_strjoin(":", space, page, heap, NULL);
    lock->is_supremum = g_str_equal(heap, SUPREMUM_HEAP);
    if (lock->is_supremum && lock->reach != REACH_INSERT)
        lock->reach = REACH_GAP;
}

/* Both a quote and a backslash are doubled.  Returns what follows the literal. */
static const char *
read_string(const char *next, KeyField *field)
{
    GString *text = g_string_new(NULL);

    for (; *next != '\0' && (*next != '\'' || next[1] == '\''); next++)
    {
        if ((*next == '\'' || *next == '\\') && next[1] == *next)
            next++;
        g_string_append_c(text, *next);
    }
    field->text = g_string_free(text, FALSE);
    field->is_cut = *next == '\0';
    return next + !field->is_cut;
}

GArray *
key_fields_new(void)
{
    GArray *fields = g_array_new(FALSE, TRUE, sizeof(KeyField));

    g_array_set_clear_func(fields, field_clear);
    return fields;
}

void
key_fields_read(GArray *fields, const char *text)
{
    for (const char *next = text; next != NULL && *next != '\0';)
    {
        KeyField field = {0};
        gsize length = strcspn(next, ",");

        if (*next == '\'')
            next = read_string(next + 1, &field);
        else if (g_str_has_prefix(next, "0x"))
        {
            field.bytes = g_byte_array_new();
            for (next += 2; g_ascii_isxdigit(next[0]) && g_ascii_isxdigit(next[1]); next += 2)
                g_byte_array_append(
                    field.bytes,
                    &(guint8){g_ascii_xdigit_value(next[0]) << 4 | g_ascii_xdigit_value(next[1])},
                    1);
        }
        else if (!g_str_has_prefix(next, "NULL"))
            field.text = g_strndup(next, length);
        g_array_append_val(fields, field);
        next += strcspn(next, ",");
        next += strspn(next, ", ");
    }
}

/* As lock_rec_has_to_wait().  Gap locks exist only to stop inserts, so nothing else minds them. */
static gboolean
record_locks_clash(const ServerLock *request, const ServerLock *other)
{
    if (g_str_equal(request->mode, "S") && g_str_equal(other->mode, "S"))
        return FALSE;
    if (request->reach == REACH_INSERT)
        return other->reach == REACH_GAP || other->reach == REACH_NEXT_KEY;
    return request->reach != REACH_GAP &&
           (other->reach == REACH_RECORD || other->reach == REACH_NEXT_KEY);
}

static gboolean
table_locks_clash(const char *request, const char *other)
{
    if (g_str_equal(request, "X") || g_str_equal(other, "X"))
        return TRUE;
    if (g_str_equal(request, "IS") || g_str_equal(other, "IS"))
        return FALSE;
    if (g_str_equal(request, other))
        return g_str_equal(request, "AUTO_INC");
    return g_str_equal(request, "S") || g_str_equal(other, "S");
}

static gboolean
holds_up(const ServerLock *other, const ServerLock *request)
{
    if (other->thread == request->thread || !g_str_equal(other->place, request->place) ||
        other->reach == REACH_METADATA || (!other->granted && other->turn > request->turn))
        return FALSE;
    return request->reach == REACH_TABLE ? table_locks_clash(request->mode, other->mode)
                                         : record_locks_clash(request, other);
}

void
census_link_innodb(Census *census)
{
    ptr_array_foreach(ServerLock, request, census->locks)
        if (!request->granted && request->reach != REACH_METADATA)
            ptr_array_foreach(ServerLock, other, census->locks)
                if (holds_up(other, request))
                    g_ptr_array_add(request->blockers, other);
}

ServerLock *
census_find_request(const Census *census, int thread)
{
    ptr_array_foreach(ServerLock, lock, census->locks)
        if (!lock->granted && lock->thread == thread)
            return lock;
    return NULL;
}

gint64
number_of(const char *text)
{
    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : 0;
}

char *
read_quoted_name(const char **next)
{
    GString *name = g_string_new(NULL);
    const char *c = *next + strcspn(*next, "`\"");
    char quote = *c;

    for (c += quote != '\0'; *c != '\0' && (*c != quote || c[1] == quote); c++)
        g_string_append_c(name, *(c += *c == quote));
    *next = c + (*c != '\0');
    return g_string_free(name, FALSE);
}
