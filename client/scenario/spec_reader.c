/*
 *    spec         {"setup" SQL} ["teardown" SQL] session {session} {permutation}
 *    session      "session" NAME ["setup" SQL] step {step} ["teardown" SQL]
 *    step         "step" NAME SQL
 *    permutation  "permutation" move {move}
 *    move         NAME ["(" marker {"," marker} ")"]
 *    marker       "*" | NAME ["notices" NUMBER]
 *
 * Keywords are reserved in lower case only, so Setup can name a step.  Where a
 * keyword is due, any letter case will do.
 */
#include "scenario/spec_reader.h"

#include "scenario/spec_lexer.h"
#include "status.h"

typedef struct Reader
{
    Scenario *scenario;
    SpecLexer lexer;
    GHashTable *steps; /* by name */
    GError **error;
} Reader;

static const char *const keywords[] = {"notices", "permutation", "session", "setup",
                                       "step",    "teardown",    NULL};

static gboolean
next(Reader *reader)
{
    return spec_lexer_next(&reader->lexer, reader->error);
}

static const char *
value(const Reader *reader)
{
    return reader->lexer.value->str;
}

/* Whether the token is this keyword or sign. */
static gboolean
at(const Reader *reader, const char *text)
{
    return (reader->lexer.token == SPEC_WORD || reader->lexer.token == SPEC_SIGN) &&
           g_ascii_strcasecmp(value(reader), text) == 0;
}

static gboolean
at_name(const Reader *reader)
{
    return reader->lexer.token == SPEC_QUOTED ||
           (reader->lexer.token == SPEC_WORD && !g_strv_contains(keywords, value(reader)));
}

static gboolean
fail_expecting(const Reader *reader, const char *wanted)
{
    if (reader->lexer.token == SPEC_END || reader->lexer.token == SPEC_BLOCK)
        return status_fail(reader->error, STATUS_BAD_INPUT, "expected %s, but found %s", wanted,
                           reader->lexer.token == SPEC_END ? "the end of the file" : "SQL");
    return status_fail(reader->error, STATUS_BAD_INPUT, "expected %s, but found \"%s\"", wanted,
                       value(reader));
}

/* Each of these two moves to the next token, which must be of its kind. */
static gboolean
next_name(Reader *reader, const char *wanted)
{
    return next(reader) && (at_name(reader) || fail_expecting(reader, wanted));
}

static gboolean
next_block(Reader *reader)
{
    return next(reader) &&
           (reader->lexer.token == SPEC_BLOCK || fail_expecting(reader, "SQL in braces"));
}

static gboolean
read_frame(Reader *reader)
{
    while (at(reader, "setup"))
    {
        if (!next_block(reader))
            return FALSE;
        scenario_add_setup(reader->scenario, value(reader), reader->lexer.line);
        if (!next(reader))
            return FALSE;
    }
    if (!at(reader, "teardown"))
        return TRUE;
    if (!next_block(reader))
        return FALSE;
    reader->scenario->spec->teardown = (Sql){g_strdup(value(reader)), reader->lexer.line};
    return next(reader);
}

/* A session's optional set-up or teardown. */
static gboolean
read_chore(Reader *reader, const char *keyword, guint session, Step **chore)
{
    if (!at(reader, keyword))
        return TRUE;
    if (!next_block(reader))
        return FALSE;
    *chore = step_new(session, value(reader), reader->lexer.line);
    (*chore)->name = g_strdup(keyword);
    return next(reader);
}

static gboolean
read_step(Reader *reader, const char *session)
{
    if (!next_name(reader, "the step's name"))
        return FALSE;

    g_autofree char *name = g_strdup(value(reader));
    const Step *namesake = g_hash_table_lookup(reader->steps, name);

    if (namesake != NULL)
        return status_fail(reader->error, STATUS_BAD_INPUT,
                           "there is already a step \"%s\", on line %d", name, namesake->sql.line);
    if (!next_block(reader))
        return FALSE;

    Step *step = scenario_add_step(reader->scenario, session, value(reader), reader->lexer.line,
                                   reader->error);

    if (step == NULL)
        return FALSE;
    step->name = g_steal_pointer(&name);
    g_hash_table_insert(reader->steps, step->name, step);
    return next(reader);
}

static gboolean
read_session(Reader *reader)
{
    Scenario *scenario = reader->scenario;
    guint index = scenario->sessions->len;

    if (index == SCENARIO_MAX_SESSIONS)
        return status_fail(reader->error, STATUS_BAD_INPUT, "a spec has at most %d sessions",
                           SCENARIO_MAX_SESSIONS);
    if (!next_name(reader, "the session's name"))
        return FALSE;

    g_autofree char *name = g_strdup(value(reader));

    if (g_ptr_array_find_with_equal_func(scenario->sessions, name, g_str_equal, NULL))
        return status_fail(reader->error, STATUS_BAD_INPUT, "there is already a session \"%s\"",
                           name);
    if (!next(reader) ||
        !read_chore(reader, "setup", index, &scenario->spec->session_setups[index]))
        return FALSE;
    if (!at(reader, "step"))
        return fail_expecting(reader, "the session's first \"step\"");
    while (at(reader, "step"))
        if (!read_step(reader, name))
            return FALSE;
    return read_chore(reader, "teardown", index, &scenario->spec->session_teardowns[index]);
}

static gboolean
read_step_name(Reader *reader, const Step **step)
{
    if (!at_name(reader))
        return fail_expecting(reader, "a step's name");
    *step = g_hash_table_lookup(reader->steps, value(reader));
    if (*step == NULL)
        return status_fail(reader->error, STATUS_BAD_INPUT, "there is no step \"%s\"",
                           value(reader));
    return next(reader);
}

static gboolean
read_marker(Reader *reader, Marker *marker)
{
    guint64 count;

    *marker = (Marker){.kind = at(reader, "*") ? MARKER_WAITS : MARKER_AFTER};
    if (marker->kind == MARKER_WAITS)
        return next(reader);
    if (!read_step_name(reader, &marker->other))
        return FALSE;
    if (!at(reader, "notices"))
        return TRUE;
    if (!next(reader))
        return FALSE;
    if (reader->lexer.token != SPEC_NUMBER ||
        !g_ascii_string_to_unsigned(value(reader), 10, 0, G_MAXINT, &count, NULL))
        return fail_expecting(reader, "a number of notices");
    marker->kind = MARKER_NOTICES;
    marker->notices = (guint) count;
    return next(reader);
}

static gboolean
read_move(Reader *reader, Move *move)
{
    if (!read_step_name(reader, &move->step))
        return FALSE;
    if (!at(reader, "("))
        return TRUE;
    move->markers = g_array_new(FALSE, FALSE, sizeof(Marker));
    do
    {
        Marker marker;

        if (!next(reader) || !read_marker(reader, &marker))
            return FALSE;
        g_array_append_val(move->markers, marker);
    } while (at(reader, ","));
    return at(reader, ")") ? next(reader) : fail_expecting(reader, "\",\" or \")\"");
}

static gboolean
check_markers(const Move *move, GHashTable *included, GError **error)
{
    for (guint i = 0; move->markers != NULL && i < move->markers->len; i++)
    {
        const Step *other = g_array_index(move->markers, Marker, i).other;

        if (other != NULL && !g_hash_table_contains(included, other))
            return status_fail(error, STATUS_BAD_INPUT,
                               "\"%s\" waits for \"%s\", which is not in this permutation",
                               move->step->name, other->name);
        if (other != NULL && other->session == move->step->session)
            return status_fail(error, STATUS_BAD_INPUT,
                               "\"%s\" cannot wait for \"%s\", a step of its own session",
                               move->step->name, other->name);
    }
    return TRUE;
}

static gboolean
at_move(const Reader *reader)
{
    return at_name(reader) &&
           (!at(reader, "permutation") || g_hash_table_contains(reader->steps, value(reader)));
}

static gboolean
read_permutation(Reader *reader)
{
    GArray *moves = permutation_new();
    g_autoptr(GHashTable) included = g_hash_table_new(NULL, NULL);
    int line = reader->lexer.line;

    g_ptr_array_add(reader->scenario->spec->permutations, moves);
    if (!next(reader))
        return FALSE;
    do
    {
        if (moves->len == SCENARIO_MAX_STEPS)
            return status_fail(reader->error, STATUS_BAD_INPUT,
                               "a permutation has at most %d steps", SCENARIO_MAX_STEPS);

        g_array_set_size(moves, moves->len + 1);

        Move *move = &g_array_index(moves, Move, moves->len - 1);

        if (!read_move(reader, move))
            return FALSE;
        g_hash_table_add(included, (gpointer) move->step);
    } while (at_move(reader));

    /* A marker may name a later step. */
    for (guint i = 0; i < moves->len; i++)
    {
        if (!check_markers(&g_array_index(moves, Move, i), included, reader->error))
        {
            reader->lexer.line = line;
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean
read_spec(Reader *reader)
{
    if (!next(reader) || !read_frame(reader))
        return FALSE;
    if (!at(reader, "session"))
        return fail_expecting(reader, "\"session\"");
    while (at(reader, "session"))
        if (!read_session(reader))
            return FALSE;
    if (reader->lexer.token != SPEC_END && !at(reader, "permutation"))
        return fail_expecting(reader, "\"step\", \"teardown\", \"session\" or \"permutation\", "
                                      "in that order");
    while (at(reader, "permutation"))
        if (!read_permutation(reader))
            return FALSE;
    return reader->lexer.token == SPEC_END ||
           fail_expecting(reader, "a step's name or \"permutation\"");
}

gboolean
spec_reader_read(Scenario *scenario, const char *text, int *error_line, GError **error)
{
    g_autoptr(GString) token = g_string_new(NULL);
    g_autoptr(GHashTable) steps = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {scenario, {.rest = text, .rest_line = 1, .value = token}, steps, error};

    scenario->spec = spec_new();

    gboolean ok = read_spec(&reader);

    *error_line = reader.lexer.line;
    return ok;
}
