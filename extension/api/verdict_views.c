/*
 * The views of what it amounts to: edges, findings, failures and the verdict.
 * Their columns are listed in the install script.
 */
#include "postgres.h"

#include "edges/analysis.h"
#include "explain/describe.h"
#include "edges/edges.h"
#include "edges/sessions.h"
#include "explain/explain.h"
#include "explain/failure.h"
#include "api/result.h"
#include "compat.h"
#include "sieve/survey.h"
#include "log/reader.h"
#include "log/recording.h"

SQL_FUNCTION(isolate_status);
SQL_FUNCTION(isolate_edges);
SQL_FUNCTION(isolate_findings);
SQL_FUNCTION(isolate_failures);

Datum
isolate_status(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();
    result_begin(&result, fcinfo);

    List *gaps = survey_gaps();
    Totals totals = survey_totals();

    put_bool(&result, recording_is_on());
    put_text(&result, totals.anomalies > 0 ? "anomaly" : gaps ? "incomplete" : "no anomaly");
    put_bool(&result, gaps == NIL);
    put_texts(&result, gaps);
    put_text(&result, history->by_session ? "session" : "transaction");
    put_count(&result, totals.committed);
    put_count(&result, totals.aborted);
    put_count(&result, totals.open);
    put_count(&result, totals.anomalies);
    put_count(&result, totals.notes);
    put_count(&result, (int64) log_total_bytes());
    put_bool(&result, !history->is_window);
    result_end_row(&result);
    return result_end(&result);
}

Datum
isolate_edges(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();
    result_begin(&result, fcinfo);
    vector_foreach(const Edge, edge, history->edges)
    {
        const Statement *from = edge_from_statement(edge);
        const Statement *to = edge_to_statement(edge);

        put_number(&result, edge->id);
        put_text(&result, edge->from->name);
        put_text(&result, edge->to->name);
        put_text(&result, edge_kind_names[edge->arc.kind]);
        put_bool(&result, edge->arc.predicate);
        put_bool(&result, edge->arc.certain);
        put_bool(&result, edge->arc.guarded);
        put_bool(&result, edge_is_provisional(edge));
        put_number(&result, edge->write->row->id);
        put_text(&result, edge->write->row->table->name);
        put_text(&result, describe_key_at(edge->write->row, edge->write));
        put_number(&result, from->step);
        put_number(&result, to->step);
        put_number(&result, edge_later_statement(edge)->step);
        put_number(&result, from->id);
        put_number(&result, to->id);
        put_text(&result, explain_edge(edge));
        result_end_row(&result);
    }
    return result_end(&result);
}

static void
put_finding(ResultSet *result, const FindingSummary *finding)
{
    put_bool(result, !finding->note);
    put_text(result, anomaly_kinds[finding->code].code);
    put_text(result, finding->name);
    put_bool(result, finding->certain);
    put_texts(result, finding->cycle);
    put_numbers(result, finding->edges);
    put_text(result, finding->table);
    put_text(result, finding->key);
    put_number(result, finding->step);
    put_text(result, finding->explanation);
    put_bool(result, finding->by_session);
    result_end_row(result);
}

/* What stands in for the findings and failures of a recording that is not kept whole. */
static List *
examples(void)
{
    List *examples = NIL;

    foreach_ptr(Pattern, pattern, history->is_window ? patterns_list() : NIL)
        examples = lappend(examples, unconstify(Example *, pattern->example));
    return examples;
}

/* A pooled connection can give the same note for every request that it serves. */
static List *
first_of_each_pattern(List *findings)
{
    List *firsts = NIL;
    uint64 *seen = palloc(list_length(findings) * sizeof(uint64));

    foreach_ptr(Finding, finding, findings)
    {
        int place = 0;

        seen[list_length(firsts)] =
            ((const Occurrence *) linitial(occurrences_of_finding(finding)))->fingerprint;
        while (seen[place] != seen[list_length(firsts)])
            place++;
        if (place == list_length(firsts))
            firsts = lappend(firsts, finding);
    }
    return firsts;
}

Datum
isolate_findings(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();

    List *findings = list_concat(analysis_findings(true), analysis_findings(false));
    List *standing_in = examples();

    findings = list_concat(findings, first_of_each_pattern(sessions_notes()));
    result_begin(&result, fcinfo);
    foreach_ptr(const Finding, finding, findings)
        put_finding(&result, finding_summary(finding));
    foreach_ptr(const Example, example, standing_in)
        if (example->finding)
            put_finding(&result, example->finding);
    return result_end(&result);
}

static void
put_failure(ResultSet *result, const FailureSummary *failure)
{
    put_text(result, failure->transaction);
    put_number(result, failure->step);
    put_text(result, failure->kind);
    put_texts(result, failure->transactions);
    put_text(result, failure->pivot);
    put_datum(result, BoolGetDatum(failure->needed), failure->is_known);
    put_text(result, failure->granularity);
    put_text(result, failure->plan);
    put_text(result, failure->explanation);
    result_end_row(result);
}

Datum
isolate_failures(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();

    StructureFinder *finder = history->failures.count > 0 ? structure_finder_create() : NULL;
    List *standing_in = examples();

    result_begin(&result, fcinfo);
    vector_foreach(const Failure, failure, history->failures)
        put_failure(&result, failure_summary(failure_diagnose(finder, failure)));
    foreach_ptr(const Example, example, standing_in)
        if (example->failure)
            put_failure(&result, example->failure);
    return result_end(&result);
}
