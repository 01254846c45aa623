/*
 * A first, slow run warms the application up, and shows whether it sends statements in
 * parallel or works after it has answered.  Each serial order is then run twice, to learn
 * which values differ anyway, and the tree of search/tree.h hands out the other orders.
 *
 * An outcome that no serial order has is only a suspect.  The order must give such an outcome
 * a second time, and then the serial orders are run again.  The suspect thus lies between two
 * runs of each: if a clock in whole seconds has moved on, or a code has expired, they differ.
 */
#include "race/pair.h"

#include "containers.h"
#include "race/describe.h"
#include "race/judge.h"
#include "race/row_turns.h"
#include "search/tree.h"

#define SQLSTATE_DEADLOCK "40P01"

#define MS G_TIME_SPAN_MILLISECOND
#define OVER_A_SECOND (1050 * MS)
#define WARM_UP_SETTLE (8 * MS)
#define FIRST_SETTLE (15 * MS)
#define LONGEST_SETTLE (60 * MS)
#define LEAST_LINGER (30 * MS)

/* A request has stalled after this long, and so many times a serial run. */
#define LEAST_STALL (1500 * MS)
#define STALL_FACTOR 5

typedef struct Pair
{
    Owners *owners;
    const RaceOptions *options;
    RaceResult *result;
    RunPlan plan;
    Judge *judge;
    Baseline serial[RACE_SIDES];
    GHashTable *row_turns;
    gint64 deadline;
    guint earlier_runs;
    gboolean over; /* it has a race, or cannot go on */
} Pair;

G_GNUC_PRINTF(2, 3)
static gboolean
give_up(Pair *pair, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    race_result_add(pair->result->gaps, "%s", cause);
    pair->over = TRUE;
    return TRUE;
}

static const Entry *
find_entry(const Play *play, guint flags)
{
    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry->side != NO_SIDE && (entry->flags & flags) == flags)
            return entry;
    return NULL;
}

/* Ends the pair if the run cannot be judged. */
static Play *
take_in(Pair *pair, Play *play)
{
    const Entry *lasting = play != NULL ? find_entry(play, ENTRY_LASTING) : NULL;

    if (lasting != NULL)
        give_up(pair, "a statement was refused, since it could not be undone: %s", lasting->sql);
    else if (play != NULL && play->cut_short)
        give_up(pair, "%s", play->trouble);
    if (play != NULL && play->lateness > 0)
        pair->plan.linger = MAX(pair->plan.linger, 2 * play->lateness + LEAST_LINGER);
    if (pair->options->progress != NULL)
        pair->options->progress(pair->result, pair->options->data);
    return play;
}

static Play *
run_route(Pair *pair, const Route *route, GError **error)
{
    RunPlan plan = pair->plan;

    plan.route = route;
    plan.takes_turns = TRUE;
    return take_in(pair, owners_play(pair->owners, &plan, error));
}

static Play *
run_serial(Pair *pair, guint8 first, gboolean moves_away, GError **error)
{
    RunPlan plan = pair->plan;

    plan.route = &(Route){.choices = &(GByteArray){&first, 1}};
    plan.moves_away = moves_away;
    return take_in(pair, owners_play(pair->owners, &plan, error));
}

static void
learn(Pair *pair, const Play *earlier, const Play *later)
{
    g_autofree char *difference = pair->over ? NULL : judge_learn(pair->judge, earlier, later);

    if (difference != NULL)
        give_up(pair,
                "two runs of one serial order %s; the application may remember a request outside "
                "the database, as a cache does, or a code may have expired",
                difference);
}

static gboolean
sends_in_parallel(const Play *play)
{
    return find_entry(play, ENTRY_STEP | ENTRY_OVERLAPPED) != NULL;
}

static gboolean
warm_up(Pair *pair, GTimeSpan patience, GError **error)
{
    RunPlan plan = pair->plan;
    guint8 first = 0;

    plan.route = &(Route){.choices = &(GByteArray){&first, 1}};
    plan.takes_turns = TRUE;
    plan.settle = WARM_UP_SETTLE;
    plan.linger = patience;

    g_autoptr(Play) cold = take_in(pair, owners_play_first(pair->owners, &plan, error));

    if (cold == NULL || pair->over)
        return cold != NULL;

    const Play *warm = pair->serial[0].rehearsal = run_serial(pair, 0, FALSE, error);

    if (warm == NULL)
        return FALSE;

    /* If another session's rows are among the first run's, only the replies are compared. */
    Play answers = *warm;

    if (owners_mixed(pair->owners, cold))
    {
        g_ptr_array_set_size(cold->rows, 0);
        answers.rows = cold->rows;
    }
    learn(pair, cold, &answers);
    if (sends_in_parallel(cold))
        pair->plan.settle = FIRST_SETTLE;
    pair->plan.stall = LEAST_STALL + STALL_FACTOR * (warm->ended - warm->began);
    return TRUE;
}

/* Runs both serial orders again, for others to be compared with. */
static gboolean
renew_baselines(Pair *pair, GError **error)
{
    for (guint first = 0; first < RACE_SIDES && !pair->over; first++)
    {
        Baseline *serial = &pair->serial[first];

        play_free(serial->play);
        if ((serial->play = run_serial(pair, first, TRUE, error)) == NULL)
            return FALSE;
        learn(pair, serial->rehearsal, serial->play);
    }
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
            give_up(pair, "the check fails even when the requests do not overlap: it %s",
                    play->check_failure);
    }
    for (guint side = 0; side < RACE_SIDES && !pair->over; side++)
        if (!works[side])
            give_up(pair,
                    "this request, whose status was %d, touched no table of this database; it may "
                    "have failed, or been answered from a cache: %s",
                    pair->serial[side].play->responses[side]->status,
                    pair->plan.requests[side]->name);
    if (!pair->over && !writes)
        give_up(pair,
                "neither request wrote a row; a token or a code may be spent, or have expired");
}

static gboolean
has_deadlock(const Play *play)
{
    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry->side != NO_SIDE && g_strcmp0(entry->sqlstate, SQLSTATE_DEADLOCK) == 0)
            return TRUE;
    return FALSE;
}

static gboolean
has_crash(const Play *play)
{
    return play->responses[0]->crashed || play->responses[1]->crashed;
}

static gboolean
is_new(const Pair *pair, const Play *play, gboolean (*has)(const Play *))
{
    return has(play) && !has(pair->serial[0].play) && !has(pair->serial[1].play);
}

static gboolean
is_serial_in(const Pair *pair, const Play *play, guint aspects)
{
    return judge_is_same(pair->judge, play, &pair->serial[0], aspects) ||
           judge_is_same(pair->judge, play, &pair->serial[1], aspects);
}

static gboolean
is_race(const Pair *pair, const Play *play, RaceKind *kind)
{
    const char *table = describe_lost_update(play);

    if (is_new(pair, play, has_deadlock))
        *kind = RACE_DEADLOCK;
    else if (is_new(pair, play, has_crash))
        *kind = RACE_ERROR;
    else if (play->check_failure != NULL || (!is_serial_in(pair, play, ASPECT_ALL) &&
                                             !(judge_shares_reply(pair->judge, play) &&
                                               (is_serial_in(pair, play, ASPECT_REPLY_OF_A) ||
                                                is_serial_in(pair, play, ASPECT_REPLY_OF_B)))))
        *kind = RACE_OUTCOME;
    else if (table != NULL && judge_hides_change(pair->judge, play, table))
        *kind = RACE_CYCLE;
    else
        return FALSE;
    return TRUE;
}

static void
add_race(Pair *pair, const Play *play, RaceKind kind)
{
    Race *race = g_new0(Race, 1);

    race->kind = kind;
    race->run = describe_play(play);
    race->cycle = describe_cycle(play, race->run);
    race->only_wording = kind == RACE_OUTCOME && play->check_failure == NULL &&
                         is_serial_in(pair, play, ASPECT_STATUSES);
    for (guint side = 0; side < RACE_SIDES; side++)
    {
        race->requests[side] = g_strdup(pair->plan.requests[side]->name);
        race->serial[side] = describe_play(pair->serial[side].play);
    }
    g_ptr_array_add(pair->result->races, race);
    pair->over = TRUE;
}

static gboolean
overlaps(const Play *play)
{
    guint switches = 0;

    for (guint i = 1; i < play->order->len; i++)
        switches += SIDE_OF(play->order->data[i]) != SIDE_OF(play->order->data[i - 1]);
    return switches > 1 || play->trouble != NULL;
}

static gboolean
judge_play(Pair *pair, const Play *play, GError **error)
{
    RaceKind kind;
    RaceKind repeated;

    if (pair->over || !is_race(pair, play, &kind))
        return TRUE;

    g_autoptr(Play) again = run_route(pair, &(Route){.choices = play->order}, error);
    const char *table = describe_lost_update(play);

    /* Whether a signed value is masked, and so the kind of race, must not be left to chance. */
    GTimeSpan wait = table != NULL && judge_hides_change(NULL, play, table)
                         ? pair->serial[1].rehearsal->ended + OVER_A_SECOND - g_get_monotonic_time()
                         : 0;

    if (again == NULL || !owners_listen(pair->owners, wait, error) || !renew_baselines(pair, error))
        return FALSE;
    if (pair->over || !is_race(pair, play, &kind))
        return TRUE;
    if (!overlaps(play))
        return give_up(pair, "a serial order did not have the same outcome each time");
    if (!is_race(pair, again, &repeated))
    {
        race_result_add(pair->result->gaps,
                        "an order had an outcome that no serial order has, but not when repeated");
        return TRUE;
    }

    /* A duration may be the same in all serial runs, and differ only where a request is held. */
    if (kind == RACE_OUTCOME && play->trouble == NULL)
        g_free(judge_learn(pair->judge, play, again));
    if (!is_race(pair, play, &kind))
        return give_up(pair, "an outcome differed from the serial ones only in a value that "
                             "changed again when its order was repeated");
    add_race(pair, play, kind);
    return TRUE;
}

static gboolean
is_spent(Pair *pair)
{
    guint runs = pair->result->runs - pair->earlier_runs;

    if (pair->options->max_runs > 0 && runs >= pair->options->max_runs)
        return give_up(pair, "orders were left untried; --max-runs allows more");
    return g_get_monotonic_time() > pair->deadline &&
           give_up(pair, "orders were left untried; --max-time allows more");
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
        g_autoptr(Play) play = run_route(pair, &route, error);
        gboolean is_whole = play != NULL && play->trouble == NULL;

        *unsteady = tree_return(tree, branch, is_whole ? &play->execution : NULL) != NONE;
        if (play == NULL || !judge_play(pair, play, error))
            return FALSE;
        *unsteady |= pair->plan.settle == 0 && sends_in_parallel(play);
        row_turns_find(pair->row_turns, play);
        if (!is_whole && !pair->over)
            race_result_add(pair->result->gaps, "%s", play->trouble);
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
            g_autoptr(Play) play = run_route(pair, &(Route){.choices = order}, error);

            if (play == NULL || !judge_play(pair, play, error))
                return FALSE;
            if (!pair->over && play->trouble != NULL)
                give_up(pair, "%s", play->trouble);
            if (!row_turns_stopped(link->data, rows, play))
                break;
            if (rows == MAX_ROW_TURNS && !pair->over)
                give_up(pair,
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
        if (pair->plan.settle >= LONGEST_SETTLE)
            return give_up(pair, "the requests did not run the same statements each time that an "
                                 "order was repeated, so some orders may be untried");
        pair->plan.settle = MAX(FIRST_SETTLE, 2 * pair->plan.settle);

        /* It may have been a slow poller. */
        if (!owners_listen(pair->owners, OVER_A_SECOND, error))
            return FALSE;
    }
    return FALSE;
}

static gboolean
run_given_order(Pair *pair, GError **error)
{
    g_autoptr(GByteArray) order = order_parse(pair->options->order, error);
    g_autoptr(Play) play =
        order != NULL ? run_route(pair, &(Route){.choices = order}, error) : NULL;

    if (play == NULL || !judge_play(pair, play, error))
        return FALSE;
    if (!pair->over && play->trouble != NULL)
        give_up(pair, "%s", play->trouble);
    race_result_add(pair->result->notes, "only the order %s was tried", pair->options->order);
    return TRUE;
}

static gboolean
race(Pair *pair, GTimeSpan patience, GError **error)
{
    if (!warm_up(pair, patience, error) ||
        (!pair->over && (pair->serial[1].rehearsal = run_serial(pair, 1, FALSE, error)) == NULL) ||
        !renew_baselines(pair, error))
        return FALSE;
    if (!pair->over)
        check_baselines(pair);
    if (pair->over)
        return TRUE;
    if (!(pair->options->order != NULL ? run_given_order : search_until_steady)(pair, error))
        return FALSE;

    /* Had a code expired meanwhile, the later orders would have been tried in vain. */
    if (g_get_monotonic_time() > pair->serial[0].play->began + OVER_A_SECOND &&
        !renew_baselines(pair, error))
        return FALSE;
    return owners_check_pollers(pair->owners, pair->over ? NULL : &pair->plan, error);
}

gboolean
pair_race(Owners *owners, const RaceOptions *options, Request *const *requests, GTimeSpan patience,
          RaceResult *result, GError **error)
{
    Pair pair = {owners,
                 options,
                 result,
                 {.requests = {requests[0], requests[1]},
                  .check = options->check != NULL ? command_request_new(options->check) : NULL,
                  .stall = G_MAXINT64,
                  .timeout = (GTimeSpan) (options->timeout * G_TIME_SPAN_SECOND)},
                 judge_new(result->masked),
                 .row_turns = row_turns_new(),
                 .deadline =
                     options->max_seconds > 0 ? seconds_from_now(options->max_seconds) : G_MAXINT64,
                 .earlier_runs = result->runs};
    gboolean ok = owners_begin_pair(owners, result, error) && race(&pair, patience, error);

    ok = owners_end_pair(owners, ok ? error : NULL) && ok;
    result->pairs++;
    for (guint first = 0; first < RACE_SIDES; first++)
    {
        play_free(pair.serial[first].rehearsal);
        play_free(pair.serial[first].play);
    }
    g_clear_pointer(&pair.plan.check, command_request_free);
    g_hash_table_unref(pair.row_turns);
    judge_free(pair.judge);
    return ok;
}
