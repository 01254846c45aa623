/*
 * After each statement the server says whether a transaction is still open.  With the kind of
 * the statement, that settles where transactions begin and how they end.
 */
#include "engine/mysql/graph/follow.h"

#include "containers.h"
#include "engine/mysql/graph/views.h"

typedef struct Session
{
    const Settings *settings;
    Level next_level;
    Txn *txn; /* the open one */
    int count;
    guint64 last_id;
} Session;

typedef struct Follower
{
    History *history;
    Session *sessions;
    guint now; /* the interval, from 1 */
} Follower;

static Session *
session_of(const Follower *follower, const Action *action)
{
    return &follower->sessions[action->entry->session->index];
}

static void
join_unit(const History *history, Txn *txn, const Entry *entry)
{
    for (guint i = 0; txn->head == txn && i < (guint) txn->id; i++)
    {
        Txn *other = history->txns->pdata[i];

        ptr_array_foreach(const Action, action, other->actions)
            if (other->session == txn->session &&
                (history->journal->unit == UNIT_SESSION ||
                 (entry->unit != 0 && action->entry->unit == entry->unit)))
                txn->head = other->head;
    }
}

static void
join(const Follower *follower, Action *action, Txn *txn)
{
    if (action->txn == NULL)
        action->txn = txn;
    g_ptr_array_add(txn->actions, action);
    join_unit(follower->history, txn, action->entry);
}

static void
begin(const Follower *follower, Action *action, Level level)
{
    History *history = follower->history;
    Session *session = session_of(follower, action);
    const Speaker *speaker = action->entry->session;
    Txn *txn = session->txn = arena_alloc(history->arena, Txn);

    if (level == LEVEL_UNSET)
        level = session->next_level != LEVEL_UNSET ? session->next_level : session->settings->level;
    *txn = (Txn){(int) history->txns->len,
                 ++session->count == 1
                     ? speaker->name
                     : arena_printf(history->arena, "%s.%d", speaker->name, session->count),
                 speaker,
                 level,
                 arena_array(history->arena),
                 .head = txn};
    session->next_level = LEVEL_UNSET;
    g_ptr_array_add(history->txns, txn);
    join(follower, action, txn);
}

static void
end(const Follower *follower, const Action *action, gboolean commits)
{
    Txn *txn = g_steal_pointer(&session_of(follower, action)->txn);

    if (txn != NULL && txn->ended == 0)
        views_end_txn(follower->history, txn, follower->now, commits);
    if (txn != NULL && !commits)
        txn->sqlstate = action->entry->sqlstate;
}

static void
take_sent(const Follower *follower, const Entry *entry)
{
    History *history = follower->history;
    Action *action = arena_alloc(history->arena, Action);
    Verb verb = entry->traits->verb;

    *action =
        (Action){entry, .sent = follower->now, .commits_when_sent = (int) history->committed->len};
    g_ptr_array_add(history->actions, action);

    Session *session = session_of(follower, action);

    if (session->settings == NULL)
        ptr_array_foreach(const char, sql, entry->session->settings)
            session->settings = shadow_settings(history->shadow, session->settings, sql);
    if (entry->traits->reach.gap != NULL && !entry->refused)
        history_gap(history, action, "uses %s", entry->traits->reach.gap);
    if (session->txn != NULL)
        join(follower, action, session->txn);
    else if (verb == VERB_DATA)
        begin(follower, action, LEVEL_UNSET);

    /* These commit before they wait for anything. */
    if (verb == VERB_BEGIN || verb == VERB_LOCK_TABLES ||
        (verb == VERB_DDL && entry->ended_at == 0))
        end(follower, action, TRUE);
    action->trial =
        (Trial){entry->sql, entry->traits, session->settings, .last_id = session->last_id};
}

static void
roll_back_to(Action *action)
{
    const GPtrArray *actions = action->txn->actions;

    for (guint i = actions->len; action->savepoint == NULL && i-- > 0;)
    {
        const Action *earlier = actions->pdata[i];
        const Traits *traits = earlier->entry->traits;

        if (traits->verb == VERB_SAVEPOINT &&
            g_str_equal(traits->savepoint, action->entry->traits->savepoint))
            action->savepoint = earlier;
        for (guint j = 0; earlier->changes != NULL && j < earlier->changes->len; j++)
            if (((Change *) earlier->changes->pdata[j])->undoer == NULL)
                ((Change *) earlier->changes->pdata[j])->undoer = action;
    }
}

/* All that a statement does, but for reading and writing rows. */
static void
take_ended(const Follower *follower, Action *action)
{
    const Entry *entry = action->entry;
    const Traits *traits = entry->traits;
    Session *session = session_of(follower, action);
    Verb verb = entry->error == 0 ? traits->verb : VERB_IDLE;
    gboolean finishes = verb == VERB_COMMIT || verb == VERB_ROLLBACK;
    Level chained = finishes && session->txn != NULL ? session->txn->level : LEVEL_UNSET;

    if (verb == VERB_SET)
        session->settings =
            shadow_settings(follower->history->shadow, session->settings, entry->sql);
    if (verb == VERB_SET_NEXT && traits->level != LEVEL_UNSET)
        session->next_level = traits->level;
    if (verb == VERB_ROLLBACK_TO && action->txn != NULL)
        roll_back_to(action);
    if (action->effect != NULL)
        session->last_id =
            traits->inserts && entry->insert_id != 0 && entry->insert_id == action->effect->drawn_id
                ? entry->insert_id
                : action->effect->last_id;
    if (finishes || !entry->in_transaction)
        end(follower, action,
            verb != VERB_ROLLBACK && (entry->error == 0 || traits->verb == VERB_DDL));
    if (session->txn == NULL && (entry->in_transaction || verb == VERB_SAVEPOINT))
    {
        begin(follower, action, chained);
        if (traits->takes_snapshot && session->txn->level == LEVEL_REPEATABLE_READ)
        {
            session->txn->snapshot = action;
            action->horizon = (int) follower->history->committed->len;
        }
    }
}

static gboolean
reads_rows(const Action *action)
{
    return action->entry->traits->verb == VERB_DATA && !action->entry->cut_short;
}

/* What ends a transaction comes first, since that is what lets the others go on. */
static void
take_interval(const Follower *follower, const Interval *interval)
{
    History *history = follower->history;
    g_autoptr(GPtrArray) readers = g_ptr_array_new();

    ptr_array_foreach(const Entry, entry, interval->sent)
        take_sent(follower, entry);
    ptr_array_foreach(Action, action, history->actions)
    {
        if (action->ended != 0 || !g_ptr_array_find(interval->ended, action->entry, NULL))
            continue;
        action->ended = follower->now;
        if (reads_rows(action))
            g_ptr_array_add(readers, action);
        else
            take_ended(follower, action);
    }
    if (history->gap == NULL)
        views_explain(history, readers, interval, follower->now);
    if (history->gap == NULL)
        history->gap = interval->gap;
    ptr_array_foreach(Action, action, readers)
        take_ended(follower, action);
}

static void
gather_writes(History *history, Chain *chain)
{
    Write *write = NULL;

    ptr_array_foreach(Change, change, chain->changes)
    {
        Txn *txn = change->action->txn;

        change->number = (int) change_index + 1;
        if (change->undoer != NULL || change->partial)
            continue;
        if (write == NULL || write->txn != txn)
        {
            write = arena_alloc(history->arena, Write);
            *write = (Write){chain->row, txn, .first = change};
            g_ptr_array_add(chain->writes, write);
        }
        write->last = change;
        txn->wrote = TRUE;
    }
}

void
follow_journal(History *history)
{
    g_autofree Session *sessions = g_new0(Session, history->journal->sessions->len);
    Follower follower = {history, sessions, 0};

    ptr_array_foreach(const Interval, interval, history->journal->intervals)
    {
        follower.now++;
        take_interval(&follower, interval);
    }

    /* A view that was tried and given up may have left an empty chain. */
    for (guint i = history->chains->len; i-- > 0;)
        if (((Chain *) history->chains->pdata[i])->changes->len == 0)
            history->chain_of
                ->pdata[((Chain *) g_ptr_array_remove_index(history->chains, i))->row->index] =
                NULL;
    ptr_array_foreach(Chain, chain, history->chains)
    {
        chain->id = (int) chain_index + 1;
        gather_writes(history, chain);
    }
}
