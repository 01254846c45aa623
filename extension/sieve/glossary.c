#include "postgres.h"

#include "history/ingest.h"
#include "history/shape.h"
#include "log/recording.h"
#include "sieve/glossary.h"

#define MAX_CACHED_BYTES ((Size) 16 * 1024 * 1024)
#define RECENT_TABLES 64

/* A workload that connects for each request has as many as statements, so they stay in the log. */
typedef struct Text
{
    uint64 offset;
    uint32 size;
    uint16 number;
    const Event *cached;
} Text;

static MemoryContext memory;
static Map tables;
static Vector *texts; /* for each log, by offset */
static Size cached_bytes;

static struct
{
    Oid oid;
    SievedTable *table;
} recent[RECENT_TABLES];

void
glossary_reset(void)
{
    memory = history_memory;
    tables = (Map){0};
    texts = MemoryContextAllocZero(memory, recording->nlogs * sizeof(Vector));
    cached_bytes = 0;
    memset(recent, 0, sizeof(recent));
}

SievedTable *
glossary_table(Oid table)
{
    Size slot = table % RECENT_TABLES;

    if (unlikely(recent[slot].oid != table || !recent[slot].table))
    {
        recent[slot].oid = table;
        recent[slot].table = map_get(&tables, table, 0);
    }
    return recent[slot].table;
}

void
glossary_add_table(const TableEvent *event)
{
    TableEvent *copy = memcpy(palloc(event->event.size), event, event->event.size);
    void **slot = map_slot(&tables, event->table, 0);

    if (shape_ingest(copy)->event != copy)
    {
        pfree(copy);
        return;
    }
    if (!*slot)
    {
        *slot = keep(SievedTable);
        *(SievedTable *) *slot =
            (SievedTable){map_get(&history->tables, event->table, 0), .last_write = -1};
    }
    vector_push(&((SievedTable *) *slot)->definitions, copy);
}

void
glossary_add_text(const TextEvent *event, Place place)
{
    Text *text = keep(Text);

    *text = (Text){place.offset, event->event.size, event->number};
    vector_push(&texts[place.log], text);
}

static bool
is_before(const void *text, const void *place)
{
    return ((const Text *) text)->offset < ((const Place *) place)->offset;
}

static void
introduce_text(uint16 number, Place place)
{
    Text *const *all = (Text **) texts[place.log].items;
    int latest = vector_count_leading(&texts[place.log], is_before, &place) - 1;

    /* The latest text is of the same backend, whose numbers count up. */
    Text *text = all[latest - (all[latest]->number - number)];
    const Event *event = text->cached;

    if (!event)
    {
        bool caches = cached_bytes < MAX_CACHED_BYTES;
        char *copy = MemoryContextAlloc(caches ? memory : history_memory, text->size);

        log_copy(place.log, copy, text->offset, text->offset + text->size);
        event = (const Event *) copy;
        text->cached = caches ? event : NULL;
        cached_bytes += text->size;
    }
    ingest_event(event, place.log);
}

static void
introduce_table(Oid table, Moment moment)
{
    const SievedTable *known = glossary_table(table);

    if (!known || (known->definitions.count == 1 && map_get(&history->tables, table, 0)))
        return;

    const TableEvent *const *definitions = (const TableEvent **) known->definitions.items;
    int last = known->definitions.count - 1;

    while (last > 0 && definitions[last]->event.moment > moment)
        last--;
    shape_ingest(definitions[last]);
}

void
glossary_introduce(const Event *event, Place place)
{
    switch (event->type)
    {
        case EVENT_STATEMENT:
            if (((const StatementEvent *) event)->text)
                introduce_text(((const StatementEvent *) event)->text, place);
            break;
        case EVENT_READ:
            introduce_table(((const ReadEvent *) event)->table, event->moment);
            break;
        case EVENT_WRITE:
            introduce_table(((const WriteEvent *) event)->table, event->moment);
            break;
        case EVENT_SIGHTING:
            introduce_table(((const SightingEvent *) event)->table, event->moment);
            break;
        case EVENT_ROW_LOCK:
            introduce_table(((const RowLockEvent *) event)->table, event->moment);
            break;
        default:
            break;
    }
}
