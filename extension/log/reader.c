/*
 * Each log is in order of moment, so the stream is their merge.  An event can be
 * published after a later one of another log, so the merge stops at a horizon:
 * a moment before which every event has been published.  Nothing that is fetched
 * afterwards can then precede what has been returned.
 *
 * See writer.c for why a log can be read without a lock.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "log/reader.h"
#include "log/recording.h"
#include "log/spill.h"

#define POLL_MICROSECONDS 200
#define MAX_POLLS 10000

#define BUFFER_SIZE 65536

typedef struct Stream
{
    uint64 offset;  /* of its next event */
    uint64 fetched; /* the end of those that may be returned */
    char *buffer;
    Size capacity;
    const char *next; /* what the buffer holds from "offset" on */
    const char *end;
} Stream;

/* A stream that has an event before the horizon, and the moment of that event. */
typedef struct Turn
{
    Moment moment;
    Stream *stream;
} Turn;

struct LogReader
{
    MemoryContext memory;
    Moment horizon;  /* every event before it has been fetched */
    Stream *current; /* that holds the event last returned */

    /*
     * A heap of the other streams.  Busy sessions take turns every few events,
     * which is too often for binaryheap's calls through a pointer.
     */
    Turn *turns;
    int nturns;

    Stream streams[FLEXIBLE_ARRAY_MEMBER];
};

LogReader *
log_reader_create(const LogReader *predecessor)
{
    LogReader *reader = palloc0(offsetof(LogReader, streams) + recording->nlogs * sizeof(Stream));

    reader->memory = CurrentMemoryContext;
    reader->turns = palloc(recording->nlogs * sizeof(Turn));
    for (int i = 0; predecessor && i < recording->nlogs; i++)
        reader->streams[i].offset = reader->streams[i].fetched = predecessor->streams[i].fetched;
    return reader;
}

uint64
log_total_bytes(void)
{
    uint64 total = 0;

    for (int i = 0; recording && i < recording->nlogs; i++)
        total += pg_atomic_read_u64(&recording->logs[i].written);
    return total;
}

void
log_copy(int number, char *out, uint64 from, uint64 to)
{
    Log *log = &recording->logs[number];

    Assert(to <= pg_atomic_read_u64(&log->written));
    while (from < to)
    {
        uint64 spilled = pg_atomic_read_u64(&log->spilled);

        pg_read_barrier();
        if (from < spilled)
        {
            uint64 stop = Min(spilled, to);

            spill_read(number, out, from, stop);
            out += stop - from;
            from = stop;
            continue;
        }
        memcpy(out, (char *) log->buffer + (from - spilled), to - from);
        pg_read_barrier();
        if (pg_atomic_read_u64(&log->spilled) == spilled)
            return;
    }
}

/* Fill the buffer from the next event on, with at least that many bytes. */
static void
refill(LogReader *reader, Stream *stream, Size wanted)
{
    Size size = Min(Max(wanted, BUFFER_SIZE), stream->fetched - stream->offset);

    Assert(size >= wanted); /* events are published whole */
    if (size > stream->capacity || stream->capacity > Max(size, BUFFER_SIZE))
    {
        if (stream->buffer)
            pfree(stream->buffer);
        stream->buffer = MemoryContextAllocHuge(reader->memory, size);
        stream->capacity = size;
    }
    log_copy((int) (stream - reader->streams), stream->buffer, stream->offset,
             stream->offset + size);
    stream->next = stream->buffer;
    stream->end = stream->buffer + size;
}

static inline Turn
turn_of(Stream *stream)
{
    return (Turn){((const Event *) stream->next)->moment, stream};
}

/* Bring the stream's next event into its buffer.  Returns false if it has none to return. */
static inline bool
load_next(LogReader *reader, Stream *stream)
{
    if (stream->offset == stream->fetched)
        return false;
    if (unlikely((Size) (stream->end - stream->next) < sizeof(Event)))
        refill(reader, stream, sizeof(Event));
    if (unlikely(stream->end - stream->next < ((const Event *) stream->next)->size))
        refill(reader, stream, ((const Event *) stream->next)->size);
    return turn_of(stream).moment < reader->horizon;
}

static void
add_turn(LogReader *reader, Turn turn)
{
    int at = reader->nturns++;

    for (; at > 0 && reader->turns[(at - 1) / 2].moment > turn.moment; at = (at - 1) / 2)
        reader->turns[at] = reader->turns[(at - 1) / 2];
    reader->turns[at] = turn;
}

/* Returns the stream whose turn was first. */
static inline Stream *
replace_first_turn(LogReader *reader, Turn turn)
{
    Turn *turns = reader->turns;
    Stream *first = turns[0].stream;
    int at = 0;

    for (int child = 1; child < reader->nturns; at = child, child = 2 * at + 1)
    {
        if (child + 1 < reader->nturns)
            child += turns[child + 1].moment < turns[child].moment;
        if (turn.moment < turns[child].moment)
            break;
        turns[at] = turns[child];
    }
    turns[at] = turn;
    return first;
}

/* The latest moment, up to the wanted one, before which no event is in flight. */
static Moment
await_horizon(Moment wanted)
{
    Moment horizon = wanted;
    int polls = 0;

    pg_memory_barrier();
    for (int i = 0; i < recording->nlogs; i++)
    {
        Moment in_flight;

        while ((in_flight = pg_atomic_read_u64(&recording->logs[i].in_flight)) != 0 &&
               in_flight < horizon)
        {
            if (polls++ >= MAX_POLLS)
                horizon = in_flight;
            else
                pg_usleep(POLL_MICROSECONDS);
            CHECK_FOR_INTERRUPTS();
        }
    }
    pg_memory_barrier();
    return horizon;
}

bool
log_reader_fetch(LogReader *reader)
{
    Moment wanted = pg_atomic_read_u64(&recording->clock);

    Assert(reader->nturns == 0 && !reader->current); /* or a stream would get two turns */
    if (wanted == reader->horizon)
        return true;

    Moment horizon = await_horizon(wanted);

    /* Read last: a failed write moves the end back before it stops being in flight. */
    Moment end = pg_atomic_read_u64(&recording->end);

    if (end != 0)
        wanted = Min(wanted, end);
    reader->horizon = Max(reader->horizon, Min(horizon, wanted));
    for (int i = 0; i < recording->nlogs; i++)
    {
        Stream *stream = &reader->streams[i];

        stream->fetched = pg_atomic_read_u64(&recording->logs[i].written);
        if (load_next(reader, stream))
            add_turn(reader, turn_of(stream));
    }
    return reader->horizon >= wanted;
}

const Event *
log_reader_next(LogReader *reader, Place *place)
{
    Stream *stream = reader->current;

    if (!stream || !load_next(reader, stream))
        stream =
            reader->nturns > 0 ? replace_first_turn(reader, reader->turns[--reader->nturns]) : NULL;
    else if (reader->nturns > 0 && reader->turns[0].moment < turn_of(stream).moment)
        stream = replace_first_turn(reader, turn_of(stream));
    reader->current = stream;
    if (!stream)
        return NULL;

    const Event *event = (const Event *) stream->next;

    Assert(event->moment < reader->horizon);
    *place = (Place){(int) (stream - reader->streams), stream->offset};
    stream->next += event->size;
    stream->offset += event->size;
    return event;
}
