/*
 * isolationtester attends to one session at a time: the one that it has just sent a
 * step to, then those with waiting steps, oldest first.  It learns of a notice or
 * of a step's end only when it turns to that session.  The runner reads every
 * session all the time, so what it learns is held here until that session's turn.
 */
#include "spec/permutation.h"

#include <string.h>

#include "run/owner.h"
#include "spec/transcript.h"
#include "scenario/spec.h"

/* SQL by which a wait can end with no help from a step. */
#define SELF_ENDING                                                                                \
    "(lock|statement|transaction|session)_timeout(?<!deadlock_timeout)"                            \
    "|pg_(cancel|terminate)_backend"

typedef struct Notice
{
    guint position; /* the number of the step's results that came before it */
    char text[];
} Notice;

/* A session, as far as the transcript has told of it. */
typedef struct Lane
{
    const Move *move; /* that was sent and is not yet told to be over, or NULL */
    TraceStep *step;  /* the last one sent */
    GArray *targets;  /* for each of the move's markers, the count of notices that meets it */
    GQueue untold;    /* Notice */
    guint told;       /* notices */
} Lane;

typedef struct Tester
{
    Run *run;
    Trace *trace;
    double timeout;
    Lane lanes[SCENARIO_MAX_SESSIONS];
    GQueue waiting; /* Lane, oldest first */
} Tester;

typedef enum Patience
{
    UNTIL_BLOCKED,
    UNTIL_OVER
} Patience;

Watch
permutation_watch(const Scenario *scenario, double timeout)
{
    gboolean self_ending = scenario_mentions(scenario, SELF_ENDING);

    return (Watch){.timeout = timeout,
                   .timed = self_ending || scenario_mentions(scenario, "deadlock_timeout|pg_sleep"),
                   .self_ending = self_ending};
}

static void
tell(Tester *tester, Entry entry)
{
    transcript_add(tester->trace->transcript, entry);
}

static void
hold_notice(gpointer data, const char *text, guint position)
{
    gsize size = strlen(text) + 1;
    Notice *notice = g_malloc(sizeof(Notice) + size);

    notice->position = position;
    g_strlcpy(notice->text, text, size);
    g_queue_push_tail(&((Lane *) data)->untold, notice);
}

static void
tell_notices(Tester *tester, Lane *lane, guint position)
{
    while (lane->untold.head != NULL && ((Notice *) lane->untold.head->data)->position <= position)
    {
        g_autofree Notice *notice = g_queue_pop_head(&lane->untold);

        tell(tester, (Entry){ENTRY_NOTICE, lane->step, .text = g_strdup(notice->text)});
        lane->told++;
    }
}

static char *
name_sender(const Tester *tester, int pid)
{
    const Sessions *sessions = run_sessions(tester->run);

    for (guint i = 0; i < sessions->count; i++)
        if (sessions->pids[i] == pid)
            return g_strdup(tester->trace->scenario->sessions->pdata[i]);
    return g_strdup_printf("PID %d", pid);
}

static void
tell_notifications(Tester *tester, const TraceStep *step)
{
    Connection *connection = run_sessions(tester->run)->connections[step->step->session];
    Notification news;

    while (connection_next_notification(connection, &news))
    {
        g_autofree char *sender = name_sender(tester, news.sender);

        tell(tester, (Entry){ENTRY_NOTIFICATION, step,
                             .text = g_strdup_printf("\"%s\" with payload \"%s\" from %s",
                                                     news.channel, news.payload, sender)});
        g_free(news.channel);
        g_free(news.payload);
    }
}

static void
tell_end(Tester *tester, Lane *lane, EntryKind kind)
{
    const TraceStep *step = lane->step;
    const GPtrArray *results = step->reply->results;

    tell(tester, (Entry){kind, .step = step});
    for (guint i = 0; i < results->len; i++)
    {
        tell(tester, (Entry){ENTRY_RESULT, step, .result = results->pdata[i]});
        tell_notices(tester, lane, i + 1);
    }
    if (step->reply->sqlstate != NULL)
        tell(tester, (Entry){ENTRY_ERROR, .step = step});
    tell_notices(tester, lane, G_MAXUINT);
    tell_notifications(tester, step);
    lane->move = NULL;
}

static guint
count_markers(const Move *move)
{
    return move->markers != NULL ? move->markers->len : 0;
}

static gboolean
is_held_by_marker(const Tester *tester, const Lane *lane)
{
    for (guint i = 0; i < count_markers(lane->move); i++)
    {
        const Marker *marker = &g_array_index(lane->move->markers, Marker, i);

        if (marker->kind == MARKER_WAITS)
            continue;

        const Lane *other = &tester->lanes[marker->other->session];

        if (marker->kind == MARKER_NOTICES
                ? other->told < g_array_index(lane->targets, guint, i)
                : other->move != NULL && other->move->step == marker->other)
            return TRUE;
    }
    return FALSE;
}

/* Turns to a session.  Returns whether its step is over, which is then told as the given kind. */
static gboolean
attend(Tester *tester, Lane *lane, Patience patience, EntryKind kind)
{
    const TraceStep *step = lane->step;

    if (step->reply == NULL)
        (patience == UNTIL_OVER ? run_await : run_watch)(tester->run, step->step->session);
    tell_notices(tester, lane, step->reply != NULL ? 0 : G_MAXUINT);
    if (step->reply == NULL || is_held_by_marker(tester, lane))
        return FALSE;
    tell_end(tester, lane, kind);
    g_queue_remove(&tester->waiting, lane);
    return TRUE;
}

/* Turns to each waiting step, and again as long as that may have met a marker. */
static void
attend_waiting(Tester *tester, Patience patience)
{
    const GArray *entries = tester->trace->transcript->entries;
    gboolean marked;
    guint before;

    do
    {
        marked = FALSE;
        before = entries->len;
        for (GList *link = tester->waiting.head, *next; link != NULL; link = next)
        {
            Lane *lane = link->data;

            next = link->next;
            if (!attend(tester, lane, patience, ENTRY_RESUMED))
                marked |= lane->move->markers != NULL;
        }
    } while (marked && entries->len > before);
}

static gboolean
any_unfinished(const Tester *tester)
{
    for (const GList *link = tester->waiting.head; link != NULL; link = link->next)
        if (((Lane *) link->data)->step->reply == NULL)
            return TRUE;
    return FALSE;
}

/* Waits until the session's last step is over.  Fails if it never will be. */
static gboolean
free_lane(Tester *tester, Lane *lane)
{
    gint64 deadline = g_get_monotonic_time() + (gint64) (tester->timeout * G_TIME_SPAN_SECOND);
    gboolean hopeful = TRUE;

    while (lane->move != NULL && hopeful && tester->trace->error == NULL)
    {
        hopeful = any_unfinished(tester) && g_get_monotonic_time() < deadline;
        if (!attend(tester, lane, UNTIL_OVER, ENTRY_RESUMED) && lane->step->reply == NULL)
            return FALSE;
        attend_waiting(tester, UNTIL_BLOCKED);
    }
    return lane->move == NULL;
}

static gboolean
make_move(Tester *tester, const Move *move, TraceStep *step)
{
    Lane *lane = &tester->lanes[move->step->session];
    gboolean waits = FALSE;

    if (!free_lane(tester, lane) || !run_send(tester->run, step))
        return FALSE;
    lane->move = move;
    lane->step = step;
    g_array_set_size(lane->targets, count_markers(move));
    for (guint i = 0; i < count_markers(move); i++)
    {
        const Marker *marker = &g_array_index(move->markers, Marker, i);

        waits |= marker->kind == MARKER_WAITS;
        if (marker->kind == MARKER_NOTICES)
            g_array_index(lane->targets, guint, i) =
                tester->lanes[marker->other->session].told + marker->notices;
    }
    waits = waits || !attend(tester, lane, UNTIL_BLOCKED, ENTRY_DONE);
    if (waits)
        tell(tester, (Entry){ENTRY_WAITING, .step = step});
    attend_waiting(tester, UNTIL_BLOCKED);
    if (waits)
        g_queue_push_tail(&tester->waiting, lane);
    return TRUE;
}

/* A step that never ended speaks for itself in the trace; one that a marker holds does not. */
static void
blame_markers(Tester *tester)
{
    const TraceStep *step = ((Lane *) tester->waiting.head->data)->step;

    if (!any_unfinished(tester))
        trace_add_problem(tester->trace, STATUS_FAILED, step->step->sql.line,
                          "the markers of step %s can never be met", step->step->name);
}

/* Runs each session's set-up or teardown, one after another. */
static gboolean
do_chores(Tester *tester, Step *const *chores, gboolean setting_up)
{
    for (guint i = 0; i < tester->trace->scenario->sessions->len; i++)
    {
        if (chores[i] == NULL)
            continue;

        Lane *lane = &tester->lanes[i];
        TraceStep *step = trace_add_step(tester->trace, chores[i]);

        lane->step = step;
        if (!run_send(tester->run, step) || !run_await(tester->run, i) || step->reply == NULL)
            return FALSE;
        tell_notices(tester, lane, G_MAXUINT);
        if (setting_up && step->reply->sqlstate != NULL)
        {
            owner_blame_file(tester->trace, &chores[i]->sql, "set-up", step->reply);
            return FALSE;
        }
        transcript_add_chore(tester->trace->transcript, step, step->reply);
    }
    return TRUE;
}

static guint
play(Tester *tester, const GArray *moves)
{
    const Spec *spec = tester->trace->scenario->spec;
    GPtrArray *steps = tester->trace->steps;
    guint sent = 0;

    if (!do_chores(tester, spec->session_setups, TRUE))
        return 0;

    guint first = steps->len;

    for (guint i = 0; i < moves->len; i++)
        trace_add_step(tester->trace, g_array_index(moves, Move, i).step);
    while (sent < moves->len &&
           make_move(tester, &g_array_index(moves, Move, sent), steps->pdata[first + sent]))
        sent++;
    if (sent == moves->len)
        attend_waiting(tester, UNTIL_OVER);
    if (tester->waiting.head != NULL)
        blame_markers(tester);
    else if (tester->trace->error == NULL)
        do_chores(tester, spec->session_teardowns, FALSE);
    return sent;
}

Trace *
permutation_run(Scratch *scratch, const Scenario *scenario, const GArray *moves,
                const RunOptions *options, guint *sent)
{
    Run *run = run_begin(scratch, scenario, options);
    const Sessions *sessions = run_sessions(run);
    Tester tester = {run, run_trace(run), .timeout = options->timeout};

    for (guint i = 0; i < moves->len; i++)
        g_ptr_array_add(tester.trace->transcript->names, g_array_index(moves, Move, i).step->name);
    for (guint i = 0; i < sessions->count; i++)
    {
        tester.lanes[i].targets = g_array_new(FALSE, TRUE, sizeof(guint));
        connection_listen(sessions->connections[i], hold_notice, &tester.lanes[i]);
    }
    *sent = play(&tester, moves);
    for (guint i = 0; i < sessions->count; i++)
    {
        connection_listen(sessions->connections[i], NULL, NULL);
        g_array_unref(tester.lanes[i].targets);
        g_queue_clear_full(&tester.lanes[i].untold, g_free);
    }
    g_queue_clear(&tester.waiting);
    return run_end(run);
}
