#include "report/text.h"

#include <string.h>

#define NAME_COLUMN 9
#define FIRST_CELL_COLUMN 41
#define CELL_WIDTH 13

static const char *const observations[] = {
    [OBSERVED_NOTHING] = "unknown",
    [OBSERVED_PREVENTED] = "prevented",
    [OBSERVED_APPEARED] = "APPEARS",
};

/* Two lines, since most levels are two words. */
static void
write_heading(Page *page)
{
    for (guint line = 0; line < 2; line++)
    {
        page_put(page, 0, INK_STRONG, line == 1 ? "anomaly" : "");
        for (int column = 0; column < MATRIX_LEVELS; column++)
        {
            g_auto(GStrv) words = g_strsplit(level_name(MATRIX_LEVEL(column)), " ", 2);
            guint skipped = 2 - g_strv_length(words);

            if (line >= skipped)
                page_put(page, FIRST_CELL_COLUMN + column * CELL_WIDTH, INK_STRONG,
                         words[line - skipped]);
        }
        page_end_line(page);
    }

    g_autofree char *rule = g_strnfill(FIRST_CELL_COLUMN + MATRIX_LEVELS * CELL_WIDTH - 1, '-');

    page_put(page, 0, INK_FAINT, rule);
    page_end_line(page);
}

static void
write_row(Page *page, const AnomalyKind *kind, const Cell *cells)
{
    page_put(page, 0, INK_PLAIN, kind->code);
    page_put(page, NAME_COLUMN, INK_PLAIN, kind->name);
    for (int column = 0; column < MATRIX_LEVELS; column++)
    {
        const Cell *cell = &cells[column];
        int start = FIRST_CELL_COLUMN + column * CELL_WIDTH;

        page_put(page, start - 1, INK_BAD, cell_status(cell) != STATUS_PASSED ? "!" : "");
        page_put(page, start, cell->observed == OBSERVED_PREVENTED ? INK_GOOD : INK_WARNING,
                 observations[cell->observed]);
    }
    page_end_line(page);
}

static void
explain_difference(Page *page, const AnomalyKind *kind, Level level, const Cell *cell)
{
    page_say(page, 0, 2, INK_BAD, "! %s at %s: Hermitage publishes \"%s\"", kind->code,
             level_name(level), observations[cell->published]);
    ptr_array_foreach(const Trace, trace, cell->traces)
        page_say(page, 4, 2, INK_PLAIN, "isolate run %.*s --isolation '%s'",
                 (int) strcspn(trace->scenario->source, "."), trace->scenario->source,
                 level_name(level));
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

    page_say(page, 0, 0, INK_STRONG, "Anomalies by isolation level, on PostgreSQL %d",
             matrix->server_major);
    page_end_line(page);
    write_heading(page);
    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        write_row(page, &anomaly_kinds[kind], matrix->cells[kind]);
    page_end_line(page);
    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
    {
        for (int column = 0; column < MATRIX_LEVELS; column++)
        {
            const Cell *cell = &matrix->cells[kind][column];

            runs += cell->traces->len;
            write_notes(page, matrix->strict ? LABEL_FAILED : LABEL_NOTE, MATRIX_LEVEL(column),
                        cell);
            if (cell_status(cell) != STATUS_PASSED)
                explain_difference(page, &anomaly_kinds[kind], MATRIX_LEVEL(column), cell);
        }
    }
    if (matrix_status(matrix) == STATUS_PASSED)
        page_say(page, 0, 0, INK_PLAIN,
                 "All %d cells, from %u recorded runs, match the table that Hermitage publishes.",
                 ANOMALY_KINDS * MATRIX_LEVELS, runs);
}
