#include "compare/matrix.h"

#include "containers.h"
#include "replay/serial.h"

/*
 * Hermitage's table.  A row for each level from read uncommitted, and a letter for each of G0,
 * G1a, G1b, G1c, OTV, PMP, P4, G-single, G2-item and G2: prevented, prevented if read-only, or not.
 */
static const char *const published[][MATRIX_MAX_LEVELS] = {
    [DIALECT_POSTGRES] = {"ppppp-----", "ppppp-----", "pppppppp--", "pppppppppp"},
    [DIALECT_MYSQL] = {"p---------", "ppppp-----", "pppppr-r--", "pppppppppp"}};

static Observation
find_published(EngineKind engine, const AnomalyKind *kind, Level level)
{
    char letter =
        published[engine_dialect(engine)][level - LEVEL_READ_UNCOMMITTED][kind - anomaly_kinds];

    return letter == 'p'   ? OBSERVED_PREVENTED
           : letter == 'r' ? OBSERVED_WITH_WRITES
                           : OBSERVED_APPEARED;
}

Level
matrix_weakest_level(EngineKind engine)
{
    return engine_dialect(engine) == DIALECT_POSTGRES ? LEVEL_READ_COMMITTED
                                                      : LEVEL_READ_UNCOMMITTED;
}

static gboolean
fill_cell(Cell *cell, const AnomalyKind *kind, Scratch *scratch, const GPtrArray *scenarios,
          const RunOptions *options, GError **error)
{
    gboolean appeared = FALSE;
    gboolean judged = TRUE;
    guint readers = 0;
    guint spared_readers = 0;

    cell->published = find_published(scratch->kind, kind, options->level);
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
        if (g_ptr_array_find_with_equal_func(scenario->tags, "read-only", g_str_equal, NULL))
        {
            readers++;
            spared_readers +=
                !trace_has_anomaly(trace, kind) && trace_status(trace) == STATUS_PASSED;
        }
    }
    if (appeared)
        cell->observed =
            readers > 0 && spared_readers == readers ? OBSERVED_WITH_WRITES : OBSERVED_APPEARED;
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
    matrix->postgresql = scratch->kind == ENGINE_POSTGRES ? scratch->server_major : 0;
    matrix->product = scratch->product;
    matrix->engine = scratch->kind;
    matrix->weakest = matrix_weakest_level(scratch->kind);
    matrix->levels = (int) (LEVEL_SERIALIZABLE - matrix->weakest) + 1;
    for (int column = 0; column < matrix->levels; column++)
    {
        at_level.level = matrix->weakest + column;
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
        for (int column = 0; column < matrix->levels; column++)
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
        for (int column = 0; column < matrix->levels; column++)
        {
            const Cell *cell = &matrix->cells[kind][column];

            status = status_combine(status, matrix->strict && cell->notes > 0 ? STATUS_FAILED
                                                                              : cell_status(cell));
        }
    return status;
}
