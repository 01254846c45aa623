/*
 * The server does not know which step took a table or advisory lock.  But a
 * session runs one step at a time, so a lock that the last state lacks was
 * taken by the last step that its session was sent.
 */
#include "run/inspection.h"

#include "containers.h"

/* One reading of the locks, as it is taken in. */
typedef struct Look
{
    Inspection *inspection;
    const GPtrArray *names; /* of the sessions */
    const Sessions *sessions;
    GHashTable *seen; /* like Inspection.current, of the rows taken in so far */
} Look;

static void
wait_free(gpointer data)
{
    g_ptr_array_unref(((Wait *) data)->blockers);
    g_free(data);
}

static void
state_free(gpointer data)
{
    State *state = data;

    g_ptr_array_unref(state->held);
    g_ptr_array_unref(state->taken);
    g_ptr_array_unref(state->released);
    g_ptr_array_unref(state->waits);
    g_ptr_array_unref(state->indexes);
    g_free(state);
}

static void
deadlock_free(gpointer data)
{
    g_ptr_array_unref(((Deadlock *) data)->cycle);
    g_free(data);
}

static GHashTable *
new_index(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void
inspection_free(Inspection *inspection)
{
    view_free_rows(&lock_view, inspection->locks);
    g_ptr_array_unref(inspection->states);
    g_ptr_array_unref(inspection->deadlocks);
    view_free_rows(&plan_view, inspection->plans);
    json_decref(inspection->indexes);
    g_hash_table_unref(inspection->current);
    g_free(inspection);
}

void
inspection_begin(Trace *trace)
{
    Inspection *inspection = trace->inspection = g_new0(Inspection, 1);

    inspection->locks = g_ptr_array_new();
    inspection->states = g_ptr_array_new_with_free_func(state_free);
    inspection->deadlocks = g_ptr_array_new_with_free_func(deadlock_free);
    inspection->plans = g_ptr_array_new();
    inspection->indexes = json_array();
    inspection->current = new_index();
    trace->free_inspection = inspection_free;
}

/* A statement that waits while it is parsed has no name yet, and a prepared transaction no pid. */
static gboolean
find_session(const Look *look, Lock *row, guint *index)
{
    for (*index = 0; *index < look->sessions->count; (*index)++)
        if (look->sessions->connections[*index]->pid == row->pid)
            return TRUE;
    return row->session != NULL && g_ptr_array_find_with_equal_func(
                                       (GPtrArray *) look->names, row->session, g_str_equal, index);
}

/* Rows of a table with no key can look alike, so those are told apart by their order. */
static char *
identify(const Look *look, Lock *row, guint session, const char *transaction)
{
    for (guint twin = 0;; twin++)
    {
        char *identity = g_strdup_printf("%u %u %d %s %s %d %s\n%s", twin, session, row->step,
                                         row->kind, row->mode, row->granted,
                                         transaction != NULL ? transaction : "", row->target);

        if (!g_hash_table_contains(look->seen, identity))
            return identity;
        g_free(identity);
    }
}

/* Makes a lock of the row itself. */
static Lock *
add_lock(const Look *look, Lock *lock, guint session)
{
    g_ptr_array_add(look->inspection->locks, lock);
    lock->id = (int) look->inspection->locks->len;
    g_free(lock->session);
    lock->session = g_strdup(look->names->pdata[session]);
    if (lock->step == NONE)
        lock->step = look->inspection->last_steps[session];
    else if (lock->step == 0)
        lock->step = NONE;

    /* It shows only once someone waits for it, long after it was taken. */
    if (lock->granted &&
        (g_str_equal(lock->kind, "transaction") || g_str_equal(lock->kind, "other")))
        lock->step = NONE;
    return lock;
}

/* The lock that a row stands for; NULL if it is a stranger's, such as autovacuum's. */
static Lock *
take_lock(const Look *look, Lock *row)
{
    guint session;

    if (!find_session(look, row, &session))
        return NULL;

    char *identity = identify(look, row, session, row->transaction);
    Lock *lock = g_hash_table_lookup(look->inspection->current, identity);

    if (lock == NULL && row->transaction != NULL)
    {
        g_autofree char *while_unnamed = identify(look, row, session, NULL);

        lock = g_hash_table_lookup(look->inspection->current, while_unnamed);
    }
    if (lock == NULL)
        lock = add_lock(look, row, session);
    if (lock->transaction == NULL)
        lock->transaction = g_strdup(row->transaction);
    lock->row = row->row;
    g_hash_table_insert(look->seen, identity, lock);
    return lock;
}

/*
 * Takes in rows whose ids count from 1, and leaves NULL for those that it keeps.
 * Returns their waits, and adds what is held, unless NULL.
 */
static GPtrArray *
take_rows(const Look *look, GPtrArray *rows, guint first, guint count, GPtrArray *held)
{
    g_autofree Lock **locks = g_new(Lock *, count + 1);
    GPtrArray *waits = g_ptr_array_new_with_free_func(wait_free);

    for (guint i = 0; i < count; i++)
        locks[i] = take_lock(look, rows->pdata[first + i]);
    for (guint i = 0; i < count; i++)
    {
        const Lock *row = rows->pdata[first + i];

        if (locks[i] == row)
            rows->pdata[first + i] = NULL;
        if (locks[i] != NULL && locks[i]->granted && held != NULL)
            g_ptr_array_add(held, locks[i]);
        if (locks[i] == NULL || locks[i]->granted)
            continue;

        Wait *wait = g_new(Wait, 1);

        *wait = (Wait){locks[i], row->queue_position, g_ptr_array_new()};
        for (guint j = 0; j < row->blocked_by->len; j++)
        {
            Lock *blocker = locks[GPOINTER_TO_INT(row->blocked_by->pdata[j]) - 1];

            if (blocker != NULL)
                g_ptr_array_add(wait->blockers, blocker);
        }
        g_ptr_array_add(waits, wait);
    }
    return waits;
}

/* The victim's wait is the one that had left its queue. */
static void
order_cycle(GPtrArray *waits)
{
    for (guint placed = 0; placed < waits->len; placed++)
    {
        const Wait *last = placed > 0 ? waits->pdata[placed - 1] : NULL;
        const Lock *blocker =
            last != NULL && last->blockers->len > 0 ? last->blockers->pdata[0] : NULL;

        for (guint i = placed; i < waits->len; i++)
        {
            const Wait *wait = waits->pdata[i];

            if (blocker != NULL ? g_str_equal(wait->request->session, blocker->session)
                                : wait->position == NONE)
            {
                g_ptr_array_insert(waits, (int) placed, g_ptr_array_steal_index(waits, i));
                break;
            }
        }
    }
}

/* What a deadlock shows may still be held in the state that follows, and is then the same lock. */
static void
take_deadlocks(const Look *look, GPtrArray *rows, guint events)
{
    for (guint first = 0, end; first < rows->len; first = end)
    {
        Deadlock *deadlock = g_new(Deadlock, 1);
        GHashTableIter iterator;
        gpointer identity;
        gpointer lock;

        for (end = first + 1; end < rows->len && ((Lock *) rows->pdata[end])->id > 1;)
            end++;
        *deadlock = (Deadlock){events, take_rows(look, rows, first, end - first, NULL)};
        order_cycle(deadlock->cycle);
        g_ptr_array_add(look->inspection->deadlocks, deadlock);
        g_hash_table_iter_init(&iterator, look->seen);
        while (g_hash_table_iter_next(&iterator, &identity, &lock))
        {
            g_hash_table_iter_steal(&iterator);
            g_hash_table_replace(look->inspection->current, identity, lock);
        }
    }
}

/* A new array of the locks of the first that the second lacks.  Either may be NULL. */
static GPtrArray *
subtract(const GPtrArray *locks, const GPtrArray *others)
{
    g_autoptr(GHashTable) excluded = g_hash_table_new(NULL, NULL);
    GPtrArray *rest = g_ptr_array_new();

    for (guint i = 0; others != NULL && i < others->len; i++)
        g_hash_table_add(excluded, others->pdata[i]);
    for (guint i = 0; locks != NULL && i < locks->len; i++)
        if (!g_hash_table_contains(excluded, locks->pdata[i]))
            g_ptr_array_add(rest, locks->pdata[i]);
    return rest;
}

/* Returns the number of the last step sent. */
static int
follow_events(const Trace *trace, const State *before)
{
    int step = before != NULL ? before->step : 0;

    for (guint i = before != NULL ? before->events : 0; i < trace->events->len; i++)
    {
        const Event *event = &g_array_index(trace->events, Event, i);

        if (event->kind == EVENT_SENT || event->kind == EVENT_RESUMED)
            step = trace->inspection->last_steps[event->step->step->session] = event->step->number;
    }
    return step;
}

/* Most steps leave an index as it was. */
static GPtrArray *
take_indexes(json_t *known, const json_t *indexes)
{
    GPtrArray *places = g_ptr_array_new();

    json_foreach(index, indexes)
    {
        size_t place = json_array_size(known);

        while (place > 0 && !json_equal(json_array_get(known, place - 1), index))
            place--;
        if (place == 0 && json_array_append(known, index) == 0)
            place = json_array_size(known);
        g_ptr_array_add(places, GINT_TO_POINTER(place));
    }
    return places;
}

static void
add_state(Trace *trace, const Sessions *sessions, const State *before, LockReading *reading)
{
    Inspection *inspection = trace->inspection;
    Look look = {inspection, trace->scenario->sessions, sessions, new_index()};
    State *state = g_new(State, 1);

    *state = (State){.step = follow_events(trace, before),
                     .events = trace->events->len,
                     .held = g_ptr_array_new(),
                     .indexes = take_indexes(inspection->indexes, reading->indexes)};
    take_deadlocks(&look, reading->deadlocks, state->events);
    state->waits = take_rows(&look, reading->locks, 0, reading->locks->len, state->held);
    state->taken = subtract(state->held, before != NULL ? before->held : NULL);
    state->released = subtract(before != NULL ? before->held : NULL, state->held);
    g_ptr_array_add(inspection->states, state);
    g_hash_table_unref(inspection->current);
    inspection->current = look.seen;
}

gboolean
inspection_look(Trace *trace, const Sessions *sessions, GError **error)
{
    const Inspection *inspection = trace->inspection;
    guint count = inspection->states->len;
    const State *before = count > 0 ? inspection->states->pdata[count - 1] : NULL;

    if (trace->events->len == (before != NULL ? before->events : 0))
        return TRUE;

    g_autoptr(json_t) indexes = json_array();
    LockReading reading = {inspection->deadlocks->len, g_ptr_array_new(), g_ptr_array_new(),
                           inspection->plans,          indexes,           sessions};
    gboolean ok =
        sessions->scratch->engine->observer->read_locks(sessions->scratch, &reading, error);

    if (ok)
        add_state(trace, sessions, before, &reading);
    view_free_rows(&lock_view, reading.deadlocks);
    view_free_rows(&lock_view, reading.locks);
    return ok;
}

const State *
inspection_state_after(const Inspection *inspection, guint event)
{
    guint low = 0;
    guint high = inspection->states->len;

    while (low < high)
    {
        guint middle = low + (high - low) / 2;

        if (((const State *) inspection->states->pdata[middle])->events <= event)
            low = middle + 1;
        else
            high = middle;
    }
    return low < inspection->states->len ? inspection->states->pdata[low] : NULL;
}
