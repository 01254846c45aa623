#include "compare/matrix.h"

#include "containers.h"
#include "replay/serial.h"

/* The weakest level that prevents it, as Hermitage publishes. */
static Level
prevented_from(const AnomalyKind *kind)
{
    if (kind >= &anomaly_kinds[CODE_G2_ITEM])
        return LEVEL_SERIALIZABLE;
    return kind >= &anomaly_kinds[CODE_PMP] ? LEVEL_REPEATABLE_READ : LEVEL_READ_COMMITTED;
}

static gboolean
fill_cell(Cell *cell, const AnomalyKind *kind, Scratch *scratch, const GPtrArray *scenarios,
          const RunOptions *options, GError **error)
{
    gboolean appeared = FALSE;
    gboolean judged = TRUE;

    cell->published =
        options->level >= prevented_from(kind) ? OBSERVED_PREVENTED : OBSERVED_APPEARED;
    cell->traces = g_ptr_array_new_with_free_func((GDestroyNotify) trace_free);
    ptr_array_foreach(const Scenario, scenario, scenarios)
    {
        if (scenario->probes != kind)
            continue;

        Trace *trace = serial_run(scratch, scenario, options);

        g_ptr_array_add(cell->traces, trace);
        if (trace->error != NULL)
        {
            g_propagate_error(error, g_steal_pointer(&trace->error));
            return FALSE;
        }
        cell->notes += trace->recording->notes->len;
        appeared |= trace_has_anomaly(trace, kind);
        judged &= trace_status(trace) == STATUS_PASSED;
    }
    if (appeared)
        cell->observed = OBSERVED_APPEARED;
    else if (judged && cell->traces->len > 0)
        cell->observed = OBSERVED_PREVENTED;
    return TRUE;
}

Matrix *
matrix_run(Scratch *scratch, GPtrArray *scenarios, const RunOptions *options, GError **error)
{
    g_autoptr(Matrix) matrix = g_new0(Matrix, 1);
    RunOptions at_level = *options;

    matrix->strict = options->strict;
    matrix->scenarios = g_ptr_array_ref(scenarios);
    matrix->server_major = scratch->server_major;
    for (int column = 0; column < MATRIX_LEVELS; column++)
    {
        at_level.level = MATRIX_LEVEL(column);
        for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        {
            if (!fill_cell(&matrix->cells[kind][column], &anomaly_kinds[kind], scratch, scenarios,
                           &at_level, error))
                return NULL;
        }
    }
    return g_steal_pointer(&matrix);
}

void
matrix_free(Matrix *matrix)
{
    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        for (int column = 0; column < MATRIX_LEVELS; column++)
            g_clear_pointer(&matrix->cells[kind][column].traces, g_ptr_array_unref);
    g_ptr_array_unref(matrix->scenarios);
    g_free(matrix);
}

Status
cell_status(const Cell *cell)
{
    if (cell->observed == OBSERVED_NOTHING)
        return STATUS_NO_VERDICT;
    return cell->observed == cell->published ? STATUS_PASSED : STATUS_FAILED;
}

Status
matrix_status(const Matrix *matrix)
{
    Status status = STATUS_PASSED;

    for (int kind = 0; kind < ANOMALY_KINDS; kind++)
        for (int column = 0; column < MATRIX_LEVELS; column++)
        {
            const Cell *cell = &matrix->cells[kind][column];

            status = status_combine(status, matrix->strict && cell->notes > 0 ? STATUS_FAILED
                                                                              : cell_status(cell));
        }
    return status;
}
