/*
 * A database's recording: a pinned segment of dynamic shared memory that holds
 * one log for each process slot.  A log belongs to the slot and not to the
 * backend, so it outlives the backend, and the next one continues it.
 */
#ifndef ISOLATE_LOG_RECORDING_H
#define ISOLATE_LOG_RECORDING_H

#include "access/xlogdefs.h"
#include "datatype/timestamp.h"
#include "port/atomics.h"
#include "storage/spin.h"

#include "log/event.h"

#define MAX_RECORDINGS 64
#define LOG_BUFFER_SIZE 32768
#define MAX_GAPS 16
#define GAP_SIZE 320

/* How far a backend has come through a lock wait, during a search; see search/gate.h. */
typedef enum Pace
{
    PACE_UNPREPARED,
    PACE_FREE,
    PACE_CHECKED,
    PACE_AT_GATE,
    PACE_PAUSED /* at a point inside a step, in a search or not */
} Pace;

#define PACE_SIGNAL SIGUSR2 /* which a backend otherwise ignores */

/*
 * A log is a stream of bytes.  Those before "spilled" are packed in its file; the rest
 * are at the start of its buffer.  Only the slot's backend writes to it.  While
 * an event is being written, "spilled" can be ahead of "written".
 */
typedef struct Log
{
    pg_atomic_uint64 written;
    pg_atomic_uint64 spilled;
    pg_atomic_uint64 in_flight; /* 0, or no later than the event being written */
    Moment last;                /* that it drew */
    Moment reserved;            /* for the end of its transaction, or 0 */
    uint64 file_size;
    uint32 lead; /* the bytes at the start of the buffer that end a spilled event */
    pg_atomic_uint32 pace;
    int stranger; /* the pid that held the slot at the start, without the library */
    uint64 buffer[LOG_BUFFER_SIZE / sizeof(uint64)];
} Log;

/* A search's own clock; see search/clock.c. */
#define MAX_ARRIVALS 1024

typedef struct Arrival
{
    TimestampTz real;
    TimestampTz previous; /* the latest time that had been given out before it */
    TimestampTz time;
} Arrival;

typedef struct Clock
{
    slock_t lock;
    TimestampTz time;
    int narrivals;
    Arrival arrivals[MAX_ARRIVALS]; /* of this run's messages, by real time */
} Clock;

/* What coverage.c noted at the start. */
typedef struct Baseline
{
    int starter; /* its pid */
    TimestampTz time;
    XLogRecPtr wal;
    TransactionId next_xid;
    int64 sessions;
    TimestampTz statistics_reset;

    /* For workers.c: */
    bool has_suspect; /* a worker was there, or a session wrote WAL and then loaded the library */
    uint32 worker_launches;
    XLogRecPtr worker_wal; /* invalid until the two above are set */
} Baseline;

typedef struct Recording
{
    uint64 id; /* unique until the server restarts */
    bool by_session;
    bool searching;
    bool followed;  /* it belongs to a follower; see follow.h */
    bool has_units; /* a transaction has named one */
    uint64 round;   /* changes whenever a search forgets all that went before */
    uint64 max_bytes;
    Baseline baseline;
    char directory[MAXPGPATH];      /* its database's, at the start */
    pg_atomic_uint32 retractions;   /* of tables' definitions; see table_retract() */
    pg_atomic_uint64 new_sessions;  /* that have announced themselves */
    pg_atomic_uint64 spilled_bytes; /* in all the files */
    pg_atomic_uint32 discarded;
    pg_atomic_uint64 end; /* 0, or the first moment that does not count */

    int nlogs;

    /* The next moment.  Every event draws one, so it has a cache line to itself. */
    char before_clock[PG_CACHE_LINE_SIZE];
    pg_atomic_uint64 clock;
    char after_clock[PG_CACHE_LINE_SIZE];

    slock_t gap_lock; /* protects the gaps, which are only ever added to */
    int ngaps;
    char gaps[MAX_GAPS][GAP_SIZE];

    Clock search_clock;

    Log logs[FLEXIBLE_ARRAY_MEMBER];
} Recording;

/* As of the last recording_refresh(); NULL if this database has none. */
extern Recording *recording;
extern Log *own_log; /* this backend's, while there is a recording */

extern void recording_init(void);

/* For recording_refresh() alone. */
extern pg_atomic_uint64 *recording_changes;
extern uint64 recording_changes_seen;
extern void recording_catch_up(void);

/* Catch up with other backends' starts and resets. */
static inline Recording *
recording_refresh(void)
{
    if (unlikely(!recording_changes ||
                 pg_atomic_read_u64(recording_changes) != recording_changes_seen))
        recording_catch_up();
    return recording;
}

/* Replace this database's recording with a new one, which is on. */
extern void recording_create(bool by_session, const Baseline *baseline);
extern void recording_discard(void);

/* While this is held, nobody else creates or discards a recording.  It nests. */
extern void recording_lock(void);
extern void recording_unlock(void);

/* The caller of these two holds that lock. */
extern void recording_discard_of(Oid database);
extern bool recording_has_room(void);

/* Let nothing count from this moment on. */
extern void recording_end_at(Moment moment);

/* End the current recording, with a gap, if it is still on when this backend exits. */
extern void recording_end_with_session(void);

/* Make the verdict incomplete.  The reason is a sentence with no capital or full stop. */
extern void recording_add_gap(const char *format, ...) pg_attribute_printf(1, 2);
extern void recording_forget_gaps(void);
extern int recording_count_gaps(void);

extern void recording_log_path(char path[MAXPGPATH], int log);

/* For each process slot, the pid that last loaded the library there. */
extern int *recording_loaded_pids(void);

static inline bool
recording_is_on(void)
{
    return likely(recording != NULL) && likely(pg_atomic_read_u64(&recording->end) == 0);
}

static inline bool
recording_is_searched(void)
{
    return likely(recording != NULL) && unlikely(recording->searching);
}

#endif
