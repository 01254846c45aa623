/*
 * isolationtester attends to one session at a time: the one that it has just sent a
 * step to, then those with waiting steps, oldest first.  It learns of a notice or
 * of a step's end only when it turns to that session.  The runner reads every
 * session all the time, so what it learns is held here until that session's turn.
 */
#include "spec/permutation.h"

#include <string.h>

#include "containers.h"
#include "run/mode.h"
#include "run/owner.h"
#include "spec/transcript.h"

typedef struct Notice
{
    guint position; /* the number of the step's results that came before it */
    char text[];
} Notice;

/* A session, as far as the transcript has told of it. */
typedef struct Session
{
    const Move *move; /* that was sent and is not yet told to be over, or NULL */
    TraceStep *step;  /* the last one sent */
    GArray *targets;  /* for each of the move's markers, the count of notices that meets it */
    GQueue untold;    /* Notice */
    guint told;       /* notices */
} Session;

typedef struct Tester
{
    Run run;
    const Watch *watch;
    Session sessions[SCENARIO_MAX_SESSIONS];
    GQueue waiting; /* Session, oldest first */
} Tester;

typedef enum Patience
{
    UNTIL_BLOCKED,
    UNTIL_OVER
} Patience;

static void
tell(Tester *tester, Entry entry)
{
    g_array_append_val(tester->run.trace->transcript->entries, entry);
}

static void
hold_notice(gpointer data, const char *text, guint position)
{
    gsize size = strlen(text) + 1;
    Notice *notice = g_malloc(sizeof(Notice) + size);

    notice->position = position;
    g_strlcpy(notice->text, text, size);
    g_queue_push_tail(&((Session *) data)->untold, notice);
}

static void
tell_notices(Tester *tester, Session *session, guint position)
{
    while (session->untold.head != NULL &&
           ((Notice *) session->untold.head->data)->position <= position)
    {
        g_autofree Notice *notice = g_queue_pop_head(&session->untold);

        tell(tester, (Entry){ENTRY_NOTICE, session->step, .text = g_strdup(notice->text)});
        session->told++;
    }
}

static char *
name_sender(const Tester *tester, int pid)
{
    const Sessions *sessions = &tester->run.sessions;

    for (guint i = 0; i < sessions->count; i++)
        if (sessions->connections[i]->pid == pid)
            return g_strdup(tester->run.trace->scenario->sessions->pdata[i]);
    return g_strdup_printf("PID %d", pid);
}

static void
tell_notifications(Tester *tester, const TraceStep *step)
{
    Connection *connection = tester->run.sessions.connections[step->step->session];
    Notification news;

    while (connection->ops->next_notification(connection, &news))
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
tell_end(Tester *tester, Session *session, EntryKind kind)
{
    const TraceStep *step = session->step;
    const GPtrArray *results = step->reply->results;

    tell(tester, (Entry){kind, .step = step});
    for (guint i = 0; i < results->len; i++)
    {
        tell(tester, (Entry){ENTRY_RESULT, step, .result = results->pdata[i]});
        tell_notices(tester, session, i + 1);
    }
    if (step->reply->sqlstate != NULL)
        tell(tester, (Entry){ENTRY_ERROR, .step = step});
    tell_notices(tester, session, G_MAXUINT);
    tell_notifications(tester, step);
    session->move = NULL;
}

static guint
count_markers(const Move *move)
{
    return move->markers != NULL ? move->markers->len : 0;
}

static gboolean
is_held_by_marker(const Tester *tester, const Session *session)
{
    for (guint i = 0; i < count_markers(session->move); i++)
    {
        const Marker *marker = &g_array_index(session->move->markers, Marker, i);

        if (marker->kind == MARKER_WAITS)
            continue;

        const Session *other = &tester->sessions[marker->other->session];

        if (marker->kind == MARKER_NOTICES
                ? other->told < g_array_index(session->targets, guint, i)
                : other->move != NULL && other->move->step == marker->other)
            return TRUE;
    }
    return FALSE;
}

/* Turns to a session.  Returns whether its step is over, which is then told as the given kind. */
static gboolean
attend(Tester *tester, Session *session, Patience patience, EntryKind kind)
{
    const TraceStep *step = session->step;

    if (step->reply == NULL)
        (patience == UNTIL_OVER ? run_await : run_watch)(&tester->run, step->step->session);
    tell_notices(tester, session, step->reply != NULL ? 0 : G_MAXUINT);
    if (step->reply == NULL || is_held_by_marker(tester, session))
        return FALSE;
    tell_end(tester, session, kind);
    g_queue_remove(&tester->waiting, session);
    return TRUE;
}

/* Turns to each waiting step, and again as long as that may have met a marker. */
static void
attend_waiting(Tester *tester, Patience patience)
{
    const GArray *entries = tester->run.trace->transcript->entries;
    gboolean marked;
    guint before;

    do
    {
        marked = FALSE;
        before = entries->len;
        for (GList *link = tester->waiting.head, *next; link != NULL; link = next)
        {
            Session *session = link->data;

            next = link->next;
            if (!attend(tester, session, patience, ENTRY_RESUMED))
                marked |= session->move->markers != NULL;
        }
    } while (marked && entries->len > before);
}

static gboolean
any_unfinished(const Tester *tester)
{
    for (const GList *link = tester->waiting.head; link != NULL; link = link->next)
        if (((Session *) link->data)->step->reply == NULL)
            return TRUE;
    return FALSE;
}

/* Waits until the session's last step is over.  Fails if it never will be. */
static gboolean
await_last_step(Tester *tester, Session *session)
{
    gint64 deadline = seconds_from_now(tester->run.options.timeout);
    gboolean hopeful = TRUE;

    while (session->move != NULL && hopeful && tester->run.trace->error == NULL)
    {
        hopeful = any_unfinished(tester) && g_get_monotonic_time() < deadline;
        if (!attend(tester, session, UNTIL_OVER, ENTRY_RESUMED) && session->step->reply == NULL)
            return FALSE;
        attend_waiting(tester, UNTIL_BLOCKED);
    }
    return session->move == NULL;
}

static gboolean
make_move(Tester *tester, const Move *move, TraceStep *step)
{
    Session *session = &tester->sessions[move->step->session];
    gboolean waits = FALSE;

    if (!await_last_step(tester, session) || !run_send(&tester->run, step))
        return FALSE;
    session->move = move;
    session->step = step;
    g_array_set_size(session->targets, count_markers(move));
    for (guint i = 0; i < count_markers(move); i++)
    {
        const Marker *marker = &g_array_index(move->markers, Marker, i);

        waits |= marker->kind == MARKER_WAITS;
        if (marker->kind == MARKER_NOTICES)
            g_array_index(session->targets, guint, i) =
                tester->sessions[marker->other->session].told + marker->notices;
    }
    waits = waits || !attend(tester, session, UNTIL_BLOCKED, ENTRY_DONE);
    if (waits)
        tell(tester, (Entry){ENTRY_WAITING, .step = step});
    attend_waiting(tester, UNTIL_BLOCKED);
    if (waits)
        g_queue_push_tail(&tester->waiting, session);
    return TRUE;
}

/* A step that never ended speaks for itself in the trace; one that a marker holds does not. */
static void
blame_markers(Tester *tester)
{
    const TraceStep *step = ((Session *) tester->waiting.head->data)->step;

    if (!any_unfinished(tester))
        trace_add_problem(tester->run.trace, STATUS_FAILED, step->step->sql.line,
                          "the markers of step %s can never be met", step->step->name);
}

/* Runs each session's set-up or teardown, one after another. */
static gboolean
run_for_each_session(Tester *tester, Step *const *steps, gboolean setting_up)
{
    for (guint i = 0; i < tester->run.trace->scenario->sessions->len; i++)
    {
        if (steps[i] == NULL)
            continue;

        Session *session = &tester->sessions[i];
        TraceStep *step = trace_add_step(tester->run.trace, steps[i]);

        session->step = step;
        if (!run_send(&tester->run, step) || !run_await(&tester->run, i) || step->reply == NULL)
            return FALSE;
        tell_notices(tester, session, G_MAXUINT);
        if (setting_up && step->reply->sqlstate != NULL)
        {
            owner_blame_file(tester->run.trace, &steps[i]->sql, "set-up", step->reply);
            return FALSE;
        }
        transcript_add_outcome(tester->run.trace->transcript, step, step->reply);
    }
    return TRUE;
}

static guint
run_moves(Tester *tester, const GArray *moves)
{
    const Spec *spec = tester->run.trace->scenario->spec;
    GPtrArray *steps = tester->run.trace->steps;
    guint sent = 0;

    if (!run_for_each_session(tester, spec->session_setups, TRUE))
        return 0;

    guint first = steps->len;

    array_foreach(const Move, move, moves)
        trace_add_step(tester->run.trace, move->step);
    while (sent < moves->len &&
           make_move(tester, &g_array_index(moves, Move, sent), steps->pdata[first + sent]))
        sent++;
    if (sent == moves->len)
        attend_waiting(tester, UNTIL_OVER);
    if (tester->waiting.head != NULL)
        blame_markers(tester);
    else if (tester->run.trace->error == NULL)
        run_for_each_session(tester, spec->session_teardowns, FALSE);
    return sent;
}

static gboolean
begin(Run *run, GError **error)
{
    const char *spec = run->trace->scenario->name;
    g_autofree char *name = g_strconcat("isolation/", spec, "/control connection", NULL);
    Transcript *transcript = run->trace->transcript = transcript_new();

    run->trace->free_transcript = transcript_free;
    run->reuse = REUSE_AS_IT_IS;
    run->may_be_prepared = TRUE;

    gboolean ok = run_connect_owner(run, name, error) && run_connect_sessions(run, error) &&
                  owner_set_up(run->owner, run->trace, run->options.timeout, transcript->replies);

    for (guint i = 0; i < transcript->replies->len; i++)
        transcript_add_outcome(transcript, NULL, transcript->replies->pdata[i]);
    run_drop_roles_later(run);
    return ok && run_start_recording(run, error);
}

static gboolean
send_verbatim(Run *run, const TraceStep *step, GError **error)
{
    Connection *connection = run->sessions.connections[step->step->session];

    return connection->ops->send(connection, &(Message){step->sql, .row_limit = ALL_ROWS}, error);
}

static gboolean
settle(Run *run, SessionSet awaited, guint *culprit, GError **error)
{
    return watch_session(((Tester *) run)->watch, &run->sessions, awaited != 0, culprit, error);
}

/* Sessions that never reached their teardowns are unfit for the next permutation. */
static gboolean
forbid_reuse_if_stuck(Run *run)
{
    if (run_is_blocked(run) || trace_status(run->trace) != STATUS_PASSED)
        run_forbid_reuse(run);
    return run->reuse == REUSE_NEVER;
}

/* Its error goes only into the transcript. */
static gboolean
tear_down(Run *run)
{
    const Sql *sql = &run->trace->scenario->spec->teardown;

    if (sql->text == NULL)
        return TRUE;

    Reply *reply = owner_query(run->owner, &(Message){sql->text, .row_limit = ALL_ROWS}, run->trace,
                               sql->line, "teardown", run->options.timeout);

    if (reply == NULL)
        return FALSE;
    g_ptr_array_add(run->trace->transcript->replies, reply);
    transcript_add_outcome(run->trace->transcript, NULL, reply);
    return TRUE;
}

static gboolean
conclude(Run *run, GError **error)
{
    forbid_reuse_if_stuck(run);
    return run_conclude(run, error) && tear_down(run);
}

/* isolationtester leaves a transaction open for the next permutation. */
static gboolean
conclude_verbatim(Run *run, GError **error)
{
    return (!forbid_reuse_if_stuck(run) || run_roll_back(run, error)) &&
           run_finish(run, FALSE, error) && tear_down(run);
}

Trace *
permutation_run(Scratch *scratch, const Scenario *scenario, const GArray *moves,
                const RunOptions *options, const Watch *watch, guint *sent)
{
    static const RunMode recorded = {begin, run_send_text, settle, conclude};
    static const RunMode verbatim = {begin, send_verbatim, settle, conclude_verbatim};
    Tester *tester = g_new0(Tester, 1);
    Run *run = run_start(&tester->run, options->wanted == WANT_TRANSCRIPT ? &verbatim : &recorded,
                         scratch, scenario, options);
    const Sessions *sessions = &run->sessions;

    tester->watch = watch;
    array_foreach(const Move, move, moves)
        g_ptr_array_add(run->trace->transcript->names, move->step->name);
    for (guint i = 0; i < sessions->count; i++)
    {
        tester->sessions[i].targets = g_array_new(FALSE, TRUE, sizeof(guint));
        sessions->connections[i]->listener = hold_notice;
        sessions->connections[i]->listener_data = &tester->sessions[i];
    }
    *sent = run_moves(tester, moves);
    for (guint i = 0; i < sessions->count; i++)
    {
        sessions->connections[i]->listener = NULL;
        g_array_unref(tester->sessions[i].targets);
        g_queue_clear_full(&tester->sessions[i].untold, g_free);
    }
    g_queue_clear(&tester->waiting);
    return run_end(run);
}
