/*
 * The library's entry point.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "capture/cause.h"
#include "capture/executor.h"
#include "capture/plan_text.h"
#include "capture/transaction.h"
#include "capture/unit.h"
#include "capture/utility.h"
#include "compat.h"
#include "log/coverage.h"
#include "log/recording.h"
#include "search/clock.h"
#include "race/touch.h"
#include "search/effect.h"
#include "search/gate.h"
#include "search/pause.h"
#include "search/report.h"
#include "search/seed.h"
#include "search/tables.h"
#include "sieve/survey.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
    recording_init();
    transaction_init();
    coverage_init(!session_is_recorded);
    unit_init();
    executor_init();
    utility_init();
    cause_init();
    plan_text_init();
    gate_init();
    pause_init();
    tables_init();
    effect_init();
    survey_init();
    clock_init();
    seed_init();
    report_init();
    touch_init();
    MarkGUCPrefixReserved("isolate");
}
