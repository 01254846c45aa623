/*
 * A first, slow run warms the application up, and shows whether it sends statements in
 * parallel or works after it has answered.  Each serial order is then run twice, to learn
 * which values differ anyway, and the tree of search/tree.h hands out the other orders.
 */
#include "race/pair.h"

#include "containers.h"
#include "race/describe.h"
#include "race/occasional.h"
#include "race/row_turns.h"
#include "race/steps.h"
#include "race/verdict.h"
#include "search/tree.h"

#define QUOTED_SQL 200

#define PATIENCE (250 * MS)
#define WARM_UP_SETTLE (8 * MS)
#define FIRST_SETTLE (15 * MS)

/* A request has stalled after this long, and so many times a serial run. */
#define LEAST_STALL (1500 * MS)
#define STALL_FACTOR 5

static gboolean
is_parallel(const Entry *entry)
{
    return entry_is_raced_step(entry) && (entry->flags & ENTRY_OVERLAPPED);
}

/* Adds the shapes of the statements that were sent together.  Says if any is new. */
static gboolean
learn_parallel(GHashTable *shapes, const Play *play)
{
    gboolean any = FALSE;

    ptr_array_foreach(const Entry, entry, play->entries)
        if (is_parallel(entry))
            ptr_array_foreach(const Entry, other, play->entries)
                if (entry_is_raced_step(other) && other->first_turn == entry->first_turn)
                    any |= g_hash_table_add(shapes, GSIZE_TO_POINTER(other->shape));
    return any;
}

/* Says if runs have more turns from now on, so that no earlier order can be repeated. */
static gboolean
learn_commits(Pair *pair, const Play *play)
{
    gboolean is_new = play->feels_commits && !pair->plan.all_commits;

    pair->plan.all_commits |= is_new;
    return is_new;
}

/*
 * A has just been sent in the state in which it was sent for real.  If it fared otherwise, the
 * runs would only test its refusal; and what it keeps outside the database may suffer from them.
 */
static void
check_repeat(Pair *pair, const Play *play)
{
    Request *request = pair->plan.requests[0];
    int status = play->responses[0]->status;

    if (request->real_status == 0 || request->real_status == status)
        return;
    request->is_spent = pair->over = TRUE;
    race_result_add(pair->result->gaps,
                    "a request got the status %d, but %d when its rows were undone and it was sent "
                    "again, so it was raced no further; it may depend on a file, a cache or a code "
                    "that is spent: %s",
                    request->real_status, status, request->name);
}

static gboolean
warm_up(Pair *pair, GError **error)
{
    RunPlan plan = pair->plan;
    g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);
    guint8 first = 0;

    plan.route = &(Route){.choices = &(GByteArray){&first, 1}};
    plan.takes_turns = TRUE;
    plan.settle = WARM_UP_SETTLE;
    plan.parallel = NULL;
    plan.settled = settled;
    plan.linger = PATIENCE;
    plan.endings = NULL;
    plan.trusts_calm = TRUE;

    g_autoptr(Play) cold = trial_take_in(pair, owners_play_first(pair->owners, &plan, error));

    if (cold != NULL && !pair->over)
        check_repeat(pair, cold);
    if (cold == NULL || pair->over)
        return cold != NULL;

    learn_parallel(pair->plan.parallel, cold);
    learn_commits(pair, cold);

    const Play *warm = pair->serial[0].rehearsal = trial_run_serial(pair, 0, FALSE, error);

    if (warm == NULL)
        return FALSE;

    /* If another session's rows are among the first run's, only the replies are compared. */
    Play answers = *warm;

    if (owners_mixed(pair->owners, cold))
    {
        g_ptr_array_set_size(cold->rows, 0);
        answers.rows = cold->rows;
    }
    trial_learn(pair, cold, &answers);
    pair->plan.stall = LEAST_STALL + STALL_FACTOR * (warm->ended - warm->began);
    return TRUE;
}

/* A request that is refused before it does anything would pass in every order. */
static void
check_baselines(Pair *pair)
{
    gboolean works[RACE_SIDES] = {FALSE};
    gboolean writes = FALSE;

    for (guint first = 0; first < RACE_SIDES; first++)
    {
        const Play *play = pair->serial[first].play;

        ptr_array_foreach(const Entry, entry, play->entries)
            if (entry_is_raced_step(entry))
            {
                works[entry->side] = TRUE;
                writes |= entry->written[0] != NULL;
            }
        if (play->check_failure != NULL)
            trial_give_up(pair, "the check fails even when the requests do not overlap: it %s",
                          play->check_failure);
    }
    if (!pair->over && pair->plan.requests[1]->is_out_of_place && !(works[1] && writes))
    {
        race_result_add(pair->result->notes,
                        "this was not raced against a request from before the "
                        "writes that it needs: %s",
                        pair->plan.requests[1]->name);
        pair->over = TRUE;
    }
    for (guint side = 0; side < RACE_SIDES && !pair->over; side++)
        if (!works[side])
            trial_give_up(
                pair,
                "this request, whose status was %d, touched no table of this database; it may "
                "have failed, or been answered from a cache: %s",
                pair->serial[side].play->responses[side]->status, pair->plan.requests[side]->name);
    if (!pair->over && !writes)
        trial_give_up(
            pair, "neither request wrote a row; a token or a code may be spent, or have expired");
}

static gboolean
is_spent(Pair *pair)
{
    guint runs = pair->result->runs - pair->earlier_runs;

    if (pair->options->max_runs > 0 && runs >= pair->options->max_runs)
        return trial_give_up(pair, "orders were left untried; --max-runs allows more");
    return g_get_monotonic_time() > pair->deadline &&
           trial_give_up(pair, "orders were left untried; --max-time allows more");
}

/* The rehearsal that has followed the route, if one has; or NULL. */
static Play *
rehearsal_of(const Pair *pair, const Route *route)
{
    Play *play = pair->serial[route->choices->len > 0 ? route->choices->data[0] : 0].rehearsal;

    return route->choices->len <= 1 && !play->is_mirror && play->execution.conflicts == NULL &&
                   pair->plan.parallel != NULL && !occasional_is_in(pair->plan.occasional, play) &&
                   play->all_commits == pair->plan.all_commits
               ? play
               : NULL;
}

/* A stall is told once, with the statement that may show which lock or pool is to blame. */
static void
add_trouble(Pair *pair, const Play *play)
{
    const Entry *held = NULL;

    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry_is_raced_step(entry) && entry->first_turn > 0 &&
            entry->side != SIDE_OF(play->order->data[play->order->len - 1]))
            held = entry;
    if (!play->stalled || held == NULL)
        race_result_add(pair->result->gaps, "%s", play->trouble);
    if (!play->stalled || held == NULL || pair->told_stall)
        return;

    g_autofree char *sql =
        g_utf8_substring(held->sql, 0, MIN(QUOTED_SQL, g_utf8_strlen(held->sql, -1)));

    race_result_add(pair->result->gaps, "%s; one did nothing while the other was held after: %s",
                    play->trouble, sql);
    pair->told_stall = TRUE;
}

/* Sets *unsteady, and stops, if a statement may have been given to the wrong request. */
static gboolean
search(Pair *pair, gboolean *unsteady, GError **error)
{
    gboolean twins = pair->plan.requests[0] == pair->plan.requests[1];
    g_autoptr(Tree) tree = tree_new(&(TreeOptions){.reduce = TRUE, .twin_of = {0, twins ? 0 : 1}});
    g_autoptr(GByteArray) choices = g_byte_array_new();
    g_autoptr(GByteArray) hint = g_byte_array_new();
    Route route = {choices, hint};

    *unsteady = FALSE;
    while (!pair->over && !*unsteady && tree_pending(tree) > 0 && !is_spent(pair))
    {
        Branch *branch = tree_take(tree, &route);
        Play *rehearsal = rehearsal_of(pair, &route);
        g_autoptr(Play) fresh = rehearsal == NULL ? trial_run_route(pair, &route, error) : NULL;
        Play *play = rehearsal != NULL ? rehearsal : fresh;
        gboolean is_whole = play != NULL && play->trouble == NULL;

        if (is_whole)
            steps_describe(play);
        *unsteady = tree_return(tree, branch, is_whole ? &play->execution : NULL) != NONE;
        if (play == NULL || (fresh != NULL && !verdict_judge(pair, fresh, error)))
            return FALSE;
        *unsteady |= pair->plan.parallel != NULL && learn_parallel(pair->plan.parallel, play);
        *unsteady |= learn_commits(pair, play) || occasional_is_felt(pair->plan.occasional, play);
        row_turns_find(pair->row_turns, play);
        if (!is_whole && !pair->over && !*unsteady)
            add_trouble(pair, play);
    }
    return TRUE;
}

/* Stops each statement that could deadlock after its first row, then its second, and so on. */
static gboolean
search_between_rows(Pair *pair, GError **error)
{
    g_autoptr(GList) beginnings = g_hash_table_get_values(pair->row_turns);

    for (const GList *link = beginnings; link != NULL; link = link->next)
        for (guint rows = 1; !pair->over && !is_spent(pair); rows++)
        {
            g_autoptr(GByteArray) order = row_turns_order(link->data, rows);
            g_autoptr(Play) play = trial_run_route(pair, &(Route){.choices = order}, error);

            if (play == NULL || !verdict_judge(pair, play, error))
                return FALSE;
            if (!pair->over && play->trouble != NULL)
                trial_give_up(pair, "%s", play->trouble);
            if (!row_turns_stopped(link->data, rows, play))
                break;
            if (rows == MAX_ROW_TURNS && !pair->over)
                trial_give_up(pair,
                              "both requests lock many rows of one table in one statement, and the "
                              "search switches only after each of the first %d",
                              MAX_ROW_TURNS);
        }
    return TRUE;
}

static gboolean
search_until_steady(Pair *pair, GError **error)
{
    gboolean unsteady;

    while (search(pair, &unsteady, error))
    {
        if (pair->over || !unsteady)
            return search_between_rows(pair, error);

        /* It may have been a slow poller; or a cache, which has grown old again by the next run. */
        if (!owners_listen(pair->owners, OVER_A_SECOND, error) ||
            !trial_renew_baselines(pair, error))
            return FALSE;
        if (owners_find_occasional(pair->owners, pair->plan.occasional) || pair->over)
            continue;
        if (pair->plan.settle >= LONGEST_SETTLE)
            return trial_give_up(pair,
                                 "the requests did not run the same statements each time that an "
                                 "order was repeated, so some orders may be untried");
        if (g_steal_pointer(&pair->plan.parallel) == NULL)
            pair->plan.settle *= 2;
    }
    return FALSE;
}

static gboolean
run_given_order(Pair *pair, GError **error)
{
    g_autoptr(GByteArray) order = order_parse(pair->options->order, error);

    /* The search that named it may have learnt only late that commits need turns of their own. */
    for (gboolean again = TRUE; again && !pair->over;)
    {
        g_autoptr(Play) play =
            order != NULL ? trial_run_route(pair, &(Route){.choices = order}, error) : NULL;

        if (play == NULL || !verdict_judge(pair, play, error))
            return FALSE;
        if (!pair->over && play->trouble != NULL)
            trial_give_up(pair, "%s", play->trouble);
        again = learn_commits(pair, play);
    }
    race_result_add(pair->result->notes, "only the order %s was tried", pair->options->order);
    return TRUE;
}

static gboolean
race(Pair *pair, GError **error)
{
    if (!warm_up(pair, error) ||
        (!pair->over &&
         (pair->serial[1].rehearsal = trial_run_serial(pair, 1, FALSE, error)) == NULL) ||
        !trial_renew_baselines(pair, error))
        return FALSE;
    if (!pair->over)
        check_baselines(pair);
    if (pair->over)
        return owners_check_pollers(pair->owners, NULL, error);
    owners_find_occasional(pair->owners, pair->plan.occasional);
    learn_commits(pair, pair->serial[1].rehearsal);
    if (!(pair->options->order != NULL ? run_given_order : search_until_steady)(pair, error))
        return FALSE;

    /* Had a code expired meanwhile, the later orders would have been tried in vain. */
    if (g_get_monotonic_time() > pair->serial[0].play->began + OVER_A_SECOND &&
        !trial_renew_baselines(pair, error))
        return FALSE;
    return owners_check_pollers(pair->owners, pair->over ? NULL : &pair->plan, error);
}

gboolean
pair_race(Owners *owners, const RaceOptions *options, Request *const *requests, RaceResult *result,
          GError **error)
{
    g_autoptr(GHashTable) parallel = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) endings = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) occasional = occasional_new();
    Pair pair = {owners,
                 options,
                 result,
                 {.requests = {requests[0], requests[1]},
                  .check = options->check != NULL ? command_request_new(options->check) : NULL,
                  .settle = FIRST_SETTLE,
                  .parallel = parallel,
                  .endings = endings,
                  .occasional = occasional,
                  .stall = G_MAXINT64,
                  .timeout = (GTimeSpan) (options->timeout * G_TIME_SPAN_SECOND)},
                 judge_new(result->masked),
                 .row_turns = row_turns_new(),
                 .deadline =
                     options->max_seconds > 0 ? seconds_from_now(options->max_seconds) : G_MAXINT64,
                 .earlier_runs = result->runs};
    gboolean ok = owners_begin_pair(owners, result, error) && race(&pair, error);

    ok = owners_end_pair(owners, ok ? error : NULL) && ok;
    result->pairs++;
    if (pair.race != NULL)
        g_ptr_array_add(result->races, pair.race);
    for (guint first = 0; first < RACE_SIDES; first++)
    {
        gboolean was_run = pair.serial[first].play != NULL;

        play_free(pair.serial[first].rehearsal);
        play_free(pair.serial[first].play);
        play_free(pair.alone[first].rehearsal);
        play_free(pair.alone[first].play);
        requests[first]->is_calm = was_run && pair.plan.linger == 0 && pair.plan.parallel != NULL &&
                                   g_hash_table_size(parallel) == 0;
    }
    g_clear_pointer(&pair.plan.check, command_request_free);
    g_hash_table_unref(pair.row_turns);
    judge_free(pair.judge);
    return ok;
}
