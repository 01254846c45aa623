#include "race/finding.h"

#include "common/fingerprint.h"
#include "sql/statement.h"
#include "sql/token.h"

#define FINGERPRINT_LENGTH 16
#define PAIR_NAME_LENGTH 8

/* A long statement is cut short, so a string may lack its closing quote. */
static gboolean
is_value(Token token)
{
    return g_ascii_isdigit(*token.start) || *token.start == '$' || *token.start == '\'' ||
           (g_ascii_tolower(*token.start) == 'e' && token.start[1] == '\'') ||
           token_is(token, "true") || token_is(token, "false");
}

char *
sql_without_values(const char *sql)
{
    GString *text = g_string_new(NULL);
    const char *copied = NULL;

    for (Token token = token_next(sql); *token.start != '\0'; token = token_next(token.end))
    {
        if (copied != NULL && copied != token.start)
            g_string_append_c(text, ' ');
        copied = token.end;
        if (!is_value(token))
        {
            g_string_append_len(text, token.start, token.end - token.start);
            continue;
        }

        gsize length = text->len;

        while (length > 0 && strchr(" ,.-", text->str[length - 1]) != NULL)
            length--;
        if (length > 0 && text->str[length - 1] == '?' && strpbrk(text->str + length, ",.") != NULL)
            g_string_truncate(text, length);
        else
            g_string_append_c(text, '?');
    }
    return g_string_free(text, FALSE);
}

static int
compare_texts(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

/* A cursor counts as its query, since its name may be new each time.  NULL for its other commands.
 */
static const char *
skip_cursor(const char *sql)
{
    Token token = token_next(sql);

    if (token_is(token, "fetch") || token_is(token, "move") || token_is(token, "close"))
        return NULL;
    if (!token_is(token, "declare"))
        return sql;
    while (*token.start != '\0' && !token_is(token, "for"))
        token = token_next(token.end);
    return token.end;
}

/* Savepoints and settings are left out, since frameworks give them names that differ each time. */
static char *
digest(GPtrArray *texts, const GPtrArray *statements, gboolean only_marked)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

    ptr_array_foreach(const RaceStatement, statement, statements)
    {
        const char *sql = skip_cursor(statement->sql);

        if (sql != NULL && (statement->matters || !only_marked) &&
            (statement_kinds(sql) & (STATEMENT_QUERY | STATEMENT_WRITE | STATEMENT_OTHER)))
            g_ptr_array_add(texts, sql_without_values(sql));
    }
    g_ptr_array_sort(texts, compare_texts);
    for (guint i = 0; i < texts->len; i++)
        if (i == 0 || !g_str_equal(texts->pdata[i - 1], texts->pdata[i]))
            g_checksum_update(checksum, texts->pdata[i], (gssize) strlen(texts->pdata[i]) + 1);

    g_autofree char *hash = g_strndup(g_checksum_get_string(checksum), FINGERPRINT_LENGTH);

    return g_strdup_printf("%016" G_GINT64_MODIFIER "x",
                           (guint64) fingerprint_seal(g_ascii_strtoull(hash, NULL, 16)));
}

char *
statements_digest(const GPtrArray *statements)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    return digest(texts, statements, FALSE);
}

json_t *
statement_parameters(const RaceStatement *statement)
{
    const char *text = statement->parameters;
    json_t *values = json_array();

    for (Token token = token_next(text != NULL ? text : ""); *token.start != '\0';
         token = token_next(token.end))
        if (token_is(token, "null"))
            json_array_append_new(values, json_null());
        else if (*token.start == '\'' && token.end - token.start >= 2)
        {
            g_autoptr(GString) value =
                g_string_new_len(token.start + 1, token.end - token.start - 2);

            g_string_replace(value, "''", "'", 0);
            json_array_append_new(values, json_string(value->str));
        }
    return values;
}

static char *
fingerprint(const Race *race)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    gboolean has_marks = FALSE;

    g_ptr_array_add(texts, g_strdup(race_kind_name(race->kind)));
    for (guint side = 0; side < RACE_SIDES && race->routes[side] != NULL; side++)
        g_ptr_array_add(texts, g_strdup(race->routes[side]));
    ptr_array_foreach(const RaceStatement, statement, race->run->statements)
        has_marks |= statement->matters;
    return digest(texts, race->run->statements, has_marks);
}

char *
pair_name(const char *const *routes, gboolean is_copy)
{
    g_autofree char *text = g_strjoin("\n", routes[0], is_copy ? NULL : routes[1], NULL);
    g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    return g_strndup(checksum, PAIR_NAME_LENGTH);
}

static int
compare_races(gconstpointer left, gconstpointer right)
{
    const Race *a = *(Race *const *) left;
    const Race *b = *(Race *const *) right;
    int order = a->only_wording - b->only_wording;

    for (guint side = 0; order == 0 && side < RACE_SIDES; side++)
        order = g_strcmp0(a->routes[side], b->routes[side]);
    return order;
}

void
findings_sort(RaceResult *result)
{
    g_ptr_array_sort(result->races, compare_races);
}

char *
finding_title(const Race *race)
{
    char *const *names = race->routes[0] != NULL ? race->routes : race->requests;
    g_autofree char *title = g_strdup_printf("%s against %s (%s)", names[0],
                                             g_str_equal(names[0], names[1]) ? "itself" : names[1],
                                             race_kind_name(race->kind));

    return g_utf8_make_valid(title, -1);
}

static void
replace(char **text, char *replacement)
{
    g_free(*text);
    *text = replacement;
}

static void
hide(char **text)
{
    if (*text != NULL)
        replace(text, g_strdup("?"));
}

static void
redact_run(RaceRun *run)
{
    for (guint side = 0; side < RACE_SIDES; side++)
        if (run->responses[side] != NULL)
            hide(&run->responses[side]->text);
    memset(run->partings, 0, sizeof(run->partings));
    ptr_array_foreach(RaceStatement, statement, run->statements)
    {
        replace(&statement->sql, sql_without_values(statement->sql));
        replace(&statement->parameters, NULL);
    }
    ptr_array_foreach(RaceChange, change, run->changes)
    {
        hide(&change->before);
        hide(&change->after);
    }
    hide(&run->check_failure);
}

/* A command may hold any value.  A request through the proxy has a redacted name already. */
static void
redact_names(Race *race)
{
    gboolean twins = g_str_equal(race->requests[0], race->requests[1]);

    for (guint side = 0; side < RACE_SIDES; side++)
        if (race->routes[side] != NULL)
            replace(&race->routes[side], g_strdup(race->requests[side]));
        else
            replace(&race->requests[side], g_strdup(twins       ? "a command"
                                                    : side == 0 ? "one command"
                                                                : "another"));
}

static void
take_race(const Finder *finder, Race *race, const char *const *routes, gboolean is_copy)
{
    g_autofree char *name = routes != NULL ? pair_name(routes, is_copy) : NULL;

    if (name != NULL)
        replace(&race->run->order,
                g_strdup_printf("%s%c%s", name, PAIR_SEPARATOR, race->run->order));
    for (guint side = 0; routes != NULL && side < RACE_SIDES; side++)
        race->routes[side] = g_strdup(routes[side]);
    race->fingerprint = fingerprint(race);
    race->count = 1;
    ptr_array_foreach(Race, known, finder->result->races)
        if (routes != NULL && g_str_equal(known->fingerprint, race->fingerprint))
        {
            known->count++;
            race_free(race);
            return;
        }
    if (finder->redacts)
    {
        redact_names(race);
        redact_run(race->run);
        redact_run(race->serial[0]);
        redact_run(race->serial[1]);
    }
    g_ptr_array_add(finder->result->races, race);
    finder->found(race, finder->data);
}

/* A sentence quotes a statement or a command after a colon, and a reply's word after "after". */
static gsize
unquoted_length(const char *sentence)
{
    const char *colon = strstr(sentence, ": ");
    gsize length = colon != NULL ? (gsize) (colon - sentence) : strlen(sentence);
    const char *word = g_strstr_len(sentence, (gssize) length, ", after \"");

    return word != NULL ? (gsize) (word - sentence) : length;
}

static void
take_sentences(const Finder *finder, GPtrArray *to, const GPtrArray *from, const char *subject)
{
    ptr_array_foreach(const char, sentence, from)
        race_result_add(to, "%s%.*s", subject,
                        finder->redacts ? (int) unquoted_length(sentence) : G_MAXINT, sentence);
}

gboolean
finder_race(const Finder *finder, Request *a, Request *b, const char *const *routes, GError **error)
{
    RaceResult *result = finder->result;
    guint races = result->races->len;
    g_autoptr(GPtrArray) gaps = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) masked = g_ptr_array_new_with_free_func(g_free);
    const char *const *titles = finder->redacts ? NAMES(a->name, b->name) : routes;
    g_autofree char *subject = routes != NULL ? g_strdup_printf("%s against %s: ", titles[0],
                                                                a == b ? "itself" : titles[1])
                                              : g_strdup("");
    RaceResult pair = *result;

    pair.gaps = gaps;
    pair.notes = notes;
    pair.masked = masked;

    gboolean ok = racer_race(finder->racer, a, b, &pair, error);

    pair.gaps = result->gaps;
    pair.notes = result->notes;
    pair.masked = result->masked;
    *result = pair;
    take_sentences(finder, result->masked, masked, "");
    take_sentences(finder, result->gaps, gaps, subject);
    take_sentences(finder, result->notes, notes, "");
    if (result->races->len > races)
        take_race(finder, g_ptr_array_steal_index(result->races, races), routes, a == b);
    return ok;
}
