#include "record/result.h"

#include <jansson.h>

#include "run/trace.h"

static const char *const kind_names[PATTERN_KINDS] = {[PATTERN_ANOMALY] = "anomaly",
                                                      [PATTERN_NOTE] = "note",
                                                      [PATTERN_FAILURE] = "failure",
                                                      [PATTERN_DEADLOCK] = "deadlock"};

/* Tags that name code.  Any other may hold a user's data, and is left out of a redacted report. */
#define CODE_TAGS                                                                                  \
    "^(action|application|controller|db_driver|file|framework|func_name|function|job|"             \
    "line|namespaced_controller|source_location)="

static void
statement_free(gpointer data)
{
    PatternStatement *statement = data;

    g_free(statement->action);
    g_free(statement->sql);
    g_free(statement->cause);
    g_ptr_array_unref(statement->tags);
    g_free(statement);
}

static void
example_step_free(gpointer data)
{
    ExampleStep *step = data;

    g_free(step->session);
    g_free(step->transaction);
    g_free(step->isolation);
    g_free(step->sql);
    g_ptr_array_unref(step->parameters);
    g_ptr_array_unref(step->parameter_types);
    g_free(step->sqlstate);
    g_free(step);
}

static void
pattern_free(gpointer data)
{
    Pattern *pattern = data;

    g_free(pattern->fingerprint);
    g_free(pattern->code);
    g_free(pattern->name);
    g_ptr_array_unref(pattern->tables);
    g_ptr_array_unref(pattern->roles);
    g_ptr_array_unref(pattern->applications);
    g_ptr_array_unref(pattern->statements);
    g_free(pattern->explanation);
    g_ptr_array_unref(pattern->steps);
    g_free(pattern->export_path);
    g_free(pattern->export_problem);
    json_decref(pattern->replay);
    g_free(pattern);
}

RecordResult *
record_result_new(void)
{
    RecordResult *result = g_new0(RecordResult, 1);

    result->gaps = g_ptr_array_new_with_free_func(g_free);
    result->strangers = g_ptr_array_new_with_free_func(g_free);
    result->patterns = g_ptr_array_new_with_free_func(pattern_free);
    return result;
}

void
record_result_free(RecordResult *result)
{
    g_ptr_array_unref(result->gaps);
    g_ptr_array_unref(result->strangers);
    g_ptr_array_unref(result->patterns);
    g_free(result->command_failure);
    g_free(result);
}

static char *
text_of(const json_t *row, const char *column)
{
    return g_strdup(json_string_value(json_object_get(row, column)));
}

static GPtrArray *
texts_of(const json_t *row, const char *column)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    const json_t *array = json_object_get(row, column);

    for (size_t i = 0; i < json_array_size(array); i++)
        g_ptr_array_add(texts, g_strdup(json_string_value(json_array_get(array, i))));
    return texts;
}

static guint64
count_of(const json_t *row, const char *column)
{
    return json_integer_value(json_object_get(row, column));
}

static gboolean
is_true(const json_t *row, const char *column)
{
    return json_is_true(json_object_get(row, column));
}

static gboolean
equals(const json_t *row, const char *column, const char *text)
{
    return g_strcmp0(json_string_value(json_object_get(row, column)), text) == 0;
}

/* Findings as they are read, with their patterns by fingerprint. */
typedef struct Reading
{
    RecordResult *result;
    GHashTable *patterns;
} Reading;

static Pattern *
pattern_of(const Reading *reading, const json_t *row)
{
    return g_hash_table_lookup(reading->patterns,
                               json_string_value(json_object_get(row, "fingerprint")));
}

static void
take_status(Reading *reading, const json_t *row)
{
    reading->result->committed = count_of(row, "committed");
    reading->result->aborted = count_of(row, "aborted");
    g_ptr_array_extend_and_steal(reading->result->gaps, texts_of(row, "gaps"));
}

static void
take_pattern(Reading *reading, const json_t *row)
{
    Pattern *pattern = g_new(Pattern, 1);

    *pattern = (Pattern){.fingerprint = text_of(row, "fingerprint"),
                         .code = text_of(row, "code"),
                         .name = text_of(row, "name"),
                         .certain = is_true(row, "certain"),
                         .count = count_of(row, "count"),
                         .needless = count_of(row, "needless"),
                         .tables = texts_of(row, "tables"),
                         .roles = texts_of(row, "roles"),
                         .applications = texts_of(row, "applications"),
                         .statements = g_ptr_array_new_with_free_func(statement_free),
                         .explanation = text_of(row, "explanation"),
                         .steps = g_ptr_array_new_with_free_func(example_step_free)};
    for (PatternKind kind = 0; kind < PATTERN_KINDS; kind++)
        if (equals(row, "kind", kind_names[kind]))
            pattern->kind = kind;
    pattern->grave = pattern->kind == PATTERN_ANOMALY ||
                     (pattern->kind == PATTERN_NOTE && reading->result->strict);
    g_ptr_array_add(reading->result->patterns, pattern);
    g_hash_table_insert(reading->patterns, pattern->fingerprint, pattern);
}

static void
take_statement(Reading *reading, const json_t *row)
{
    PatternStatement *statement = g_new(PatternStatement, 1);

    *statement = (PatternStatement){text_of(row, "action"), text_of(row, "sql"),
                                    text_of(row, "cause"), texts_of(row, "tags")};
    for (guint i = statement->tags->len; reading->result->redacted && i > 0; i--)
        if (!g_regex_match_simple(CODE_TAGS, statement->tags->pdata[i - 1], 0, 0))
            g_ptr_array_remove_index(statement->tags, i - 1);
    g_ptr_array_add(pattern_of(reading, row)->statements, statement);
}

static void
take_step(Reading *reading, const json_t *row)
{
    ExampleStep *step = g_new(ExampleStep, 1);

    *step = (ExampleStep){.session = text_of(row, "session"),
                          .transaction = text_of(row, "transaction"),
                          .isolation = text_of(row, "isolation"),
                          .sql = text_of(row, "sql"),
                          .parameters = texts_of(row, "parameters"),
                          .parameter_types = texts_of(row, "parameter_types"),
                          .sqlstate = text_of(row, "sqlstate"),
                          .committed = equals(row, "status", "committed"),
                          .in_block = is_true(row, "in_block"),
                          .truncated = is_true(row, "truncated")};
    g_ptr_array_set_size(step->parameter_types, (int) step->parameters->len);
    g_ptr_array_add(pattern_of(reading, row)->steps, step);
}

static gboolean
read_rows(Reading *reading, Connection *observer, const char *source,
          void (*take)(Reading *, const json_t *), GError **error)
{
    g_autofree char *sql = g_strconcat("SELECT to_json(r) FROM isolate.", source, " r", NULL);
    g_autoptr(Reply) reply =
        observer->ops->send(observer, &(Message){sql, .row_limit = ALL_ROWS}, error) &&
                connection_await(observer, G_MAXINT64, error)
            ? connection_collect(observer, error)
            : NULL;

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
    {
        json_t *row = json_loads(result_value(reply_result(reply), i, 0), 0, NULL);
        gboolean is_detail = take == take_statement || take == take_step;

        /* A transaction that was still open at the stop can end between two of these queries. */
        if (!is_detail || pattern_of(reading, row) != NULL)
            take(reading, row);
        json_decref(row);
    }
    return reply != NULL;
}

gboolean
record_result_read(RecordResult *result, Connection *observer, GError **error)
{
    g_autoptr(GHashTable) patterns = g_hash_table_new(g_str_hash, g_str_equal);
    Reading reading = {result, patterns};

    result->server_major = connection_server_major(observer);
    return read_rows(&reading, observer, "status", take_status, error) &&
           read_rows(&reading, observer, result->redacted ? "get_patterns(true)" : "patterns",
                     take_pattern, error) &&
           read_rows(&reading, observer, "pattern_statements", take_statement, error) &&
           (result->redacted || read_rows(&reading, observer, "example_steps", take_step, error));
}

gboolean
pattern_fails(const Pattern *pattern)
{
    return pattern->grave && !pattern->accepted;
}

char *
pattern_title(const Pattern *pattern)
{
    g_autofree char *tables = names_join(pattern->tables, ", ");

    return g_strdup_printf("%s (%s)%s%s", pattern->name, pattern->code, *tables ? " on " : "",
                           tables);
}

Status
record_result_status(const RecordResult *result)
{
    if (result->command_failure != NULL)
        return STATUS_COMMAND_FAILED;
    for (guint i = 0; i < result->patterns->len; i++)
        if (pattern_fails(result->patterns->pdata[i]))
            return STATUS_FAILED;
    return result->gaps->len > 0 ? STATUS_NO_VERDICT : STATUS_PASSED;
}
