#include "postgres.h"

#include "utils/guc.h"

#include "edges/analysis.h"
#include "edges/sessions.h"
#include "log/recording.h"
#include "sieve/plan.h"
#include "sieve/sample.h"
#include "sieve/sieve.h"
#include "sieve/survey.h"
#include "sieve/window.h"

/* The list of a window's events must fit in one allocation. */
#define GREATEST_KILOBYTES (512 * 1024)

#define NO_LIMIT (-1)

/*
 * A scan has an edge for each written row that it covers, so a small log can
 * make a history of quadratic size.  This is about a second's work by default.
 */
#define BYTES_PER_EFFORT 32

/* A history takes up to eight times its log, which is worth paying only for what may be a cycle. */
#define WINDOWS_TO_WHOLE 4

/* A transaction that touches a table logs about this much, or more. */
#define LEAST_TRANSACTION_BYTES 256

static int max_whole = 5000;
static int max_kilobytes = 64 * 1024;

/* What has been made of a large recording. */
static struct
{
    uint64 recording_id; /* 0 if nothing, or if an error left it half done */
    int max_whole;       /* the settings, then */
    int max_kilobytes;
    int judged; /* entries */
    bool complete;
    SieveReport report;
} sieved;

static uint64 whole_bytes; /* of the log, when it was last analysed whole */

void
survey_init(void)
{
    DefineCustomIntVariable(
        "isolate.max_whole_transactions", "Sets how many transactions the views show in full.",
        "Of a larger recording they show counts, patterns and examples.  "
        "-1 keeps any recording whole.",
        &max_whole, max_whole, NO_LIMIT, INT_MAX, PGC_SUSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable(
        "isolate.max_window_size", "Sets how much of a recording's log is analysed at once.",
        "Analysis takes several times this much memory.", &max_kilobytes, max_kilobytes, 1,
        GREATEST_KILOBYTES, PGC_SUSET, GUC_UNIT_KB, NULL, NULL, NULL);
}

static void
forget_sieved(void)
{
    memset(&sieved, 0, sizeof(sieved));
    sieve_forget();
}

void
survey_forget(void)
{
    forget_sieved();
    patterns_reset();
    analysis_forget();
}

static uint64
max_bytes(void)
{
    return (uint64) max_kilobytes * 1024;
}

static void
sieve_and_judge(void)
{
    sieved.recording_id = 0;
    sieved.report = sieve_advance();

    /* A unit that was judged as finished has gone on, or the sample has grown. */
    if (sieved.report.first_continued < sieved.judged ||
        sieved.judged < Min(ledger.count, SAMPLE_SIZE))
        sieved.judged = 0;
    if (sieved.judged == 0)
        patterns_reset();
    sieved.complete =
        plan_judge(sieved.judged, max_bytes()) && (sieved.complete || sieved.judged == 0);
    if (sieved.judged == 0)
        sample_sessions(max_bytes());
    sieved.judged = ledger.count;
    window_load_open(max_bytes());
    history->behind = sieved.report.behind;
    vector_foreach(char, gap, *sieved.report.gaps)
        vector_push(&history->gaps, gap);
    sieved.max_whole = max_whole;
    sieved.max_kilobytes = max_kilobytes;
    sieved.recording_id = recording->id;
}

/*
 * Returns false if the recording is too large for that.  Sieving takes a fraction of the time
 * in which a history would turn out too long, so where the log has grown much, the sieve counts.
 */
static bool
analyse_whole(void)
{
    uint64 bytes = log_total_bytes();

    if (bytes > max_bytes() / WINDOWS_TO_WHOLE)
        return false;
    if (bytes > 2 * whole_bytes + (uint64) max_whole * LEAST_TRANSACTION_BYTES)
    {
        analysis_forget();
        if (sieve_advance().ended > max_whole)
            return false;
        sieve_forget();
    }
    whole_bytes = bytes;
    return analysis_catch_up(max_whole, (int64) (max_bytes() / BYTES_PER_EFFORT));
}

void
survey_catch_up(void)
{
    if (recording_refresh() && sieved.recording_id == recording->id &&
        sieved.max_whole == max_whole && sieved.max_kilobytes == max_kilobytes)
    {
        sieve_and_judge();
        return;
    }
    forget_sieved();
    if (!recording || recording->searching || max_whole == NO_LIMIT)
        analysis_catch_up(INT_MAX, PG_INT64_MAX);
    else if (!analyse_whole())
    {
        analysis_forget();
        sieve_and_judge();
    }
}

void
survey_update(void)
{
    survey_catch_up();
    analysis_add_tentative();
}

Totals
survey_totals(void)
{
    if (history->is_window)
        return (Totals){sieved.report.committed, sieved.report.ended - sieved.report.committed,
                        list_length(sieve_open_tracks()), patterns_total(PATTERN_ANOMALY),
                        patterns_total(PATTERN_NOTE)};

    int anomalies = list_length(analysis_findings(true));

    return (Totals){history->ncommitted, history->ended.count - history->ncommitted,
                    history->open.count, anomalies,
                    history->findings.count - anomalies + list_length(sessions_notes())};
}

List *
survey_patterns(void)
{
    if (!history->is_window && !history->is_in_patterns)
    {
        patterns_reset();
        patterns_add_history();
        patterns_add_session_notes();
        history->is_in_patterns = true;
    }
    return patterns_list();
}

List *
survey_gaps(void)
{
    List *gaps = analysis_gaps();

    if (!history->is_window)
        return gaps;
    if (!sieved.complete)
        gaps = lappend(gaps, "a transaction or unit of work was too large to analyse together "
                             "with all that it overlapped");
    if (patterns_overflowed())
        gaps = lappend(gaps, "there are too many patterns to list them all");
    return gaps;
}

const char *
survey_explain_first(void)
{
    if (history->is_window)
        return ((const Pattern *) linitial(patterns_list()))->example->explanation;
    return explain_finding(linitial(analysis_findings(true)));
}
