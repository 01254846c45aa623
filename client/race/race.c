#include "race/race.h"

#include "containers.h"
#include "race/describe.h"
#include "race/ledger.h"
#include "race/pair.h"
#include "record/recorder.h"

/* How long pollers have to show themselves, before anything is raced. */
#define FIRST_LISTENING (250 * G_TIME_SPAN_MILLISECOND)

/* How long work after a real request's response has to begin, unless it is known to be calm. */
#define REAL_PATIENCE (250 * G_TIME_SPAN_MILLISECOND)
#define CALM_PATIENCE (20 * G_TIME_SPAN_MILLISECOND)

typedef struct RealRequest
{
    Performance performance; /* first, so that one is the other */
    guint number;            /* from 1 */
    GPtrArray *entries;
    GHashTable *new_keys; /* see ledger_read_new_keys(); may be NULL */
} RealRequest;

struct Racer
{
    const RaceOptions *options;
    char *dbname;
    RecorderOptions recorder_options;
    Recorder *recorder;
    Connection *conductor;
    Owners *owners;
    GPtrArray *real; /* RealRequest */
    gboolean has_listened;
};

static void
real_request_free(gpointer data)
{
    RealRequest *real = data;

    response_free(real->performance.response);
    g_ptr_array_unref(real->performance.statements);
    g_ptr_array_unref(real->entries);
    g_clear_pointer(&real->new_keys, g_hash_table_unref);
    g_free(real);
}

static void
tell_notes(const RaceOptions *options, const GPtrArray *notes)
{
    ptr_array_foreach(const char, note, notes)
        if (options->tell != NULL)
            options->tell(note, options->data);
}

static gboolean
finish_killed_race(const char *dbname, const RaceOptions *options, gboolean *found, GError **error)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    gboolean ok = conductor_clean_up(dbname, found, notes, error);

    tell_notes(options, notes);
    return ok;
}

gboolean
racer_clean_up(const char *dbname, const RaceOptions *options, gboolean *found, GError **error)
{
    gboolean recorded = FALSE;

    /* The library stays preloaded until then, so that a request's last writes are logged. */
    gboolean ok = finish_killed_race(dbname, options, found, error);

    if (ok || *found)
        ok &= recorder_clean_up(dbname, &recorded, ok ? error : NULL);
    *found |= recorded;
    return ok;
}

static void
say_nothing(const char *line G_GNUC_UNUSED)
{
}

/* What such a session wrote could be neither held nor undone, so nothing is sent. */
static gboolean
refuse_strangers(const GPtrArray *strangers, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    ptr_array_foreach(const char, name, strangers)
        g_string_append_printf(names, "%s%s", name_index > 0 ? "; " : "", name);
    return strangers->len == 0 ||
           status_fail(error, STATUS_NO_VERDICT,
                       "connected without the library, so their writes could not be undone: %s.  "
                       "--reconnect ends idle ones first; or put isolate in the database's "
                       "session_preload_libraries before the application starts",
                       names->str);
}

Racer *
racer_open(const char *dbname, const RaceOptions *options, GError **error)
{
    g_autoptr(GByteArray) order = options->order ? order_parse(options->order, error) : NULL;
    g_autoptr(RecordResult) start = record_result_new();
    gboolean found;

    if ((options->order != NULL && order == NULL) ||
        !finish_killed_race(dbname, options, &found, error))
        return NULL;
    if (found && options->tell != NULL)
        options->tell("cleaned up after a race that was killed", options->data);

    Racer *racer = g_new0(Racer, 1);

    *racer = (Racer){options, g_strdup(dbname),
                     (RecorderOptions){.reconnect = options->reconnect, .tell = say_nothing},
                     .real = g_ptr_array_new_with_free_func(real_request_free)};
    racer->recorder = recorder_open(dbname, &racer->recorder_options, error);
    if (racer->recorder != NULL && recorder_start(racer->recorder, start, error) &&
        refuse_strangers(start->strangers, error) &&
        (racer->conductor = conductor_open(recorder_observer(racer->recorder), error)) != NULL)
    {
        racer->owners = owners_new(racer->conductor);
        return racer;
    }
    racer_close(racer, NULL);
    return NULL;
}

gboolean
racer_close(Racer *racer, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

    /* Its connection may have been lost. */
    gboolean closed =
        racer->conductor == NULL || conductor_close(racer->conductor, notes, &failure) ||
        conductor_close_anew(recorder_observer(racer->recorder), racer->dbname, notes);
    gboolean ok = racer->recorder == NULL || recorder_close(racer->recorder, closed ? error : NULL);

    tell_notes(racer->options, notes);
    if (!closed)
        g_propagate_error(error, g_steal_pointer(&failure));
    g_clear_pointer(&racer->owners, owners_free);
    g_ptr_array_unref(racer->real);
    g_free(racer->dbname);
    g_free(racer);
    return closed && ok;
}

Connection *
racer_observer(const Racer *racer)
{
    return racer->conductor;
}

static gboolean
listen_for_pollers(Racer *racer, GError **error)
{
    GTimeSpan span = racer->has_listened ? 0 : FIRST_LISTENING;

    racer->has_listened = TRUE;
    return owners_listen(racer->owners, span, error);
}

const Performance *
racer_perform(Racer *racer, Request *request, GError **error)
{
    if (!listen_for_pollers(racer, error))
        return NULL;

    guint number = racer->real->len + 1;
    gboolean is_restless;
    g_autoptr(Response) response = play_for_real(
        racer->conductor, request, request->is_calm ? CALM_PATIENCE : REAL_PATIENCE,
        (GTimeSpan) (racer->options->timeout * G_TIME_SPAN_SECOND), &is_restless, error);
    gboolean kept = ledger_keep_real(racer->conductor, number, response != NULL ? error : NULL);
    GPtrArray *entries =
        response != NULL && kept ? conductor_take_entries(racer->conductor, error) : NULL;

    if (entries == NULL)
        return NULL;

    RealRequest *real = g_new(RealRequest, 1);
    RaceRun *run = race_run_new();

    *real = (RealRequest){
        {request, g_steal_pointer(&response), .statements = g_ptr_array_ref(run->statements)},
        .number = number,
        .entries = entries};
    race_run_free(run);
    describe_entries(real->performance.statements, entries);
    if (is_restless)
        real->performance.obstacle = "statements kept coming after its reply, as from a background "
                                     "worker; stop that, or raise --timeout";
    ptr_array_foreach(const Entry, entry, entries)
    {
        real->performance.wrote |= entry->side != NO_SIDE && entry->written[0] != NULL;
        if (entry->side != NO_SIDE && (entry->flags & ENTRY_LASTING))
            real->performance.obstacle = "it ran DDL, or another statement that cannot be undone";
    }
    g_ptr_array_add(racer->real, real);
    request->real_status = real->performance.response->status;
    if (real->performance.wrote && real->performance.obstacle == NULL &&
        (real->new_keys = ledger_read_new_keys(racer->conductor, number, error)) == NULL)
        return NULL;
    return &real->performance;
}

gboolean
performances_conflict(const Performance *a, const Performance *b)
{
    ptr_array_foreach(const Entry, first, ((const RealRequest *) a)->entries)
        ptr_array_foreach(const Entry, second, ((const RealRequest *) b)->entries)
            if (first->side != NO_SIDE && second->side != NO_SIDE &&
                (tables_meet(first->written, second->written) ||
                 tables_meet(first->written, second->read) ||
                 tables_meet(first->read, second->written)))
                return TRUE;
    return FALSE;
}

gboolean
performance_made_key(const Performance *earlier, const char *value, const Performance *later)
{
    GHashTable *keys = ((const RealRequest *) earlier)->new_keys;
    GStrv tables = keys != NULL ? g_hash_table_lookup(keys, value) : NULL;

    ptr_array_foreach(const Entry, entry, ((const RealRequest *) later)->entries)
        if (tables != NULL && entry->side != NO_SIDE &&
            (tables_meet(tables, entry->read) || tables_meet(tables, entry->written)))
            return TRUE;
    return FALSE;
}

gboolean
racer_undo(Racer *racer, const Performance *earliest, GError **error)
{
    guint number = ((const RealRequest *) earliest)->number;

    ptr_array_foreach(const RealRequest, real, racer->real)
        if (real->number >= number && real->performance.obstacle != NULL)
            return status_fail(error, STATUS_NO_VERDICT, "a request cannot be undone: %s",
                               real->performance.obstacle);
    return ledger_undo_real(racer->conductor, number, error);
}

gboolean
racer_redo(Racer *racer, GPtrArray *notes, GError **error)
{
    return ledger_redo_real(racer->conductor, notes, error);
}

gboolean
racer_race(Racer *racer, Request *a, Request *b, RaceResult *result, GError **error)
{
    return listen_for_pollers(racer, error) &&
           pair_race(racer->owners, racer->options, (Request *[]){a, b}, result, error);
}
