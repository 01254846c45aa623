/*
 * A recording shows the rows that were inserted, and not what any statement returned.  A replay
 * shows both, with ids of its own.  So each row that the replay inserts is paired with the
 * recorded row most like it, which tells what its id was.  Wherever a later step has that id as
 * a literal, and an earlier step of its session returned the row's id, a variable joins the two.
 *
 * In a fresh database the first order's id is 1, and so are its quantity and its user's id.  So
 * a small number counts as the id only where it stands for a column that refers to the row.
 */
#include "record/variables.h"

#include "sql/literal.h"
#include "sql/statement.h"

/* A value of so many characters is not there by chance; nor a shorter one in a column "...id". */
#define DISTINCTIVE 8
#define DISTINCTIVE_ID 3

#define MAX_ROWS_RETURNED 50

/* Pairing takes quadratic time, so the ids of a step that inserts more rows stay literals. */
#define MAX_ROWS_PAIRED 1000

/* A value that the server gave a new row. */
typedef struct Drawn
{
    guint step; /* the index of the one that inserted it */
    const char *table;
    const char *column;
    const char *recorded;
    const char *replayed;
} Drawn;

typedef struct Binder
{
    Scenario *scenario;
    const Trace *trace;
    const json_t *references;
} Binder;

/* A new copy of its last part, in lower case and without quotes. */
static char *
bare_name(const char *name)
{
    Token last = token_next(name);

    for (Token token = last; *token.start != '\0'; token = token_next(token.end))
        last = token;

    g_autofree char *bare = literal_unquote(last);

    return g_ascii_strdown(bare, -1);
}

static gboolean
names_column(Token token, const char *column)
{
    g_autofree char *name = literal_unquote(token);
    g_autofree char *bare = bare_name(column);

    return g_ascii_strcasecmp(name, bare) == 0;
}

/* The column is one of the statement's, or of its result's. */
static gboolean
refers(const Binder *binder, const char *sql, const char *name, const Drawn *drawn)
{
    g_autofree char *column = g_ascii_strdown(name, -1);
    g_autofree char *table = bare_name(drawn->table);
    g_autofree char *own = bare_name(drawn->column);
    gboolean is_foreign = FALSE;

    if (strlen(drawn->recorded) >= DISTINCTIVE)
        return TRUE;
    json_foreach(key, binder->references)
        if (member_equals(key, "column", column) && token_has_name(sql, member_text(key, "table")))
        {
            if (member_equals(key, "target", table))
                return TRUE;
            is_foreign = TRUE;
        }
    if (g_str_equal(column, own))
        return token_has_name(sql, table);
    if (is_foreign || strlen(column) < strlen("a_id") || !g_str_has_suffix(column, "id"))
        return FALSE;

    /* Less its last letter too, category_id is found in "categories". */
    column[strlen(column) - strlen("id")] = '\0';
    column[strlen(column) - 1 - g_str_has_suffix(column, "_")] = '\0';
    return (*column != '\0' && strstr(table, column) != NULL) ||
           strlen(drawn->recorded) >= DISTINCTIVE_ID;
}

static Value *
argument_of(const Step *step, Token token)
{
    guint64 index =
        *token.start == '$' ? g_ascii_strtoull(token.start + 1, NULL, 10) - 1 : G_MAXUINT;

    return step->arguments != NULL && index < step->arguments->len ? step->arguments->pdata[index]
                                                                   : NULL;
}

static gboolean
has_value(const Step *step, Token token, const char *value)
{
    const Value *argument = argument_of(step, token);
    g_autofree char *text = literal_unquote(token);

    return g_strcmp0(argument != NULL ? argument->text : text, value) == 0;
}

static gboolean
supplies(const Step *step, const Drawn *drawn)
{
    g_autoptr(GArray) literals = literals_find(step->sql.text);

    array_foreach(const Literal, literal, literals)
        if (names_column(literal->column, drawn->column) ||
            (strlen(drawn->recorded) >= DISTINCTIVE &&
             has_value(step, literal->token, drawn->recorded)))
            return TRUE;
    return FALSE;
}

static const Result *
result_of(const Binder *binder, guint index)
{
    const Reply *reply = ((const TraceStep *) binder->trace->steps->pdata[index])->reply;

    return reply != NULL ? reply_result(reply) : NULL;
}

/* The column of that row of the step's result that holds the value, or NONE. */
static int
column_holding(const Binder *binder, guint index, guint row, const Drawn *drawn)
{
    const Result *result = result_of(binder, index);
    const Step *step = binder->scenario->steps->pdata[index];
    int found = NONE;

    for (guint i = 0; result != NULL && row < result->rows->len && i < result->columns->len; i++)
    {
        if (g_strcmp0(result_value(result, row, i), drawn->replayed) != 0)
            continue;
        if (refers(binder, step->sql.text, result->columns->pdata[i], drawn))
            return (int) i;

        /* A function that inserts a row returns its id under any name. */
        if (index == drawn->step && found == NONE)
            found = (int) i;
    }
    return found;
}

/* "into" takes one row, so the rows of a bulk insert are laid side by side. */
static gboolean
widen(const Binder *binder, const Drawn *drawn)
{
    Step *step = binder->scenario->steps->pdata[drawn->step];
    const Result *result = result_of(binder, drawn->step);
    guint rows = result != NULL ? MIN(result->rows->len, MAX_ROWS_RETURNED) : 0;
    int column = NONE;

    for (guint row = 1; row < rows && column == NONE; row++)
        column = column_holding(binder, drawn->step, row, drawn);
    if (column == NONE || statement_kind(step->sql.text) != STATEMENT_WRITE)
        return FALSE;

    g_autoptr(GString) name = g_string_new(result->columns->pdata[column]);
    Token end = token_next(step->sql.text);
    GString *sql = g_string_new("WITH made AS (");

    while (*end.start != '\0' && *end.start != ';')
        end = token_next(end.end);
    g_string_append_len(sql, step->sql.text, end.start - step->sql.text);
    g_string_replace(name, "\"", "\"\"", 0);
    for (guint row = 0; row < rows; row++)
        g_string_append_printf(sql, "%s (array_agg(\"%s\"))[%u]", row == 0 ? "\n) SELECT" : ",",
                               name->str, row + 1);
    g_free(step->sql.text);
    step->sql.text = g_string_free(g_string_append(sql, " FROM made"), FALSE);
    g_clear_pointer(&step->into, g_strfreev);
    return TRUE;
}

static char *
fresh_name(const Binder *binder, guint session, const char *table, const char *column)
{
    g_autoptr(GPtrArray) taken = bind_first_variables(binder->scenario, session);
    g_autofree char *joined = g_strconcat(table, "_", column, NULL);
    g_autofree char *lower = g_ascii_strdown(joined, -1);
    const char *stem = g_strcanon(lower, G_CSET_a_2_z G_CSET_DIGITS, '_');
    const char *start = g_ascii_isalpha(*stem) ? "" : "v";
    char *name = g_strconcat(start, stem, NULL);

    for (int i = 2; values_find(taken, name) != NULL; i++)
    {
        g_free(name);
        name = g_strdup_printf("%s%s_%d", start, stem, i);
    }
    return name;
}

/* "into" names the leading columns, so those before this one get variables too. */
static const char *
variable_at(const Binder *binder, guint index, guint column, const Drawn *drawn)
{
    Step *step = binder->scenario->steps->pdata[index];
    const GPtrArray *columns = result_of(binder, index)->columns;
    g_autofree char *table = bare_name(drawn->table);
    g_autofree char *own = bare_name(drawn->column);

    for (guint i = step->into != NULL ? g_strv_length(step->into) : 0; i <= column; i++)
    {
        char *name =
            fresh_name(binder, step->session, table, i == column ? own : columns->pdata[i]);

        step->into = g_renew(char *, step->into, i + 2);
        step->into[i] = name;
        step->into[i + 1] = NULL;
    }
    return step->into[column];
}

/* In another order a query may not find the row, and the application would not go on with it. */
static void
require(Step *step, const char *variable)
{
    g_autofree char *before = step->when.text;

    step->when.text = bind_uses(before, variable)
                          ? g_steal_pointer(&before)
                          : g_strdup_printf("%s%s:%s IS NOT NULL", before != NULL ? before : "",
                                            before != NULL ? " AND " : "", variable);
}

/* The variable by which the session knows the value before that step, or NULL. */
static const char *
variable_for(const Binder *binder, guint user, const Drawn *drawn)
{
    Step *step = binder->scenario->steps->pdata[user];

    for (guint i = drawn->step; i < user; i++)
    {
        const Step *source = binder->scenario->steps->pdata[i];
        int column = source->session == step->session ? column_holding(binder, i, 0, drawn) : NONE;

        if (column == NONE || column >= SCENARIO_MAX_VALUES / 2)
            continue;

        const char *variable = variable_at(binder, i, column, drawn);

        if (i != drawn->step || token_has_name(source->sql.text, "conflict"))
            require(step, variable);
        return variable;
    }
    return NULL;
}

/* The server cannot tell the type of a parameter that is not used, so the rest move up. */
static void
append_parameter(GString *sql, GPtrArray *kept, GPtrArray *arguments, Value *argument)
{
    guint index = kept->len;

    if (!g_ptr_array_find(kept, argument, &index))
    {
        g_autofree char *name = g_strdup_printf("$%u", index + 1);

        g_ptr_array_add(kept, argument);
        values_add_copy(arguments, name, argument);
    }
    g_string_append_printf(sql, "$%u", index + 1);
}

static gboolean
bind_step(const Binder *binder, guint index, const Drawn *drawn)
{
    Step *step = binder->scenario->steps->pdata[index];
    g_autoptr(GArray) literals = literals_find(step->sql.text);
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    g_autoptr(GPtrArray) arguments = values_new();
    const char *copied = step->sql.text;
    const char *variable = NULL;

    array_foreach(const Literal, literal, literals)
    {
        g_autofree char *column = literal_unquote(literal->column);
        Value *argument = argument_of(step, literal->token);
        gboolean is_id = has_value(step, literal->token, drawn->recorded) &&
                         (*column != '\0' || argument != NULL || *literal->token.end == ':') &&
                         refers(binder, step->sql.text, column, drawn) &&
                         (variable != NULL || (variable = variable_for(binder, index, drawn)));

        if (!is_id && argument == NULL)
            continue;
        g_string_append_len(sql, copied, literal->token.start - copied);
        copied = literal->token.end;
        if (is_id)
            g_string_append_printf(sql, "%s:%s", strchr(" (,=", sql->str[sql->len - 1]) ? "" : " ",
                                   variable);
        else
            append_parameter(sql, kept, arguments, argument);
    }
    if (variable == NULL)
        return FALSE;
    g_string_append(sql, copied);
    g_free(step->sql.text);
    step->sql.text = g_strdup(sql->str);
    g_clear_pointer(&step->arguments, g_ptr_array_unref);
    step->arguments = arguments->len > 0 ? g_ptr_array_ref(arguments) : NULL;
    return TRUE;
}

static gboolean
is_used(const Binder *binder, guint index, const Drawn *drawn)
{
    const Step *step = binder->scenario->steps->pdata[index];
    g_autoptr(GArray) literals = literals_find(step->sql.text);

    array_foreach(const Literal, literal, literals)
    {
        g_autofree char *column = literal_unquote(literal->column);

        if (has_value(step, literal->token, drawn->recorded) &&
            refers(binder, step->sql.text, column, drawn))
            return TRUE;
    }
    return FALSE;
}

/* Of the recorded rows with the same columns that have no partner yet, the first most like it. */
static const json_t *
partner_of(const Version *version, const json_t *made, GHashTable *paired)
{
    g_autofree char *table = bare_name(version->table);
    json_t *best = NULL;
    guint most = 0;

    json_foreach(row, made)
    {
        const json_t *values = json_object_get(row, "values");
        g_autofree char *other = bare_name(member_text(row, "table"));
        guint score = g_str_equal(table, other) ? 2 * version->columns->len + 1 : 1;

        ptr_array_foreach(const char, column, version->columns)
            if (score > 0 && json_object_get(values, column) != NULL)
                score += g_strcmp0(member_text(values, column),
                                   version->values->pdata[column_index]) == 0 &&
                         !token_has_name(version->key, column);
            else
                score = 0;
        if (score > most && !g_hash_table_contains(paired, row))
        {
            best = row;
            most = score;
        }
    }
    g_hash_table_add(paired, best);
    return best;
}

static int
by_step(gconstpointer left, gconstpointer right)
{
    return (*(const Version *const *) left)->step - (*(const Version *const *) right)->step;
}

/* A default that comes out the same each time, such as a count of 0, is drawn only in a key. */
static GArray *
find_drawn(const Binder *binder, const json_t *made)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Drawn));
    g_autoptr(GHashTable) paired = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) inserts = g_ptr_array_new();
    g_autofree guint *counts = g_new0(guint, binder->scenario->steps->len + 1);

    ptr_array_foreach(Version, version, binder->trace->recording->versions)
        if (g_str_equal(version->operation, "insert") && version->step > 0 &&
            (guint) version->step <= binder->scenario->steps->len &&
            version->values->len == version->columns->len)
        {
            g_ptr_array_add(inserts, version);
            counts[version->step]++;
        }
    g_ptr_array_sort(inserts, by_step);
    ptr_array_foreach(const Version, version, inserts)
    {
        if (counts[version->step] > MAX_ROWS_PAIRED)
            continue;

        const json_t *row = partner_of(version, made, paired);

        ptr_array_foreach(const char, column, version->columns)
        {
            g_autofree char *bare = bare_name(column);
            Drawn drawn = {version->step - 1, member_text(row, "table"), column,
                           member_text(json_object_get(row, "values"), column),
                           version->values->pdata[column_index]};

            if (drawn.recorded != NULL && drawn.replayed != NULL &&
                (token_has_name(version->key, bare) ||
                 !g_str_equal(drawn.recorded, drawn.replayed)) &&
                !supplies(binder->scenario->steps->pdata[drawn.step], &drawn))
                g_array_append_val(all, drawn);
        }
    }
    return all;
}

gboolean
variables_introduce(Scenario *scenario, const Trace *trace, const json_t *made,
                    const json_t *references)
{
    const Binder binder = {scenario, trace, references};
    guint count = MIN(scenario->steps->len, trace->steps->len);
    g_autoptr(GArray) all = find_drawn(&binder, made);
    gboolean changed = FALSE;

    /* This changes what a step returns, so it takes a new run. */
    array_foreach(const Drawn, drawn, all)
        for (guint i = drawn->step + 1; i < count; i++)
            if (result_of(&binder, drawn->step) != NULL &&
                result_of(&binder, drawn->step)->rows->len > 1 && is_used(&binder, i, drawn) &&
                widen(&binder, drawn))
                return TRUE;
    array_foreach(const Drawn, drawn, all)
        for (guint i = drawn->step + 1; i < count; i++)
            changed |= bind_step(&binder, i, drawn);
    return changed;
}
