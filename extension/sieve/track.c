#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

#include "history/shape.h"
#include "sieve/track.h"

#define MAX_QUESTION_BYTES ((Size) 4 * 1024 * 1024)
#define MAX_WRITE_BYTES ((Size) 4 * 1024 * 1024)
#define USUAL_WRITE_BYTES 65536

/* Each missed write is compared with each passage. */
#define MAX_PASSAGES 64

Track *
track_create(void)
{
    Track *track = MemoryContextAllocZero(history_memory, sizeof(Track));

    track->arena.memory =
        AllocSetContextCreate(history_memory, "isolate track", ALLOCSET_DEFAULT_SIZES);
    initStringInfo(&track->writes);
    return track;
}

void
track_free(Track *track)
{
    MemoryContextDelete(track->arena.memory);
    pfree(track->writes.data);
    pfree(track);
}

void
track_begin(Track *track, Place place)
{
    MemoryContextReset(track->arena.memory);
    if (track->writes.maxlen > USUAL_WRITE_BYTES)
    {
        pfree(track->writes.data);
        initStringInfo(&track->writes);
    }
    *track = (Track){.arena = {track->arena.memory},
                     .entry = {.extent = {place.log, place.offset},
                               .unseen = ledger.count,
                               .rechecked = NO_ENTRY,
                               .low = NO_ENTRY,
                               .high_in = -1},
                     .open = true,
                     .began = ledger.count,
                     .writes = {track->writes.data, .maxlen = track->writes.maxlen}};
}

/* NULL if the track is full. */
static inline void *
allocate(Track *track, Size size)
{
    track->question_bytes += size;
    track->full |= track->question_bytes > MAX_QUESTION_BYTES;
    return track->full ? NULL : arena_take(&track->arena, size);
}

/* Under one xmax, the transactions in progress only become fewer. */
static const View *
view_of(Track *track, const StatementEvent *event)
{
    const TransactionId *xip = (const TransactionId *) EVENT_TAIL(event);

    if (track->view && (!TransactionIdIsValid(event->xmin) ||
                        (track->view->xmax == event->xmax && track->view->nxip == event->nxip)))
        return track->view;

    int unseen = TransactionIdIsValid(event->xmin)
                     ? ledger_first_unseen(event->xmax, xip, event->nxip)
                     : track->began;
    View *view = allocate(track, offsetof(View, xip) + event->nxip * sizeof(TransactionId));

    track->entry.unseen = Min(track->entry.unseen, unseen);
    if (!view)
        return NULL;
    *view = (View){unseen, ledger.count, event->xmax, event->nxip};
    memcpy(view->xip, xip, event->nxip * sizeof(TransactionId));
    return track->view = view;
}

Look *
track_add_statement(Track *track, const StatementEvent *event)
{
    const View *view = view_of(track, event);
    Look *look = allocate(track, sizeof(Look));

    track->entry.serializable = event->isolation == XACT_SERIALIZABLE;
    track->shown |= event->step > 0 || event->opens_block;
    if (look)
        *look = (Look){view};
    return look;
}

static Question *
ask(Track *track, QuestionKind kind, SievedTable *table, const Look *look, Size extra)
{
    Question *question = allocate(track, sizeof(Question) + extra);

    if (!question)
        return NULL;
    *question = (Question){kind, look ? look->view->unseen : track->entry.unseen, table, look,
                           track->questions};
    return track->questions = question;
}

Question *
track_add_read(Track *track, Look *look, const ReadEvent *event)
{
    Question *scan =
        ask(track, QUESTION_SCAN, glossary_table(event->table), look, event->event.size);

    if (!scan)
        return NULL;
    scan->event = memcpy(scan + 1, event, event->event.size);
    scan->next_scan = look->scans;
    track->entry.high_in = Max(track->entry.high_in, look->view->taken - 1);
    return look->scans = scan;
}

/* The scan turns on more columns than was known, so any screening while it ran was too lenient. */
static void
reconsider(Track *track, const Question *scan)
{
    if (scan->unscreened != scan->look->view->unseen)
        ask(track, QUESTION_TABLE, scan->table, scan->look, 0);
}

void
track_bound_scan(Track *track, Question *scan)
{
    if (!scan->bounded)
        reconsider(track, scan);
    scan->bounded = true;
}

/* New keys may admit a row that the old ones did not.  The first can only narrow a scan. */
void
track_add_keys(Track *track, const Look *look, const KeysEvent *event)
{
    KeysEvent *copy = allocate(track, event->event.size);

    if (!copy)
        return;
    memcpy(copy, event, event->event.size);
    for (Question *scan = look->scans; scan; scan = scan->next_scan)
        if (scan->event->node == event->node)
        {
            if (scan->keys)
                reconsider(track, scan);
            scan->keys = copy;
        }
}

/* The scan that handed the row up to its locker; NULL if that could be one of several. */
static Question *
scan_beneath(const Look *look, const SightingEvent *event)
{
    Question *found = NULL;

    for (Question *scan = look->scans; scan; scan = scan->next_scan)
        if (scan->event->locker == event->locker && scan->event->table == event->table)
        {
            if (found)
                return NULL;
            found = scan;
        }
    return found;
}

static bool
read_has_steering(const ReadEvent *event)
{
    const char *cursor = EVENT_TAIL(event);

    tail_skip_columns(&cursor);
    return tail_skip_columns(&cursor) > 0;
}

static void
add_passage(Track *track, Look *look, const SightingEvent *event)
{
    Question *beneath = event->locker >= 0 ? scan_beneath(look, event) : NULL;
    Passage *passage =
        beneath && beneath->npassages < MAX_PASSAGES ? allocate(track, sizeof(Passage)) : NULL;

    for (const Question *scan = look->scans; scan && !look->passed; scan = scan->next_scan)
        if (scan->unscreened != look->view->unseen && read_has_steering(scan->event))
            reconsider(track, scan);
    look->passed = true;
    if (!passage)
        return;
    *passage = (Passage){event->found, event->seen, beneath->passages};
    if (event->kind == SIGHTING_SKIPPED)
        passage->seen.xmin = InvalidTransactionId;
    beneath->passages = passage;
    beneath->npassages++;
}

void
track_add_sighting(Track *track, Look *look, const SightingEvent *event)
{
    Entry *entry = &track->entry;

    if (!TransactionIdIsValid(event->found.xmin))
        return;
    entry->rechecked = Min(entry->rechecked, look ? look->view->unseen : entry->unseen);
    if (!look)
        return;
    if (event->kind != SIGHTING_MET)
    {
        add_passage(track, look, event);
        return;
    }

    /* A key check can meet a version that is then rolled back, and what lies beneath is unknown. */
    bool settled = ledger_knows_commit(event->seen.xmin) ||
                   (TransactionIdIsValid(track->xid) && event->seen.xmin == track->xid);
    Question *question =
        ask(track, settled ? QUESTION_ROW : QUESTION_TABLE, glossary_table(event->table), look, 0);

    if (question)
        question->version = event->seen;
}

void
write_images(const WriteEvent *event, Shape *shape, Image *before, Image *after)
{
    const char *cursor = EVENT_TAIL(event);

    *before = event->operation == OPERATION_INSERT ? (Image){0}
                                                   : image_take(&cursor, shape, event->before_size);
    *after = event->operation == OPERATION_DELETE ? (Image){0}
                                                  : image_take(&cursor, shape, event->after_size);
}

/* A key that it took and now gives up was read as free, and others can take it; see reads.c. */
static bool
gives_up_own_key(const Track *track, const WriteEvent *event, Shape *shape)
{
    Image before;
    Image after;

    if (event->operation == OPERATION_TRUNCATE)
        return true;
    if (event->operation == OPERATION_INSERT ||
        !(event->old.xmin == track->xid ||
          (track->has_subtransactions && TransactionIdFollows(event->old.xmin, track->xid))))
        return false;
    write_images(event, shape, &before, &after);
    return images_differ_in_key(&before, &after);
}

/* One record stands for all the writes to a table that are not kept. */
static bool
is_first_unkept(Track *track, SievedTable *table)
{
    MemoryContext caller = MemoryContextSwitchTo(track->arena.memory);
    int before = list_length(track->unkept_tables);

    track->unkept_tables = list_append_unique_ptr(track->unkept_tables, table);
    MemoryContextSwitchTo(caller);
    return list_length(track->unkept_tables) > before;
}

void
track_add_write(Track *track, const WriteEvent *event)
{
    SievedTable *table = glossary_table(event->table);
    bool fits = (Size) track->writes.len + event->event.size < MAX_WRITE_BYTES &&
                event->operation != OPERATION_TRUNCATE;
    Size size = sizeof(KeptWrite) + (fits ? event->event.size : 0);

    if (TransactionIdIsValid(event->top_xid))
        track->xid = event->top_xid;
    track->frozen |= event->frozen;
    track->doubts = track->doubts || gives_up_own_key(track, event, table->table->shape);
    track->has_subtransactions |=
        TransactionIdIsValid(event->new.xmin) && event->new.xmin != track->xid;
    if (!fits && !is_first_unkept(track, table))
        return;

    KeptWrite *kept = tail_reserve(&track->writes, size);

    *kept = (KeptWrite){size, table, fits ? table->table->shape : NULL};
    memcpy(kept + 1, event, size - sizeof(KeptWrite));
}

void
track_add_doubts(Track *track)
{
    const SievedTable *previous = NULL;

    for (int at = 0; track->doubts && at < track->writes.len;)
    {
        const KeptWrite *kept = (const KeptWrite *) (track->writes.data + at);

        if (kept->table != previous)
            ask(track, QUESTION_TABLE, kept->table, NULL, 0);
        previous = kept->table;
        at += (int) kept->size;
    }
}
