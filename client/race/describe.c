#include "race/describe.h"

#include "containers.h"
#include "race/stamps.h"

/* The lines of an analysis, after the conflicts. */
#define LINE_OF_LOST_UPDATE 1
#define FIRST_EDGE_LINE 2

static char *
order_token(const GByteArray *order)
{
    GString *token = g_string_new(NULL);

    for (guint start = 0, end = 0; start < order->len; start = end)
    {
        while (end < order->len && order->data[end] == order->data[start])
            end++;
        g_string_append_c(token, 'A' + SIDE_OF(order->data[start]));
        if (order->data[start] & ONE_ROW)
            g_string_append_c(token, 'R');
        if (end - start > 1)
            g_string_append_printf(token, "%u", end - start);
    }
    return g_string_free(token, FALSE);
}

GByteArray *
order_parse(const char *token, GError **error)
{
    g_autoptr(GByteArray) order = g_byte_array_new();
    char *at = (char *) token;

    while (g_ascii_toupper(*at) == 'A' || g_ascii_toupper(*at) == 'B')
    {
        guint8 side = g_ascii_toupper(*at++) - 'A';

        if (g_ascii_toupper(*at) == 'R')
        {
            side |= ONE_ROW;
            at++;
        }

        guint64 count = g_ascii_isdigit(*at) ? g_ascii_strtoull(at, &at, 10) : 1;

        for (; count > 0 && order->len <= EXECUTION_MAX_STEPS; count--)
            g_byte_array_append(order, &side, 1);
    }
    if (*at == '\0' && order->len > 0 && order->len <= EXECUTION_MAX_STEPS)
        return g_steal_pointer(&order);
    status_fail(error, STATUS_BAD_INPUT,
                "--order takes a token from a report, such as A2B3A, and not \"%s\"", token);
    return NULL;
}

static gboolean
is_shown(const Entry *entry)
{
    return entry->side != NO_SIDE && entry->side < RACE_SIDES;
}

void
describe_entries(GPtrArray *statements, const GPtrArray *entries)
{
    ptr_array_foreach(const Entry, entry, entries)
        if (is_shown(entry))
            g_ptr_array_add(
                statements,
                g_memdup2(&(RaceStatement){entry->side, g_strdup(entry->sql),
                                           g_strdup(entry->parameters), g_strdup(entry->sqlstate),
                                           .waited = (entry->flags & ENTRY_WAITED) != 0},
                          sizeof(RaceStatement)));
}

/* The row's values; or, beside another version of it, its key and those that differ. */
static char *
spell_row(const WrittenRow *row, const WrittenRow *other, gboolean with_key)
{
    GString *text = g_string_new(with_key ? row->key->str : NULL);

    ptr_array_foreach(const char, value, row->values)
        if (other == NULL || g_strcmp0(value, other->values->pdata[value_index]) != 0)
            g_string_append_printf(text, "%s%s=%s", text->len > 0 ? ", " : "",
                                   (char *) row->columns->pdata[value_index],
                                   value != NULL ? value : "NULL");
    return g_string_free(text, FALSE);
}

static void
describe_changes(GPtrArray *changes, const Play *play)
{
    g_autoptr(GHashTable) versions = rows_pair_versions(play);

    ptr_array_foreach(const WrittenRow, row, play->rows)
    {
        const WrittenRow *other = g_hash_table_lookup(versions, row);
        const WrittenRow *before = row->added ? other : row;

        if (row->added || other == NULL)
            g_ptr_array_add(
                changes,
                g_memdup2(&(RaceChange){g_strdup(row->table),
                                        before != NULL
                                            ? spell_row(before, row->added ? row : NULL, row->added)
                                            : NULL,
                                        row->added ? spell_row(row, other, FALSE) : NULL},
                          sizeof(RaceChange)));
    }
}

RaceRun *
describe_play(const Play *play)
{
    RaceRun *run = race_run_new();

    run->order = order_token(play->order);
    run->check_failure = g_strdup(play->check_failure);
    for (guint side = 0; side < RACE_SIDES; side++)
    {
        const Response *response = play->responses[side];

        run->responses[side] = response_new(response->status, response->crashed, response->text,
                                            strlen(response->text));
    }
    describe_entries(run->statements, play->entries);
    describe_changes(run->changes, play);
    return run;
}

/* Marks the steps that began in a turn.  Returns the number of the last, from 1. */
static guint
mark_turn(const Play *play, RaceRun *run, const char *turn)
{
    guint count = 0;
    guint marked = 0;

    ptr_array_foreach(const Entry, entry, play->entries)
    {
        count += is_shown(entry);
        if (entry_is_raced_step(entry) && entry->first_turn == g_ascii_strtoll(turn, NULL, 10))
        {
            ((RaceStatement *) run->statements->pdata[count - 1])->matters = TRUE;
            marked = count;
        }
    }
    return marked;
}

static char
side_of(const RaceRun *run, guint number)
{
    return (char) ('A' + ((const RaceStatement *) run->statements->pdata[number - 1])->side);
}

static gboolean
has_cycle(const Play *play)
{
    return play->analysis != NULL && g_strv_length(play->analysis) > FIRST_EDGE_LINE + 1;
}

static const char *
table_of(const char *edge)
{
    for (guint words = 0; words < 3 && strchr(edge, ' ') != NULL; words++)
        edge = strchr(edge, ' ') + 1;
    return edge;
}

static gboolean
is_of_table(gconstpointer row, gconstpointer table)
{
    return g_str_equal(((const WrittenRow *) row)->table, table);
}

/* Any two requests that stamp one token are ordered by that, so it closes many a cycle. */
static gboolean
failure_says_more(const Play *play, const RaceRun *run)
{
    g_autoptr(GPtrArray) rows = stamps_leave_out(play);
    gboolean has_failure = FALSE;

    ptr_array_foreach(const RaceStatement, statement, run->statements)
        has_failure |= statement->sqlstate != NULL;
    for (guint i = FIRST_EDGE_LINE; has_failure && play->analysis[i + 1] != NULL; i++)
        if (!g_ptr_array_find_with_equal_func(rows, table_of(play->analysis[i]), is_of_table, NULL))
            return TRUE;
    return FALSE;
}

char *
describe_cycle(const Play *play, RaceRun *run)
{
    g_autoptr(GString) text = g_string_new(NULL);
    gboolean tells = has_cycle(play) && !failure_says_more(play, run);

    for (guint i = FIRST_EDGE_LINE; tells && play->analysis[i] != NULL; i++)
    {
        g_auto(GStrv) parts = g_strsplit(play->analysis[i], " ", 4);
        guint from = g_strv_length(parts) == 4 ? mark_turn(play, run, parts[0]) : 0;
        guint to = from != 0 ? mark_turn(play, run, parts[1]) : 0;

        if (to == 0)
            continue;
        g_string_append_printf(text, "%s%c %s %s (%u) ", text->len > 0 ? "; " : "",
                               side_of(run, from), parts[2][0] == 'r' ? "read" : "wrote", parts[3],
                               from);
        g_string_append_printf(text,
                               parts[2][0] == 'r'   ? "without seeing %c's write (%u)"
                               : parts[2][1] == 'r' ? "before %c read that (%u)"
                                                    : "before %c wrote over that (%u)",
                               side_of(run, to), to);
    }

    /* Where a statement failed, its transaction is in no cycle. */
    for (guint i = 0; i < run->statements->len; i++)
    {
        RaceStatement *statement = run->statements->pdata[i];

        statement->matters |= statement->sqlstate != NULL || (statement->waited && text->len == 0);
    }
    return text->len > 0 ? g_strdup(text->str) : NULL;
}

const char *
describe_lost_update(const Play *play)
{
    if (!has_cycle(play) || *play->analysis[LINE_OF_LOST_UPDATE] != '1')
        return NULL;
    return table_of(play->analysis[FIRST_EDGE_LINE]);
}
