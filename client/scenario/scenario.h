/*
 * scenario.h
 *    What a scenario file means, whatever its format: a set-up, the steps of
 *    each session in their written order, and what the author expects of them.
 *
 * A scenario owns everything that it points to, and does not change once read.
 */
#ifndef ISOLATE_SCENARIO_SCENARIO_H
#define ISOLATE_SCENARIO_SCENARIO_H

#include "scenario/point.h"
#include "scenario/value.h"
#include "scenario/vocabulary.h"

#define SCENARIO_MAX_BYTES (16 << 20)
#define SCENARIO_MAX_SESSIONS 32
#define SCENARIO_MAX_STEPS 10000
#define SCENARIO_MAX_RETRIES 100
#define SCENARIO_MAX_INVARIANTS 100
#define SCENARIO_MAX_ALLOWED 8
#define SCENARIO_MAX_VALUES 200 /* a session's variables or settings, or a step's arguments */
#define SCENARIO_MAX_ROWS 1000  /* in a claim */

/* SQL from the file, which goes to the server as one message. */
typedef struct Sql
{
    char *text;
    int line; /* on which it starts */
} Sql;

typedef struct Claims
{
    gboolean blocks;
    gboolean no_wait;
    gboolean ok;      /* it succeeds; and, unless it blocks, without waiting */
    gboolean timeout; /* it fails by lock_timeout, NOWAIT or statement_timeout */
    char sqlstate[6]; /* or an error's number; empty if no particular error is claimed */
    gboolean counts;  /* whether row_count is claimed */
    guint64 row_count;
    GPtrArray *rows;     /* each a GPtrArray of text or NULL; NULL if none are claimed */
    GPtrArray *notified; /* likewise, a channel and a payload each */
} Claims;

/* The errors that a step may meet without having to: "23505 40P01". */
typedef struct Allowed
{
    char sqlstates[SCENARIO_MAX_ALLOWED * (SQLSTATE_LENGTH + 1)];
} Allowed;

/* The step stops at the point, and goes on when the schedule comes to the position. */
typedef struct Pause
{
    Point point;
    guint until;
} Pause;

typedef struct Step
{
    guint session; /* index into Scenario.sessions */
    char *name;    /* its label; may be NULL */
    Sql sql;
    Claims claims;
    Allowed allowed;  /* unlike its claims, true of every order, and so kept in every copy */
    gboolean may_err; /* no error of its is a typo in a file: it was typed in, or is a spec's */

    /* Each of these may be NULL, and the text of the condition too. */
    char *note;
    GPtrArray *arguments; /* Value: named "$1", "$2", ..., or "n" for :n */
    GStrv into;           /* the variables that take the columns of its first row */
    Sql when;             /* it is skipped unless this is true */
    char *barrier;        /* it waits for every session that has a step with this barrier */

    /* Like the order of the steps, these belong to one schedule, and a search ignores them. */
    GArray *pauses; /* Pause, or NULL */
    guint position; /* among the steps and the ends of pauses; it matters only beside a pause */
} Step;

typedef struct Setting
{
    char *name;
    char *value;
    int line;
} Setting;

/* How a session behaves.  What it leaves unsaid is taken from Scenario.common. */
typedef struct Profile
{
    Level level;          /* for transactions that name none */
    int retries;          /* of each transaction, after 40001 or 40P01; or RETRIES_UNSET */
    GPtrArray *settings;  /* Setting */
    GPtrArray *variables; /* Value, as they start */
} Profile;

#define RETRIES_UNSET (-1)

typedef enum InvariantKind
{
    INVARIANT_ALWAYS,
    INVARIANT_NEVER,
    INVARIANT_EVENTUALLY,
    INVARIANT_KINDS
} InvariantKind;

/* "always", "never", "eventually" */
extern const char *const invariant_kind_names[INVARIANT_KINDS];

typedef struct Invariant
{
    InvariantKind kind;
    Sql sql;
    char *name;   /* may be NULL */
    guint broken; /* LEVEL_BIT of each level at which the author expects it to break */
} Invariant;

/* Without these, the scenario is skipped. */
typedef struct Requirements
{
    EngineKind engine; /* this very one; ENGINE_UNSET for any */
    int server_major;  /* or later; 0 for any */
    gboolean superuser;
    gboolean prepared_transactions;
} Requirements;

/* An anomaly that the author expects. */
typedef struct Declaration
{
    const AnomalyKind *kind;
    Level level; /* LEVEL_UNSET: at whichever level the file is written for */
    int line;
} Declaration;

typedef enum MarkerKind
{
    MARKER_WAITS,  /* (*): go on at once, as if the step had blocked */
    MARKER_AFTER,  /* (other): the step is not over while the other is under way */
    MARKER_NOTICES /* (other notices 2): nor until the other's session has sent as many */
} MarkerKind;

typedef struct Marker
{
    MarkerKind kind;
    const Step *other; /* NULL for MARKER_WAITS */
    guint notices;
} Marker;

/* A step's place in a permutation. */
typedef struct Move
{
    const Step *step;
    GArray *markers; /* Marker; NULL if there are none */
} Move;

/* What a .spec file holds beyond the rest.  It owns all but the steps that moves refer to. */
typedef struct Spec
{
    Sql teardown; /* its text is NULL if there is none */

    /* By session, or NULL.  They come before and after the steps, and are not among them. */
    Step *session_setups[SCENARIO_MAX_SESSIONS];
    Step *session_teardowns[SCENARIO_MAX_SESSIONS];

    GPtrArray *permutations; /* each a GArray of Move; with none, every order is meant */
} Spec;

typedef struct Scenario
{
    char *source; /* where it came from, as messages name it */
    char *name;
    EngineKind engine; /* that it names, if any */
    Dialect dialect;   /* in which it was read */
    Level level;       /* for transactions that name none */
    Unit unit;
    gboolean incomplete;       /* its recording is expected to have a gap */
    const AnomalyKind *probes; /* what it tries to provoke; may be NULL */
    GPtrArray *setup;          /* Sql */
    GPtrArray *sessions;       /* names */
    GPtrArray *steps;          /* Step */
    GArray *declarations;      /* Declaration */
    Spec *spec;                /* NULL unless it was read from a .spec file */
    GPtrArray *invariants;     /* Invariant */
    Profile common;            /* its level is unused: see above */
    Profile profiles[SCENARIO_MAX_SESSIONS];
    Requirements requires;
    char *description; /* Markdown; may be NULL */
    GPtrArray *tags;
    GPtrArray *links; /* http or https addresses */

    /* For each serial order of the real application, a SQL condition on the tables that it left. */
    GPtrArray *serial_outcomes;
} Scenario;

/* An empty scenario, named after its source. */
extern Scenario *scenario_new(const char *source);
extern void scenario_free(Scenario *scenario);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scenario, scenario_free)

/* From now on, SQL is read as for this engine, whichever a file names.  No thread may be running.
 */
extern void scenarios_force_engine(EngineKind engine);

/* Also has this thread read SQL in the scenario's dialect. */
extern void scenario_set_engine(Scenario *scenario, EngineKind engine);

extern void scenario_add_setup(Scenario *scenario, const char *sql, int line);

/* A step that is in no scenario yet. */
extern Step *step_new(guint session, const char *sql, int line);
extern void step_free(Step *step);
extern gboolean step_expects_timeout(const Step *step);
extern void step_add_pause(Step *step, Pause pause);

extern gboolean scenario_has_pauses(const Scenario *scenario);
extern void scenario_drop_pauses(Scenario *scenario);

/* Whether the step claims that error, or says that it may meet it. */
extern gboolean step_allows_error(const Step *step, const char *code);

/* Takes a SQLSTATE in capitals.  Fails past the limit. */
extern gboolean allowed_add(Allowed *allowed, const char *sqlstate, GError **error);

/* Finds or adds a session.  Fails past the limit. */
extern gboolean scenario_add_session(Scenario *scenario, const char *name, guint *index,
                                     GError **error);

/* Fails past the limits above.  The caller fills in the rest. */
extern Step *scenario_add_step(Scenario *scenario, const char *session, const char *sql, int line,
                               GError **error);

/* The caller fills in the rest. */
extern Invariant *scenario_add_invariant(Scenario *scenario, InvariantKind kind, const char *sql,
                                         int line);

/* A new string: its name, or else its kind and SQL. */
extern char *invariant_title(const Invariant *invariant);

extern void profile_add_setting(Profile *profile, const char *name, const char *value, int line);
extern const Setting *profile_find_setting(const Profile *profile, const char *name);

/* What holds for a session, whether by its own profile or the common one. */
extern Level scenario_session_level(const Scenario *scenario, guint session);
extern int scenario_session_retries(const Scenario *scenario, guint session);

extern gboolean claims_any(const Claims *claims);
extern void claims_clear(Claims *claims);

/* Puts sessions that have no profiles in natural order, T2 before T10, as reports show them. */
extern void scenario_sort_sessions(Scenario *scenario);

/* Whether its set-up, steps or settings have the name; see token_has_name(). */
extern gboolean scenario_has_name(const Scenario *scenario, const char *name);

/* The line of the given character of the SQL, counted from 1 as the server does. */
extern int sql_line_at(const Sql *sql, int position);

extern Spec *spec_new(void);

/* A new, empty array of Move that owns their markers. */
extern GArray *permutation_new(void);

#endif
