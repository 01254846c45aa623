#include "search/space.h"

#include "containers.h"
#include "sql/statement.h"
#include "sql/token.h"

/* These touch nothing that another session could. */
#define LOCAL_KINDS (STATEMENT_BEGIN | STATEMENT_SAVEPOINT | STATEMENT_SET_TRANSACTION)

/* Even a BEGIN that can act does nothing, if the session's steps so far leave it nothing to end. */
static gboolean
begins_idly(const GPtrArray *steps, const Step *step)
{
    gboolean is_open = FALSE;

    if (!dialect_habits(dialect_now()).begin_acts ||
        !(statement_kinds(step->sql.text) & STATEMENT_BEGIN))
        return TRUE;
    ptr_array_foreach(const Step, earlier, steps)
    {
        if (earlier == step || earlier->session != step->session)
            continue;
        if (statement_kinds(earlier->sql.text) & STATEMENT_OTHER)
            return FALSE;
        if (statement_kinds(earlier->sql.text) != STATEMENT_SET_TRANSACTION)
            is_open = earlier->when.text != NULL ||
                      !(statement_last_kind(earlier->sql.text) & STATEMENT_ENDS);
    }
    return !is_open && !token_has_name(step->sql.text, "snapshot");
}

static void
add_step(SearchSpace *space, const Step *step, Phase phase)
{
    guint index = space->scenario.steps->len;

    if (step == NULL)
        return;
    g_ptr_array_add(space->scenario.steps, (Step *) step);
    if (index >= EXECUTION_MAX_STEPS)
        return;
    space->phases[index] = phase;
    space->origins[index] = (int) index;
    space->is_local[index] = (statement_kinds(step->sql.text) & ~LOCAL_KINDS) == 0 &&
                             begins_idly(space->scenario.steps, step);
}

static gboolean
same_values(const GPtrArray *a, const GPtrArray *b)
{
    if ((a != NULL ? a->len : 0) != (b != NULL ? b->len : 0))
        return FALSE;
    for (guint i = 0; a != NULL && i < a->len; i++)
    {
        const Value *first = a->pdata[i];
        const Value *second = b->pdata[i];

        if (!g_str_equal(first->name, second->name) || g_strcmp0(first->text, second->text) != 0 ||
            first->type != second->type)
            return FALSE;
    }
    return TRUE;
}

static gboolean
same_step(const Step *a, const Step *b)
{
    return g_str_equal(a->sql.text, b->sql.text) && g_strcmp0(a->when.text, b->when.text) == 0 &&
           g_strcmp0(a->barrier, b->barrier) == 0 && same_values(a->arguments, b->arguments) &&
           step_expects_timeout(a) == step_expects_timeout(b) &&
           (a->into != NULL && b->into != NULL
                ? g_strv_equal((const char *const *) a->into, (const char *const *) b->into)
                : a->into == b->into);
}

static gboolean
same_profile(const Scenario *scenario, guint a, guint b)
{
    const Profile *first = &scenario->profiles[a];
    const Profile *second = &scenario->profiles[b];

    return scenario_session_level(scenario, a) == scenario_session_level(scenario, b) &&
           scenario_session_retries(scenario, a) == scenario_session_retries(scenario, b) &&
           (first->settings == NULL || first->settings->len == 0) &&
           (second->settings == NULL || second->settings->len == 0) &&
           same_values(first->variables, second->variables);
}

static guint
next_step_of(const GPtrArray *steps, guint session, guint from)
{
    while (from < steps->len && ((const Step *) steps->pdata[from])->session != session)
        from++;
    return from;
}

/* Steps outside the interleaving go in the sessions' order, which could tell twins apart. */
static gboolean
pair_up(SearchSpace *space, guint first, guint second)
{
    const GPtrArray *steps = space->scenario.steps;
    int origins[EXECUTION_MAX_STEPS];
    guint i = next_step_of(steps, first, 0);
    guint j = next_step_of(steps, second, 0);

    memcpy(origins, space->origins, sizeof(origins));
    for (; i < steps->len && j < steps->len;
         i = next_step_of(steps, first, i + 1), j = next_step_of(steps, second, j + 1))
    {
        if (!same_step(steps->pdata[i], steps->pdata[j]) || space->phases[i] != space->phases[j] ||
            (space->phases[i] != PHASE_INTERLEAVED && !space->is_local[i]))
            return FALSE;
        origins[j] = (int) i;
    }
    if (i < steps->len || j < steps->len || !same_profile(&space->scenario, first, second))
        return FALSE;
    memcpy(space->origins, origins, sizeof(origins));
    return TRUE;
}

/* Could an invariant tell that it is this session, and not its twin? */
static gboolean
is_singled_out(const Scenario *scenario, guint session)
{
    for (guint i = 0; i < scenario->invariants->len; i++)
        if (token_has_name(((Invariant *) scenario->invariants->pdata[i])->sql.text,
                           scenario->sessions->pdata[session]))
            return TRUE;
    return FALSE;
}

static void
find_twins(SearchSpace *space)
{
    for (guint session = 1; session < space->scenario.sessions->len; session++)
        for (guint other = 0; other < session && space->twin_of[session] == session; other++)
            if (space->twin_of[other] == other && !is_singled_out(&space->scenario, other) &&
                !is_singled_out(&space->scenario, session) && pair_up(space, other, session))
                space->twin_of[session] = other;
}

/* ":committed" is in the order of the commits, which its length and its members do not show. */
static gboolean
asks_commit_order(const char *sql)
{
    for (Token token = token_next(sql); token.start != token.end; token = token_next(token.end))
        if (token_starts(token, "cardinality ( :" VARIABLE_COMMITTED " )") ||
            token_starts(token, "any ( :" VARIABLE_COMMITTED " )"))
            token = token_close(token_next(token.end));
        else if (token_is(token, ":" VARIABLE_COMMITTED))
            return TRUE;
    return FALSE;
}

gboolean
space_renames_numbers(const SearchSpace *space)
{
    return (space->effects & NUMBER_EFFECTS) == EFFECT_SEQUENCE;
}

guint
space_ordered_draws(const SearchSpace *space)
{
    guint times = space->effects & (EFFECT_START_TIME | EFFECT_CLOCK) ? DRAW_TIME : 0;

    if (space->effects & FELT_ROW_ORDER)
        return DRAW_NUMBER | times | DRAW_POSITION;
    if (space->effects & FELT_KEY_ORDER)
        return DRAW_NUMBER | times;
    return (space_renames_numbers(space) ? 0 : DRAW_NUMBER) |
           (space->effects & FELT_TIMES ? DRAW_TIME : 0);
}

SearchSpace *
space_new(const Scenario *scenario, gboolean with_twins, guint effects, GError **error)
{
    g_autoptr(SearchSpace) space = g_new0(SearchSpace, 1);
    const Spec *spec = scenario->spec;

    space->scenario = *scenario;
    space->scenario.steps = g_ptr_array_new();
    space->flows = flows_new(scenario);
    for (guint i = 0; spec != NULL && i < scenario->sessions->len; i++)
        add_step(space, spec->session_setups[i], PHASE_BEFORE);
    for (guint i = 0; i < scenario->steps->len; i++)
        add_step(space, scenario->steps->pdata[i], PHASE_INTERLEAVED);
    for (guint i = 0; spec != NULL && i < scenario->sessions->len; i++)
        add_step(space, spec->session_teardowns[i], PHASE_AFTER);
    if (space->scenario.steps->len > EXECUTION_MAX_STEPS)
    {
        status_fail(error, STATUS_BAD_INPUT, "%s: a search takes at most %d steps",
                    scenario->source, EXECUTION_MAX_STEPS);
        return NULL;
    }
    for (guint i = 0; i < scenario->invariants->len; i++)
    {
        const Invariant *invariant = scenario->invariants->pdata[i];

        space->watches_commits |=
            invariant->kind != INVARIANT_EVENTUALLY || asks_commit_order(invariant->sql.text);
    }
    space->effects = effects;
    for (guint i = 0; (effects & EFFECT_START_TIME) && (space_ordered_draws(space) & DRAW_TIME) &&
                      i < space->scenario.steps->len;
         i++)
    {
        const Step *step = space->scenario.steps->pdata[i];

        /* BEGIN sets the time that now() will give, so it matters when it comes. */
        space->may_begin[i] =
            (statement_kinds(step->sql.text) & (STATEMENT_BEGIN | STATEMENT_CHAINS)) != 0;
        space->is_local[i] &= !space->may_begin[i];
    }
    for (guint i = 0; i < SCENARIO_MAX_SESSIONS; i++)
        space->twin_of[i] = i;

    /* Each session draws random values of its own. */
    if (with_twins && !(effects & (EFFECT_IDENTITY | EFFECTS_SEEDED)))
        find_twins(space);
    return g_steal_pointer(&space);
}

void
space_free(SearchSpace *space)
{
    g_ptr_array_unref(space->scenario.steps);
    flows_free(space->flows);
    g_free(space);
}

int
space_index(const SearchSpace *space, const TraceStep *step)
{
    int number = step->repeats != 0 ? step->repeats : step->number;

    return (guint) number <= space->scenario.steps->len ? number - 1 : NONE;
}

static int
find_split(const SearchSpace *space, guint count, Split split)
{
    for (guint i = 0; i < count; i++)
        if (space->splits[i].origin == split.origin &&
            point_equal(space->splits[i].point, split.point))
            return (int) i;
    return NONE;
}

gboolean
space_learn_split(SearchSpace *space, Split split)
{
    guint own = 0;
    guint parts = space->scenario.steps->len;

    if (find_split(space, space->nlearnt, split) != NONE)
        return TRUE;
    for (guint i = 0; i <= space->nlearnt; i++)
    {
        int origin = i < space->nlearnt ? space->splits[i].origin : split.origin;

        own += origin == split.origin;
        for (guint step = 0; step < space->scenario.steps->len; step++)
            parts += space->origins[step] == origin;
    }
    if (own > MAX_PAUSES || parts > EXECUTION_MAX_STEPS)
        return FALSE;
    space->splits[space->nlearnt++] = split;
    return TRUE;
}

char *
space_pauses(const SearchSpace *space, int index)
{
    char *names = NULL;

    for (guint i = 0; i < space->nsplits; i++)
        if (space->splits[i].origin == space->origins[index])
            names = point_append_name(names, space->splits[i].point);
    return names;
}

int
space_part_origin(const SearchSpace *space, Split split)
{
    int index = find_split(space, space->nsplits, split);

    return index != NONE ? (int) space->scenario.steps->len + index : NONE;
}
