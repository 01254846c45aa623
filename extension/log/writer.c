/*
 * A log has one writer, so it needs no lock.  Two orderings make it safe to
 * read meanwhile:
 *
 * - "in_flight" is set before a moment is drawn and cleared after the event is
 *   published, so a reader can tell when it has every event before a moment.
 * - "spilled" advances before the buffer is reused, so a reader that finds it
 *   unchanged after copying from the buffer has copied the right bytes.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "hot.h"
#include "log/recording.h"
#include "log/spill.h"
#include "log/writer.h"

StringInfoData log_scratch;
const StringInfoData log_no_tail = {""};

static Moment
draw_moment(Log *log)
{
    pg_atomic_write_u64(&log->in_flight, log->last + 1);
    return log->last = pg_atomic_fetch_add_u64(&recording->clock, 1);
}

static void
publish(Log *log, uint64 end)
{
    Assert(end > pg_atomic_read_u64(&log->written));
    pg_write_barrier();
    pg_atomic_write_u64(&log->written, end);
}

static void
land(Log *log)
{
    pg_write_barrier();
    pg_atomic_write_u64(&log->in_flight, 0);
    log->reserved = 0;
}

/* Append bytes that may reach past the end of the buffer, and advance *position. */
static bool
append_across(Log *log, uint64 *position, const void *data, Size size)
{
    for (Size done = 0; done < size;)
    {
        Size used = *position - pg_atomic_read_u64(&log->spilled);
        Size part = Min(size - done, LOG_BUFFER_SIZE - used);

        if (part == 0)
        {
            if (!spill_buffer())
                return false;
            log->lead = LOG_BUFFER_SIZE; /* until the event's end is known */
        }
        memcpy((char *) log->buffer + used, (const char *) data + done, part);
        done += part;
        *position += part;
    }
    return true;
}

static UNUSUAL void
write_across(Log *log, const Event *event, Size size, const StringInfoData *tail)
{
    uint64 end = pg_atomic_read_u64(&log->written);

    if (append_across(log, &end, event, size) && append_across(log, &end, tail->data, tail->len))
    {
        log->lead = (uint32) (end - pg_atomic_read_u64(&log->spilled));
        publish(log, end);
    }
    else
        recording_end_at(event->moment); /* what is logged after a hole could give a wrong edge */
}

USUAL void
log_write_event(Event *event, const StringInfoData *tail)
{
    Log *log = own_log;
    Size size = event->size;

    Assert(size >= sizeof(Event) && size == MAXALIGN(size) && tail->len == MAXALIGN(tail->len));
    if (unlikely(!recording))
        return;
    if (unlikely(log->reserved) && (event->type == EVENT_END || event->type == EVENT_END_PREPARED))
        event->moment = log->reserved;
    else if (recording_is_on())
        event->moment = draw_moment(log);
    else
    {
        land(log);
        return;
    }
    event->size += tail->len;

    uint64 end = pg_atomic_read_u64(&log->written);
    uint64 used = end - pg_atomic_read_u64(&log->spilled);

    Assert(used <= LOG_BUFFER_SIZE);
    if (likely(used + event->size <= LOG_BUFFER_SIZE))
    {
        memcpy((char *) log->buffer + used, event, size);
        memcpy((char *) log->buffer + used + size, tail->data, tail->len);
        publish(log, end + event->size);
    }
    else
        write_across(log, event, size, tail);
    land(log);
}

void
log_reserve_end(void)
{
    if (recording_is_on())
        own_log->reserved = draw_moment(own_log);
}

void
log_cancel_reservation(void)
{
    if (recording && own_log->reserved)
        land(own_log);
}

UNUSUAL void
log_renew_scratch(void)
{
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

    if (log_scratch.data)
        pfree(log_scratch.data);
    log_scratch = (StringInfoData){0};
    initStringInfo(&log_scratch);
    MemoryContextSwitchTo(caller);
}

UNUSUAL void
log_give_up(const char *reason)
{
    if (!recording_is_on())
        return;
    recording_add_gap("%s", reason);
    recording_end_at(pg_atomic_read_u64(&recording->clock));
}
