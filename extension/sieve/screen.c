#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "edges/predicate.h"
#include "history/shape.h"
#include "edges/sight.h"
#include "sieve/pin.h"
#include "sieve/screen.h"

#define GENERATION_BYTES ((Size) 1024 * 1024)
#define MAX_PREFETCH 4096
#define FETCHED_LINE 64

typedef struct Commit
{
    struct Commit *earlier;
    struct Commit *later;
    int entry;
    TransactionId xid;
    Size size;
    char writes[FLEXIBLE_ARRAY_MEMBER];
} Commit;

/* A scan's question, unpacked in full only if its pin does not settle the matter. */
typedef struct Filter
{
    Pin pin;
    bool loaded;
    Predicate predicate;
    Bitmapset *columns; /* those that it uses or turns on */
    Bitmapset *steering;
} Filter;

static MemoryContext older;
static MemoryContext newer;
static MemoryContext scratch;
static Commit *first_newer;
static Commit *latest;
static Size newer_bytes;
static int forgotten; /* the entries before this one */

static MemoryContext
create_generation(void)
{
    return GenerationContextCreate(history_memory, "isolate commits", 0, 2 * GENERATION_BYTES,
                                   2 * GENERATION_BYTES);
}

void
screen_reset(void)
{
    older = create_generation();
    newer = create_generation();
    scratch = AllocSetContextCreate(history_memory, "isolate screen", ALLOCSET_DEFAULT_SIZES);
    first_newer = latest = NULL;
    newer_bytes = forgotten = 0;
}

/* The first if there is no previous one; NULL after the last. */
static inline KeptWrite *
next_write(Commit *commit, KeptWrite *previous)
{
    char *next = previous ? (char *) previous + previous->size : commit->writes;

    return next < commit->writes + commit->size ? (KeptWrite *) next : NULL;
}

void
screen_add_commit(const Track *track)
{
    Size size = offsetof(Commit, writes) + track->writes.len;
    Commit *commit = MemoryContextAlloc(newer, size);

    *commit = (Commit){latest, NULL, ledger.count, track->xid, track->writes.len};
    memcpy(commit->writes, track->writes.data, commit->size);
    for (KeptWrite *kept = NULL; (kept = next_write(commit, kept));)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it overlooks the copy */
        kept->table->last_write = commit->entry;
    if (latest)
        latest->later = commit;
    if (!first_newer)
        first_newer = commit;
    latest = commit;
    newer_bytes += size;

    /* Where the next commits go has left the caches since it was last used. */
    for (Size at = 0; at < Min(size, MAX_PREFETCH); at += FETCHED_LINE)
        __builtin_prefetch((char *) commit + 2 * size + at, 1);
}

bool
screen_is_full(void)
{
    return newer_bytes > GENERATION_BYTES;
}

void
screen_forget_older(void)
{
    MemoryContext emptied = older;

    if (first_newer->earlier)
        forgotten = first_newer->earlier->entry + 1;
    first_newer->earlier = NULL;
    first_newer = NULL;
    MemoryContextReset(emptied);
    older = newer;
    newer = emptied;
    newer_bytes = 0;
}

static void
load_filter(Filter *filter, const Question *scan)
{
    const char *cursor = EVENT_TAIL(scan->event);
    Bitmapset *used = tail_take_columns(&cursor);

    filter->steering = tail_take_columns(&cursor);
    filter->predicate = (Predicate){0};
    predicate_load_comparisons(&filter->predicate, (Terms){cursor, scan->event->predicate_size},
                               terms_of_keys(scan->keys));
    filter->columns = bms_add_members(used, filter->predicate.columns);
    filter->loaded = true;
}

static inline bool
same_version(const VersionId *a, const VersionId *b)
{
    return a->xmin == b->xmin && memcmp(&a->tid, &b->tid, sizeof(ItemPointerData)) == 0;
}

static inline bool
replaces(const WriteEvent *write, const VersionId *version)
{
    return write->operation != OPERATION_INSERT && same_version(&write->old, version);
}

/* Did the scan follow a row past this write, or skip that row? */
static bool
passed_over(const Question *scan, const WriteEvent *write)
{
    for (Passage *passage = scan->passages; passage; passage = passage->next)
        if (replaces(write, &passage->at) && !same_version(&passage->at, &passage->seen))
        {
            passage->at = write->new;
            return true;
        }
    return false;
}

/*
 * probe.c judges all that a transaction did to a row as one write, and this each
 * step of it.  If the whole matters, one of the steps does.
 */
static bool
matters_to_scan(const Question *scan, Filter *filter, KeptWrite *kept)
{
    const WriteEvent *write = (const WriteEvent *) (kept + 1);
    Image before;
    Image after;
    bool steered = scan->look->passed && filter->pin.has_steering;
    bool is_excused = passed_over(scan, write) || pin_excludes(&filter->pin, kept);

    if (is_excused && !steered)
        return false;
    if (!filter->loaded)
        load_filter(filter, scan);
    write_images(write, kept->shape, &before, &after);

    bool stays = image_exists(&before) && image_exists(&after);

    if (steered && stays && images_differ_in(&before, &after, filter->steering))
        return true;
    if (is_excused || (predicate_matches(&filter->predicate, &before) == TRUTH_NO &&
                       predicate_matches(&filter->predicate, &after) == TRUTH_NO))
        return false;
    return !stays || scan->bounded || filter->predicate.skips_expressions ||
           images_differ_in(&before, &after, filter->columns);
}

static bool
matters(const Question *question, Filter *filter, KeptWrite *kept)
{
    if (!kept->shape || question->kind == QUESTION_TABLE)
        return true;
    if (question->kind == QUESTION_SCAN)
        return matters_to_scan(question, filter, kept);
    return replaces((const WriteEvent *) (kept + 1), &question->version);
}

static bool
is_seen(const Question *question, const Commit *commit)
{
    const View *view = question->look ? question->look->view : NULL;

    return view && commit->entry < view->taken &&
           snapshot_has_xid(view->xmax, view->xip, view->nxip, commit->xid);
}

/* The first entry before "limit" that may matter to the question, or else the limit. */
static int
screen_question(const Question *question, int limit)
{
    Commit *commit = latest;

    if (question->table->last_write < question->unscreened || question->unscreened >= limit)
        return limit;
    if (question->unscreened < forgotten)
        return question->unscreened;

    Filter filter;

    filter.loaded = false;
    filter.pin =
        question->kind == QUESTION_SCAN ? pin_of(question->event) : (Pin){.has_steering = false};
    while (commit->earlier && commit->earlier->entry >= question->unscreened)
        commit = commit->earlier;
    for (; commit && commit->entry < limit; commit = commit->later)
        for (KeptWrite *kept = NULL; (kept = next_write(commit, kept));)
            if (kept->table == question->table && matters(question, &filter, kept) &&
                !is_seen(question, commit))
                return commit->entry;
    return limit;
}

void
screen_track(Track *track)
{
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    Entry *entry = &track->entry;

    if (track->full)
        entry->low = Min(entry->low, entry->unseen);
    for (Question *question = track->questions; question; question = question->next)
    {
        CHECK_FOR_INTERRUPTS();
        entry->low = screen_question(question, entry->low);
        question->unscreened = ledger.count;
    }
    MemoryContextSwitchTo(caller);
    MemoryContextReset(scratch);
}

/* Only if it must be: one that waits for a row has yet to say that it followed that row. */
void
screen_before_forgetting(Track *track)
{
    if (track->entry.unseen < first_newer->entry)
        screen_track(track);
}
