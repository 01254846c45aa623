#include "report/text.h"

#include <string.h>

#define SQL_LENGTH 200
#define MAX_DEADLOCKS 10

static const char *
owner(const Lock *lock)
{
    return lock->transaction != NULL ? lock->transaction : lock->session;
}

static gboolean
is_kind(const Lock *lock, const char *kind)
{
    return g_str_equal(lock->kind, kind);
}

/* Every statement locks its tables' indexes, and some locks show only while waited for. */
static gboolean
is_routine(const Lock *lock)
{
    if (is_kind(lock, "key") || is_kind(lock, "transaction") || is_kind(lock, "other"))
        return TRUE;
    return is_kind(lock, "index") &&
           (g_str_has_prefix(lock->mode, "ROW ") || g_str_equal(lock->mode, "ACCESS SHARE"));
}

/* What follows "needs": "FOR UPDATE on row id=1 of account". */
static char *
describe_need(const Lock *request)
{
    if (is_kind(request, "key"))
        return g_strdup_printf("the outcome of a write to %s, to check a key", request->target);
    if (is_kind(request, "transaction"))
        return g_strdup(g_str_equal(request->mode, "SHARE") ? request->target : "a safe snapshot");
    return g_strdup_printf("%s on %s", request->mode, request->target);
}

static char *
describe_obstacle(const Lock *blocker)
{
    if (!blocker->granted)
        return g_strdup_printf("%s is ahead in the queue, for %s", owner(blocker), blocker->mode);
    if (is_kind(blocker, "key"))
        return g_strdup_printf("%s wrote it at step %d", owner(blocker), blocker->step);
    if (is_kind(blocker, "transaction"))
        return g_strdup_printf("%s is still open", owner(blocker));
    if (blocker->step == NONE)
        return g_strdup_printf("%s holds %s", owner(blocker), blocker->mode);
    return g_strdup_printf("%s took %s at step %d", owner(blocker), blocker->mode, blocker->step);
}

static char *
describe_wait(const Wait *wait)
{
    g_autofree char *need = describe_need(wait->request);
    GString *text = g_string_new("needs ");

    g_string_append(text, need);
    for (guint i = 0; i < wait->blockers->len; i++)
    {
        g_autofree char *obstacle = describe_obstacle(wait->blockers->pdata[i]);

        g_string_append_printf(text, "; %s", obstacle);
    }
    return g_string_free(text, FALSE);
}

char *
text_wait_cause(const Trace *trace, const Event *event)
{
    guint index = event - (const Event *) (gconstpointer) trace->events->data;
    const State *state =
        trace->inspection != NULL ? inspection_state_after(trace->inspection, index) : NULL;

    if (state != NULL)
        ptr_array_foreach(const Wait, wait, state->waits)
            if (g_str_equal(wait->request->session, trace_session(trace, event->step)))
                return describe_wait(wait);
    return NULL;
}

static gboolean
is_awaited(const State *state, const char *target)
{
    ptr_array_foreach(const Wait, wait, state->waits)
    {
        if (g_str_equal(wait->request->target, target))
            return TRUE;
        ptr_array_foreach(const Lock, blocker, wait->blockers)
            if (g_str_equal(blocker->target, target))
                return TRUE;
    }
    return FALSE;
}

/* Once for each mode, and never without a set of the sentences that have been told. */
static void
explain_mode(Page *page, int column, const Lock *lock, GHashTable *told)
{
    if (told != NULL && lock->sentence != NULL && g_hash_table_add(told, lock->sentence))
        page_say(page, column, 0, INK_FAINT, "%s", lock->sentence);
}

/* A request for a gap queues at a lock on that gap and its row, and the other way round. */
static const char *
queue_of(const Wait *wait)
{
    const char *target = NULL;

    ptr_array_foreach(const Lock, blocker, wait->blockers)
        if (blocker->granted && blocker->index != NULL &&
            (target == NULL || g_str_equal(blocker->target, wait->request->target)))
            target = blocker->target;
    return target != NULL ? target : wait->request->target;
}

static void
write_target(Page *page, int column, const State *state, const char *target, GHashTable *told)
{
    page_say(page, column, 2, INK_STRONG, "%s", target);
    ptr_array_foreach(const Lock, lock, state->held)
    {
        if (!g_str_equal(lock->target, target))
            continue;
        page_put(page, column + 2, INK_PLAIN, "held");
        if (lock->step == NONE)
            page_say(page, column + 10, 2, INK_PLAIN, "%s %s", owner(lock), lock->mode);
        else
            page_say(page, column + 10, 2, INK_PLAIN, "%s %s, since step %d", owner(lock),
                     lock->mode, lock->step);
        explain_mode(page, column + 12, lock, told);
    }
    ptr_array_foreach(const Wait, wait, state->waits)
    {
        const Lock *request = wait->request;

        if (!g_str_equal(queue_of(wait), target))
            continue;
        page_put(page, column + 2, INK_WARNING, "queued");
        page_say(page, column + 10, 2, INK_WARNING, "%s %s, at step %d", owner(request),
                 request->mode, request->step);
    }
}

/* Whether the session's waits lead to the goal. */
static gboolean
leads_to(const State *state, const char *session, const char *goal, GHashTable *visited)
{
    if (!g_hash_table_add(visited, (gpointer) session))
        return FALSE;
    ptr_array_foreach(const Wait, wait, state->waits)
        if (g_str_equal(wait->request->session, session))
            ptr_array_foreach(const Lock, blocker, wait->blockers)
                if (!g_str_equal(blocker->session, session) &&
                    (g_str_equal(blocker->session, goal) ||
                     leads_to(state, blocker->session, goal, visited)))
                    return TRUE;
    return FALSE;
}

static void
write_standing_cycle(Page *page, int column, const State *state)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();

    ptr_array_foreach(const Wait, wait, state->waits)
    {
        g_autoptr(GHashTable) visited = g_hash_table_new(g_str_hash, g_str_equal);

        if (leads_to(state, wait->request->session, wait->request->session, visited))
            g_ptr_array_add(members, (gpointer) owner(wait->request));
    }

    g_autofree char *names = names_join(members, ", ");

    if (members->len > 0)
        page_say(page, column, 2, INK_WARNING, "%s wait in a cycle that the server has not broken",
                 names);
}

static void
write_wait_graph(Page *page, int column, const State *state)
{
    ptr_array_foreach(const Wait, wait, state->waits)
    {
        ptr_array_foreach(const Lock, blocker, wait->blockers)
        {
            const char *link = is_kind(blocker, "transaction") ? "for"
                               : blocker->granted              ? "which holds"
                                                               : "which is queued for";

            page_say(page, column, 2, INK_WARNING, "%s -waits-> %s  %s %s", owner(wait->request),
                     owner(blocker), link,
                     blocker->index != NULL ? blocker->target : wait->request->target);
        }
    }
    write_standing_cycle(page, column, state);
}

/* Those that are waited for; and with "all", the rest too, and what each mode means. */
static void
write_targets(Page *page, int column, const State *state, gboolean all)
{
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);

    ptr_array_foreach(const Lock, lock, state->held)
        if (!is_kind(lock, "transaction") &&
            ((all && !is_routine(lock)) || is_awaited(state, lock->target)) &&
            g_hash_table_add(written, lock->target))
            write_target(page, column, state, lock->target, all ? told : NULL);
    write_wait_graph(page, column, state);
}

void
text_state(Page *page, const Trace *trace, const State *state)
{
    if (state == NULL || state->held->len == 0)
        page_say(page, 0, 0, INK_PLAIN, "No session holds a lock.");
    else
        write_targets(page, 0, state, TRUE);
    if (state != NULL)
        text_indexes(page, 0, trace->inspection, state);
}

static gboolean
any_worth_telling(const GPtrArray *locks)
{
    for (guint i = 0; i < locks->len; i++)
        if (!is_routine(locks->pdata[i]))
            return TRUE;
    return FALSE;
}

static gboolean
any_along_index(const GPtrArray *locks)
{
    ptr_array_foreach(const Lock, lock, locks)
        if (lock->index != NULL)
            return TRUE;
    return FALSE;
}

static void
write_changes(Page *page, const GPtrArray *locks, const char *sign, GHashTable *told)
{
    ptr_array_foreach(const Lock, lock, locks)
    {
        if (is_routine(lock))
            continue;
        page_say(page, 2, 4, INK_PLAIN, "%s %s %s on %s", sign, owner(lock), lock->mode,
                 lock->target);
        explain_mode(page, 6, lock, told);
    }
}

void
text_lock_changes(Page *page, const Trace *trace, guint after_events)
{
    for (const State *state;
         trace->inspection != NULL &&
         (state = inspection_state_after(trace->inspection, after_events)) != NULL;
         after_events = state->events)
    {
        write_changes(page, state->released, "-", NULL);
        write_changes(page, state->taken, "+", NULL);
    }
}

static gboolean
same_waits(const State *a, const State *b)
{
    if (a->waits->len != b->waits->len)
        return FALSE;
    ptr_array_foreach(const Wait, left, a->waits)
    {
        const Wait *right = b->waits->pdata[left_index];

        if (left->request != right->request || left->blockers->len != right->blockers->len ||
            (left->blockers->len > 0 && memcmp(left->blockers->pdata, right->blockers->pdata,
                                               left->blockers->len * sizeof(gpointer)) != 0))
            return FALSE;
    }
    return TRUE;
}

void
text_locks(Page *page, const Trace *trace)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *states = trace->inspection != NULL ? trace->inspection->states : NULL;

    if (states == NULL)
        return;
    page_end_line(page);
    page_put(page, 0, INK_STRONG, "Locks");
    page_say(page, page->column + 1, 0, INK_FAINT, "(+ taken, - released)");
    ptr_array_foreach(const State, state, states)
    {
        gboolean new_waits =
            state->waits->len > 0 &&
            (state_index == 0 || !same_waits(state, states->pdata[state_index - 1]));

        if (!new_waits && !any_worth_telling(state->taken) && !any_worth_telling(state->released))
            continue;
        page_say(page, 0, 0, INK_PLAIN, "after step %d", state->step);
        write_changes(page, state->released, "-", NULL);
        write_changes(page, state->taken, "+", told);
        if (new_waits)
            write_targets(page, 2, state, FALSE);
        if (new_waits || any_along_index(state->taken))
            text_indexes(page, 2, trace->inspection, state);
    }
}

/* A lock's part in a deadlock: that it was taken, or that it was asked for. */
typedef struct Chapter
{
    const Lock *lock;
    const Wait *wait; /* NULL if it was taken */
    guint sent;       /* the index of the event that sent its step */
} Chapter;

static int
compare_chapters(gconstpointer a, gconstpointer b)
{
    const Chapter *left = a;
    const Chapter *right = b;

    if (left->sent != right->sent)
        return left->sent < right->sent ? -1 : 1;
    return (left->wait != NULL) - (right->wait != NULL);
}

/* Steps that queue behind a blocked one are not sent in the order of their numbers. */
static void
add_chapter(GArray *story, const Trace *trace, const Lock *lock, const Wait *wait)
{
    Chapter chapter = {lock, wait, 0};

    while (chapter.sent < trace->events->len &&
           g_array_index(trace->events, Event, chapter.sent).step->number != lock->step)
        chapter.sent++;
    g_array_append_val(story, chapter);
}

static void
write_chapter(Page *page, const Trace *trace, const Chapter *chapter)
{
    const Lock *lock = chapter->lock;
    g_autofree char *label = g_strdup_printf("step %d", lock->step);
    g_autofree char *wait = chapter->wait != NULL ? describe_wait(chapter->wait) : NULL;
    int column = 4 + g_snprintf(NULL, 0, "step %u", trace->steps->len);

    page_put(page, 2, INK_PLAIN, label);
    if (wait != NULL)
        page_say(page, column, 0, INK_PLAIN, "%s %s", owner(lock), wait);
    else if (is_kind(lock, "key"))
        page_say(page, column, 0, INK_PLAIN, "%s writes %s", owner(lock), lock->target);
    else
        page_say(page, column, 0, INK_PLAIN, "%s takes %s on %s", owner(lock), lock->mode,
                 lock->target);
    if (lock->step > 0 && lock->step <= (int) trace->steps->len)
    {
        g_autofree char *sql = page_abridge(
            ((const TraceStep *) trace->steps->pdata[lock->step - 1])->sql, SQL_LENGTH);

        page_say(page, column + 2, 2, INK_FAINT, "%s", sql);
    }
}

static void
write_deadlock(Page *page, const Trace *trace, const GPtrArray *cycle)
{
    g_autoptr(GArray) story = g_array_new(FALSE, FALSE, sizeof(Chapter));
    g_autoptr(GString) arrows = g_string_new(NULL);
    const Lock *victim = ((const Wait *) cycle->pdata[0])->request;

    ptr_array_foreach(const Wait, wait, cycle)
    {
        const Lock *blocker = wait->blockers->len > 0 ? wait->blockers->pdata[0] : NULL;

        if (blocker != NULL && blocker->granted && blocker->step != NONE)
            add_chapter(story, trace, blocker, NULL);
        add_chapter(story, trace, wait->request, wait);
        g_string_append_printf(arrows, "%s -waits-> ", owner(wait->request));
    }
    g_array_sort(story, compare_chapters);
    page_end_line(page);
    page_say(page, 0, 4, INK_WARNING, "Deadlock: %.*s cancelled %s at step %d",
             (int) strcspn(trace->product, " "), trace->product, owner(victim), victim->step);
    for (guint i = 0; i < story->len; i++)
        write_chapter(page, trace, &g_array_index(story, Chapter, i));
    if (cycle->len > 1)
        page_say(page, 2, 2, INK_PLAIN, "%s%s", arrows->str, owner(victim));
}

void
text_deadlocks(Page *page, const Trace *trace, guint after_events)
{
    guint count = 0;

    if (trace->inspection != NULL)
        ptr_array_foreach(const Deadlock, deadlock, trace->inspection->deadlocks)
            if (deadlock->events > after_events && deadlock->cycle->len > 0 &&
                count++ < MAX_DEADLOCKS)
                write_deadlock(page, trace, deadlock->cycle);
    if (count > MAX_DEADLOCKS)
        page_say(page, 0, 0, INK_FAINT, "and %u more; --format json has them all",
                 count - MAX_DEADLOCKS);
}

/* Unwrapped, since indentation is a plan's structure. */
static void
write_lines(Page *page, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line != NULL; line++)
    {
        page_put(page, 2, INK_PLAIN, *line);
        page_end_line(page);
    }
}

gboolean
text_plans(Page *page, const Trace *trace, int step)
{
    gboolean any = FALSE;

    for (guint i = 0; trace->inspection != NULL && i < trace->inspection->plans->len; i++)
    {
        const Plan *plan = trace->inspection->plans->pdata[i];

        if (step != 0 && plan->step != step)
            continue;
        if (!any && step == 0)
            page_end_line(page);
        any = TRUE;
        page_say(page, 0, 0, INK_STRONG, "Plan of %sstep %d",
                 plan->nested ? "a statement within " : "", plan->step);
        write_lines(page, plan->text);
    }
    return any;
}

gboolean
text_protocol(Page *page, const Trace *trace, int step)
{
    gboolean any = FALSE;

    ptr_array_foreach(const TraceStep, traced, trace->steps)
    {
        if (traced->protocol == NULL || (step != 0 && traced->number != step))
            continue;
        if (!any && step == 0)
            page_end_line(page);
        any = TRUE;
        page_say(page, 0, 0, INK_STRONG, "Messages of step %d", traced->number);
        for (guint j = 0; j < traced->protocol->len; j++)
            page_say(page, 2, 4, INK_PLAIN, "%s", (char *) traced->protocol->pdata[j]);
    }
    return any;
}
