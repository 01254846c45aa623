#include "race/runs.h"

#include "containers.h"
#include "race/judge.h"
#include "race/stamps.h"

Run *
run_new(const Play *play, int order, gboolean takes_turns)
{
    Run run = {{play->run, play->began, play->ended, .entries = g_ptr_array_ref(play->entries),
                .rows = g_ptr_array_new(), .draws = g_array_ref(play->draws),
                .order = g_byte_array_ref(play->order), .trouble = play->trouble,
                .cut_short = play->cut_short},
               .order = order,
               .takes_turns = takes_turns};

    g_autoptr(GPtrArray) rows = stamps_leave_out(play);

    run.play.lateness = play->lateness;
    run.changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ptr_array_foreach(const WrittenRow, row, rows)
        g_hash_table_add(run.changed, g_strdup(row->table));
    for (guint side = 0; side < RACE_SIDES && !play->cut_short; side++)
    {
        const Response *response = play->responses[side];

        run.play.responses[side] = response_new(response->status, response->crashed, response->text,
                                                strlen(response->text));
    }
    return g_memdup2(&run, sizeof(run));
}

void
run_free(Run *run)
{
    for (guint side = 0; side < RACE_SIDES; side++)
        response_free(run->play.responses[side]);
    g_ptr_array_unref(run->play.entries);
    g_ptr_array_unref(run->play.rows);
    g_array_unref(run->play.draws);
    g_byte_array_unref(run->play.order);
    g_hash_table_unref(run->changed);
    g_free(run);
}

gboolean
entry_is_write(const Entry *entry)
{
    return entry->side != NO_SIDE && entry->written[0] != NULL;
}

static gboolean
names_table(const Entry *entry)
{
    return entry_is_write(entry) || (entry->side != NO_SIDE && entry->read[0] != NULL);
}

char *
entries_numbers(const GPtrArray *entries)
{
    GString *numbers = g_string_new(NULL);

    ptr_array_foreach(const Entry, entry, entries)
        g_string_append_printf(numbers, "%s%d", entry_index > 0 ? "," : "", entry->number);
    return g_string_free(numbers, FALSE);
}

int
run_first_entry(const Run *run)
{
    ptr_array_foreach(const Entry, entry, run->play.entries)
        if (entry->side != NO_SIDE && !run->play.cut_short)
            return entry->number;
    return 0;
}

gboolean
runs_had_it_before(const GPtrArray *runs, const Entry *entry)
{
    for (guint i = 0; i + 1 < runs->len; i++)
        if (run_has(runs->pdata[i], entry))
            return TRUE;
    return FALSE;
}

gboolean
runs_show_it_alone(const GPtrArray *runs, const Entry *entry)
{
    ptr_array_foreach(const Run, run, runs)
        ptr_array_foreach(const Entry, other, run->play.entries)
            if (other->pid == entry->pid && other->shape != entry->shape && names_table(other))
                return FALSE;
    return TRUE;
}

gsize
run_writes(const Run *run)
{
    gsize sum = 0;

    ptr_array_foreach(const Entry, entry, run->play.entries)
        if (entry_is_write(entry))
            sum += entry->shape;
    return sum;
}

gsize
run_path(const Run *run)
{
    gsize sum = 0;

    ptr_array_foreach(const Entry, entry, run->play.entries)
        if (entry_is_raced_step(entry))
            sum += digest_text(entry->shape + entry->side + entry_is_write(entry), entry->sqlstate);
    return sum;
}

gboolean
run_has(const Run *run, const Entry *entry)
{
    return run_has_it_from_another(run, &(Entry){.shape = entry->shape});
}

gboolean
run_has_it_from_another(const Run *run, const Entry *entry)
{
    ptr_array_foreach(const Entry, like, run->play.entries)
        if (entry_is_write(like) && like->shape == entry->shape && like->client != entry->client)
            return TRUE;
    return FALSE;
}

static guint
count_of(GHashTable *counts, const Entry *entry)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(counts, KEY(entry->shape)));
}

/* By shape, of the entries that pass the test and come from none of these clients. */
static GHashTable *
count_shapes(const Run *run, gboolean (*test)(const Entry *), GHashTable *clients)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);

    ptr_array_foreach(const Entry, entry, run->play.entries)
        if (test(entry) && (clients == NULL || !g_hash_table_contains(clients, KEY(entry->client))))
            g_hash_table_insert(counts, KEY(entry->shape),
                                GUINT_TO_POINTER(count_of(counts, entry) + 1));
    return counts;
}

void
run_add_common_shapes(const Run *run, const Run *other, GHashTable *shapes)
{
    g_autoptr(GHashTable) theirs = count_shapes(other, names_table, NULL);

    ptr_array_foreach(const Entry, entry, run->play.entries)
        if (names_table(entry) && count_of(theirs, entry) > 0)
            g_hash_table_add(shapes, KEY(entry->shape));
}

static gboolean
answered_alike(const Run *run, const Run *other)
{
    g_autoptr(GPtrArray) masked = g_ptr_array_new_with_free_func(g_free);
    Judge *judge = judge_new(masked);
    g_autofree char *difference = judge_learn(judge, &run->play, &other->play);

    judge_free(judge);
    return difference == NULL && run->play.trouble == NULL && other->play.trouble == NULL;
}

/* Those that served the requests sent a statement that is repeated; if none is, they came first. */
static gboolean
find_servers(const Run *run, const Run *other, GHashTable *clients, GHashTable *pids)
{
    g_autoptr(GHashTable) ours = count_shapes(run, names_table, NULL);
    g_autoptr(GHashTable) theirs = count_shapes(other, names_table, NULL);
    gboolean any_repeats = FALSE;

    ptr_array_foreach(const Entry, entry, other->play.entries)
        if (names_table(entry) && count_of(ours, entry) > 0)
        {
            g_hash_table_add(clients, KEY(entry->client));
            any_repeats = TRUE;
        }
    ptr_array_foreach(const Entry, entry, run->play.entries)
    {
        if (!names_table(entry))
            continue;
        if (any_repeats ? count_of(theirs, entry) >= count_of(ours, entry)
                        : !(entry->flags & ENTRY_STRANGER))
            g_hash_table_add(clients, KEY(entry->client));
        if (count_of(theirs, entry) > 0)
            g_hash_table_add(pids, KEY(entry->pid));
    }
    return any_repeats;
}

static gboolean
only_stamps(const Run *run, const Entry *entry)
{
    for (char **table = entry->written; *table != NULL; table++)
        if (**table == '*' || g_hash_table_contains(run->changed, *table))
            return FALSE;
    return entry->side != CHECK_SIDE;
}

Surplus
run_surplus(const Run *run, const Run *other)
{
    g_autoptr(GHashTable) clients = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    Surplus surplus = {find_servers(run, other, clients, pids) && answered_alike(run, other),
                       .foreign = g_ptr_array_new(), .unsure = g_ptr_array_new()};
    g_autoptr(GHashTable) ours = count_shapes(run, entry_is_write, NULL);
    g_autoptr(GHashTable) theirs = count_shapes(other, entry_is_write, NULL);
    g_autoptr(GHashTable) outsiders = count_shapes(run, entry_is_write, clients);
    g_autoptr(GHashTable) sent = count_shapes(run, names_table, NULL);
    g_autoptr(GHashTable) sent_again = count_shapes(other, names_table, NULL);

    ptr_array_foreach(Entry, entry, run->play.entries)
    {
        guint repeated = count_of(theirs, entry);
        gboolean is_outsider = !g_hash_table_contains(clients, KEY(entry->client));

        if (!entry_is_write(entry) || count_of(ours, entry) <= repeated)
            continue;

        gboolean is_clear = count_of(outsiders, entry) == count_of(ours, entry) - repeated;

        /* A statement may come in both runs, and find rows in one, as a sweep of old tokens does.
         */
        if (!is_outsider &&
            (count_of(sent, entry) == count_of(sent_again, entry) ||
             (g_hash_table_contains(pids, KEY(entry->pid)) && only_stamps(run, entry))))
            surplus.has_timed = TRUE;
        else if (repeated == 0 ? is_outsider || surplus.is_alike : is_outsider && is_clear)
        {
            g_ptr_array_add(surplus.foreign, entry);
            if (g_hash_table_contains(pids, KEY(entry->pid)) && !is_outsider)
                surplus.suspect = entry;
        }
        else if (!is_clear)
            g_ptr_array_add(surplus.unsure, entry);
    }
    return surplus;
}

void
surplus_clear(Surplus *surplus)
{
    g_ptr_array_unref(surplus->foreign);
    g_ptr_array_unref(surplus->unsure);
}
