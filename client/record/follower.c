/*
 * A new database takes no setting from its template, and any session may be the one that drops it.
 * So the library is preloaded on the whole server.  Followers share that change: each announces
 * itself by its application_name, and the last to leave undoes it.  They come and go under
 * LOCK_SERVER.
 */
#include "record/follower.h"

#include "engine/interrupt.h"
#include "engine/postgres/conninfo.h"
#include "record/lock.h"
#include "record/observer.h"
#include "record/preload.h"

#define HOME "postgres"
#define WAIT_MS "50"
#define PRESENT "'isolate record, following'"

/* Long enough for the backend of a follower that has just died to notice. */
#define PATIENCE (3 * G_TIME_SPAN_SECOND)
#define PAUSE_MICROSECONDS 20000

/* clang-format off */
#define FUNCTIONS \
    TEMPORARY_FUNCTION("follow", "(text, boolean, bigint) RETURNS void") \
    TEMPORARY_FUNCTION("await_drop", "(integer) RETURNS oid") \
    TEMPORARY_FUNCTION("followed", "() RETURNS TABLE (oid oid, name text, problem text)")

#define OTHERS \
    "SELECT FROM pg_stat_activity JOIN pg_roles r ON r.oid = usesysid" \
    " WHERE application_name = " PRESENT " AND rolsuper AND pid <> pg_backend_pid()"

/* A limit of -2 marks a database whose drop was interrupted. */
static const char matching[] =
    "SELECT datname FROM pg_database WHERE datname LIKE $1 AND datallowconn AND datconnlimit <> -2"
    " ORDER BY 1";

/* Each database that has a recording, or was used and has none; and why it cannot be analysed. */
static const char remaining[] =
    "SELECT oid, coalesce(d.datname, name), coalesce(problem, CASE"
    "  WHEN d.datname IS NULL THEN 'it was dropped before it could be analysed'"
    "  WHEN name IS NULL THEN 'its sessions lacked the library' END)"
    " FROM pg_temp.isolate_followed() FULL JOIN pg_database d USING (oid)"
    " WHERE name IS NOT NULL OR datname LIKE $1 AND datallowconn AND pg_stat_get_db_sessions(oid) > 0"
    " ORDER BY 2";
/* clang-format on */

/* What one database showed. */
typedef struct Part
{
    char *oid;
    char *name;
    RecordResult *result;
    Substance substance;
} Part;

struct Follower
{
    const RecorderOptions *options;
    Analyse analyse;
    gpointer data;
    char *dbname;
    char *like;       /* the pattern, for LIKE */
    Connection *home; /* steady, so that Ctrl-C leaves no reply half read */
    GError *lost;     /* why it no longer works */
    Bystanders *bystanders;
    GPtrArray *parts; /* Part */
};

static void
part_free(gpointer data)
{
    Part *part = data;

    record_result_free(part->result);
    g_free(part->oid);
    g_free(part->name);
    g_free(part);
}

/* A new string; NULL if dbname is bad or names no database. */
static char *
name_in(const char *dbname)
{
    g_autoptr(GString) conninfo = conninfo_from_dbname(dbname, NULL);

    return conninfo != NULL ? conninfo_get(conninfo, "dbname") : NULL;
}

gboolean
follower_is_pattern(const char *dbname)
{
    g_autofree char *name = name_in(dbname);

    return name != NULL && strchr(name, '*') != NULL;
}

static char *
like_pattern(const char *dbname)
{
    g_autofree char *name = name_in(dbname);
    GString *like = g_string_new(NULL);

    for (const char *c = name; c != NULL && *c != '\0'; c++)
    {
        if (strchr("%_\\", *c) != NULL)
            g_string_append_c(like, '\\');
        g_string_append_c(like, *c == '*' ? '%' : *c);
    }
    return g_string_free(like, FALSE);
}

/* A new connection string for another database of the same server.  dbname must be valid. */
static char *
redirect(const char *dbname, const char *name)
{
    GString *conninfo = conninfo_from_dbname(dbname, NULL);

    conninfo_set(conninfo, "dbname", name);
    return g_string_free(conninfo, FALSE);
}

static Connection *
connect_home(const char *dbname, ObserverKind kind, GError **error)
{
    g_autofree char *home = redirect(dbname, HOME);

    return observer_connect(home, kind, error);
}

static Reply *
query(Connection *home, const char *sql, const char *text, GError **error)
{
    return connection_call(home, sql, 1, &text, error);
}

gboolean
follower_finds_none(const char *dbname)
{
    g_autofree char *name = name_in(dbname);
    g_autoptr(Connection) home = name != NULL ? connect_home(dbname, OBSERVER_RESCUER, NULL) : NULL;
    g_autoptr(Reply) reply =
        home != NULL ? query(home, "SELECT FROM pg_database WHERE datname = $1", name, NULL) : NULL;

    return reply != NULL && reply_result(reply)->rows->len == 0;
}

Follower *
follower_open(const char *dbname, const RecorderOptions *options, Analyse analyse, gpointer data,
              GError **error)
{
    g_autoptr(Connection) home = connect_home(dbname, OBSERVER_STEADY, error);

    if (home == NULL || !observer_load(home, options->max_log_size, error) ||
        !connection_execute(home, error, FUNCTIONS))
        return NULL;

    Follower *follower = g_new(Follower, 1);

    *follower = (Follower){options,
                           analyse,
                           data,
                           g_strdup(dbname),
                           like_pattern(dbname),
                           g_steal_pointer(&home),
                           .parts = g_ptr_array_new_with_free_func(part_free)};
    return follower;
}

/* Connects to each database that matches now.  With a result, it deals with the sessions there. */
static gboolean
visit_all(const Follower *follower, RecordResult *result, GError **error)
{
    g_autoptr(Reply) names = query(follower->home, matching, follower->like, error);

    for (guint i = 0; names != NULL && i < reply_result(names)->rows->len; i++)
    {
        const char *name = result_value(reply_result(names), i, 0);
        g_autofree char *dbname = redirect(follower->dbname, name);
        Recorder *recorder = recorder_open(dbname, follower->options, error);
        gboolean ok = recorder != NULL &&
                      (result == NULL || recorder_meet_strangers(recorder, result, error));

        if (recorder == NULL || !recorder_close(recorder, ok ? error : NULL) || !ok)
        {
            g_prefix_error(error, "database \"%s\": ", name);
            return FALSE;
        }
    }
    return names != NULL;
}

/* The second visit starts each recording, which will then notice what those sessions do. */
gboolean
follower_start(Follower *follower, RecordResult *result, GError **error)
{
    Connection *home = follower->home;
    const char *texts[] = {follower->like, follower->options->unit == UNIT_SESSION ? "t" : "f"};

    result->server_major = connection_server_major(home);
    if (!lock_take(home, LOCK_SERVER, error) ||
        !connection_execute(home, error, "SET application_name = " PRESENT) ||
        !preload_add(home, PRELOAD_SERVER, error) || !lock_release(home, error) ||
        !visit_all(follower, result, error))
        return FALSE;

    g_autoptr(Reply) begun =
        connection_call(home,
                        "SELECT pg_temp.isolate_follow($1, $2, "
                        "pg_size_bytes(current_setting('isolate.max_log_size')))",
                        2, texts, error);

    return begun != NULL && visit_all(follower, NULL, error) &&
           (follower->bystanders = bystanders_watch(home, follower->like, error)) != NULL;
}

/* A drop that fails is followed by another analysis, of all that the first one covered too. */
static Part *
new_part(Follower *follower, const char *oid, const char *name)
{
    Part *part = g_new(Part, 1);

    ptr_array_foreach(Part, earlier, follower->parts)
        if (g_str_equal(earlier->oid, oid))
            g_ptr_array_remove(follower->parts, earlier);
    *part = (Part){g_strdup(oid), g_strdup(name), .result = record_result_new()};
    g_ptr_array_add(follower->parts, part);
    return part;
}

static gboolean
visit(const Follower *follower, Part *part, gboolean last, GError **error)
{
    g_autofree char *dbname = redirect(follower->dbname, part->name);
    Recorder *recorder = recorder_open(dbname, follower->options, error);

    if (recorder == NULL)
        return FALSE;

    gboolean ok =
        recorder_visit(recorder, last, part->result, error) &&
        substance_read(&part->substance, recorder_observer(recorder), error) &&
        follower->analyse(recorder_observer(recorder), part->result, follower->data, error);

    return recorder_close(recorder, ok ? error : NULL) && ok;
}

/* Some runners shut a database before they drop it, so it is opened for the visit. */
static void
analyse_database(Follower *follower, const char *oid, gboolean last)
{
    g_autoptr(Reply) reply = query(follower->home,
                                   "SELECT datname, CASE WHEN NOT datallowconn THEN "
                                   "quote_ident(datname) END FROM pg_database WHERE oid = $1",
                                   oid, &follower->lost);
    g_autoptr(GError) failure = NULL;

    if (reply == NULL || reply_result(reply)->rows->len == 0)
        return;

    Part *part = new_part(follower, oid, result_value(reply_result(reply), 0, 0));
    const char *shut = result_value(reply_result(reply), 0, 1);

    if (shut == NULL || connection_execute(follower->home, &failure,
                                           "ALTER DATABASE %s ALLOW_CONNECTIONS true", shut))
        visit(follower, part, last, &failure);
    if (shut != NULL)
        connection_execute(follower->home, &follower->lost,
                           "ALTER DATABASE %s ALLOW_CONNECTIONS false", shut);
    if (failure != NULL)
        g_ptr_array_add(part->result->gaps,
                        g_strdup_printf("database \"%s\" could not be analysed: %s", part->name,
                                        failure->message));
}

gboolean
follower_serve(Follower *follower)
{
    g_autoptr(Reply) reply =
        follower->lost == NULL &&
                bystanders_sample(follower->bystanders, follower->home, &follower->lost)
            ? query(follower->home, "SELECT nullif(pg_temp.isolate_await_drop($1), 0)", WAIT_MS,
                    &follower->lost)
            : NULL;

    if (reply != NULL && result_value(reply_result(reply), 0, 0) != NULL)
        analyse_database(follower, result_value(reply_result(reply), 0, 0), FALSE);
    return follower->lost == NULL;
}

static void
analyse_the_rest(Follower *follower, RecordResult *result)
{
    g_autoptr(Reply) reply = query(follower->home, remaining, follower->like, &follower->lost);

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
    {
        const Result *rows = reply_result(reply);

        if (result_value(rows, i, 2) != NULL)
            g_ptr_array_add(result->gaps,
                            g_strdup_printf("database \"%s\" is left out: %s",
                                            result_value(rows, i, 1), result_value(rows, i, 2)));
        else if (follower->lost == NULL && interrupt_check(NULL))
            analyse_database(follower, result_value(rows, i, 0), TRUE);
    }
}

gboolean
follower_stop(Follower *follower, RecordResult *result, GError **error)
{
    Substance whole = {0};

    if (follower->lost == NULL &&
        bystanders_finish(follower->bystanders, follower->home, &follower->lost))
        analyse_the_rest(follower, result);
    if (follower->lost != NULL)
        g_ptr_array_add(
            result->gaps,
            g_strdup_printf(
                "the recorder lost its connection, and with it the databases that were left: %s",
                follower->lost->message));
    ptr_array_foreach(Part, part, follower->parts)
    {
        record_result_merge(result, part->result, part->name);
        substance_add(&whole, &part->substance);
    }
    substance_judge(&whole, follower->bystanders, result);
    return interrupt_check(error);
}

/* Sets *found if it restores the lists, which it does unless another follower needs them. */
static gboolean
leave(Connection *home, gboolean *found, GError **error)
{
    gboolean others;

    return lock_take(home, LOCK_SERVER, error) &&
           connection_execute(home, error, "RESET application_name") &&
           observer_ask(home, OTHERS, &others, error) &&
           (others || preload_restore(home, PRELOAD_SERVER, found, error)) &&
           connection_await_exit(home, error);
}

gboolean
follower_close(Follower *follower, GError **error)
{
    gboolean found;
    gboolean ok = follower->lost == NULL && leave(follower->home, &found, NULL);

    connection_free(follower->home);
    if (!ok && !(ok = follower_clean_up(follower->dbname, &found, error)))
        g_prefix_error(error, RECORDER_LEFT_A_MESS);
    g_clear_pointer(&follower->bystanders, bystanders_free);
    g_ptr_array_unref(follower->parts);
    g_clear_error(&follower->lost);
    g_free(follower->like);
    g_free(follower->dbname);
    g_free(follower);
    return ok;
}

/* The server's lists come first, since they could keep everyone out. */
gboolean
follower_clean_up(const char *dbname, gboolean *found, GError **error)
{
    gboolean many = follower_is_pattern(dbname) || follower_finds_none(dbname);
    g_autoptr(Connection) home = many ? connect_home(dbname, OBSERVER_RESCUER, error)
                                      : observer_connect(dbname, OBSERVER_RESCUER, error);
    g_autofree char *like = like_pattern(dbname);
    g_autoptr(Reply) names = home != NULL ? query(home, matching, like, error) : NULL;
    gint64 deadline = g_get_monotonic_time() + PATIENCE;
    gboolean others;
    gboolean restored = FALSE;

    if (names == NULL)
        return FALSE;
    while (observer_ask(home, OTHERS, &others, NULL) && others && g_get_monotonic_time() < deadline)
        g_usleep(PAUSE_MICROSECONDS);

    gboolean ok =
        leave(home, &restored, error) && (many || recorder_clean_up(dbname, found, error));

    *found = restored || (ok && !many && *found);
    for (guint i = 0; ok && many && i < reply_result(names)->rows->len; i++)
    {
        g_autofree char *one = redirect(dbname, result_value(reply_result(names), i, 0));

        ok = recorder_clean_up(one, &restored, error);
        *found |= ok && restored;
    }
    return ok;
}
