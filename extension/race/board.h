/*
 * What the backends of a database share while "isolate race" runs there.
 *
 * One backend, the conductor, serves the client.  It names the side whose request may
 * run, and any statement that begins then is that request's.  Each backend shows its
 * state in a slot, and adds an entry for each message that it has served.
 *
 * The conductor has a lease, which it renews with every call.  Once that has run out
 * nothing is held, and soon afterwards no more statements are taken for a request's.
 */
#ifndef ISOLATE_RACE_BOARD_H
#define ISOLATE_RACE_BOARD_H

#include "datatype/timestamp.h"
#include "port/atomics.h"
#include "storage/spin.h"

#include "common/race.h"

#define MAX_PASSED 256
#define MAX_WORKERS 256
#define MAX_FOREIGN_TABLES 64
#define MAX_SEQUENCES 8192
#define MAX_ENTRY_TABLES 32
#define ENTRY_BYTES (4 * 1024 * 1024)

typedef enum SlotState
{
    SLOT_IDLE,
    SLOT_RUNNING,
    SLOT_PAUSED, /* inside a message */
    SLOT_HELD    /* at its end, before the reply is whole */
} SlotState;

/* The conductor ends a pause or a hold, and sets "waited".  The backend writes the rest. */
typedef struct Slot
{
    pg_atomic_uint32 state;
    volatile int pid;
    volatile int side;        /* of its latest message */
    volatile bool has_writes; /* of a request's, that are not yet committed */
    volatile bool waited;
} Slot;

typedef struct TableSet
{
    int count; /* more than fit, if it has overflowed */
    Oid tables[MAX_ENTRY_TABLES];
} TableSet;

typedef struct Entry
{
    uint32 size;
    int32 number; /* in the order of beginning */
    int side;
    int pid;
    int first_turn;
    int last_turn;
    uint32 flags;  /* EntryFlag */
    uint64 shape;  /* of its text without values, its role and its application */
    uint64 client; /* see race/client.h */
    char sqlstate[6];
    TableSet read;
    TableSet written;
    char texts[FLEXIBLE_ARRAY_MEMBER]; /* its SQL and its parameters, each with a NUL */
} Entry;

/* Where a sequence stood before the raced requests drew from it. */
typedef struct Mark
{
    Oid sequence;
    bool is_called;
    bool is_cached;
    bool drawn;
    volatile bool is_shared; /* with another session; any backend may set it */
    int64 last;
    int64 increment;
    int64 most;
    int64 first;    /* that the present run could draw */
    int64 furthest; /* from which it has been put back */
} Mark;

typedef struct Board
{
    Oid log;       /* the table of race/undo.h */
    int conductor; /* the number of its PGPROC */
    int conductor_pid;
    volatile int mover; /* a side, or NO_SIDE */
    volatile int turn;
    volatile uint32 mode; /* TurnMode bits */
    pg_atomic_uint64 lease;
    pg_atomic_uint64 last_activity;
    pg_atomic_uint32 changes; /* advances before each change of a slot */
    pg_atomic_uint32 numbers;
    pg_atomic_uint32 steps;
    pg_atomic_uint64 last_shape;
    volatile uint64 first_clients[ALL_SIDES]; /* see race/client.h */
    volatile bool awaits_first[ALL_SIDES];

    /* Only the conductor writes these. */
    volatile int command_groups[ALL_SIDES]; /* of the latest commands */
    volatile uint64 probed_shape; /* a poller's, whose transactions are held at their ends */
    volatile TimestampTz probe_end;
    volatile TimestampTz marked_at;
    volatile int nmarks;
    Mark marks[MAX_SEQUENCES];

    slock_t lock; /* protects the rest, but for the slots */
    int npassed;
    uint64 passed[MAX_PASSED];       /* shapes that are no request's */
    uint64 nworkers;                 /* so far; a new one takes the oldest's place */
    uint64 workers[MAX_WORKERS];     /* see race/client.h */
    int nforeign;                    /* more than fit, if it has overflowed */
    Oid foreign[MAX_FOREIGN_TABLES]; /* in which rows may be gone that no log has */
    bool overflowed;
    Size used;
    uint64 entries[ENTRY_BYTES / sizeof(uint64)];

    Slot slots[FLEXIBLE_ARRAY_MEMBER];
} Board;

/* As of the last board_refresh(); NULL if this database has none. */
extern Board *board;

/* For board_refresh() alone. */
extern pg_atomic_uint32 *board_version;
extern uint32 board_version_seen;
extern void board_catch_up(void);

static inline Board *
board_refresh(void)
{
    if (unlikely(!board_version || pg_atomic_read_u32(board_version) != board_version_seen))
        board_catch_up();
    return board;
}

/* The caller becomes the conductor. */
extern void board_create(Oid log);
extern void board_discard(void);

/* Refuses all but a superuser.  Returns whether there is a board, which a restart would end. */
extern bool board_enter(void);
extern bool board_was_entered; /* so this backend is isolate's own */

/* Refuses all but the conductor, and renews its lease. */
extern void board_conduct(void);

extern bool board_lease_has_run_out(void);

/* Has the lease run out, and have the requests that were under way had time to end? */
extern bool board_is_abandoned(void);

extern void board_set_state(Slot *slot, SlotState state);
extern bool board_passes(uint64 shape);
extern void board_add_entry(Entry *entry, const char *sql, const char *parameters);
extern void board_note_foreign_change(Oid table);
extern bool board_has_foreign_change(Oid table); /* in it or in one of its partitions */

#endif
