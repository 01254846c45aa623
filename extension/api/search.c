/*
 * The functions with which the client runs one scenario many times over.
 *
 * They overwrite tables and take over sessions' lock waits, so CREATE EXTENSION
 * does not install them.  The client declares them in a scratch database of its
 * own, and they refuse to work in any other.
 */
#include "postgres.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "edges/analysis.h"
#include "edges/sessions.h"
#include "edges/edges.h"
#include "search/changes.h"
#include "search/clock.h"
#include "compat.h"
#include "log/coverage.h"
#include "log/recording.h"
#include "search/pace.h"
#include "search/pause.h"
#include "search/points.h"
#include "search/rewind.h"
#include "search/trigger.h"

/* When the logs of finished runs have grown to this, the client starts afresh. */
#define MAX_SPENT_LOG (UINT64CONST(64) * 1024 * 1024)

#define MAX_KEPT_MEMORY (256 * 1024 * 1024)

SQL_FUNCTION(isolate_search_begin);
SQL_FUNCTION(isolate_search_observe);
SQL_FUNCTION(isolate_search_open_gate);
SQL_FUNCTION(isolate_search_rewind);
SQL_FUNCTION(isolate_search_trigger_place);
SQL_FUNCTION(isolate_search_turn);

static uint64 search_id;         /* of the recording that this backend began for a search */
static TimestampTz set_up_ended; /* by the search's clock */

static void
require_search(void)
{
    if (!recording_refresh() || recording->id != search_id)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("this session has not begun a search")));
}

static void
require_scratch(void)
{
    if (!superuser() || !database_is_scratch())
        ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                        errmsg("only a superuser can search, and only in a scratch database")));
}

/* Each run builds a history and frees it.  To get those pages from the kernel anew is slow. */
static void
keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_TRIM_THRESHOLD, MAX_KEPT_MEMORY);
    mallopt(M_MMAP_THRESHOLD, 2 * ALLOCSET_DEFAULT_MAXSIZE);
#endif
}

/* (by_session boolean, clock bigint) returns whether the tables can be rewound. */
Datum
isolate_search_begin(PG_FUNCTION_ARGS)
{
    require_scratch();
    keep_freed_memory();
    analysis_forget();
    coverage_start(PG_GETARG_BOOL(0));
    set_up_ended = PG_GETARG_INT64(1);
    clock_set(set_up_ended);
    recording->searching = true;
    search_id = recording->id;
    PG_RETURN_BOOL(rewind_save());
}

/* () puts back the tables that this backend's last search saved, though it is over. */
Datum
isolate_search_rewind(PG_FUNCTION_ARGS)
{
    rewind_restore();
    PG_RETURN_VOID();
}

/* (function oid, column name) returns text; see search/trigger.h. */
Datum
isolate_search_trigger_place(PG_FUNCTION_ARGS)
{
    const char *place = trigger_place_of(PG_GETARG_OID(0), NameStr(*PG_GETARG_NAME(1)));

    if (!place)
        PG_RETURN_NULL();
    PG_RETURN_TEXT_P(cstring_to_text(place));
}

/* (pids int[]) returns a SessionState for each. */
Datum
isolate_search_observe(PG_FUNCTION_ARGS)
{
    ArrayType *pids = PG_GETARG_ARRAYTYPE_P(0);
    int count = array_contains_nulls(pids) ? 0 : ArrayGetNItems(ARR_NDIM(pids), ARR_DIMS(pids));
    char *states = palloc(count + 1);

    require_search();
    pace_observe((const int32 *) ARR_DATA_PTR(pids), count, states);
    PG_RETURN_TEXT_P(cstring_to_text_with_len(states, count));
}

/* (pid int), in a search or in a run with pauses. */
Datum
isolate_search_open_gate(PG_FUNCTION_ARGS)
{
    require_scratch();
    if (recording_refresh())
        pace_open_gate(PG_GETARG_INT32(0));
    PG_RETURN_VOID();
}

static void
append_flag(StringInfo out, RunFlag flag, bool holds)
{
    if (holds)
        appendStringInfoChar(out, flag);
}

static void
append_cycles(StringInfo out)
{
    ListCell *cell;

    foreach(cell, sessions_notes())
        appendStringInfo(out, "%s%c ", anomaly_kinds[((const Finding *) lfirst(cell))->code].code,
                         CYCLE_BY_SESSION);
    if (history->findings.count == 0)
        return;
    vector_foreach(const Edge, edge, history->edges)
        if (edge->arc.guarded)
            appendStringInfo(out, "%d%c ", edge_from_statement(edge)->step, CYCLE_STALE_READ);
    vector_foreach(const Finding, finding, history->findings)
        appendStringInfo(out, "%s%c ", anomaly_kinds[finding->code].code,
                         finding->guarded ? CYCLE_GUARDED : CYCLE_ANOMALY);
}

/* What the sessions are given before their steps comes with no step's number. */
static uint32
effects_of_steps(void)
{
    uint32 effects = 0;

    vector_foreach(const EffectEvent, event, history->effects)
        effects |= event->step != 0 ? event->effects : 0;
    return effects;
}

static void
append_conflicts(StringInfo out, Conflicts *conflicts)
{
    for (int step = 1; step <= conflicts->nsteps; step++)
    {
        uint32 effects = conflicts->steps[step].effects;

        if (conflicts->steps[step].commits_write)
            conflicts->kinds[(step - 1) * (conflicts->nsteps + 1)] = CONFLICT_COMMITS_WRITE;
        appendStringInfoChar(out, '0' + (effects & EFFECT_SEQUENCE ? DRAW_NUMBER : 0) +
                                      (effects & (EFFECT_CLOCK | EFFECT_SLEEP) ? DRAW_TIME : 0) +
                                      (conflicts->steps[step].places_row ? DRAW_POSITION : 0));
    }
    appendStringInfo(out, "\n%s", conflicts->kinds);
}

/*
 * (steps int, rewind boolean, splitting int, conflicts boolean, ordered int) ends a run, when
 * no transaction is open, and makes ready for the next.  The last is the DrawKinds whose order
 * can be felt.  common/protocol.h says what it returns.
 */
Datum
isolate_search_turn(PG_FUNCTION_ARGS)
{
    int nsteps = Max(0, Min(PG_GETARG_INT32(0), MAX_PARTS));
    Splitting splitting = PG_GETARG_INT32(2);
    StringInfoData cycles;
    StringInfoData out;

    require_search();
    analysis_update();

    List *gaps = analysis_known_gaps();
    uint32 effects = effects_of_steps();
    bool filled_log = pg_atomic_read_u64(&recording->spilled_bytes) >
                      Min(MAX_SPENT_LOG, recording->max_bytes / 2);
    bool grew = PG_GETARG_BOOL(1) && !filled_log && !(effects & EFFECT_CATALOG) && rewind_restore();

    /* Cycles name whole steps, so they come before the history is cut into parts. */
    initStringInfo(&cycles);
    append_cycles(&cycles);

    Parts *parts = parts_new(nsteps);
    Conflicts *conflicts =
        PG_GETARG_BOOL(3) ? parts_find_conflicts(parts) : &(Conflicts){.kinds = ""};

    initStringInfo(&out);
    append_flag(&out, RUN_FILLED_LOG, filled_log);
    append_flag(&out, RUN_CHANGED_SIZES, grew);
    append_flag(&out, RUN_CHANGED_CATALOGS, effects & EFFECT_CATALOG);
    append_flag(&out, RUN_CHANGED_SESSIONS, effects & EFFECT_SESSION);
    append_flag(&out, RUN_MET_KEY_ORDER, conflicts->met_key_order);
    append_flag(&out, RUN_FELT_KEY_ORDER, conflicts->felt_key_order);
    foreach_ptr(const char, place, conflicts->borrowed)
        appendStringInfo(&out, " %s", place);
    appendStringInfoChar(&out, '\n');
    if (!(effects & EFFECT_CATALOG))
        changes_append(&out);
    appendStringInfo(&out, "\n%s\n", cycles.data);
    append_conflicts(&out, conflicts);
    appendStringInfoChar(&out, '\n');
    for (int part = 0; (part = bms_next_member(conflicts->felt_places, part)) > 0;)
        if (parts_step(parts, part) != 0)
            appendStringInfo(&out, "%d%c0 ", parts_step(parts, part), NO_CHOICE_OF_PLACE);
    points_report(&out, parts, splitting, PG_GETARG_INT32(4));
    appendStringInfo(&out, "\n%s", gaps ? (char *) linitial(gaps) : "");
    analysis_begin_round();
    clock_set(set_up_ended);
    PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}
