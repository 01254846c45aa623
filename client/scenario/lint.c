/*
 * Only the server knows who waits for whom, so the schedule is judged by its claims.
 */
#include "scenario/lint.h"

#include "scenario/bind.h"
#include "sql/statement.h"

#define NONE_MISSING SCENARIO_MAX_SESSIONS

typedef struct Linter
{
    const Scenario *scenario;
    const Step *const *steps;
    guint count;
    GPtrArray *lints;
} Linter;

static void
lint_free(gpointer data)
{
    g_free(((Lint *) data)->message);
    g_free(data);
}

GPtrArray *
lints_new(void)
{
    return g_ptr_array_new_with_free_func(lint_free);
}

void
lints_add(GPtrArray *lints, Status status, const char *message)
{
    Lint *lint = g_new(Lint, 1);

    *lint = (Lint){status, g_utf8_make_valid(message, -1)};
    g_ptr_array_add(lints, lint);
}

Status
lints_status(const GPtrArray *lints)
{
    Status status = STATUS_PASSED;

    for (guint i = 0; i < lints->len; i++)
        status = status_combine(status, ((const Lint *) lints->pdata[i])->status);
    return status;
}

G_GNUC_PRINTF(4, 5)
static void
complain(Linter *linter, guint index, Status status, const char *format, ...)
{
    const Scenario *scenario = linter->scenario;
    const Step *step = linter->steps[index];
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;

    g_string_printf(text, "%s:%d: %sstep %u (%s) ", scenario->source, step->sql.line,
                    status == STATUS_PASSED ? "warning: " : "", index + 1,
                    (char *) scenario->sessions->pdata[step->session]);
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    lints_add(linter->lints, status, text->str);
}

/* A wait needs a holder before it, and something after it that can end it. */
static void
check_waits(Linter *linter)
{
    guint first[SCENARIO_MAX_SESSIONS] = {0}; /* each session's step numbers */
    guint last[SCENARIO_MAX_SESSIONS] = {0};
    guint waiters = 0;
    guint kinds = 0;

    for (guint i = 0; i < linter->count; i++)
    {
        guint session = linter->steps[i]->session;

        first[session] = first[session] != 0 ? first[session] : i + 1;
        last[session] = i + 1;
        waiters += linter->steps[i]->claims.blocks || linter->steps[i]->barrier != NULL ||
                   linter->steps[i]->pauses != NULL;
        kinds |= statement_kinds(linter->steps[i]->sql.text);
    }
    for (guint i = 0; i < linter->scenario->setup->len; i++)
        kinds |= statement_kinds(((const Sql *) linter->scenario->setup->pdata[i])->text);
    for (guint i = 0; i < linter->count; i++)
    {
        const Step *step = linter->steps[i];
        gboolean others = FALSE;
        gboolean before = FALSE;
        gboolean after = FALSE;

        for (guint other = 0; other < linter->scenario->sessions->len; other++)
        {
            others |= other != step->session;
            before |= other != step->session && first[other] != 0 && first[other] <= i;
            after |= other != step->session && last[other] > i;
        }

        /* With a second wait, a barrier or a pause, steps may run in another order than written. */
        if (!step->claims.blocks || (waiters > 1 && others))
            continue;
        if (!before && !(kinds & STATEMENT_PREPARE))
            complain(linter, i, STATUS_FAILED, "claims to block before any other session has run");
        else if (!after && !step_expects_timeout(step) && step->claims.sqlstate[0] == '\0')
            complain(linter, i, STATUS_FAILED,
                     "blocks, and no other session has a later step to release it, so the "
                     "schedule cannot finish");
    }
}

/* A pause in which nothing else is scheduled can matter only to an invariant. */
static void
check_pauses(Linter *linter)
{
    for (guint i = 0; linter->scenario->invariants->len == 0 && i < linter->count; i++)
    {
        const GArray *pauses = linter->steps[i]->pauses;
        guint position = linter->steps[i]->position;

        for (guint j = 0; pauses != NULL && j < pauses->len; j++)
        {
            const Pause *pause = &g_array_index(pauses, Pause, j);
            g_autofree char *point = point_describe(pause->point);

            if (pause->until == position + 1 && !linter->steps[i]->claims.blocks)
                complain(linter, i, STATUS_PASSED, "pauses %s, but is resumed at once", point);
            position = pause->until;
        }
    }
}

/* Maps each barrier's name to the indexes of its steps. */
static GHashTable *
index_barriers(const Linter *linter)
{
    GHashTable *barriers =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_array_unref);

    for (guint i = 0; i < linter->count; i++)
    {
        char *name = linter->steps[i]->barrier;

        if (name != NULL && !g_hash_table_contains(barriers, name))
            g_hash_table_insert(barriers, name, g_array_new(FALSE, FALSE, sizeof(guint)));
        if (name != NULL)
            g_array_append_val(g_hash_table_lookup(barriers, name), i);
    }
    return barriers;
}

/* A session that has not yet come to the barrier, or else NONE_MISSING. */
static guint
find_missing(const Linter *linter, const GArray *members, const guint *positions)
{
    for (guint i = 0; i < members->len; i++)
    {
        guint index = g_array_index(members, guint, i);

        if (positions[linter->steps[index]->session] < index)
            return linter->steps[index]->session;
    }
    return NONE_MISSING;
}

/* Moves a session on to its next closed barrier, or past the last step. */
static gboolean
pass_barriers(const Linter *linter, GHashTable *barriers, guint session, guint *positions)
{
    guint from = positions[session];

    for (; positions[session] < linter->count; positions[session]++)
    {
        const Step *step = linter->steps[positions[session]];

        if (step->session == session && step->barrier != NULL &&
            find_missing(linter, g_hash_table_lookup(barriers, step->barrier), positions) !=
                NONE_MISSING)
            break;
    }
    return positions[session] != from;
}

static void
check_barriers(Linter *linter)
{
    const GPtrArray *sessions = linter->scenario->sessions;
    g_autoptr(GHashTable) barriers = index_barriers(linter);
    guint positions[SCENARIO_MAX_SESSIONS] = {0};

    for (gboolean moved = TRUE; moved;)
    {
        moved = FALSE;
        for (guint session = 0; session < sessions->len; session++)
            moved |= pass_barriers(linter, barriers, session, positions);
    }
    for (guint i = 0; i < linter->count; i++)
    {
        const char *name = linter->steps[i]->barrier;
        const GArray *members = name != NULL ? g_hash_table_lookup(barriers, name) : NULL;

        if (members != NULL && positions[linter->steps[i]->session] == i)
            complain(linter, i, STATUS_FAILED,
                     "waits at the barrier \"%s\" for a step of %s that is never reached, so the "
                     "schedule cannot finish",
                     name, (char *) sessions->pdata[find_missing(linter, members, positions)]);
        else if (members != NULL && members->len == 1)
            complain(linter, i, STATUS_PASSED, "is the only step with the barrier \"%s\"", name);
    }
}

static void
check_transactions(Linter *linter)
{
    guint opened[SCENARIO_MAX_SESSIONS] = {0}; /* by which step's number */

    for (guint i = 0; i < linter->count; i++)
    {
        const Step *step = linter->steps[i];
        g_autoptr(GPtrArray) statements = statement_split(step->sql.text);

        for (guint j = 0; j < statements->len; j++)
        {
            StatementKind kind = statement_kind(statements->pdata[j]);

            if (kind & (STATEMENT_BEGIN | STATEMENT_CHAINS))
                opened[step->session] = i + 1;
            else if (kind & STATEMENT_ENDS)
                opened[step->session] = 0;
        }
    }
    for (guint session = 0; session < linter->scenario->sessions->len; session++)
        if (opened[session] != 0)
            complain(linter, opened[session] - 1, STATUS_PASSED,
                     "begins a transaction that no step ends");
}

static void
check_early_use(Linter *linter, guint index, const char *sql, const GPtrArray *arguments,
                const GPtrArray *variables, const GPtrArray *set)
{
    g_autoptr(Bound) bound = bind_sql(sql != NULL ? sql : "", arguments, variables);

    for (guint i = 0; i < bound->used->len; i++)
    {
        const Value *value = bound->used->pdata[i];

        if (value->text == NULL && values_find(arguments, value->name) == NULL &&
            values_find(set, value->name) == NULL)
            complain(linter, index, STATUS_PASSED, "uses :%s before any step sets it", value->name);
    }
}

static void
check_variables(Linter *linter, guint session)
{
    g_autoptr(GPtrArray) variables = bind_first_variables(linter->scenario, session);
    g_autoptr(GPtrArray) set = values_new();

    values_merge(set, linter->scenario->common.variables);
    values_merge(set, linter->scenario->profiles[session].variables);
    for (guint i = 0; i < linter->count; i++)
    {
        const Step *step = linter->steps[i];

        if (step->session != session)
            continue;
        check_early_use(linter, i, step->when.text, NULL, variables, set);
        check_early_use(linter, i, step->sql.text, step->arguments, variables, set);
        for (char **name = step->into; name != NULL && *name != NULL; name++)
            values_set(set, *name, NULL, TYPE_UNKNOWN);
    }
}

void
lint_scenario(const Scenario *scenario, GPtrArray *lints)
{
    dialect_use(scenario->dialect);
    Linter linter = {scenario, (const Step *const *) scenario->steps->pdata, scenario->steps->len,
                     lints};

    /* A spec's steps are not a schedule. */
    if (scenario->spec != NULL)
        return;
    check_waits(&linter);
    check_pauses(&linter);
    check_barriers(&linter);
    check_transactions(&linter);
    for (guint session = 0; session < scenario->sessions->len; session++)
        check_variables(&linter, session);
}
