/*
 * Requests take turns, so that every statement belongs to a known one.  The real request goes
 * first.  Then its writes are undone, it is raced, and they are put back, all before the test
 * hears of it.  To race it against an earlier request, everything back to that one is undone.
 * The requests in between are then missing, which is sound: the serial orders start from the
 * same state, and that is a state which the test reached.
 *
 * The turn guards the racer, the result, and all of the traffic but its atomic members.
 */
#include "race/traffic.h"

#include "engine/interrupt.h"
#include "race/values.h"

/*
 * A request is raced against an earlier one that used one of its rows.  The keys show that only
 * for a row that both name, and not for one found by a join or a range.  So among the nearest
 * requests, it is enough to share a table.
 */
#define NEAR 30
#define MAX_REMEMBERED 1000
#define MAX_REMEMBERED_BYTES (256 << 20)

/* A real request that used the database. */
typedef struct Entry
{
    HttpRequest *request;
    const Performance *performance;
    char *route;
    char *title;        /* the route, as a report may show it */
    char *digest;       /* of its statements */
    GHashTable *keys;   /* by which its statements chose rows */
    GHashTable *issued; /* the values that its reply gave out; NULL if it cannot be raced */
} Entry;

struct Traffic
{
    const Finder *finder;
    GMutex turn;
    GError *failure;
    guint requests;
    GQueue window;     /* Entry, the latest first */
    gsize bytes;       /* of their bodies */
    GHashTable *known; /* tokens */
    GHashTable *calm;  /* the routes of calm requests, as known before they are sent */
    GHashTable *raced; /* a key for each pair */
    json_t *passed;    /* how often each thing was not raced, by the sentence that says so */
    gint websockets;   /* atomic */
    gint interrupted;  /* atomic */
};

Traffic *
traffic_new(const Finder *finder)
{
    Traffic *traffic = g_new(Traffic, 1);

    *traffic = (Traffic){.finder = finder,
                         .known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .calm = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .raced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .passed = json_object()};
    g_mutex_init(&traffic->turn);
    return traffic;
}

static void
entry_free(gpointer data)
{
    Entry *entry = data;

    http_request_free(entry->request);
    g_clear_pointer(&entry->issued, g_hash_table_unref);
    g_clear_pointer(&entry->keys, g_hash_table_unref);
    g_free(entry->route);
    g_free(entry->title);
    g_free(entry->digest);
    g_free(entry);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_free)

static void
keep_latest(Traffic *traffic, guint count)
{
    while (traffic->window.length > count || traffic->bytes > MAX_REMEMBERED_BYTES)
    {
        g_autoptr(Entry) oldest = g_queue_pop_tail(&traffic->window);

        traffic->bytes -= oldest->request->body->len;
    }
}

/* "Other" is the earlier request of a pair, or NULL. */
static void
pass(Traffic *traffic, const Entry *entry, const Entry *other, const char *cause)
{
    g_autofree char *sentence =
        other != NULL
            ? g_strdup_printf("%s was not raced against %s: %s", entry->title, other->title, cause)
            : g_strdup_printf("%s was not raced: %s", entry->title, cause);

    json_object_set_new_nocheck(traffic->passed, sentence,
                                json_integer(member_number(traffic->passed, sentence) + 1));
}

/*
 * The same request twice is one kind of pair, and two requests to one route are another.  Pairs
 * are chosen by table, so one that meets in no row must not stand for a later one that does.
 */
static char *
pair_key(const Entry *a, const Entry *b)
{
    g_autofree char *left = g_strconcat(a->digest, a->route, NULL);
    g_autofree char *right = g_strconcat(b->digest, b->route, NULL);
    gboolean in_order = strcmp(left, right) <= 0;

    if (g_str_equal(left, right) && g_str_equal(a->request->target, b->request->target) &&
        g_string_equal(a->request->body, b->request->body) &&
        g_strcmp0(headers_find(a->request->headers, "Cookie"),
                  headers_find(b->request->headers, "Cookie")) == 0 &&
        g_strcmp0(headers_find(a->request->headers, "Authorization"),
                  headers_find(b->request->headers, "Authorization")) == 0)
        return g_steal_pointer(&left);
    return g_strconcat(in_order ? left : right, "\n", in_order ? right : left,
                       values_keys_meet(a->keys, b->keys) ? "\nrows" : "\ntables", NULL);
}

static gboolean
is_due(const Traffic *traffic, const Entry *earlier, const Entry *entry, guint depth)
{
    if (earlier->request->base.is_spent || entry->request->base.is_spent)
        return FALSE;
    if (earlier == entry ? !entry->performance->wrote
                         : (depth > NEAR && !values_keys_meet(earlier->keys, entry->keys)) ||
                               !performances_conflict(earlier->performance, entry->performance))
        return FALSE;

    g_autofree char *key = pair_key(earlier, entry);
    g_autofree char *name = pair_name(NAMES(earlier->route, entry->route), earlier == entry);

    return !g_hash_table_contains(traffic->raced, key) &&
           (traffic->finder->only_pair == NULL || g_str_equal(traffic->finder->only_pair, name));
}

/* Clears *reached if the database cannot be taken back that far. */
static gboolean
race_pair(Traffic *traffic, const Entry *earlier, const Entry *entry, gboolean *reached,
          GError **error)
{
    g_autoptr(GError) obstacle = NULL;

    *reached = racer_undo(traffic->finder->racer, earlier->performance, &obstacle);
    if (!*reached)
    {
        pass(traffic, entry, earlier != entry ? earlier : NULL, obstacle->message);
        return interrupt_check(error);
    }
    g_hash_table_add(traffic->raced, pair_key(earlier, entry));
    return finder_race(traffic->finder, &earlier->request->base, &entry->request->base,
                       NAMES(earlier->route, entry->route), error) &&
           racer_redo(traffic->finder->racer, traffic->finder->result->notes, error);
}

/* In a new database most ids are 1 or 2, so an id must also be the key of a new row that it may
 * use. */
static gboolean
depends_on(const Entry *entry, GHashTable *carried, const Entry *earlier)
{
    GHashTableIter iterator;
    const char *value;

    g_hash_table_iter_init(&iterator, carried);
    while (g_hash_table_iter_next(&iterator, (gpointer *) &value, NULL))
        if (g_hash_table_contains(earlier->issued, value) &&
            (value_is_token(value) ||
             performance_made_key(earlier->performance, value, entry->performance)))
            return TRUE;
    return FALSE;
}

/* The entry is the window's latest.  What cannot be undone leaves the window. */
static gboolean
race_latest(Traffic *traffic, const Entry *entry, GError **error)
{
    g_autoptr(GHashTable) carried = values_carried(entry->request);
    gboolean reached = TRUE;
    guint depth = 0;

    for (GList *link = traffic->window.head; link != NULL; link = link->next, depth++)
    {
        const Entry *earlier = link->data;

        if (earlier->issued == NULL)
            continue;

        gboolean depends = depends_on(entry, carried, earlier);

        /* What a mere read gave out, such as a form's CSRF token, is good in older states too. */
        if (depends && earlier->performance->wrote)
        {
            pass(traffic, entry, earlier,
                 "it needs an id or a token that this one made, so earlier "
                 "requests were left out too");
            break;
        }
        if (!depends && is_due(traffic, earlier, entry, depth) &&
            !race_pair(traffic, earlier, entry, &reached, error))
            return FALSE;
        entry->request->base.is_out_of_place |= earlier != entry && earlier->performance->wrote;
        if (!reached)
        {
            keep_latest(traffic, depth);
            break;
        }
    }
    return TRUE;
}

static gboolean
has_safe_method(const HttpRequest *request)
{
    return g_strv_contains(NAMES("GET", "HEAD", "OPTIONS"), request->method);
}

/* As in /runs/delete-tag and /notes/7/delete/. */
static gboolean
ends_with_delete(const char *route)
{
    const char *last =
        g_strrstr_len(route, (gssize) strlen(route) - g_str_has_suffix(route, "/"), "/");

    return last != NULL && g_ascii_strncasecmp(last, "/delete", strlen("/delete")) == 0;
}

static void
name_entry(Entry *entry, const GPtrArray *statements, gboolean redacts)
{
    HttpRequest *request = entry->request;
    g_autofree char *name = g_strdup_printf("%s %.*s", request->method,
                                            (int) strcspn(request->target, "?"), request->target);

    entry->keys = values_keys(statements);
    entry->route = values_route(request, entry->keys);
    entry->title = redacts ? values_redact_route(entry->route, statements) : g_strdup(entry->route);
    request->base.name = g_utf8_make_valid(redacts ? entry->title : name, -1);
}

/* Sets *title, even if it fails. */
static gboolean
serve(Traffic *traffic, HttpRequest *request, char **title, GError **error)
{
    Exchange *reply = request->real;
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(GHashTable) no_keys = values_keys(none);
    g_autofree char *route = values_route(request, no_keys);

    request->base.is_calm = has_safe_method(request) || g_hash_table_contains(traffic->calm, route);
    request->base.deletes = g_str_equal(request->method, "DELETE") || ends_with_delete(route);

    g_autoptr(Entry) entry =
        g_memdup2(&(Entry){request, .performance = racer_perform(traffic->finder->racer,
                                                                 &request->base, error)},
                  sizeof(Entry));
    const GPtrArray *statements =
        entry->performance != NULL ? entry->performance->statements : none;

    request->base.is_calm = FALSE;
    name_entry(entry, statements, traffic->finder->redacts);
    *title = g_strdup(entry->title);
    if (entry->performance == NULL)
        return FALSE;
    if (entry->performance->obstacle != NULL)
    {
        pass(traffic, entry, NULL, entry->performance->obstacle);
        keep_latest(traffic, 0);
        return TRUE;
    }
    if (exchange_is_stream(reply))
        pass(traffic, entry, NULL, "its reply is a stream, or was slow to come");
    else if (exchange_failure(reply) != NULL)
        race_result_add(traffic->finder->result->gaps, "the application did not answer %s: %s",
                        entry->title, exchange_failure(reply));
    else if (statements->len > 0)
        entry->issued = values_issued(request, reply, statements, traffic->known);
    if (statements->len == 0)
        return TRUE;
    entry->digest = statements_digest(statements);

    const Entry *latest = g_steal_pointer(&entry);

    keep_latest(traffic, MAX_REMEMBERED);
    traffic->bytes += request->body->len;
    g_queue_push_head(&traffic->window, (gpointer) latest);

    /* A POST that was refused wrote nothing, but might have if it had come earlier. */
    if (latest->issued != NULL && (latest->performance->wrote || !has_safe_method(request)) &&
        !race_latest(traffic, latest, error))
        return FALSE;
    if (traffic->window.length > 0 && request->base.is_calm)
        g_hash_table_add(traffic->calm, g_steal_pointer(&route));
    return TRUE;
}

gboolean
traffic_serve(Traffic *traffic, HttpRequest *request, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&traffic->turn);
    g_autofree char *title = NULL;

    traffic->requests++;
    interrupt_follow(&traffic->interrupted);
    if (traffic->failure != NULL)
        http_request_free(request);
    else if (!serve(traffic, request, &title, &traffic->failure))
        race_result_add(traffic->finder->result->gaps, "racing stopped at %s: %s", title,
                        traffic->failure->message);
    if (traffic->failure != NULL)
        g_propagate_error(error, g_error_copy(traffic->failure));
    return traffic->failure == NULL;
}

void
traffic_count_websocket(Traffic *traffic)
{
    g_atomic_int_inc(&traffic->websockets);
}

static void
add_note(RaceResult *result, const char *sentence, guint times)
{
    if (times > 0)
        race_result_add(result->notes, "%s (%u time%s)", sentence, times, times == 1 ? "" : "s");
}

void
traffic_end(Traffic *traffic, gboolean interrupts)
{
    g_atomic_int_set(&traffic->interrupted, interrupts);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&traffic->turn);
    RaceResult *result = traffic->finder->result;
    const char *sentence;
    json_t *times;

    add_note(result, "a WebSocket was passed on, and not raced",
             (guint) g_atomic_int_get(&traffic->websockets));
    json_object_foreach(traffic->passed, sentence, times)
    {
        add_note(result, sentence, (guint) json_integer_value(times));
    }
    if (g_hash_table_size(traffic->raced) == 0 && result->gaps->len == 0)
        race_result_add(result->gaps, "nothing was raced: %s",
                        traffic->requests == 0
                            ? "no request came; the tests must use the address in ISOLATE_URL"
                        : traffic->finder->only_pair != NULL
                            ? "the tests did not send the pair of routes that --order names"
                            : "no request made a write to this database that could be undone");
    if (traffic->failure == NULL)
        status_fail(&traffic->failure, STATUS_NO_VERDICT, "the proxy is stopping");
}

void
traffic_free(Traffic *traffic)
{
    keep_latest(traffic, 0);
    g_hash_table_unref(traffic->known);
    g_hash_table_unref(traffic->calm);
    g_hash_table_unref(traffic->raced);
    json_decref(traffic->passed);
    g_clear_error(&traffic->failure);
    g_mutex_clear(&traffic->turn);
    g_free(traffic);
}
