/*
 * The views of patterns and their examples.  Their columns are listed in the install script.
 */
#include "postgres.h"

#include "explain/describe.h"
#include "api/result.h"
#include "compat.h"
#include "sieve/survey.h"

SQL_FUNCTION(isolate_patterns);
SQL_FUNCTION(isolate_pattern_statements);
SQL_FUNCTION(isolate_example_steps);
SQL_FUNCTION(isolate_example_rows);

typedef void (*PatternPrinter)(ResultSet *result, const Pattern *pattern);

static Datum
put_each_pattern(FunctionCallInfo fcinfo, PatternPrinter put)
{
    ResultSet result;

    survey_update();

    List *patterns = survey_patterns();

    result_begin(&result, fcinfo);
    foreach_ptr(const Pattern, pattern, patterns)
        put(&result, pattern);
    return result_end(&result);
}

static void
put_fingerprint(ResultSet *result, const Pattern *pattern)
{
    put_text(result, psprintf("%016llx", (unsigned long long) pattern->fingerprint));
}

static void
put_pattern(ResultSet *result, const Pattern *pattern, const char *explanation)
{
    put_fingerprint(result, pattern);
    put_text(result, pattern_kind_names[pattern->kind]);
    put_text(result, pattern->code);
    put_text(result, pattern->name);
    put_bool(result, pattern->certain);
    put_count(result, pattern->count);
    put_datum(result, Int64GetDatum(pattern->needless), pattern->kind == PATTERN_FAILURE);
    put_texts(result, pattern->tables);
    put_texts(result, pattern->roles);
    put_texts(result, pattern->applications);
    put_text(result, explanation);
    result_end_row(result);
}

static void
put_with_values(ResultSet *result, const Pattern *pattern)
{
    put_pattern(result, pattern, pattern->example->explanation);
}

static void
put_redacted(ResultSet *result, const Pattern *pattern)
{
    put_pattern(result, pattern, pattern->example->redacted);
}

Datum
isolate_patterns(PG_FUNCTION_ARGS)
{
    return put_each_pattern(fcinfo, PG_GETARG_BOOL(0) ? put_redacted : put_with_values);
}

static void
put_statements(ResultSet *result, const Pattern *pattern)
{
    foreach_ptr(const PatternStatement, statement, pattern->statements)
    {
        put_fingerprint(result, pattern);
        put_number(result, foreach_current_index(statement) + 1);
        put_text(result, statement->action);
        put_text(result, statement->sql);
        put_text(result, statement->cause);
        put_texts(result, statement->tags);
        result_end_row(result);
    }
}

Datum
isolate_pattern_statements(PG_FUNCTION_ARGS)
{
    return put_each_pattern(fcinfo, put_statements);
}

static void
put_steps(ResultSet *result, const Pattern *pattern)
{
    foreach_ptr(const ExampleStep, step, pattern->example->steps)
    {
        put_fingerprint(result, pattern);
        put_number(result, foreach_current_index(step) + 1);
        put_text(result, step->session);
        put_text(result, step->transaction);
        put_text(result, isolation_names[step->isolation]);
        put_text(result, outcome_names[step->outcome]);
        put_bool(result, step->in_block);
        put_text(result, step->sql);
        put_texts(result, step->parameters);
        put_texts(result, step->parameter_types);
        put_sqlstate(result, step->sqlstate);
        put_bool(result, step->truncated);
        result_end_row(result);
    }
}

Datum
isolate_example_steps(PG_FUNCTION_ARGS)
{
    return put_each_pattern(fcinfo, put_steps);
}

static void
put_rows(ResultSet *result, const Pattern *pattern)
{
    foreach_ptr(const ExampleRow, row, pattern->example->rows)
    {
        bool located = TransactionIdIsValid(row->id.xmin);

        put_fingerprint(result, pattern);
        put_datum(result, ObjectIdGetDatum(row->table), true);
        put_text(result, row->table_name);
        put_text(result, row->state);
        put_texts(result, row->columns);
        if (row->values)
            put_texts(result, row->values);
        else
            put_text(result, NULL);
        put_texts(result, row->key_columns);
        put_datum(result, TransactionIdGetDatum(row->id.xmin), located);
        put_datum(result, PointerGetDatum(&row->id.tid), located);
        result_end_row(result);
    }
}

Datum
isolate_example_rows(PG_FUNCTION_ARGS)
{
    return put_each_pattern(fcinfo, put_rows);
}
