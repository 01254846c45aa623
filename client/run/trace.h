/*
 * trace.h
 *    All that one run showed.  Every report draws from the trace alone.
 *
 * A trace owns everything in it except the scenario, which must outlive it.
 */
#ifndef ISOLATE_RUN_TRACE_H
#define ISOLATE_RUN_TRACE_H

#include "engine/engine.h"
#include "scenario/bind.h"
#include "status.h"

/* Rows kept of each result and each final table. */
#define TRACE_MAX_ROWS 1000

#define EFFECTS_SEEDED (EFFECT_RANDOM | EFFECT_UUID)

/* A notification that reached a session. */
typedef struct Delivery
{
    guint listener;
    int sender; /* NONE if it was no session */
    char *channel;
    char *payload;
} Delivery;

typedef struct TraceStep
{
    int number;       /* from 1 */
    const Step *step; /* as written */
    char *sql;        /* as sent, but with its variables' names */
    Bound *bound;     /* the same with their values; NULL if it has none */
    char *pauses;     /* the names of the points at which it is to pause, or NULL */
    gboolean sent;
    Point paused;              /* where it stands now, if anywhere */
    gboolean blocked;          /* at some time */
    gboolean raced;            /* it was released with others, and any of them might have won */
    Reply *reply;              /* NULL if it never ended */
    GPtrArray *protocol;       /* its messages, once it has ended; NULL unless asked for */
    GArray *deliveries;        /* Delivery: those that arrived as it ended, or NULL */
    gboolean ends_transaction; /* it left its session outside any transaction */

    /* What its program made of it; see program.h. */
    gboolean skipped; /* its condition was not true */
    gboolean held;    /* it is waiting at its barrier */
    gboolean retried; /* it failed, and its transaction was tried again */
    int attempt;      /* at its transaction, from 1 */
    int repeats;      /* the number of the written step that it repeats, or 0 */
    int undoes;       /* for the ROLLBACK before a retry, the step that failed; else 0 */
    int unit;         /* the number of the first step that was sent in its unit */
    gboolean tied;    /* a variable or a condition ties it to another step; see ties.h */
} TraceStep;

typedef enum EventKind
{
    EVENT_SENT,
    EVENT_WAITS, /* again whenever it comes to wait for others */
    EVENT_PAUSED,
    EVENT_RESUMED,
    EVENT_ENDED
} EventKind;

typedef struct Event
{
    EventKind kind;
    TraceStep *step;
    SessionSet blockers; /* for EVENT_WAITS */
    Point point;         /* for EVENT_PAUSED and EVENT_RESUMED */
} Event;

/* A reason why the run is not ok; or, with STATUS_PASSED, a warning. */
typedef struct Problem
{
    Status status;
    int line; /* in the scenario's source, or 0 */
    char *message;
    const TraceStep *step;      /* whose claim or blocked end it is about, or NULL */
    const Invariant *invariant; /* that it is about, or NULL */
} Problem;

#define AT_THE_END G_MAXINT

/* How an invariant fared.  A step here is its number, 0 for the set-up, or AT_THE_END. */
typedef struct Check
{
    const Invariant *invariant;
    gboolean broken;
    int step;           /* after which it first broke */
    guint events;       /* how many there had been by then */
    GPtrArray *columns; /* the names and values of the row that broke it; or NULL, if none did */
    GPtrArray *row;
    GArray *unchecked; /* int: the steps after which a lock was in its way */
} Check;

typedef struct Inspection Inspection;
typedef struct Transcript Transcript;

/* Where one statement moves its values; see common/protocol.h.  It owns all but the step. */
typedef struct Flow
{
    char *words;
    GPtrArray *parameters; /* Value; may be NULL */
    const TraceStep *step; /* NULL for a condition or an invariant */
} Flow;

typedef struct Trace
{
    const Scenario *scenario;
    gint64 began; /* by the monotonic clock; no report shows it */
    EngineKind engine;
    int server_major;
    const char *product;  /* as in its Scratch; NULL if it never met a server */
    Level forced_level;   /* that overrode the scenario's, or LEVEL_UNSET */
    Unit unit;            /* UNIT_UNSET: each transaction, or those that are tied together */
    gboolean strict;      /* a note fails it */
    GArray *flows;        /* Flow; only in a search */
    guint effects;        /* StepEffect bits: what its set-up, steps and invariants really used */
    GPtrArray *steps;     /* TraceStep, by number */
    GArray *events;       /* Event, in the order in which they happened */
    GPtrArray *tables;    /* Table, as the run left them */
    GPtrArray *checks;    /* Check, for each invariant */
    GPtrArray *rollbacks; /* Step: those that retries added */
    gboolean skipped;     /* the server lacks what the scenario requires, as the error says */
    Recording *recording;
    GPtrArray *serial_order; /* names of an equivalent serial order; empty if none is known */
    gboolean replayed;       /* that order was found by replay, not in the graph */
    gboolean confirmed;      /* replay found that there is no such order */
    GArray *problems;        /* Problem */
    GError *error;           /* why the run was cut short or cannot be judged, or NULL */
    Inspection *inspection;  /* see inspection.h; NULL unless asked for */
    void (*free_inspection)(Inspection *inspection);
    GPtrArray *glances; /* see glances.h; NULL unless asked for */
    char *glance_mark;

    /* For a permutation of a spec; see spec/transcript.h. */
    guint permutation; /* its number, from 1; else 0 */
    Transcript *transcript;
    void (*free_transcript)(Transcript *transcript);
} Trace;

extern Trace *trace_new(const Scenario *scenario, Level forced_level, Unit unit);
extern void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

/* Is lent each judged trace in turn.  A failure ends the operation. */
typedef gboolean (*TraceHandler)(const Trace *trace, gpointer data, GError **error);

/* Gives a step the next number.  It has yet to be run. */
/* Takes the reply's flows.  The last two may be NULL. */
extern void trace_add_flows(Trace *trace, const Reply *reply, const Bound *bound,
                            const TraceStep *step);

extern TraceStep *trace_add_step(Trace *trace, const Step *step);

/* Gives the step's arguments and variables their values. */
extern void trace_bind_step(TraceStep *step, const GPtrArray *variables);

/* Adds a step that rolls back the transaction in which the other failed. */
extern TraceStep *trace_add_rollback(Trace *trace, const TraceStep *failed);

extern Check *trace_add_check(Trace *trace, const Invariant *invariant);

extern void trace_add_problem(Trace *trace, Status status, int line, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Takes over the error, and puts the source and line (unless 0) before it.  The first one stays. */
extern void trace_fail(Trace *trace, int line, GError *error);

extern Status trace_status(const Trace *trace);

/* The strongest level that any transaction used; with none, LEVEL_UNSET. */
extern Level trace_level(const Trace *trace);

/* The first of that kind, or NULL. */
extern const Finding *trace_find_anomaly(const Trace *trace, const AnomalyKind *kind);
extern gboolean trace_has_anomaly(const Trace *trace, const AnomalyKind *kind);
extern gboolean trace_has_race(const Trace *trace);

/* The sessions that have run out of steps inside a transaction. */
extern SessionSet trace_left_open(const Trace *trace);

/* Those for which the step was last seen to wait, if it never ended. */
extern SessionSet trace_last_blockers(const Trace *trace, const TraceStep *step);

/* A new string: the scenario's name or source as given, and which permutation this is, if one. */
extern char *trace_title(const Trace *trace, const char *scenario);

extern const char *trace_session(const Trace *trace, const TraceStep *step);

/* A new array of the names in the set, which it does not own. */
extern GPtrArray *trace_session_names(const Trace *trace, SessionSet sessions);

/* A new string that lists the names: "T1, T2" with ", ". */
extern char *names_join(const GPtrArray *names, const char *separator);

#endif
