/*
 * An outcome that no serial order has is only a suspect.  The order must give such an outcome
 * a second time, and then the serial orders are run again.  The suspect thus lies between two
 * runs of each: if a clock in whole seconds has moved on, or a code has expired, they differ.
 *
 * A request may also lose cleanly, as under an optimistic lock: it says that there was a conflict,
 * and all else is as if it had not been sent.  That is to requests what a serialization failure
 * is to transactions, and no race.
 */
#include "race/verdict.h"

#include "containers.h"
#include "race/describe.h"
#include "race/expectation.h"

#define SQLSTATE_DEADLOCK "40P01"

/* Conflict, Precondition Failed, Unprocessable Content and Locked. */
#define IS_CONFLICT(status)                                                                        \
    ((status) == 409 || (status) == 412 || (status) == 422 || (status) == 423)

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

/* To delete twice is to delete once, so HTTP lets both succeed. */
static gboolean
both_deleted(const Pair *pair, const Play *play)
{
    for (guint side = 0; side < RACE_SIDES; side++)
        if (!pair->plan.requests[side]->deletes || play->responses[side]->status / 100 != 2)
            return FALSE;
    return is_serial_in(pair, play, ASPECT_ROWS);
}

static gboolean
has_serial_outcome(const Pair *pair, const Play *play)
{
    return is_serial_in(pair, play, ASPECT_ALL) || both_deleted(pair, play) ||
           (judge_shares_reply(pair->judge, play) && (is_serial_in(pair, play, ASPECT_REPLY_OF_A) ||
                                                      is_serial_in(pair, play, ASPECT_REPLY_OF_B)));
}

static gboolean
is_race(const Pair *pair, const Play *play, RaceKind *kind)
{
    const char *table = describe_lost_update(play);

    if (is_new(pair, play, has_deadlock))
        *kind = RACE_DEADLOCK;
    else if (is_new(pair, play, has_crash))
        *kind = RACE_ERROR;
    else if (play->check_failure != NULL || !has_serial_outcome(pair, play))
        *kind = RACE_OUTCOME;
    else if (table != NULL && judge_hides_change(pair->judge, play, table))
        *kind = RACE_CYCLE;
    else
        return FALSE;
    return TRUE;
}

/* A command gives it as the last word of its output. */
static int
http_status(const Response *response)
{
    const char *end = response->text + strlen(response->text);

    while (end > response->text && g_ascii_isspace(end[-1]))
        end--;

    const char *start = end;

    while (start > response->text && !g_ascii_isspace(start[-1]))
        start--;
    return response->status > G_MAXUINT8 ? response->status
           : end - start == 3            ? (int) g_ascii_strtoll(start, NULL, 10)
                                         : 0;
}

/* If it is refused for coming second anyway, it does no harm that the refusal is another. */
static gboolean
reports_conflict(const Pair *pair, const Play *play, guint side)
{
    int status = http_status(play->responses[side]);
    int when_first = http_status(pair->serial[side].play->responses[side]);
    int when_second = http_status(pair->serial[1 - side].play->responses[side]);

    if (status / 100 == 4 && when_second / 100 == 4 && when_first < 400)
        return TRUE;
    ptr_array_foreach(const Entry, entry, play->entries)
        if (entry->side == (int) side && entry->sqlstate != NULL && status / 100 == 4)
            return TRUE;
    return IS_CONFLICT(status);
}

/* Sets *clean if this side did as it does alone, and the other did nothing. */
static gboolean
compare_with_alone(Pair *pair, const Play *play, guint side, gboolean *clean, GError **error)
{
    Baseline *alone = &pair->alone[side];
    g_autoptr(Play) again = NULL;

    *clean =
        alone->play != NULL && judge_is_same(pair->judge, play, alone, ASPECT_REPLY_OF_A << side);
    if (*clean)
        return TRUE;
    if (alone->rehearsal == NULL)
    {
        /* The suspect must come after the rehearsal, as for a serial order. */
        if ((alone->rehearsal = trial_run_alone(pair, side, FALSE, error)) != NULL)
            again = trial_run_route(pair, &(Route){.choices = play->order}, error);
        if ((play = again) == NULL)
            return FALSE;
    }
    play_free(alone->play);
    if ((alone->play = trial_run_alone(pair, side, TRUE, error)) == NULL)
        return FALSE;
    trial_learn(pair, alone->rehearsal, alone->play);
    *clean = !pair->over && judge_is_same(pair->judge, play, alone, ASPECT_REPLY_OF_A << side);
    return TRUE;
}

static gboolean
check_for_clean_loss(Pair *pair, const Play *play, gboolean *clean, GError **error)
{
    guint loser = reports_conflict(pair, play, 0) ? 0 : 1;

    *clean = FALSE;
    if (!reports_conflict(pair, play, loser) || reports_conflict(pair, play, 1 - loser))
        return TRUE;
    if (!compare_with_alone(pair, play, 1 - loser, clean, error))
        return FALSE;
    if (*clean)
        race_result_add(pair->result->notes,
                        "when they overlap, a request may be refused with %d and change nothing, "
                        "which is no race: %s",
                        http_status(play->responses[loser]), pair->plan.requests[loser]->name);
    return TRUE;
}

/* Its rows are right, so another order of the pair may do worse. */
static gboolean
is_mild(const Pair *pair, const Play *play, RaceKind kind)
{
    return kind == RACE_OUTCOME && play->check_failure == NULL &&
           is_serial_in(pair, play, ASPECT_ROWS);
}

static gboolean
ever_writes(const Pair *pair, int side)
{
    ptr_array_foreach(const Entry, entry, pair->serial[side].play->entries)
        if (entry->side == side && entry->written[0] != NULL)
            return TRUE;
    return FALSE;
}

static void
mark_partings(const Pair *pair, const Play *play, Race *race, guint side)
{
    int counts[] = {judge_count_same_words(play, &pair->serial[0], side),
                    judge_count_same_words(play, &pair->serial[1], side)};
    int most = MAX(counts[0], counts[1]);

    race->run->partings[side] = judge_find_word(play, side, most);
    for (guint first = 0; first < RACE_SIDES; first++)
        race->serial[first]->partings[side] = judge_find_word(
            pair->serial[first].rehearsal, side, counts[first] != NONE ? counts[first] : most);
}

/* It shows the rehearsals, whose ids are those that the user would see. */
static void
set_race(Pair *pair, const Play *play, RaceKind kind)
{
    g_clear_pointer(&pair->race, race_free);

    Race *race = pair->race = g_new0(Race, 1);

    race->kind = kind;
    race->run = describe_play(play);
    race->cycle = describe_cycle(play, race->run);
    race->only_wording = is_mild(pair, play, kind) && is_serial_in(pair, play, ASPECT_STATUSES);
    for (guint side = 0; side < RACE_SIDES; side++)
    {
        race->requests[side] = g_strdup(pair->plan.requests[side]->name);
        race->serial[side] = describe_play(pair->serial[side].rehearsal);
        race->expectations[side] = expectation_new(&pair->serial[side]);
    }
    for (guint side = 0; side < RACE_SIDES; side++)
        mark_partings(pair, play, race, side);
    pair->over = !is_mild(pair, play, kind) || !ever_writes(pair, 0) || !ever_writes(pair, 1);
}

static gboolean
overlaps(const Play *play)
{
    guint switches = 0;

    for (guint i = 1; i < play->order->len; i++)
        switches += SIDE_OF(play->order->data[i]) != SIDE_OF(play->order->data[i - 1]);
    return switches > 1 || play->trouble != NULL;
}

gboolean
verdict_judge(Pair *pair, const Play *play, GError **error)
{
    RaceKind kind;
    RaceKind repeated;
    gboolean clean = FALSE;

    if (pair->over || !is_race(pair, play, &kind) ||
        (pair->race != NULL && is_mild(pair, play, kind)))
        return TRUE;
    if (kind == RACE_OUTCOME && play->check_failure == NULL &&
        !check_for_clean_loss(pair, play, &clean, error))
        return FALSE;
    if (clean || pair->over)
        return TRUE;

    g_autoptr(Play) fresh =
        play->twin == NULL ? trial_run_route(pair, &(Route){.choices = play->order}, error) : NULL;
    const Play *again = play->twin != NULL ? play->twin : fresh;
    const char *table = describe_lost_update(play);

    /* Whether a signed value is masked, and so the kind of race, must not be left to chance. */
    GTimeSpan wait = table != NULL && judge_hides_change(NULL, play, table)
                         ? pair->serial[1].rehearsal->ended + OVER_A_SECOND - g_get_monotonic_time()
                         : 0;

    if (again == NULL || !owners_listen(pair->owners, wait, error) ||
        !trial_renew_baselines(pair, error))
        return FALSE;
    if (pair->over || !is_race(pair, play, &kind))
        return TRUE;
    if (!overlaps(play))
        return trial_give_up(pair, "a serial order did not have the same outcome each time");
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
        return trial_give_up(pair, "an outcome differed from the serial ones only in a value that "
                                   "changed again when its order was repeated");
    if (pair->race == NULL || !is_mild(pair, play, kind))
        set_race(pair, play, kind);
    return TRUE;
}
