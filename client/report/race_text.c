#include "report/race.h"

#include "containers.h"
#include "race/finding.h"
#include "report/results.h"

#define BRIEF_TEXT 200
#define BRIEF_CONTEXT 60
#define BRIEF_ROWS 12
#define BRIEF_ROWS_OF_TABLE 4

/* With more statements, only those near one that matters are shown. */
#define BRIEF_STATEMENTS 24
#define NUMBER_COLUMN 2
#define FIRST_SIDE_COLUMN 9

static const char *const headlines[] = {
    [RACE_OUTCOME] = "an outcome that no serial order gives",
    [RACE_ERROR] = "a server error that no serial order gives",
    [RACE_DEADLOCK] = "a deadlock",
    [RACE_CYCLE] = "a lost update of a value that differs in every run, so the harm is unproved",
};

static char *
brief(const char *text, gboolean verbose)
{
    return page_abridge(text, verbose ? G_MAXINT / 2 : BRIEF_TEXT);
}

/* Of a long reply, the part in which the runs differ. */
static char *
brief_reply(const RaceRun *run, guint side, gboolean verbose)
{
    const char *text = run->responses[side]->text;

    if (verbose || run->partings[side] < BRIEF_TEXT - BRIEF_CONTEXT)
        return brief(text, verbose);

    g_autofree char *part = g_strconcat(
        "...", g_utf8_find_prev_char(text, text + run->partings[side] - BRIEF_CONTEXT), NULL);

    return brief(part, FALSE);
}

static gboolean
is_same_change(gconstpointer left, gconstpointer right)
{
    const RaceChange *a = left;
    const RaceChange *b = right;

    return g_str_equal(a->table, b->table) && g_strcmp0(a->before, b->before) == 0 &&
           g_strcmp0(a->after, b->after) == 0;
}

static guint
count_changes(const RaceRun *run, const char *table)
{
    guint count = 0;

    ptr_array_foreach(const RaceChange, change, run->changes)
        count += g_str_equal(change->table, table);
    return count;
}

static gboolean
has_odd_count(const Race *race, const char *table)
{
    guint count = count_changes(race->run, table);

    return count != count_changes(race->serial[0], table) &&
           count != count_changes(race->serial[1], table);
}

/* Ids and times make most rows differ, so a count that no serial order has says more. */
static GHashTable *
find_odd_tables(const Race *race)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *odd = g_hash_table_new(g_str_hash, g_str_equal);

    ptr_array_foreach(const RaceChange, change, race->run->changes)
        if (g_hash_table_add(seen, change->table) && has_odd_count(race, change->table))
            g_hash_table_add(odd, change->table);
    return odd;
}

/* Of many rows, it shows a few of each odd table; or else a few of each that not all runs have. */
static gboolean
is_worth_showing(const Race *race, const RaceRun *run, guint index, GHashTable *odd)
{
    const RaceChange *change = run->changes->pdata[index];
    const RaceRun *runs[] = {race->run, race->serial[0], race->serial[1]};
    gboolean is_shared = TRUE;

    if (run->changes->len <= BRIEF_ROWS_OF_TABLE)
        return TRUE;
    if (index >= BRIEF_ROWS_OF_TABLE &&
        g_str_equal(change->table,
                    ((RaceChange *) run->changes->pdata[index - BRIEF_ROWS_OF_TABLE])->table))
        return FALSE;
    if (g_hash_table_size(odd) > 0)
        return g_hash_table_contains(odd, change->table);
    for (gsize i = 0; i < G_N_ELEMENTS(runs); i++)
        is_shared &=
            g_ptr_array_find_with_equal_func(runs[i]->changes, change, is_same_change, NULL);
    return !is_shared;
}

static void
say_outcome(Page *page, const char *title, const Race *race, const RaceRun *run, gboolean verbose)
{
    g_autoptr(GHashTable) odd = find_odd_tables(race);
    guint shown = 0;

    page_say(page, 2, 2, run == race->run ? INK_BAD : INK_STRONG, "%s", title);
    for (guint side = 0; side < RACE_SIDES; side++)
    {
        g_autofree char *text = brief_reply(run, side, verbose);

        page_say(page, 4, 3, INK_PLAIN, "%c  status %d%s%s", 'A' + side,
                 run->responses[side]->status, *text != '\0' ? ": " : "", text);
    }
    ptr_array_foreach(const RaceChange, change, run->changes)
    {
        if (!verbose && (shown == BRIEF_ROWS || !is_worth_showing(race, run, change_index, odd)))
            continue;
        shown++;

        g_autofree char *before = brief(change->before != NULL ? change->before : "", verbose);
        g_autofree char *after = brief(change->after != NULL ? change->after : "", verbose);
        gboolean both = change->before != NULL && change->after != NULL;

        page_say(page, 4, 3, INK_PLAIN, "%s %s: %s%s%s",
                 both                    ? "updated"
                 : change->after != NULL ? "inserted"
                                         : "deleted",
                 change->table, before, both ? " → " : "", after);
    }
    if (shown < run->changes->len)
        page_say(page, 4, 0, INK_FAINT, "and %u more row%s", run->changes->len - shown,
                 plural(run->changes->len - shown));
    if (run->check_failure != NULL)
        page_say(page, 4, 3, INK_BAD, "the check %s", run->check_failure);
}

static void
say_statement(Page *page, const RaceStatement *statement, guint number, gboolean verbose)
{
    int width = (page->width - FIRST_SIDE_COLUMN) / RACE_SIDES;
    g_autofree char *sql = brief(statement->sql, verbose);
    g_autofree char *values = brief(statement->parameters ? statement->parameters : "", verbose);
    g_autoptr(GString) text = g_string_new(sql);
    g_autofree char *label = g_strdup_printf("%c %3u", statement->matters ? '*' : ' ', number);

    if (*values != '\0')
        g_string_append_printf(text, " [%s]", values);
    if (statement->waited)
        g_string_append(text, " (waited)");
    if (statement->sqlstate != NULL)
        g_string_append_printf(text, " (error %s)", statement->sqlstate);

    g_autoptr(GPtrArray) lines = page_wrap(text->str, width - 2, 2, TRUE);

    page_put(page, NUMBER_COLUMN, statement->matters ? INK_STRONG : INK_FAINT, label);
    ptr_array_foreach(const char, line, lines)
    {
        page_put(page, FIRST_SIDE_COLUMN + (int) statement->side * width,
                 statement->matters ? INK_STRONG : INK_PLAIN, line);
        page_end_line(page);
    }
}

static gboolean
is_near_mark(const GPtrArray *statements, guint index)
{
    for (guint i = MAX(index, 1) - 1; i <= index + 1 && i < statements->len; i++)
        if (((const RaceStatement *) statements->pdata[i])->matters)
            return TRUE;
    return FALSE;
}

static void
say_statements(Page *page, const GPtrArray *statements, gboolean verbose)
{
    gboolean shows_all = verbose || statements->len <= BRIEF_STATEMENTS;
    gboolean any_matters = FALSE;
    guint skipped = 0;

    ptr_array_foreach(const RaceStatement, statement, statements)
        any_matters |= statement->matters;
    page_put(page, FIRST_SIDE_COLUMN, INK_STRONG, "A");
    page_put(page, FIRST_SIDE_COLUMN + (page->width - FIRST_SIDE_COLUMN) / RACE_SIDES, INK_STRONG,
             "B");
    page_end_line(page);
    for (guint i = 0; i <= statements->len; i++)
    {
        if (i < statements->len && !shows_all && any_matters && !is_near_mark(statements, i))
        {
            skipped++;
            continue;
        }
        if (skipped > 0)
            page_say(page, FIRST_SIDE_COLUMN, 0, INK_FAINT, "(%u more statement%s)", skipped,
                     plural(skipped));
        skipped = 0;
        if (i < statements->len)
            say_statement(page, statements->pdata[i], i + 1, verbose);
    }
}

void
race_text_race(Page *page, const RaceResult *result, const Race *race, gboolean verbose)
{
    page_say(page, 0, 2, race->accepted ? INK_STRONG : INK_BAD, "%srace: %s",
             race->accepted ? "accepted " : "",
             race->run->check_failure != NULL && race->kind == RACE_OUTCOME ? "the check fails"
             : race->only_wording ? "a reply that no serial order gives"
                                  : headlines[race->kind]);
    for (guint side = 0; side < RACE_SIDES; side++)
        page_say(page, 2, 3, INK_PLAIN, "%c  %s", 'A' + side, race->requests[side]);
    if (race->count > 1)
        page_say(page, 2, 2, INK_FAINT, "and %u more pair%s on these routes", race->count - 1,
                 plural(race->count - 1));
    page_end_line(page);
    say_outcome(page, "A, then B", race, race->serial[0], verbose);
    say_outcome(page, "B, then A", race, race->serial[1], verbose);
    say_outcome(page, "overlapping, as below", race, race->run, verbose);
    page_end_line(page);
    say_statements(page, race->run->statements, verbose);
    page_end_line(page);
    if (race->cycle != NULL)
        page_say(page, 2, 2, INK_PLAIN, "The cycle: %s.", race->cycle);
    page_say(page, 2, 2, INK_PLAIN, "Its fingerprint is %s.", race->fingerprint);
    record_text_export(page, race->export_path, race->export_problem);
    if (result->command != NULL)
    {
        /* On one line, so that it can be pasted. */
        g_autofree char *line = g_strdup_printf("%s --order %s%s", result->command,
                                                race->run->order, result->test_command);
        g_autofree char *harmless = page_harmless(line);

        page_say(page, 2, 2, INK_PLAIN, "This runs that order again:");
        page_put(page, 4, INK_PLAIN, harmless);
        page_end_line(page);
    }
    else
        page_say(page, 2, 2, INK_PLAIN, "--order %s runs that order again.", race->run->order);
    page_end_line(page);
}

void
race_text_summary(Page *page, const RaceResult *result)
{
    guint races = 0;

    ptr_array_foreach(const Race, race, result->races)
    {
        g_autofree char *title = finding_title(race);

        races += !race->accepted;
        if (race->accepted || race->routes[0] != NULL)
            page_verdict(page, race->accepted ? LABEL_NOTE : LABEL_FAILED, "%s%s",
                         race->accepted ? "accepted: " : "", title);
    }
    if (result->masked->len > 0)
    {
        g_autoptr(GString) places = g_string_new(NULL);

        ptr_array_foreach(const char, place, result->masked)
            g_string_append_printf(places, "%s%s", place_index > 0 ? "; " : "", place);
        page_verdict(page, LABEL_NOTE, "these differ in every run, and were not compared: %s",
                     places->str);
    }
    page_verdict_each(page, LABEL_NOTE, result->notes);
    page_verdict_each(page, races > 0 ? LABEL_PARTIAL : LABEL_UNKNOWN, result->gaps);
    if (result->command_failure != NULL)
        page_verdict(page, LABEL_FAILED, "the command %s", result->command_failure);
    if (races > 0)
        page_verdict(page, LABEL_FAILED, "%u race%s, in %u run%s", races, plural(races),
                     result->runs, plural(result->runs));
    else if (race_result_status(result) == STATUS_PASSED && result->races->len > 0)
        page_verdict(page, LABEL_OK, "each race is accepted; its pair's search ended with it");
    else if (race_result_status(result) == STATUS_PASSED && result->runs == 0)
        page_verdict(page, LABEL_OK, "no race: every order is equivalent to a serial one");
    else if (race_result_status(result) == STATUS_PASSED)
        page_verdict(page, LABEL_OK, "no race: each of %u run%s ended as a serial order does",
                     result->runs, plural(result->runs));
}

void
race_text(Page *page, const RaceResult *result, gboolean verbose)
{
    ptr_array_foreach(const Race, race, result->races)
        if (!race->accepted || verbose)
            race_text_race(page, result, race, verbose);
    race_text_summary(page, result);
}
