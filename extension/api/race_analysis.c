/*
 * The functions of "isolate race" that record one run, and say which of its turns conflict.
 * The client declares them as it does those of api/race.c.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"

#include "compat.h"
#include "edges/analysis.h"
#include "edges/edges.h"
#include "edges/probe.h"
#include "history/locking.h"
#include "log/coverage.h"
#include "log/reader.h"
#include "log/recording.h"
#include "race/board.h"
#include "search/parts.h"

SQL_FUNCTION(isolate_race_record);
SQL_FUNCTION(isolate_race_analyse);

/* The round that was begun after the last run, and the length of the log at that run's end. */
static uint64 fresh_round;
static uint64 fresh_bytes;

/*
 * Begins the recording of one run, from which isolate_race_analyse() finds its conflicts.  A new
 * one costs milliseconds, so the last run's goes on if nothing has been logged in it since.  The
 * gaps that it has gained meanwhile, as from the undo, are no part of any run.
 */
Datum
isolate_race_record(PG_FUNCTION_ARGS)
{
    board_conduct();
    if (recording_refresh() && recording->round == fresh_round && recording_is_on() &&
        log_total_bytes() == fresh_bytes)
    {
        recording_forget_gaps();
        recording->baseline.next_xid = ReadNextTransactionId();
    }
    else
        coverage_start(true);
    PG_RETURN_VOID();
}

/* A recording that missed the requests would show no conflict, and so call any pair safe. */
static bool
has_turns(void)
{
    vector_foreach(const Statement, statement, history->statements)
        if (statement->step > 0)
            return true;
    return false;
}

/* A message that paused is cut into parts, and each part's conflicts are those of its turn. */
static void
put_conflicts(StringInfo out, int turns)
{
    Parts *parts = parts_new(turns);
    int turn_of[MAX_PARTS + 1] = {0};
    Conflicts folded = {turns, .kinds = palloc0((Size) turns * turns + 1)};

    for (int part = 1; part <= turns; part++)
        turn_of[part] = part;
    vector_foreach(const Point, point, history->points)
        if (point->event->turn > 0)
        {
            if (!parts_cut(parts, point))
                return;
            turn_of[parts->count] = point->event->turn;
        }

    const char *kinds = parts_find_conflicts(parts)->kinds;

    memset(folded.kinds, CONFLICT_NONE, (Size) turns * turns);
    for (int a = 1; a <= parts->count; a++)
        for (int b = 1; b <= parts->count; b++, kinds++)
            if (*kinds != CONFLICT_NONE)
                conflicts_mark(&folded, turn_of[a], turn_of[b], *kinds);
    appendStringInfoString(out, folded.kinds);
}

static bool
commits_by_itself(const Statement *statement)
{
    return statement->step == statement->transaction->last_statement->step;
}

static bool
is_rivals_brief_work(const Statement *statement, const Read *scan)
{
    return statement->transaction->session != scan->statement->transaction->session &&
           commits_by_itself(statement);
}

/* Such a statement gets a 40001 after a wait, and none if it comes second. */
static bool
takes_lasting_snapshot(const Statement *statement)
{
    return statement->event->isolation >= XACT_REPEATABLE_READ &&
           statement == statement->transaction->first_snapshot;
}

/* NOWAIT and SKIP LOCKED can also tell the two apart. */
static bool
could_meet_brief_lock(const Read *scan)
{
    if (!scan->event->impatient && !takes_lasting_snapshot(scan->statement))
        return false;
    vector_foreach(const Row, row, scan->table->rows)
        vector_foreach(const Write, write, row->writes)
            if (is_rivals_brief_work(write->first->statement, scan) &&
                predicate_matches(&scan->probe->predicate, write_before(write)) != TRUTH_NO)
                return true;
    vector_foreach(const Transaction, transaction, history->transactions)
        vector_foreach(const RowLock, lock, transaction->row_locks)
            if (lock->event->granted &&
                map_get(&history->tables, lock->event->table, 0) == scan->table &&
                is_rivals_brief_work(lock->statement, scan))
                return true;
    return false;
}

/* A scan that locks waits for a row that matches, but for none that has yet to. */
static bool
could_miss(const Read *scan, const Transaction *writer)
{
    vector_foreach(const Watch, watch, scan->probe->watches)
        vector_foreach(const Effect, effect, watch->committed)
            if ((!writer || effect->write->transaction == writer) &&
                effect->write->transaction->session != scan->statement->transaction->session &&
                (scan->event->locking == LOCKING_NONE || effect->before != TRUTH_YES))
                return true;
    return false;
}

/* Unless each can miss the other's write, the statement and its commit come first or last. */
static bool
could_miss_each_other(const Read *scan)
{
    if (!commits_by_itself(scan->statement) || scan_is_by_key(scan) || !could_miss(scan, NULL))
        return false;
    vector_foreach(const Statement, statement, history->statements)
        vector_foreach(const Read, rivals, statement->reads)
            if (could_miss(rivals, scan->statement->transaction))
                return true;
    return false;
}

/* Does the run show that a pause between a lone statement and its commit could matter? */
static bool
feels_commits(void)
{
    vector_foreach(const EffectEvent, event, history->effects)
        if ((event->effects & EFFECT_OPAQUE) && event->step > 0)
            return true; /* such as LOCK with NOWAIT */
    vector_foreach(const Statement, statement, history->statements)
    {
        vector_foreach(const Sighting, sighting, statement->sightings)
            if (sighting->met && takes_lasting_snapshot(statement))
                return true;
        vector_foreach(const Read, scan, statement->reads)
            if (scan->event->locking != LOCKING_NONE &&
                (could_meet_brief_lock(scan) || could_miss_each_other(scan)))
                return true;
    }
    return false;
}

/* A lost update if there is one, since that alone can stand for an outcome. */
static const Finding *
best_cycle(void)
{
    const Finding *best = NULL;
    int best_rank = 0;

    vector_foreach(const Finding, finding, history->findings)
    {
        int rank = finding->guarded ? 1 : finding->code == CODE_P4 && finding->certain ? 3 : 2;

        for (int i = 0; i < finding->nedges; i++)
            if (edge_from_statement(finding->edges[i])->step == 0)
                rank = 0;
        if (finding->nedges > 0 && rank > best_rank)
        {
            best = finding;
            best_rank = rank;
        }
    }
    return best;
}

/*
 * (turns int) ends a run's recording.  It returns a digit, which is 1 if the pair needs
 * TURN_ALL_COMMITS.  Lines follow: the conflicts, or nothing if there is a gap; and then, of any
 * cycle, whether it is a lost update, and each edge's turns, kind and table.
 */
Datum
isolate_race_analyse(PG_FUNCTION_ARGS)
{
    StringInfoData out;
    StringInfoData edges;

    board_conduct();
    fresh_bytes = recording_refresh() ? log_total_bytes() : 0;
    analysis_update();

    const Finding *cycle = best_cycle();

    initStringInfo(&out);
    initStringInfo(&edges);
    if (cycle)
        appendStringInfo(&edges, "\n%d",
                         cycle->code == CODE_P4 && cycle->certain && !cycle->guarded);
    for (int i = 0; cycle && i < cycle->nedges; i++)
    {
        const Edge *edge = cycle->edges[i];

        appendStringInfo(&edges, "\n%d %d %s %s", edge_from_statement(edge)->step,
                         edge_to_statement(edge)->step, edge_kind_names[edge->arc.kind],
                         (edge->read ? edge->read->table : edge->write->row->table)->name);
    }

    /* The outcome is the verdict, so orders need not be told apart by the cycles that they show. */
    history->findings.count = 0;

    bool is_whole = analysis_known_gaps() == NIL && has_turns();

    appendStringInfoChar(&out, '0');
    if (is_whole)
        put_conflicts(&out, Max(1, Min(PG_GETARG_INT32(0), MAX_PARTS)));

    /* Only now is a commit that had a turn of its own told from its statement. */
    if (feels_commits())
        out.data[0] = '1';
    appendStringInfoString(&out, edges.data);
    if (is_whole && history->ended.count == history->transactions.count &&
        pg_atomic_read_u64(&recording->spilled_bytes) == 0)
    {
        analysis_begin_round();
        fresh_round = recording->round;
    }
    else
    {
        analysis_forget();
        recording_discard();
    }
    PG_RETURN_TEXT_P(cstring_to_text(out.data));
}
