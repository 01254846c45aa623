/*
 * The views of patterns and their examples.  Their columns are listed in the install script.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "explain/describe.h"
#include "api/result.h"
#include "compat.h"
#include "explain/fold.h"
#include "pattern/prelude.h"
#include "sieve/survey.h"

SQL_FUNCTION(isolate_patterns);
SQL_FUNCTION(isolate_pattern_statements);
SQL_FUNCTION(isolate_example_steps);
SQL_FUNCTION(isolate_example_rows);
SQL_FUNCTION(isolate_example_presets);
SQL_FUNCTION(isolate_pattern_details);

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
    put_text(result, pattern->example->name);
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

static void
put_details(ResultSet *result, const Pattern *pattern)
{
    List *folded = NIL;
    List *times = NIL;

    foreach_ptr(const ExampleStep, step, pattern->example->steps)
        times = lappend(times, psprintf(INT64_FORMAT, step->start_time - time_t_to_timestamptz(0)));
    foreach_ptr(const PatternStatement, statement, pattern->statements)
        folded = lappend(folded, sql_fold(statement->sql));
    put_fingerprint(result, pattern);
    put_bool(result, pattern->by_session);
    put_bool(result, pattern->needs_unit);
    put_texts(result, folded);
    put_texts(result, times);
    result_end_row(result);
}

Datum
isolate_pattern_details(PG_FUNCTION_ARGS)
{
    return put_each_pattern(fcinfo, put_details);
}

/* Before the first step of one of an example's transactions. */
typedef struct ExamplePrelude
{
    Prelude prelude; /* first, so that a Prelude is its ExamplePrelude */
    const Pattern *pattern;
    int position;
} ExamplePrelude;

static List *
add_preludes(List *preludes, const Pattern *pattern)
{
    List *begun = NIL;

    foreach_ptr(const ExampleStep, step, pattern->example->steps)
    {
        ExamplePrelude wanted = {{step->began}, pattern, foreach_current_index(step) + 1};

        CHECK_FOR_INTERRUPTS();
        if (list_member_ptr(begun, step->transaction))
            continue;
        begun = lappend(begun, unconstify(char *, step->transaction));
        preludes = lappend(preludes, memcpy(palloc(sizeof(wanted)), &wanted, sizeof(wanted)));
    }
    return preludes;
}

Datum
isolate_example_presets(PG_FUNCTION_ARGS)
{
    ResultSet result;
    List *preludes = NIL;

    survey_update();
    foreach_ptr(const Pattern, pattern, survey_patterns())
        preludes = add_preludes(preludes, pattern);
    preludes_find(preludes);
    result_begin(&result, fcinfo);
    foreach_ptr(const ExamplePrelude, found, preludes)
        foreach_ptr(const Preset, preset, found->prelude.presets)
        {
            put_fingerprint(&result, found->pattern);
            put_number(&result, found->position);
            put_text(&result, preset->name);
            put_bool(&result, preset->prepares);
            put_text(&result, preset->sql);
            put_texts(&result, preset->parameters);
            put_texts(&result, preset->parameter_types);
            result_end_row(&result);
        }
    return result_end(&result);
}
