/*
 * A transaction that began first may write last, and its now() is then before the row's.
 *
 * Elsewhere now() may be meant, as in a log that groups a transaction's changes by their time.
 * So only a function that the colliding steps can reach is changed, and one alone if that will do.
 * Its readings of now() were all equal, and a period that ends at one and starts at the next
 * rests on that, so the function reads the clock once.
 */
#include "fix/derive.h"

#define VARIABLE "written_at"

/* What the statement makes, if it is of that kind, without its schema or quotes; else NULL. */
static const char *
name_after(Subject *subject, const char *definition, const char *word)
{
    Token token = token_next(definition);

    if (!token_is(token, "create"))
        return NULL;
    while (*token.start != '\0' && !token_is(token, word))
        token = token_next(token.end);
    token = token_next(token.end);
    if (*token_next(token.end).start == '.')
        token = token_next(token_next(token.end).end);

    int quotes = *token.start == '"';

    return *token.start == '\0'
               ? NULL
               : subject_text(subject, "%.*s", (int) (token.end - token.start) - 2 * quotes,
                              token.start + quotes);
}

static gboolean
is_named_in(const GPtrArray *texts, const char *name)
{
    ptr_array_foreach(const char, text, texts)
        if (name != NULL && token_has_name(text, name))
            return TRUE;
    return FALSE;
}

/* A new array of the steps' SQL, the triggers of the tables that it names, and so on. */
static GPtrArray *
find_reached(Subject *subject, const Evidence *evidence)
{
    GPtrArray *reached = g_ptr_array_new();

    bits_foreach(step, &evidence->steps)
        g_ptr_array_add(reached, subject_step(subject, step)->sql.text);
    for (guint known = 0; known < reached->len;)
    {
        known = reached->len;
        ptr_array_foreach(const Sql, sql, subject->variant->setup)
        {
            g_autofree char *body = outline_function_body(sql->text, &(int){0});
            const char *name = *body != '\0' ? name_after(subject, sql->text, "function")
                               : name_after(subject, sql->text, "trigger") != NULL
                                   ? name_after(subject, sql->text, "on")
                                   : NULL;

            if (*body != '\0' && name == NULL)
                name = name_after(subject, sql->text, "procedure");
            if (!g_ptr_array_find(reached, sql->text, NULL) && is_named_in(reached, name))
                g_ptr_array_add(reached, sql->text);
        }
    }
    return reached;
}

/* A new array of the tokens that each span one reading. */
static GArray *
find_readings(const char *body)
{
    GArray *readings = g_array_new(FALSE, FALSE, sizeof(Token));

    for (Token token = token_next(body), last = token; *token.start != '\0';
         last = token, token = token_next(token.end))
    {
        Token next = token_next(token.end);

        if (*last.start == '.')
            continue;
        if (token_starts(token, "now ( )") || token_starts(token, "transaction_timestamp ( )"))
            g_array_append_vals(readings, &(Token){token.start, token_close(next).end}, 1);
        else if (token_is(token, "current_timestamp") && *next.start != '(')
            g_array_append_val(readings, token);
    }
    return readings;
}

/* One that is declared to give the same result each time must not read the clock. */
static gboolean
is_volatile(const char *definition)
{
    for (Token token = token_next(definition); *token.start != '\0'; token = token_next(token.end))
        if (token_is(token, "stable") || token_is(token, "immutable"))
            return FALSE;
    return TRUE;
}

/* Says whether it could. */
static gboolean
read_clock(Recipe *recipe, guint index)
{
    Subject *subject = recipe->subject;
    const char *definition = ((const Sql *) subject->variant->setup->pdata[index])->text;
    int start = 0;
    g_autofree char *body = outline_function_body(definition, &start);
    g_autoptr(GArray) readings = find_readings(body);
    Token first = token_next(body);
    gboolean declares = token_is(first, "declare");
    const char *declaration = subject_sql(subject, VARIABLE " timestamptz := clock_timestamp();");
    json_int_t place = start + ((declares ? first.end : first.start) - body);

    if (readings->len == 0 || !is_volatile(definition))
        return FALSE;
    if (readings->len > 1)
    {
        if ((!declares && !token_is(first, "begin")) ||
            scenario_has_name(subject->variant, VARIABLE))
            return FALSE;
        edit_splice(&recipe->setup[index], place, place,
                    subject_sql(subject, declares ? " %s" : "DECLARE %s\n", declaration));
    }
    array_foreach(const Token, reading, readings)
        edit_splice(&recipe->setup[index], start + (reading->start - body),
                    start + (reading->end - body),
                    readings->len > 1 ? VARIABLE : "clock_timestamp()");
    return TRUE;
}

static Recipe *
add_recipe(GPtrArray *recipes, Subject *subject, const char *id)
{
    Recipe *recipe = derive_add(recipes, subject, "clock", RANK_STATEMENT,
                                "Use the time of the write, not that of its transaction's start");

    recipe->id = id;
    return recipe;
}

DERIVER(derive_clock)
{
    if (evidence->kind != VIOLATION_ERROR && evidence->kind != VIOLATION_INVARIANT)
        return;

    g_autoptr(GPtrArray) reached = find_reached(subject, evidence);
    const GPtrArray *setup = subject->variant->setup;
    guint count = 0;

    ptr_array_foreach(const Sql, sql, setup)
        if (g_ptr_array_find(reached, sql->text, NULL))
            count += read_clock(add_recipe(recipes, subject, sql->text), sql_index);

    Recipe *all = add_recipe(recipes, subject, "all");

    ptr_array_foreach(const Sql, sql, setup)
        if (count > 1 && g_ptr_array_find(reached, sql->text, NULL))
            read_clock(all, sql_index);
}
