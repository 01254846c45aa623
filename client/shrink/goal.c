#include "shrink/goal.h"

#include "containers.h"

#define WAIT "wait"
#define HANG "hang" /* a wait that never ends, which is a deadlock with no code */

void
goal_free(Goal *goal)
{
    g_free(goal->like.code);
    g_free(goal->table);
    g_free(goal->session);
    g_free(goal->sql);
    g_free(goal);
}

const char *
goal_kind_name(const Goal *goal)
{
    return goal->is_wait ? WAIT : violation_kind_names[goal->like.kind];
}

char *
goal_title(const Goal *goal)
{
    return goal->is_wait ? g_strdup_printf("%s waits", goal->session)
                         : violation_title(&goal->like);
}

gboolean
goal_check_name(const char *name, const Scenario *scenario, GError **error)
{
    ptr_array_foreach(const Invariant, invariant, scenario->invariants)
    {
        g_autofree char *title = invariant_title(invariant);

        if (g_ascii_strcasecmp(name, title) == 0)
            return TRUE;
    }
    for (ViolationKind kind = 0; kind <= VIOLATION_ERROR; kind++)
        if (g_ascii_strcasecmp(name, violation_kind_names[kind]) == 0)
            return TRUE;
    return g_ascii_strcasecmp(name, WAIT) == 0 || g_ascii_strcasecmp(name, HANG) == 0 ||
           anomaly_kind_parse(name, NULL) != NULL ||
           g_regex_match_simple("^(?=.*\\d)[0-9a-z]{5}$|^\\d{4}$", name, G_REGEX_CASELESS, 0) ||
           status_fail(error, STATUS_BAD_INPUT,
                       "cannot shrink to \"%.60s\"; name anomaly, invariant, deadlock, error, "
                       "wait, hang, an anomaly's code, an invariant's name or a SQLSTATE",
                       name);
}

static Goal *
add_goal(GPtrArray *goals, ViolationKind kind, const char *code)
{
    Goal *goal = g_new0(Goal, 1);

    goal->like = (Violation){kind, g_strdup(code), .certain = TRUE};
    g_ptr_array_add(goals, goal);
    return goal;
}

static void
pin_to_step(Goal *goal, const Trace *trace, const TraceStep *step)
{
    goal->session = g_strdup(trace_session(trace, step));
    goal->sql = g_strdup(step->step->sql.text);
}

/* An error counts even if it is retried or claimed.  A deadlock is the same with any victim. */
static void
add_errors(GPtrArray *goals, const Trace *trace, gboolean deadlocks)
{
    ptr_array_foreach(const TraceStep, step, trace->steps)
    {
        const char *sqlstate = step->reply != NULL ? reply_code(step->reply) : NULL;

        if (sqlstate == NULL || (step->reply->error_kind & ERROR_AFTER_FAILURE) ||
            ((step->reply->error_kind & ERROR_DEADLOCK) != 0) != deadlocks)
            continue;
        if (deadlocks)
            add_goal(goals, VIOLATION_DEADLOCK, sqlstate);
        else
            pin_to_step(add_goal(goals, VIOLATION_ERROR, sqlstate), trace, step);
    }
}

/* A new array of all that the run could be shrunk to, the gravest first. */
static GPtrArray *
goals_in(const Trace *trace)
{
    GPtrArray *goals = g_ptr_array_new_with_free_func((GDestroyNotify) goal_free);
    g_autoptr(GPtrArray) violations = violations_in(trace, NULL, TRUE);

    ptr_array_foreach(const Finding, finding, trace->recording->anomalies)
    {
        Goal *goal = add_goal(goals, VIOLATION_ANOMALY, finding->code);

        goal->like.certain = finding->certain;
        goal->table = g_strdup(finding->table);
    }
    ptr_array_foreach(const Violation, violation, violations)
        if (violation->kind == VIOLATION_INVARIANT || violation->code == NULL)
            add_goal(goals, violation->kind, violation->code);
    add_errors(goals, trace, TRUE);
    add_errors(goals, trace, FALSE);
    ptr_array_foreach(const TraceStep, step, trace->steps)
        if (step->blocked)
        {
            Goal *goal = add_goal(goals, VIOLATION_ERROR, NULL);

            goal->is_wait = TRUE;
            pin_to_step(goal, trace, step);
        }
    return goals;
}

static gboolean
has_name(const Goal *goal, const char *name)
{
    return name == NULL || g_ascii_strcasecmp(name, goal_kind_name(goal)) == 0 ||
           (!goal->is_wait && g_ascii_strcasecmp(name, goal->like.code ?: HANG) == 0);
}

/* Where an error and a broken invariant are both expected, the error is mostly the cause. */
int
goal_rank(const Goal *goal)
{
    return goal->is_wait ? 3 : !goal->expected ? 0 : goal->like.kind == VIOLATION_INVARIANT ? 2 : 1;
}

Goal *
goal_pick(const Trace *trace, const Scenario *original, const char *name)
{
    g_autoptr(GPtrArray) goals = goals_in(trace);
    Trace as_written = *trace;
    int best = NONE;

    /* A counterexample claims every error that it shows, so only the original's claims count. */
    as_written.scenario = original;

    g_autoptr(GPtrArray) unclaimed = violations_in(&as_written, NULL, FALSE);

    ptr_array_foreach(Goal, goal, goals)
    {
        goal->expected = goal->is_wait || violations_find(unclaimed, &goal->like) == NULL ||
                         violation_is_declared(&goal->like, original, trace_level(trace));
        if (has_name(goal, name) &&
            (best == NONE || goal_rank(goal) < goal_rank(goals->pdata[best])))
            best = (int) goal_index;
    }
    return best != NONE ? g_ptr_array_steal_index(goals, best) : NULL;
}

gboolean
goal_is_shown(const Goal *goal, const Trace *trace)
{
    g_autoptr(GPtrArray) goals = goals_in(trace);

    for (guint i = 0; trace->error == NULL && i < goals->len; i++)
    {
        const Goal *shown = goals->pdata[i];

        if (shown->is_wait == goal->is_wait && violation_is_like(&shown->like, &goal->like) &&
            shown->like.certain >= goal->like.certain &&
            g_strcmp0(shown->table, goal->table) == 0 &&
            g_strcmp0(shown->session, goal->session) == 0 && g_strcmp0(shown->sql, goal->sql) == 0)
            return TRUE;
    }
    return FALSE;
}
