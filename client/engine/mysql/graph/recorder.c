/*
 * The observer reads at READ UNCOMMITTED, so it takes no row lock, and holds a metadata lock
 * only while every session is at rest.  It would have to wait behind LOCK TABLES or DDL, so it
 * does not look while the one is in force, nor ever after the other, which is a gap anyway.
 */
#include "engine/mysql/graph/recorder.h"

#include <mysqld_error.h>

#include "containers.h"
#include "engine/mysql/graph/edges.h"
#include "engine/mysql/graph/export.h"
#include "engine/mysql/graph/findings.h"
#include "engine/mysql/graph/follow.h"

/* With more of either, a long search starts afresh. */
#define MAX_KEPT 500000

struct Recorder
{
    MyScratch *scratch;
    Connection *observer;
    Connection *twin; /* the shadow's */
    Catalog *catalog;
    Shadow *shadow;
    Journal *journal;
    TableSet written; /* perhaps, since they were last read */
    int gaps;         /* once there is one, it looks no more */
};

Recorder *
recorder_new(MyScratch *scratch)
{
    return g_memdup2(&(Recorder){.scratch = scratch}, sizeof(Recorder));
}

static void
forget_journal(Recorder *recorder)
{
    if (recorder->journal != NULL)
        arena_free(g_steal_pointer(&recorder->journal)->arena);
}

static void
forget_all(Recorder *recorder)
{
    forget_journal(recorder);
    g_clear_pointer(&recorder->shadow, shadow_free);
    g_clear_pointer(&recorder->catalog, catalog_free);
    g_clear_pointer(&recorder->observer, my_connection_free);
    g_clear_pointer(&recorder->twin, my_connection_free);
}

void
recorder_free(Recorder *recorder)
{
    forget_all(recorder);
    g_free(recorder);
}

static gboolean
connect_both(Recorder *recorder, GError **error)
{
    if (recorder->twin != NULL)
        return TRUE;
    recorder->observer = my_scratch_connect(recorder->scratch, MY_ADMINISTRATOR, error);
    if (recorder->observer != NULL &&
        connection_execute(recorder->observer, error,
                           "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;"
                           "SET sql_mode = '', sql_quote_show_create = 1, autocommit = 1, "
                           "time_zone = DEFAULT, lock_wait_timeout = 1"))
        recorder->twin = my_scratch_connect(recorder->scratch, MY_SHADOW, error);
    return recorder->twin != NULL;
}

static gboolean
has_initial_rows(Recorder *recorder)
{
    g_autoptr(GPtrArray) state =
        catalog_read_rows(recorder->catalog, recorder->observer, G_MAXUINT64, NULL);

    for (guint i = 0; state != NULL && i < recorder->catalog->store.rows->len; i++)
    {
        const Row *row = recorder->catalog->store.rows->pdata[i];

        if (state_get(state, row) != row->initial)
            return FALSE;
    }
    return state != NULL;
}

/* Keeps the shadow, and all that it has answered, if the run starts from the same as the last. */
static gboolean
renew_catalog(Recorder *recorder, gboolean same_schema, GError **error)
{
    gboolean may_keep = recorder->catalog != NULL && shadow_gap(recorder->shadow) == NULL &&
                        recorder->catalog->store.images < MAX_KEPT &&
                        shadow_count_answers(recorder->shadow) < MAX_KEPT;

    if (may_keep && same_schema && has_initial_rows(recorder))
        return TRUE;
    if (!connection_execute(recorder->observer, error, "USE %s", recorder->scratch->database))
        return FALSE;

    g_autoptr(Catalog) catalog = catalog_read(recorder->observer, error);

    if (catalog == NULL)
        return FALSE;
    if (may_keep && catalogs_are_alike(catalog, recorder->catalog) && has_initial_rows(recorder))
        return TRUE;
    g_clear_pointer(&recorder->shadow, shadow_free);
    g_clear_pointer(&recorder->catalog, catalog_free);
    recorder->catalog = g_steal_pointer(&catalog);
    recorder->shadow =
        shadow_new(recorder->scratch, recorder->twin, recorder->observer, recorder->catalog);
    return TRUE;
}

static void
begin_interval(Journal *journal)
{
    Interval *interval = arena_alloc(journal->arena, Interval);

    *interval = (Interval){arena_array(journal->arena), .ended = arena_array(journal->arena)};
    g_ptr_array_add(journal->intervals, interval);
}

static Interval *
last_interval(const Journal *journal)
{
    return journal->intervals->pdata[journal->intervals->len - 1];
}

gboolean
recorder_begin(Recorder *recorder, Unit unit, gboolean same_schema, GError **error)
{
    forget_journal(recorder);
    if (recorder->shadow != NULL &&
        (shadow_error(recorder->shadow) != NULL || recorder->observer->busy))
        forget_all(recorder);
    if (!connect_both(recorder, error) || !renew_catalog(recorder, same_schema, error))
    {
        forget_all(recorder);
        return FALSE;
    }

    Arena *arena = arena_new();

    recorder->journal = arena_alloc(arena, Journal);
    *recorder->journal = (Journal){arena, unit, arena_array(arena), arena_array(arena), 0};
    recorder->written = 0;
    recorder->gaps = 0;
    begin_interval(recorder->journal);
    return TRUE;
}

/* NULL until it has been sent a step. */
static Speaker *
find_speaker(const Journal *journal, const MyConnection *connection)
{
    for (guint i = 0; journal != NULL && i < journal->sessions->len; i++)
        if (g_strcmp0(((Speaker *) journal->sessions->pdata[i])->name, connection->session) == 0)
            return journal->sessions->pdata[i];
    return NULL;
}

static Speaker *
add_speaker(Journal *journal, const MyConnection *connection)
{
    Arena *arena = journal->arena;
    Speaker *session = arena_alloc(arena, Speaker);

    *session = (Speaker){arena_text(arena, connection->session), journal->sessions->len,
                         .settings = arena_array(arena)};
    g_ptr_array_add(session->settings,
                    arena_printf(arena, "SET SESSION TRANSACTION ISOLATION LEVEL %s",
                                 level_name(connection->level)));
    for (guint i = 0; i < connection->settings->len; i++)
        g_ptr_array_add(session->settings, arena_text(arena, connection->settings->pdata[i]));
    g_ptr_array_add(journal->sessions, session);
    return session;
}

static void
add_entry(Recorder *recorder, Speaker *session, const char *sql, int step, int unit)
{
    Journal *journal = recorder->journal;
    const Traits *traits = catalog_traits(recorder->catalog, sql);

    if (step == 0 && traits->verb != VERB_ROLLBACK)
        return;
    session->pending = arena_alloc(journal->arena, Entry);
    *session->pending = (Entry){journal->entries++,
                                session,
                                step,
                                unit,
                                arena_text(journal->arena, sql),
                                traits,
                                .sent_at = g_get_real_time() / G_TIME_SPAN_SECOND};
    g_ptr_array_add(last_interval(journal)->sent, session->pending);
    session->locks_tables |= traits->verb == VERB_LOCK_TABLES;
    recorder->gaps += traits->reach.gap != NULL;
}

void
recorder_sent(Recorder *recorder, const MyConnection *connection)
{
    Speaker *session = find_speaker(recorder->journal, connection);

    if (session == NULL && recorder->journal != NULL && connection->step != 0)
        session = add_speaker(recorder->journal, connection);
    if (session != NULL)
        add_entry(recorder, session, connection->sql, connection->step, connection->unit);
}

const Lookup *
recorder_lookup(Recorder *recorder, const char *sql)
{
    return recorder->catalog != NULL ? catalog_traits(recorder->catalog, sql)->lookup : NULL;
}

static Entry *
end_entry(Recorder *recorder, Speaker *session)
{
    Entry *entry = g_steal_pointer(&session->pending);

    entry->ended_at = g_get_real_time() / G_TIME_SPAN_SECOND;
    g_ptr_array_add(last_interval(recorder->journal)->ended, entry);
    if (entry->traits->reach.writes)
        recorder->written |= entry->traits->reach.tables;
    if (entry->traits->verb == VERB_UNLOCK_TABLES || entry->traits->verb == VERB_BEGIN)
        session->locks_tables = FALSE;
    return entry;
}

static gboolean
is_cut_short(const Reply *reply)
{
    switch (reply->error_number)
    {
        case ER_QUERY_INTERRUPTED:
        case ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION:
        case ER_TABLE_NOT_LOCKED:
        case ER_TABLE_NOT_LOCKED_FOR_WRITE:
            return TRUE;
        default:
            return (reply->error_kind & (ERROR_TRANSIENT | ERROR_TIMEOUT | ERROR_BAD_SQL)) != 0;
    }
}

void
recorder_replied(Recorder *recorder, const MyConnection *connection, const Reply *reply)
{
    Speaker *session = find_speaker(recorder->journal, connection);

    if (session == NULL || session->pending == NULL)
        return;

    Arena *arena = recorder->journal->arena;
    Entry *entry = end_entry(recorder, session);

    entry->answer = shadow_digest(reply);
    entry->error = reply->error_number;
    entry->sqlstate = arena_text(arena, reply->sqlstate);
    entry->cut_short = is_cut_short(reply);
    entry->refused = (reply->error_kind & ERROR_BAD_SQL) && entry->traits->verb != VERB_DATA;
    recorder->gaps -= entry->refused && entry->traits->reach.gap != NULL;
    entry->in_transaction = my_connection_in_transaction(connection);
    entry->insert_id = entry->error == 0 ? mysql_insert_id(connection->mysql) : 0;
    entry->values = arena_array(arena);
    ptr_array_foreach(const Result, result, reply->results)
    {
        entry->count += result_count(result);
        for (guint i = 0;
             entry->traits->reach.clock && result->rows->len > 0 && i < result->columns->len; i++)
            g_ptr_array_add(entry->values, arena_text(arena, result_value(result, 0, i)));
    }
}

void
recorder_disconnected(Recorder *recorder, const MyConnection *connection)
{
    Speaker *session = find_speaker(recorder->journal, connection);

    if (session == NULL)
        return;
    if (session->pending == NULL)
        add_entry(recorder, session, "ROLLBACK", 0, 0);

    Entry *entry = end_entry(recorder, session);

    entry->error = entry->step != 0 ? ER_QUERY_INTERRUPTED : 0;
    entry->cut_short = entry->step != 0;
    session->locks_tables = FALSE;
}

/* An error of the server's is only a gap, as when a procedure has dropped the table. */
static gboolean
observe(Recorder *recorder, Interval *interval, GError **error)
{
    Arena *arena = recorder->journal->arena;
    g_autoptr(GError) failure = NULL;
    State *rows =
        catalog_read_rows(recorder->catalog, recorder->observer, recorder->written, &failure);

    if (rows != NULL)
    {
        interval->rows = arena_keep(arena, rows, (GDestroyNotify) g_ptr_array_unref);
        interval->observed = recorder->written;
        recorder->written = 0;
    }
    else if (recorder->observer->busy)
    {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    else
    {
        interval->gap = arena_printf(arena, "the tables could not be read: %s", failure->message);
        recorder->gaps++;
    }
    return TRUE;
}

gboolean
recorder_rest(Recorder *recorder, GError **error)
{
    Journal *journal = recorder->journal;
    Interval *interval = journal != NULL ? last_interval(journal) : NULL;
    gboolean barred = recorder->gaps > 0;

    if (interval == NULL || interval->sent->len + interval->ended->len == 0)
        return TRUE;
    ptr_array_foreach(const Speaker, session, journal->sessions)
    {
        barred |= session->locks_tables;
        if (session->pending != NULL && session->pending->traits->reach.writes)
            recorder->written |= session->pending->traits->reach.tables;
    }
    if (!barred && recorder->written != 0 && !observe(recorder, interval, error))
        return FALSE;
    begin_interval(journal);
    return TRUE;
}

static History *
analyse(Recorder *recorder, gboolean brief)
{
    History *history = history_new(recorder->journal, &recorder->catalog->store, recorder->shadow);

    follow_journal(history);
    edges_find(history, !brief);
    findings_find(history);
    if (history->gap == NULL)
        history->gap = shadow_gap(history->shadow);
    return history;
}

static gboolean
check_shadow(const Recorder *recorder, GError **error)
{
    const GError *failure = shadow_error(recorder->shadow);

    if (failure != NULL)
        g_propagate_error(error, g_error_copy(failure));
    return failure == NULL;
}

gboolean
recorder_read(Recorder *recorder, Recording *recording, gboolean brief, GError **error)
{
    if (recorder->journal == NULL)
        return TRUE;

    g_autoptr(History) history = analyse(recorder, brief);

    export_recording(history, recording, brief);
    return check_shadow(recorder, error);
}

gboolean
recorder_judge(Recorder *recorder, char **anomalies, char **gap, GError **error)
{
    g_autoptr(History) history = analyse(recorder, TRUE);

    if (!check_shadow(recorder, error))
        return FALSE;
    *anomalies = export_cycles(history);
    *gap = g_strdup(history->gap != NULL ? history->gap : "");
    return TRUE;
}
