#include "report/text.h"

#include <string.h>

#define NAME_COLUMN 9
#define FIRST_CELL_COLUMN 41
#define CELL_WIDTH 13

static const char *const observations[] = {
    [OBSERVED_NOTHING] = "unknown",
    [OBSERVED_PREVENTED] = "prevented",
    [OBSERVED_WITH_WRITES] = "IF WRITING",
    [OBSERVED_APPEARED] = "APPEARS",
};

/* Four levels seldom leave room for the anomalies' names, which then follow as a key. */
static gboolean
has_names(const Page *page, const Matrix *matrix)
{
    return matrix->levels < MATRIX_MAX_LEVELS ||
           page->width >= FIRST_CELL_COLUMN + matrix->levels * CELL_WIDTH;
}

static int
cell_start(const Page *page, const Matrix *matrix, int column)
{
    return (has_names(page, matrix) ? FIRST_CELL_COLUMN : NAME_COLUMN + 1) + column * CELL_WIDTH;
}

/* Two lines, since most levels are two words. */
static void
write_heading(Page *page, const Matrix *matrix)
{
    for (guint line = 0; line < 2; line++)
    {
        page_put(page, 0, INK_STRONG, line == 1 ? "anomaly" : "");
        for (int column = 0; column < matrix->levels; column++)
        {
            g_auto(GStrv) words = g_strsplit(level_name(matrix->weakest + column), " ", 2);
            guint skipped = 2 - g_strv_length(words);

            if (line >= skipped)
                page_put(page, cell_start(page, matrix, column), INK_STRONG, words[line - skipped]);
        }
        page_end_line(page);
    }

    g_autofree char *rule = g_strnfill(cell_start(page, matrix, matrix->levels) - 1, '-');

    page_put(page, 0, INK_FAINT, rule);
    page_end_line(page);
}

static void
write_row(Page *page, const Matrix *matrix, const AnomalyKind *kind, const Cell *cells)
{
    page_put(page, 0, INK_PLAIN, kind->code);
    if (has_names(page, matrix))
        page_put(page, NAME_COLUMN, INK_PLAIN, kind->name);
    for (int column = 0; column < matrix->levels; column++)
    {
        const Cell *cell = &cells[column];
        int start = cell_start(page, matrix, column);

        page_put(page, start - 1, INK_BAD, cell_status(cell) != STATUS_PASSED ? "!" : "");
        page_put(page, start, cell->observed == OBSERVED_PREVENTED ? INK_GOOD : INK_WARNING,
                 observations[cell->observed]);
    }
    page_end_line(page);
}

static void
write_names(Page *page)
{
    g_autoptr(GString) key = g_string_new(NULL);

    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        g_string_append_printf(key, "%s%s: %s", kind > 0 ? "; " : "", anomaly_kinds[kind].code,
                               anomaly_kinds[kind].name);
    page_say(page, 0, 2, INK_FAINT, "%s.", key->str);
}

static void
explain_difference(Page *page, const Matrix *matrix, const AnomalyKind *kind, Level level,
                   const Cell *cell)
{
    page_say(page, 0, 2, INK_BAD, "! %s at %s: Hermitage publishes \"%s\"", kind->code,
             level_name(level), observations[cell->published]);
    ptr_array_foreach(const Trace, trace, cell->traces)
        page_say(page, 4, 2, INK_PLAIN, "isolate run %.*s --isolation '%s'%s%s",
                 (int) strcspn(trace->scenario->source, "."), trace->scenario->source,
                 level_name(level), matrix->engine != ENGINE_POSTGRES ? " --engine " : "",
                 matrix->engine != ENGINE_POSTGRES ? engine_name(matrix->engine) : "");
}

static void
write_notes(Page *page, Label label, Level level, const Cell *cell)
{
    ptr_array_foreach(const Trace, trace, cell->traces)
    {
        g_autofree char *notes = text_count_notes(trace);

        if (notes != NULL)
            page_verdict(page, label, "%s at %s: %s", trace->scenario->source, level_name(level),
                         notes);
    }
}

void
text_matrix(Page *page, const Matrix *matrix)
{
    guint runs = 0;
    gboolean needs_key = FALSE;

    page_say(page, 0, 0, INK_STRONG, "Anomalies by isolation level, on %s", matrix->product);
    page_end_line(page);
    write_heading(page, matrix);
    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        write_row(page, matrix, &anomaly_kinds[kind], matrix->cells[kind]);
    page_end_line(page);
    if (!has_names(page, matrix))
        write_names(page);
    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
    {
        for (int column = 0; column < matrix->levels; column++)
        {
            const Cell *cell = &matrix->cells[kind][column];

            runs += cell->traces->len;
            needs_key |= cell->observed == OBSERVED_WITH_WRITES;
            write_notes(page, matrix->strict ? LABEL_FAILED : LABEL_NOTE, matrix->weakest + column,
                        cell);
            if (cell_status(cell) != STATUS_PASSED)
                explain_difference(page, matrix, &anomaly_kinds[kind], matrix->weakest + column,
                                   cell);
        }
    }
    if (needs_key)
        page_say(page, 0, 2, INK_PLAIN,
                 "%s: prevented in a transaction that only reads, but not in one that also writes. "
                 "Hermitage calls this R/O.",
                 observations[OBSERVED_WITH_WRITES]);
    if (matrix_status(matrix) == STATUS_PASSED)
        page_say(page, 0, 0, INK_PLAIN,
                 "All %d cells, from %u recorded runs, match the table that Hermitage publishes.",
                 ANOMALY_KINDS * matrix->levels, runs);
}
