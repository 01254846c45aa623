/*
 * The views of what happened: transactions, statements, reads and versions.
 * Their columns are listed in the install script.
 */
#include "postgres.h"

#include "access/xact.h"

#include "history/chains.h"
#include "explain/describe.h"
#include "edges/findings.h"
#include "edges/probe.h"
#include "edges/sight.h"
#include "explain/visibility.h"
#include "api/result.h"
#include "compat.h"
#include "sieve/survey.h"

#define MAX_WRITERS_SEEN 32

SQL_FUNCTION(isolate_transactions);
SQL_FUNCTION(isolate_statements);
SQL_FUNCTION(isolate_reads);
SQL_FUNCTION(isolate_versions);
SQL_FUNCTION(isolate_visibility);

static const char *const operation_names[] = {[OPERATION_INITIAL] = "initial",
                                              [OPERATION_INSERT] = "insert",
                                              [OPERATION_UPDATE] = "update",
                                              [OPERATION_DELETE] = "delete",
                                              [OPERATION_TRUNCATE] = "delete"};

Datum
isolate_transactions(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();
    findings_order_serially();
    result_begin(&result, fcinfo);
    vector_foreach(const Transaction, transaction, history->transactions)
    {
        put_text(&result, transaction->name);
        put_text(&result, transaction->session->name);
        put_text(&result, outcome_names[transaction->outcome]);
        put_text(&result, isolation_names[transaction->isolation]);
        put_number(&result, ((const Statement *) transaction->statements.items[0])->step);
        put_number(&result, transaction->last_statement->step);
        put_count(&result, transaction->kept_writes);
        put_sqlstate(&result, transaction->outcome == OUTCOME_ABORTED ? transaction->sqlstate : 0);
        put_number(&result, transaction->commit_position);
        put_number(&result, transaction->serial_position);
        put_datum(&result, TransactionIdGetDatum(transaction->xid),
                  TransactionIdIsValid(transaction->xid));
        put_number(&result, transaction->event->pid);
        result_end_row(&result);
    }
    return result_end(&result);
}

static void
put_snapshot(ResultSet *result, const Statement *statement)
{
    const StatementEvent *snapshot = statement->event;
    const Transaction *transaction = statement->transaction;
    List *writers = NIL;
    StringInfoData text;

    if (!TransactionIdIsValid(snapshot->xmin))
    {
        for (int i = 0; i < 3; i++)
            put_text(result, NULL);
        return;
    }
    put_number(result, (snapshot->isolation >= XACT_REPEATABLE_READ ? transaction->first_snapshot
                                                                    : statement)
                           ->step);

    const Statement *taken = snapshot->xmin == transaction->first_snapshot->event->xmin &&
                                     snapshot->xmax == transaction->first_snapshot->event->xmax &&
                                     snapshot->nxip == transaction->first_snapshot->event->nxip
                                 ? transaction->first_snapshot
                                 : statement;

    for (int i = taken->commits_before - 1; i >= 0 && list_length(writers) < MAX_WRITERS_SEEN; i--)
    {
        const Transaction *writer = history->writers.items[i];

        if (snapshot_includes(statement, writer))
            writers = lcons(unconstify(char *, writer->name), writers);
    }
    put_texts(result, writers);

    initStringInfo(&text);
    appendStringInfo(&text, "%u:%u:", snapshot->xmin, snapshot->xmax);
    for (uint32 i = 0; i < snapshot->nxip; i++)
        appendStringInfo(&text, "%s%u", i > 0 ? "," : "", statement->xip[i]);
    put_text(result, text.data);
}

Datum
isolate_statements(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();
    result_begin(&result, fcinfo);
    vector_foreach(const Statement, statement, history->statements)
    {
        put_number(&result, statement->id);
        put_text(&result, statement->transaction->name);
        put_number(&result, statement->step);
        put_number(&result, statement->parent ? statement->parent->id : 0);
        put_text(&result, *statement->cause ? statement->cause : NULL);
        put_text(&result, statement->text);
        put_texts(&result, describe_parameters(statement, NULL));
        put_sqlstate(&result, statement->sqlstate);
        put_snapshot(&result, statement);
        result_end_row(&result);
    }
    return result_end(&result);
}

static void
put_statement(ResultSet *result, const Statement *statement)
{
    put_number(result, statement->id);
    put_text(result, statement->transaction->name);
    put_number(result, statement->step);
}

Datum
isolate_reads(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();
    result_begin(&result, fcinfo);
    vector_foreach(const Statement, statement, history->statements)
        vector_foreach(const Read, scan, statement->reads)
        {
            put_statement(&result, statement);
            put_text(&result, scan->table->name);
            put_text(&result, describe_plan(scan));
            put_text(&result, describe_predicate(scan));
            put_texts(&result, describe_column_names(scan->shape, scan->probe->used));
            put_bool(&result,
                     !scan->probe->predicate.widened && scan->rows && !scan->rows->discardable);
            put_count(&result, (int64) scan->returned);
            result_end_row(&result);
        }
    return result_end(&result);
}

static const char *
state_of(const Version *version)
{
    if (!version->write)
        return "committed";
    if (version->undone || version->write->transaction->outcome == OUTCOME_ABORTED)
        return "rolled back";
    if (!is_committed(version->write->transaction))
        return "open";
    return version == version->write->last ? "committed" : "intermediate";
}

static void
put_row(ResultSet *result, const Row *row)
{
    put_number(result, row->id);
    put_text(result, row->table->name);
    put_text(result, describe_key(row));
}

static void
put_values(ResultSet *result, const Version *version)
{
    const Image *image = &version->after;
    const Shape *shape = image_exists(image) ? image->shape : version->before.shape;
    Bitmapset *columns = describe_live_columns(shape);

    put_texts(result, describe_column_names(shape, columns));
    if (image->tuple)
        put_texts(result, describe_values(image));
    else
        put_text(result, NULL);
    put_texts(result,
              describe_column_names(shape, describe_changed_columns(&version->before, image)));
}

/* The step of the last statement that the transaction had begun by then. */
static int
step_at(const Transaction *transaction, Moment moment)
{
    int begun = statements_up_to(&transaction->statements, moment);

    return ((const Statement *) transaction->statements.items[Max(begun - 1, 0)])->step;
}

static void
put_version(ResultSet *result, const Version *version)
{
    const Statement *statement = version->statement;

    put_row(result, version->row);
    put_datum(result, Int32GetDatum(version->number), true);
    put_datum(result, Int32GetDatum(version->previous ? version->previous->number : 0),
              version->previous != NULL);
    put_text(result,
             operation_names[version->event ? version->event->operation : OPERATION_INITIAL]);
    put_text(result, statement ? statement->transaction->name : NULL);
    put_number(result, statement ? statement->step : 0);
    put_number(result, statement ? statement->id : 0);
    put_text(result, state_of(version));
    put_values(result, version);
    put_datum(result, TransactionIdGetDatum(version->id.xmin),
              TransactionIdIsValid(version->id.xmin));
    put_datum(result, PointerGetDatum(&version->id.tid), TransactionIdIsValid(version->id.xmin));
    put_number(result,
               statement && version->undone ? step_at(statement->transaction, version->undone) : 0);
    result_end_row(result);
}

Datum
isolate_versions(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();
    result_begin(&result, fcinfo);
    vector_foreach(const Row, row, history->rows)
        vector_foreach(const Version, version, row->versions)
            put_version(&result, version);
    return result_end(&result);
}

static void
put_visibility(const Visibility *visibility, void *result)
{
    const Version *version = visibility->version;

    put_statement(result, visibility->statement);
    put_row(result, visibility->row);
    put_datum(result, Int32GetDatum(version ? version->number : 0), version != NULL);
    put_bool(result, visibility->seen);
    put_text(result, visibility->reason);
    result_end_row(result);
}

Datum
isolate_visibility(PG_FUNCTION_ARGS)
{
    ResultSet result;

    survey_update();
    result_begin(&result, fcinfo);
    vector_foreach(const Statement, statement, history->statements)
        visibility_visit(statement, put_visibility, &result);
    return result_end(&result);
}
