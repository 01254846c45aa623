/*
 * A turn starts a request, or lets go of its held replies, and lasts until the requests are
 * at rest: the one that moved is held again, waits for the other's lock, or has answered.
 * Only one moves at a time, so a statement that begins is that one's, on any connection.
 *
 * Often only silence can show that a request has no more to do.  So silence, and a run's time, are
 * counted in this process's looks at the backends: a busy machine slows those as it slows the
 * application.
 *
 * If the turns cannot go on, both are let go.  The outcome is still one that the
 * application can have, but nothing is learnt about other orders.
 */
#include "race/play.h"

#include <poll.h>

#include "containers.h"
#include "engine/interrupt.h"

/* A request that sends one statement so often running is taken to spin on a lock. */
#define MAX_REPEATS 3

/* How long requests may take to end by themselves, once their run is given up. */
#define GRACE (2 * G_TIME_SPAN_SECOND)

/* How long a backend may take to see that its probe has ended. */
#define RELEASE (250 * G_TIME_SPAN_MILLISECOND)

/* A lock wait and a response wake nobody, so they are looked for this often. */
#define BUSY_POLL_MILLISECONDS 1
#define IDLE_POLL_MILLISECONDS 5
#define IDLE_AFTER (50 * G_TIME_SPAN_MILLISECOND)

/* A look counts for no more time than this, beyond the time that it was meant to wait. */
#define LONGEST_LOOK (1 * G_TIME_SPAN_MILLISECOND)

/* How long late work is awaited after a statement that is not known to be a request's last. */
#define LONG_LINGER (600 * G_TIME_SPAN_MILLISECOND)

#define ANY_SIDE RACE_SIDES

typedef struct Runner
{
    Request *request;
    gpointer call; /* NULL unless it is under way */
    Response *response;
    guint64 last_shape;
    guint64 path; /* a digest of its steps so far */
    guint repeats;
    guint turns;
    Bits needs; /* the turns that let its statements end */
} Runner;

typedef struct Player
{
    Connection *conductor;
    const RunPlan *plan;
    Play *play;
    Runner runners[RACE_SIDES];
    Census census;
    int mover;
    GTimeSpan time_left;
    gboolean holds;
    gboolean is_ending; /* an interrupt is no reason to stop waiting */
    Bits hints_used;
} Player;

gboolean
entry_is_raced_step(const Entry *entry)
{
    return entry->side != NO_SIDE && entry->side < RACE_SIDES && (entry->flags & ENTRY_STEP);
}

static gboolean
has_started(const Runner *runner)
{
    return runner->call != NULL || runner->response != NULL;
}

static gboolean
start(Player *player, Runner *runner, GError **error)
{
    if (runner->request == NULL || has_started(runner))
        return TRUE;
    runner->call = runner->request->ops->start(runner->request, error);
    return runner->call != NULL &&
           (runner->request->group == 0 ||
            conductor_note_command(player->conductor, runner->request->group, error));
}

static void
hang_up(Runner *runner)
{
    if (runner->call != NULL)
        runner->request->ops->end(g_steal_pointer(&runner->call));
}

/* Sets *answered if a response has become whole. */
static gboolean
receive(Player *player, int milliseconds, gboolean *answered, GError **error)
{
    struct pollfd waits[RACE_SIDES];

    for (guint side = 0; side < RACE_SIDES; side++)
    {
        const Runner *runner = &player->runners[side];

        waits[side] = (struct pollfd){
            runner->call != NULL ? runner->request->ops->descriptor(runner->call) : -1, POLLIN, 0};
    }
    poll(waits, RACE_SIDES, milliseconds);
    for (guint side = 0; side < RACE_SIDES; side++)
    {
        Runner *runner = &player->runners[side];

        if (runner->call == NULL || waits[side].revents == 0)
            continue;
        if (!runner->request->ops->receive(runner->call, &runner->response, error))
        {
            hang_up(runner);
            return FALSE;
        }
        if (runner->response != NULL)
            hang_up(runner);
        *answered |= runner->response != NULL;
    }
    return TRUE;
}

static gboolean
has_answered(const Player *player, guint side)
{
    return side == ANY_SIDE ? has_answered(player, 0) && has_answered(player, 1)
                            : player->runners[side].call == NULL;
}

static SessionSet
options_now(const Player *player)
{
    SessionSet options = 0;

    for (guint side = 0; side < RACE_SIDES; side++)
        if (!has_started(&player->runners[side]) || player->census.held[side] > 0)
            options |= SESSION_BIT(side);

    /* Of two copies, it cannot matter which starts. */
    if (player->plan->requests[0] == player->plan->requests[1] && player->play->order->len == 0)
        options = SESSION_BIT(0);
    return options;
}

static GTimeSpan
settle_of(const Player *player, guint side)
{
    GHashTable *parallel = player->plan->parallel;

    if (player->plan->settled != NULL && player->census.blocked[side] == 0 &&
        g_hash_table_contains(player->plan->settled, GSIZE_TO_POINTER(player->runners[side].path)))
        return 0;
    return parallel == NULL ||
                   (player->census.blocked[side] > 0 && g_hash_table_size(parallel) > 0) ||
                   g_hash_table_contains(parallel, GSIZE_TO_POINTER(player->census.last_shape))
               ? player->plan->settle
               : 0;
}

static GTimeSpan
linger_of(const Player *player, guint side)
{
    const RunPlan *plan = player->plan;

    return plan->linger == 0 || plan->endings == NULL || side == ANY_SIDE ||
                   g_hash_table_contains(plan->endings,
                                         GSIZE_TO_POINTER(player->runners[side].last_shape))
               ? plan->linger
               : MAX(plan->linger, LONG_LINGER);
}

static gboolean
is_at_rest(const Player *player, guint side, GTimeSpan quiet)
{
    gboolean is_calm =
        player->plan->trusts_calm && side != ANY_SIDE && player->runners[side].request->is_calm;
    const Census *census = &player->census;
    gboolean can_go_on = player->holds && options_now(player) != 0;

    if (census->running > 0)
        return FALSE;
    if (can_go_on && census->held[side] + census->blocked[side] > 0)
        return is_calm || quiet >= settle_of(player, side);
    if (!has_answered(player, side) || (!is_calm && quiet < linger_of(player, side)))
        return FALSE;
    if (side != ANY_SIDE && player->plan->endings != NULL && quiet >= LONG_LINGER)
        g_hash_table_add(player->plan->endings, GSIZE_TO_POINTER(player->runners[side].last_shape));
    return (can_go_on && !player->plan->is_serial) ||
           (has_answered(player, ANY_SIDE) && census->writing == 0 &&
            census->blocked[0] + census->blocked[1] == 0);
}

static void
note_step(Runner *runner, guint64 shape)
{
    runner->last_shape = shape;
    runner->path = digest_mix(runner->path, shape);
}

/* This process can sleep on the responses or on the backends.  A wrong guess only costs time. */
static gboolean
expects_answer(const Player *player, guint side)
{
    return !player->holds || (player->runners[side].call != NULL &&
                              player->runners[side].turns == player->runners[side].request->turns);
}

/* Sets the play's trouble if they do not come to rest.  The steering, if any, is yet to be sent. */
static gboolean
await_rest(Player *player, guint side, const Steering *steering, GError **error)
{
    Play *play = player->play;
    gint64 looked = g_get_monotonic_time();
    gboolean is_held = FALSE;

    for (GTimeSpan quiet = 0; player->is_ending || interrupt_check(error);)
    {
        int wait = quiet < IDLE_AFTER ? BUSY_POLL_MILLISECONDS : IDLE_POLL_MILLISECONDS;
        gboolean had_answered = has_answered(player, side);
        gboolean answered = FALSE;
        guint steps = player->census.steps;
        gboolean listens = expects_answer(player, side);

        if (!receive(player, listens && steering == NULL ? wait : 0, &answered, error) ||
            !conductor_observe(player->conductor, g_steal_pointer(&steering),
                               listens || answered ? 0 : wait, &player->census, error))
            return FALSE;

        gint64 now = g_get_monotonic_time();
        gboolean worked = steps != player->census.steps;
        GTimeSpan look = CLAMP(now - looked, 1, wait * G_TIME_SPAN_MILLISECOND + LONGEST_LOOK);

        quiet += look;
        player->time_left -= is_held && !worked ? 0 : look;
        looked = now;
        if ((had_answered && worked) ||
            (answered && player->holds && player->census.held[side] > 0))
            play->lateness = MAX(play->lateness, quiet);
        if (worked && is_held)
            play->spread = MAX(play->spread, quiet);
        is_held = player->holds && player->census.held[side] > 0 && player->census.running == 0;
        if (worked && side != ANY_SIDE)
            note_step(&player->runners[side], player->census.last_shape);
        if (worked || answered || player->census.running > 0)
        {
            play->worked = now;
            quiet = 0;
        }
        if (is_at_rest(player, side, quiet))
            return TRUE;
        if (player->time_left < 0)
        {
            play->cut_short = TRUE;
            play->trouble = "a run did not end in time; --timeout allows more";
            return TRUE;
        }
        if (player->holds && player->census.held[1 - side] > 0 && quiet > player->plan->stall &&
            !has_answered(player, side))
        {
            play->stalled = TRUE;
            play->trouble = "the requests could not overlap, as with a single-threaded server, a "
                            "pool of one connection or a lock outside the database";
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean
steer(Player *player, int side, guint turn, guint mode, GError **error)
{
    Census unused;

    player->mover = side;
    player->holds = (mode & TURN_HOLDS) != 0;
    return conductor_observe(player->conductor, &(Steering){side, turn, mode}, 0, &unused, error);
}

/* The route's choice; else its next hint that fits; else the side that moved last. */
static guint
choose(Player *player, SessionSet options)
{
    const Route *route = player->plan->route;
    const GByteArray *order = player->play->order;
    guint last = order->len > 0 ? SIDE_OF(order->data[order->len - 1]) : 0;
    gboolean spins = player->runners[last].repeats >= MAX_REPEATS;

    if (order->len < route->choices->len &&
        (options & SESSION_BIT(SIDE_OF(route->choices->data[order->len]))))
        return route->choices->data[order->len];
    for (guint i = 0; route->hint != NULL && i < route->hint->len; i++)
        if (!bits_has(&player->hints_used, i) && (options & SESSION_BIT(route->hint->data[i])))
        {
            bits_add(&player->hints_used, i);
            return route->hint->data[i];
        }

    guint preferred = spins && has_started(&player->runners[1 - last]) ? 1 - last : last;

    return options & SESSION_BIT(preferred) ? preferred : 1 - preferred;
}

static gboolean
is_occasional(const RunPlan *plan, guint64 shape)
{
    return plan->occasional != NULL &&
           g_hash_table_contains(plan->occasional, GSIZE_TO_POINTER(shape));
}

static gboolean
take_turn(Player *player, SessionSet options, GError **error)
{
    Play *play = player->play;
    guint index = play->order->len;
    guint8 chosen = choose(player, options);
    guint8 side = SIDE_OF(chosen);
    Runner *runner = &player->runners[side];
    Runner *other = &player->runners[1 - side];
    guint64 last_shape = runner->last_shape;
    gboolean other_waits = player->census.blocked[1 - side] > 0;
    guint mode = TURN_HOLDS | (other_waits ? TURN_IMPATIENT : 0) |
                 (chosen & ONE_ROW ? TURN_ONE_ROW : 0) |
                 (player->plan->all_commits ? TURN_ALL_COMMITS : 0);
    Choice choice = {.options = options, .chosen = side};
    Turn turn = {.choice = index, .session = side, .after = runner->needs};

    for (guint i = 0; i < RACE_SIDES; i++)
        choice.unstarted |= has_started(&player->runners[i]) ? 0 : SESSION_BIT(i);
    g_byte_array_append(play->order, &chosen, 1);
    player->mover = side;
    runner->turns++;
    do
    {
        if (has_started(runner)
                ? !await_rest(player, side, &(Steering){side, index + 1, mode}, error)
                : !steer(player, side, index + 1, mode, error) || !start(player, runner, error) ||
                      !await_rest(player, side, NULL, error))
            return FALSE;
    } while (play->trouble == NULL && player->census.held[side] == 1 &&
             is_occasional(player->plan, runner->last_shape));
    if (runner->response != NULL)
        runner->request->turns = runner->turns;
    if (player->plan->settled != NULL && player->census.held[side] == 1 &&
        !(player->plan->trusts_calm && runner->request->is_calm))
        g_hash_table_add(player->plan->settled, GSIZE_TO_POINTER(runner->path));
    if (other_waits && player->census.blocked[1 - side] == 0)
        bits_add(&other->needs, index);
    runner->repeats = runner->last_shape == last_shape ? runner->repeats + 1 : 1;
    other->repeats = 0;
    bits_add(&turn.steps, index);
    g_array_append_val(play->execution.choices, choice);
    g_array_append_val(play->execution.turns, turn);
    return TRUE;
}

static gboolean
take_turns(Player *player, GError **error)
{
    Play *play = player->play;

    if (!conductor_record(player->conductor, error))
        return FALSE;
    for (SessionSet options; play->trouble == NULL && (options = options_now(player)) != 0;)
        if (play->order->len == EXECUTION_MAX_STEPS)
            play->trouble = "a run took more than " G_STRINGIFY(EXECUTION_MAX_STEPS) " turns";
        else if (!take_turn(player, options, error))
            return FALSE;
    return play->trouble == NULL || play->cut_short ||
           (steer(player, player->mover, 0, 0, error) &&
            start(player, &player->runners[0], error) &&
            start(player, &player->runners[1], error) && await_rest(player, ANY_SIDE, NULL, error));
}

static gboolean
send_alone(Player *player, guint runner, int side, guint mode, GError **error)
{
    return steer(player, side, 0, mode, error) && start(player, &player->runners[runner], error) &&
           await_rest(player, runner, NULL, error);
}

static gboolean
run_serially(Player *player, GError **error)
{
    for (guint i = 0; i < RACE_SIDES && !player->play->cut_short; i++)
    {
        guint8 side = (player->plan->route->choices->data[0] + i) % RACE_SIDES;

        g_byte_array_append(player->play->order, &side, 1);
        if (!send_alone(player, side, side, 0, error))
            return FALSE;
    }
    return TRUE;
}

/* Work that went on after the run would not be undone. */
static gboolean
await_late_work(Player *player, GError **error)
{
    const RunPlan *plan = player->plan;

    while (plan->linger > 0 && !player->play->cut_short &&
           g_get_monotonic_time() < plan->until + plan->linger + RELEASE)
        if (!steer(player, player->mover, 0, 0, error) ||
            !await_rest(player, ANY_SIDE, NULL, error))
            return FALSE;
    return TRUE;
}

/* Whatever went wrong, no request may write once its run is over. */
static gboolean
end_requests(Player *player, gboolean ok, guint mode, GError **error)
{
    Play *play = player->play;

    if (!ok || play->cut_short)
    {
        const char *trouble = play->trouble;

        player->is_ending = TRUE;
        player->time_left = GRACE;
        play->cut_short = FALSE;
        if (!steer(player, player->mover, 0, mode, NULL) ||
            !await_rest(player, ANY_SIDE, NULL, NULL) || play->cut_short)
        {
            hang_up(&player->runners[0]);
            hang_up(&player->runners[1]);
            conductor_stop(player->conductor, NULL);
        }
        play->cut_short = TRUE;
        play->trouble = trouble;
    }
    return steer(player, NO_SIDE, 0, 0, ok ? error : NULL) && ok;
}

/* Its writes are logged too, and go with the run's. */
static gboolean
run_check(Connection *conductor, const RunPlan *plan, Play *play, GError **error)
{
    Player player = {conductor, plan, play, .runners = {{plan->check}}, .time_left = plan->timeout};
    gboolean ok = end_requests(&player, send_alone(&player, 0, CHECK_SIDE, 0, error), 0, error);
    g_autoptr(Response) response = player.runners[0].response;

    if (response != NULL && response->status != 0)
        play->check_failure =
            g_strdup_printf("exited with status %d%s%s", response->status,
                            *g_strstrip(response->text) != '\0' ? ": " : "", response->text);
    return ok;
}

static gboolean
read_outcome(Connection *conductor, const RunPlan *plan, Play *play, GError **error)
{
    return (!plan->takes_turns ||
            (play->analysis = conductor_analyse(conductor, play->order->len, &play->feels_commits,
                                                error)) != NULL) &&
           (play->rows = conductor_read_rows(conductor, error)) != NULL &&
           (play->draws = conductor_read_draws(conductor, error)) != NULL &&
           (plan->check == NULL || play->cut_short || run_check(conductor, plan, play, error)) &&
           (play->entries = conductor_take_entries(conductor, error)) != NULL;
}

Play *
play_run(Connection *conductor, const RunPlan *plan, guint run, GError **error)
{
    g_autoptr(Play) play = g_new0(Play, 1);
    Player player = {conductor,
                     plan,
                     play,
                     .runners = {{plan->requests[0]}, {plan->requests[1]}},
                     .mover = NO_SIDE,
                     .time_left = plan->timeout};

    play->run = run;
    play->all_commits = plan->all_commits;
    play->began = g_get_monotonic_time();
    play->order = g_byte_array_new();
    play->execution.choices = g_array_new(FALSE, FALSE, sizeof(Choice));
    play->execution.turns = g_array_new(FALSE, FALSE, sizeof(Turn));

    gboolean ok = (!plan->moves_away || conductor_sequences(conductor, "move away", error)) &&
                  (plan->takes_turns ? take_turns : run_serially)(&player, error) &&
                  (plan->until == 0 || await_late_work(&player, error));

    ok = end_requests(&player, ok, 0, error);
    play->ended = g_get_monotonic_time();
    for (guint side = 0; side < RACE_SIDES; side++)
        play->responses[side] = player.runners[side].response;
    if (!ok || !read_outcome(conductor, plan, play, error))
        return NULL;
    ptr_array_foreach(Entry, entry, play->entries)
        if (is_occasional(plan, entry->shape) && entry->written[0] == NULL)
            entry->flags &= ~ENTRY_STEP;
    if (play->trouble != NULL)
        g_clear_pointer(&play->analysis, g_strfreev);
    return g_steal_pointer(&play);
}

/* The last wait is for a moment between transactions, since none of a real request's is ended. */
Response *
play_for_real(Connection *conductor, Request *request, GTimeSpan linger, GTimeSpan timeout,
              gboolean *is_restless, GError **error)
{
    Play play = {0};
    RunPlan plan = {0};
    Player player = {conductor, &plan, &play, .runners = {{request}}, .time_left = G_MAXINT64};
    gboolean ok = send_alone(&player, 0, 0, TURN_REAL, error);

    plan.linger = linger;
    player.time_left = linger + timeout;
    ok = ok && await_rest(&player, 0, NULL, error);
    if ((*is_restless = play.cut_short))
    {
        play.cut_short = FALSE;
        plan.linger = 0;
        player.time_left = G_MAXINT64;
        ok = await_rest(&player, 0, NULL, error);
    }
    ok = end_requests(&player, ok, TURN_REAL, error);

    g_autoptr(Response) response = player.runners[0].response;

    return ok ? g_steal_pointer(&response) : NULL;
}

void
play_free(Play *play)
{
    if (play != NULL && play->is_mirror)
    {
        g_ptr_array_unref(play->entries);
        g_clear_pointer(&play, g_free);
    }
    if (play == NULL)
        return;
    for (guint side = 0; side < RACE_SIDES; side++)
        response_free(play->responses[side]);
    g_clear_pointer(&play->entries, g_ptr_array_unref);
    g_clear_pointer(&play->rows, g_ptr_array_unref);
    g_clear_pointer(&play->draws, g_array_unref);
    g_byte_array_unref(play->order);
    g_array_unref(play->execution.choices);
    g_array_unref(play->execution.turns);
    g_free(play->execution.conflicts);
    g_strfreev(play->analysis);
    g_free(play->check_failure);
    play_free(play->twin);
    g_free(play);
}
