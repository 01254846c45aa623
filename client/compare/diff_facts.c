/*
 * diff_facts.c
 *    Reduces a trace in JSON to the facts that are compared.  The JSON may come
 *    from a file, so its shape is checked as it is read.
 *
 * A step is known by its session, its SQL, and how often the session has sent
 * that SQL before.  Its number would not do: a retry or an added step shifts it.
 */
#include "compare/diff.h"

#include <string.h>

#include "replay/new_values.h"
#include "scenario/override.h"
#include "sql/token.h"

typedef struct Reader
{
    json_t *facts;
    json_t *caveats;        /* sentences on what the facts cannot show */
    gboolean complete;      /* the recording had no gap */
    json_t *uses;           /* of each key so far */
    GHashTable *new_values; /* a set of the run's own times and uuids */
    json_error_t misfit;
} Reader;

typedef gboolean (*ReadItem)(Reader *reader, json_t *item);

/* Takes over the value. */
static json_t *
add_fact(Reader *reader, FactKind kind, const char *key, const char *subject, const char *sql,
         json_t *value)
{
    g_autofree char *stem = g_strdup_printf("%d %s", kind, key);
    int uses = (int) member_number(reader->uses, stem) + 1;
    g_autofree char *identity = g_strdup_printf("%d %s", uses, stem);
    json_t *fact = json_pack("{s:s, s:i, s:i, s:s, s:s?, s:o}", "identity", identity, "kind", kind,
                             "position", (int) json_object_size(reader->facts), "subject", subject,
                             "sql", sql, "value", value);

    json_object_set_new(reader->uses, stem, json_integer(uses));
    json_object_set_new(reader->facts, identity, fact);
    return fact;
}

static gboolean
is_array(Reader *reader, json_t *value)
{
    return json_unpack_ex(value, &reader->misfit, 0, "[]") == 0;
}

static gboolean
read_each(Reader *reader, json_t *array, ReadItem read_item)
{
    gboolean ok = is_array(reader, array);

    for (gsize i = 0; ok && i < json_array_size(array); i++)
        ok = read_item(reader, json_array_get(array, i));
    return ok;
}

/* Shorter first, which puts 9 before 10. */
static int
compare_keys(gconstpointer a, gconstpointer b)
{
    const char *left = *(char *const *) a;
    const char *right = *(char *const *) b;

    return strlen(left) != strlen(right) ? (int) (strlen(left) - strlen(right))
                                         : strcmp(left, right);
}

/* A new array, since the order in which rows or findings came does not count. */
static json_t *
sorted(json_t *array)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(free);
    json_t *result = json_array();

    json_foreach(item, array)
        g_ptr_array_add(texts, json_dumps(item, JSON_ENCODE_ANY));
    g_ptr_array_sort(texts, compare_keys);
    ptr_array_foreach(const char, text, texts)
        json_array_append_new(result, json_loads(text, JSON_DECODE_ANY, NULL));
    return result;
}

typedef struct Renaming
{
    GHashTable *new_values;
    GPtrArray *times; /* those among the rows, once each */
    char name[32];
} Renaming;

static const char *
rename_value(const NewValue *value, gpointer data)
{
    Renaming *renaming = data;
    char *known = g_hash_table_lookup(renaming->new_values, value->text);
    guint earlier = 0;

    if (known == NULL || value->kind == NEW_UUID)
        return known != NULL ? "(new uuid)" : NULL;
    if (!g_ptr_array_find(renaming->times, known, NULL))
        g_ptr_array_add(renaming->times, known);
    for (guint i = 0; i < renaming->times->len; i++)
        earlier += strcmp(renaming->times->pdata[i], known) < 0;
    g_snprintf(renaming->name, sizeof(renaming->name), "(time %u)", earlier + 1);
    return renaming->name;
}

/* New rows in which each new time is named by its rank among those met so far. */
static json_t *
rename_rows(json_t *rows, Renaming *renaming)
{
    json_t *renamed = json_deep_copy(rows);

    json_foreach(row, g_hash_table_size(renaming->new_values) > 0 ? renamed : NULL)
        json_foreach(cell, row)
        {
            g_autofree char *text = new_values_replace(json_string_value(cell), NEW_TIME | NEW_UUID,
                                                       rename_value, renaming);

            json_string_set(cell, text);
        }
    return renamed;
}

/* The rows of a result or a table.  Of many, a trace keeps only the first. */
static json_t *
rows_value(Reader *reader, const char *subject, json_t *rows, json_int_t count)
{
    g_autoptr(GPtrArray) times = g_ptr_array_new();
    Renaming renaming = {reader->new_values, .times = times};

    /* The first pass only meets the times. */
    json_decref(rename_rows(rows, &renaming));

    g_autoptr(json_t) renamed = rename_rows(rows, &renaming);

    if (count > (json_int_t) json_array_size(rows))
        json_array_append_new(reader->caveats,
                              json_sprintf("%s has %" JSON_INTEGER_FORMAT
                                           " rows, of which only the first %zu are compared",
                                           subject, count, json_array_size(rows)));
    return json_pack("{s:I, s:o}", "row_count", count, "rows", sorted(renamed));
}

static json_t *
statement_value(Reader *reader, const char *subject, json_t *result)
{
    json_t *tag;
    json_t *rows;
    json_int_t count;

    if (json_unpack_ex(result, &reader->misfit, 0, "{s:o, s:o, s:I}", "tag", &tag, "rows", &rows,
                       "row_count", &count) != 0 ||
        !is_array(reader, rows))
        return NULL;

    json_t *value = rows_value(reader, subject, rows, count);

    json_object_set(value, "tag", tag);
    return value;
}

/* Every statement's result, in order; an error leaves the last without a tag. */
static json_t *
step_results(Reader *reader, const char *subject, json_t *step)
{
    json_t *earlier = json_object_get(step, "earlier_results");
    g_autoptr(json_t) results = json_array();

    for (gsize i = 0; i <= json_array_size(earlier); i++)
    {
        json_t *result = i < json_array_size(earlier) ? json_array_get(earlier, i) : step;

        if (json_array_append_new(results, statement_value(reader, subject, result)) != 0)
            return NULL;
    }
    return g_steal_pointer(&results);
}

/* What is left of the SQL without layout, comments, isolation level, or case outside quotes. */
static char *
sql_key(const char *owner, const char *sql)
{
    g_autofree char *levelled = override_level(sql, LEVEL_SERIALIZABLE);
    GString *key = g_string_new(NULL);

    for (Token token = token_next(levelled); *token.start != '\0'; token = token_next(token.end))
    {
        g_autofree char *word = g_strndup(token.start, token.end - token.start);
        g_autofree char *folded =
            strchr("'\"$", token.end[-1]) ? g_strdup(word) : g_ascii_strdown(word, -1);

        if (token_starts(token, "isolation level serializable"))
            token = token_next(token_next(token.end).end);
        else if (*word != ';')
            g_string_append_printf(key, "%s ", folded);
    }
    return g_string_free(g_string_append(key, owner), FALSE);
}

static gboolean
read_step(Reader *reader, json_t *step)
{
    const char *session;
    const char *sql;
    const char *state;
    int number;
    int blocked;

    if (json_unpack_ex(step, &reader->misfit, 0, "{s:i, s:s, s:s, s:s, s:b}", "number", &number,
                       "session", &session, "sql", &sql, "state", &state, "blocked", &blocked) != 0)
        return FALSE;

    g_autofree char *subject = g_strdup_printf("step %d (%s)", number, session);
    g_autofree char *key = sql_key(session, sql);
    json_t *results = step_results(reader, subject, step);

    if (results == NULL)
        return FALSE;
    if (member_is_true(step, "raced"))
        json_array_append_new(reader->caveats,
                              json_sprintf("%s was released along with other waiters, and any of "
                                           "them might have gone first",
                                           subject));

    json_t *value = json_pack("{s:s, s:b, s:s?, s:s?, s:o}", "state", state, "blocked", blocked,
                              "sqlstate", member_text(step, "sqlstate"), "message",
                              member_text(step, "message"), "results", results);

    if (member_number(step, "error_number") != 0)
        members_copy(value, step, NAMES("error_number"));
    json_object_set_new(add_fact(reader, FACT_STEP, key, subject, sql, value), "position",
                        json_integer(MAX(number, 0)));
    return TRUE;
}

static gboolean
read_transaction(Reader *reader, json_t *transaction)
{
    const char *name;
    const char *status;

    if (json_unpack_ex(transaction, &reader->misfit, 0, "{s:s, s:s}", "name", &name, "status",
                       &status) != 0)
        return FALSE;

    g_autofree char *subject = g_strconcat("transaction ", name, NULL);

    add_fact(reader, FACT_TRANSACTION, name, subject, NULL, json_string(status));
    return TRUE;
}

static gboolean
read_invariant(Reader *reader, json_t *invariant)
{
    const char *name = member_text(invariant, "name");
    const char *kind;
    const char *sql;
    int holds;

    if (json_unpack_ex(invariant, &reader->misfit, 0, "{s:s, s:s, s:b}", "kind", &kind, "sql", &sql,
                       "holds", &holds) != 0)
        return FALSE;

    g_autofree char *key = sql_key(kind, sql);
    g_autofree char *subject = g_strdup_printf("invariant (%s)", name != NULL ? name : kind);

    if (holds && json_array_size(json_object_get(invariant, "unchecked")) > 0)
        json_array_append_new(
            reader->caveats,
            json_sprintf("%s went unchecked where a lock was in its way", subject));
    add_fact(reader, FACT_INVARIANT, key, subject, sql, json_string(holds ? "holds" : "broken"));
    return TRUE;
}

static gboolean
read_findings(Reader *reader, const char *subject, json_t *findings)
{
    g_autoptr(json_t) names = json_array();
    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    json_foreach(finding, findings)
    {
        const char *name;
        const char *code;

        if (json_unpack_ex(finding, &reader->misfit, 0, "{s:s, s:s}", "name", &name, "code",
                           &code) != 0)
            return FALSE;
        json_array_append_new(names, json_sprintf("%s (%s)", name, code));

        char *caveat = g_strdup_printf(
            "a note of %s (%s)%s", name, code,
            member_is_true(finding, "by_session") ? ", which shows only with --unit session" : "");

        if (g_hash_table_add(told, caveat) && g_str_equal(subject, "notes"))
            json_array_append_new(reader->caveats, json_string(caveat));
    }
    if (json_array_size(names) == 0 && !reader->complete)
        json_array_append_new(names, json_string("unknown"));
    add_fact(reader, FACT_FINDINGS, subject, subject, NULL, sorted(names));
    return is_array(reader, findings);
}

static gboolean
read_tables(Reader *reader, json_t *tables, json_t *counts)
{
    const char *name;
    json_t *rows;

    json_object_foreach(tables, name, rows)
    {
        json_int_t count;

        if (!is_array(reader, rows) ||
            json_unpack_ex(counts, &reader->misfit, 0, "{s:I}", name, &count) != 0)
            return FALSE;

        g_autofree char *subject = g_strconcat("table ", name, NULL);

        add_fact(reader, FACT_TABLE, name, subject, NULL, rows_value(reader, subject, rows, count));
    }
    return TRUE;
}

static gboolean
read_gap(Reader *reader, json_t *gap)
{
    const char *reason;

    if (json_unpack_ex(gap, &reader->misfit, 0, "s", &reason) != 0)
        return FALSE;
    json_array_append_new(reader->caveats, json_sprintf("the recording is incomplete: %s", reason));
    return TRUE;
}

static void
read_new_values(Reader *reader, json_t *new_values)
{
    json_foreach(item, new_values)
        if (json_is_string(item))
            g_hash_table_add(reader->new_values, (char *) json_string_value(item));
    if (g_hash_table_size(reader->new_values) > 0)
        json_array_append_new(
            reader->caveats,
            json_string("new times are compared only by their order, and new uuids not at all"));
}

static char *
name_permutation(json_t *trace)
{
    json_t *steps = json_object_get(json_object_get(trace, "permutation"), "steps");
    GString *names = g_string_new("permutation");

    json_foreach(item, steps)
        if (json_is_string(item))
            g_string_append_printf(names, " %s", json_string_value(item));
    return g_string_free(names, steps == NULL);
}

static gboolean
read_trace(Reader *reader, Column *column, json_t *trace)
{
    const char *failure = member_text(trace, "error");
    const char *level = member_text(trace, "isolation");
    g_autofree char *permutation = name_permutation(trace);
    const char *name;
    const char *source;
    int major;
    int status;
    json_t *steps, *transactions, *anomalies, *notes, *tables, *counts, *gaps;

    if (json_unpack_ex(trace, &reader->misfit, 0,
                       "{s:s, s:s, s:i, s:i, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "name",
                       &name, "source", &source, "postgresql", &major, "status", &status,
                       "complete", &reader->complete, "steps", &steps, "transactions",
                       &transactions, "anomalies", &anomalies, "notes", &notes, "tables", &tables,
                       "row_counts", &counts, "gaps", &gaps) != 0)
        return FALSE;

    gboolean ran = failure == NULL;
    g_autofree char *product = member_text(trace, "server") != NULL
                                   ? g_strdup(member_text(trace, "server"))
                                   : g_strdup_printf("PostgreSQL %d", major);
    g_autofree char *about = g_strdup_printf(
        "%s, on %s%s%s", source, product, level != NULL ? " at " : "", level != NULL ? level : "");

    if (ran || status != STATUS_BAD_INPUT)
        status = ran && reader->complete ? STATUS_PASSED : STATUS_NO_VERDICT;
    if (column->product == NULL && (major > 0 || member_text(trace, "server") != NULL))
        column->product = g_strdup(product);
    json_array_append_new(column->runs,
                          json_pack("{s:s, s:s, s:s?, s:i, s:b, s:s?, s:s?, s:b, s:O, s:O}", "name",
                                    name, "source", source, "permutation", permutation, "status",
                                    status, "has_notes", ran && json_array_size(notes) > 0, "about",
                                    ran ? about : NULL, "error", failure, "complete",
                                    status == STATUS_PASSED, "caveats", reader->caveats, "facts",
                                    reader->facts));
    if (!ran)
        return TRUE;
    read_new_values(reader, json_object_get(trace, "stamps"));
    return read_each(reader, gaps, read_gap) && read_findings(reader, "anomalies", anomalies) &&
           read_findings(reader, "notes", notes) && read_each(reader, steps, read_step) &&
           read_each(reader, json_object_get(trace, "invariants"), read_invariant) &&
           read_each(reader, transactions, read_transaction) && read_tables(reader, tables, counts);
}

gboolean
column_read(Column *column, json_t *trace, GError **error)
{
    g_autoptr(json_t) facts = json_object();
    g_autoptr(json_t) caveats = json_array();
    g_autoptr(json_t) uses = json_object();
    g_autoptr(GHashTable) new_values = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {facts, caveats, .uses = uses, .new_values = new_values};

    return read_trace(&reader, column, trace) ||
           status_fail(error, STATUS_BAD_INPUT,
                       "this is not what \"isolate run --format json\" writes: %s",
                       reader.misfit.text);
}
