/*
 * A table in the order of an index, with each lock beside the entry or the gap that it covers.
 * A next-key lock is beside both.
 *
 *    seat, in the order of PRIMARY
 *      [number=50: guest=Max]
 *       ~ gap                  T3 S GAP; T1 waits: INSERT INTENTION
 *      [number=90: guest=Uma]
 */
#include "report/text.h"

#define MAX_LABEL_LENGTH 44

/* An entry's lines, or with a NULL key those after the last. */
typedef struct Place
{
    const json_t *index;
    const char *key;
    gboolean is_gap;
} Place;

static gboolean
is_along(const Lock *lock, const json_t *index)
{
    return lock->index != NULL && member_equals(index, "index", lock->index) &&
           member_equals(index, "table", lock->table);
}

static void
append_if_covers(GString *text, const Lock *lock, Place place)
{
    gboolean on_gap = g_strv_contains(NAMES("gap", "insert intention"), lock->kind);

    if (is_along(lock, place.index) && g_strcmp0(lock->key, place.key) == 0 &&
        (on_gap == place.is_gap || g_str_equal(lock->kind, "next-key")))
        g_string_append_printf(text, "%s%s %s%s", text->len > 0 ? "; " : "", lock->session,
                               lock->granted ? "" : "waits: ", lock->mode);
}

static char *
list_locks(const State *state, Place place)
{
    GString *text = g_string_new(NULL);

    ptr_array_foreach(const Lock, lock, state->held)
        append_if_covers(text, lock, place);
    ptr_array_foreach(const Wait, wait, state->waits)
        append_if_covers(text, wait->request, place);
    return g_string_free(text, text->len == 0);
}

static char *
label_entry(const json_t *entry)
{
    const char *rest = member_text(entry, "rest");
    g_autofree char *whole =
        g_strconcat(member_text(entry, "key"), *rest != '\0' ? ": " : "", rest, NULL);
    g_autofree char *cut = page_abridge(whole, MAX_LABEL_LENGTH);
    g_autofree char *harmless = page_harmless(cut);

    return member_equals(entry, "state", "committed")
               ? g_strdup_printf("[%s]", harmless)
               : g_strdup_printf("[%s] %s", harmless, member_text(entry, "state"));
}

static void
write_line(Page *page, int column, int width, const char *label, const char *locks)
{
    page_put(page, column, locks != NULL ? INK_PLAIN : INK_FAINT, label);
    if (locks != NULL)
        page_say(page, column + width + 2, 2, INK_PLAIN, "%s", locks);
    else
        page_end_line(page);
}

static void
write_gap(Page *page, int column, int width, const State *state, Place place)
{
    g_autofree char *locks = list_locks(state, place);

    if (locks != NULL)
        write_line(page, column, width, " ~ gap", locks);
}

static void
write_index(Page *page, int column, const State *state, const json_t *index)
{
    const json_t *entries = json_object_get(index, "entries");
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    int width = page_measure(" ~ gap");

    json_foreach(entry, entries)
    {
        g_ptr_array_add(labels, label_entry(entry));
        width = MAX(width, page_measure(labels->pdata[entry_index]));
    }
    page_say(page, column, 2, INK_STRONG, "%s, in the order of %s", member_text(index, "table"),
             member_text(index, "index"));
    json_foreach(entry, entries)
    {
        const char *key = member_text(entry, "key");
        g_autofree char *locks = list_locks(state, (Place){index, key, FALSE});

        write_gap(page, column + 2, width, state, (Place){index, key, TRUE});
        write_line(page, column + 2, width, labels->pdata[entry_index], locks);
    }
    write_gap(page, column + 2, width, state, (Place){index, NULL, TRUE});
}

static gboolean
has_locks(const State *state, const json_t *index)
{
    ptr_array_foreach(const Lock, lock, state->held)
        if (is_along(lock, index))
            return TRUE;
    return FALSE;
}

void
text_indexes(Page *page, int column, const Inspection *inspection, const State *state)
{
    ptr_array_foreach(void, place, state->indexes)
    {
        const json_t *index = json_array_get(inspection->indexes, GPOINTER_TO_INT(place) - 1);

        if (has_locks(state, index))
            write_index(page, column, state, index);
    }
}
