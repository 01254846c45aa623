/*
 * engine.h
 *    All that the client asks of a database system.  Each engine has a folder here,
 *    which alone holds its client library and its own SQL.
 *
 * An engine works in a scratch database, where scenarios run one after another.  They
 * log in as its unprivileged owner, and a privileged connection, the observer, watches.
 * Replies come in one vocabulary, PostgreSQL's: its command tags, its type oids, and
 * "t" and "f".  The caller owns whatever is returned.
 */
#ifndef ISOLATE_ENGINE_ENGINE_H
#define ISOLATE_ENGINE_ENGINE_H

#include <jansson.h>

#include "engine/connection.h"
#include "engine/recording.h"
#include "scenario/scenario.h"

typedef struct Engine Engine;

typedef struct ServerOptions
{
    EngineKind engine;     /* of a private server; the name of the user's tells its own */
    const char *mysqld;    /* a private MySQL's or MariaDB's program, or NULL for the default */
    const char *dbname;    /* the user's server, or NULL for a private cluster */
    const char *pg_config; /* the private cluster's PostgreSQL, or NULL for the default */
    char **extensions;     /* to create before each scenario, as a superuser; may be NULL */
    gboolean superuser;    /* whether the owner is one */
    gboolean stock_waits;  /* leave the server's deadlock timer alone, and get no LockNews */
    gboolean bare;         /* nothing will be recorded, so a private cluster needs no SQL objects */
} ServerOptions;

/* An engine's own struct begins with this one. */
typedef struct Scratch
{
    const Engine *engine;
    ServerOptions options;
    EngineKind kind; /* that it turned out to be */
    int server_major;
    const char *product;   /* "MariaDB 10.11"; it lasts as long as the process */
    Connection *observer;  /* valid until the next reset */
    gboolean is_inspected; /* read_locks() will follow each step of the run in hand */
} Scratch;

/* A bit for each session by its index, and one for any prepared transaction. */
typedef guint64 SessionSet;

#define SESSION_BIT(index) ((SessionSet) 1 << (index))
#define PREPARED_BIT SESSION_BIT(SCENARIO_MAX_SESSIONS)

/* A run's sessions, each at its index in the scenario. */
typedef struct Sessions
{
    Scratch *scratch;
    double timeout;    /* seconds for which a step may run */
    gint64 first_look; /* microseconds until the server is asked who is blocked; 0 for the usual */
    guint count;
    Connection *connections[SCENARIO_MAX_SESSIONS];
    SessionSet blockers[SCENARIO_MAX_SESSIONS]; /* empty unless it is blocked */
} Sessions;

/* The sessions that have neither finished nor paused, and how much they have said. */
typedef struct Pending
{
    SessionSet set;
    guint count;
    guint indexes[SCENARIO_MAX_SESSIONS];
    Connection *connections[SCENARIO_MAX_SESSIONS];
    guint news;
    gboolean likely_blocked; /* all of them */
} Pending;

typedef gboolean (*RoleFilter)(gconstpointer data, const char *name);

typedef struct DatabaseOps
{
    Scratch *(*open)(const ServerOptions *options, GError **error);
    void (*close)(Scratch *scratch);

    /* Makes it as good as new, for this scenario.  Every connection must have been released. */
    gboolean (*reset)(Scratch *scratch, const Scenario *scenario, GError **error);

    /* Optional.  Has the roles made since it was opened, if the filter agrees, dropped with it. */
    void (*drop_roles_later)(Scratch *scratch, RoleFilter filter, gconstpointer data);
} DatabaseOps;

/* How to connect as the owner. */
typedef struct Login
{
    const char *application; /* the name by which the server lists it, or NULL */
    const char *session;     /* its name in the recording; NULL if it is no session */
    Level level;
    gboolean
        inherits; /* the environment's settings, as under pg_regress, even in a private cluster */
} Login;

/* What becomes of a connection after its run. */
typedef enum Reuse
{
    REUSE_NEVER,
    REUSE_AFTER_RESET,
    REUSE_AS_IT_IS
} Reuse;

/* The owner's connections, on which a scenario's code runs. */
typedef struct OwnerOps
{
    /* Starts a connection, or hands over a kept one that has the same login. */
    Connection *(*dial)(Scratch *scratch, const Login *login);

    /* Waits until they can be used.  If they are to be alone, the other kept ones are closed. */
    gboolean (*establish)(Scratch *scratch, Connection *const *connections, guint count,
                          gboolean alone, GError **error);

    /* A connection that no recording sees.  No other may be starting. */
    Connection *(*connect_unrecorded)(Scratch *scratch, GError **error);

    /* Forgets its settings, temporary objects and locks. */
    gboolean (*reset)(Connection *connection, GError **error);

    /* Ends its backend, even in the middle of a statement.  It must still be released. */
    gboolean (*terminate)(Scratch *scratch, Connection *connection, GError **error);

    /* Takes it over, to keep or to end.  Either way it holds no lock afterwards. */
    gboolean (*release)(Scratch *scratch, Connection *connection, Reuse reuse, GError **error);

    /* If the server or the owner lacks something other than a version, sets static words for it. */
    gboolean (*find_missing)(Scratch *scratch, Connection *connection, const Scenario *scenario,
                             const char **missing, GError **error);

    /* The caller awaits the reply. */
    gboolean (*send_setting)(Connection *connection, const Setting *setting, GError **error);

    /* Begins a READ ONLY, READ COMMITTED transaction that gives up rather than wait for a lock. */
    gboolean (*begin_check)(Connection *connection, gboolean hide_tables, GError **error);

    /* Optional.  Rewrites a value that the source has returned, so any session reads it alike. */
    gboolean (*restyle)(Connection *spare, const Connection *source, Value *value, GError **error);

    /* Adds every Table, by name.  No other connection may hold a lock. */
    gboolean (*read_tables)(Connection *connection, guint row_limit, GPtrArray *tables,
                            GError **error);

    /*
     * Reads the committed tables while sessions may hold locks, unless nothing has been committed
     * since it set the mark: then it returns FALSE.  A Table that cannot be read at once has no
     * contents, and *tables is NULL if they cannot even be listed.
     */
    gboolean (*glance)(Connection *connection, guint row_limit, char **mark, GPtrArray **tables);
} OwnerOps;

typedef struct ObserverOps
{
    /* As sessions_settle(), which it calls. */
    gboolean (*settle)(Sessions *sessions, SessionSet awaited, guint *culprit, GError **error);

    /*
     * Sets the blockers of each pending session, and in lock_waits, in the same order,
     * those of them that hold it up by a lock.  Unless every wait is to count, one counts
     * only when its deadlock check is over.
     */
    gboolean (*find_blockers)(Sessions *sessions, const Pending *pending, gboolean every_wait,
                              SessionSet *lock_waits, GError **error);

    gboolean (*read_locks)(Scratch *scratch, LockReading *reading, GError **error);

    /* Optional.  Rolls back prepared transactions, and adds their names, unless to NULL. */
    gboolean (*roll_back_prepared)(Connection *observer, GPtrArray *names, GError **error);

    gboolean (*start_recording)(Scratch *scratch, Unit unit, GError **error);
    gboolean (*stop_recording)(Scratch *scratch, GError **error);

    /*
     * Fills an empty recording, stopped or not.  A brief one has only the summary, the
     * transactions and the findings, and the edges and versions that a replay needs.
     */
    gboolean (*read_recording)(Scratch *scratch, Recording *recording, gboolean brief,
                               GError **error);

    /* Optional.  JSON of what a Recording leaves out as it varies, or NULL; see workbench.md. */
    char *(*read_identities)(Scratch *scratch);

    /* Optional.  Says how each result of the reply is sorted, unless the server is bare. */
    void (*mark_ordered)(Scratch *scratch, const char *sql, Reply *reply);

    /* After a failed run, leaves no transaction and no recording for the next to meet. */
    void (*abandon)(Scratch *scratch);
} ObserverOps;

/* What came of one iteration of a search.  The strings point into the text, which is owned. */
typedef struct Iteration
{
    char *text;
    const char *anomalies; /* its cycles, as common/protocol.h says */
    const char *gap;       /* empty if there is none */
    const char *draws;
    const char *conflicts;
    const char *points;   /* at which further iterations should pause */
    const char *changes;  /* to the tables' rows */
    const char *borrowed; /* or NULL */
    gboolean met_key_order;
    gboolean felt_key_order;
    gboolean changed_catalogs;
    gboolean changed_sessions;
    gboolean changed_sizes; /* known only if it was rewound */
    gboolean is_void;       /* its plans may have been out of date, so it must be run again */
    gboolean filled_log;    /* so that the next iteration needs a new run */
} Iteration;

/* What is to be done, and found out, at the end of an iteration. */
typedef struct Turning
{
    guint nsteps; /* the first so many are asked about */
    gboolean conflicts;
    Splitting splitting;
    gboolean rewind; /* put the tables back */
    guint ordered;   /* the DrawKinds whose order can be felt */
} Turning;

typedef struct ReleaseOrder
{
    /* Which of two or more released waiters goes on first. */
    guint (*choose)(gpointer data, SessionSet released);
    gpointer data;
    gboolean may_wait; /* a guess about the step in hand, which affects speed alone */
} ReleaseOrder;

/* In a search, one run's sessions go through the scenario again and again. */
typedef struct SearchOps
{
    /* Optional.  Before the set-up, gives it the search's clock; see g_get_real_time(). */
    gboolean (*start_clock)(Connection *owner, gint64 time, GError **error);

    /*
     * Starts recording, and saves the tables and the owner's clock.  *can_rewind is false if
     * the tables are too large.  The sessions must connect afterwards.  The set-up's text
     * is kept for restore(), if it gives any run the same.
     */
    gboolean (*begin)(Scratch *scratch, Connection *owner, const char *set_up, gboolean repeats,
                      Unit unit, gboolean *can_rewind, GError **error);

    /*
     * As sessions_settle().  If it controls chance, nothing is left to timing: where a step
     * releases several waiters, they go on one at a time.  It does not tell who blocks whom.
     */
    gboolean (*settle)(Sessions *sessions, const ReleaseOrder *order, SessionSet awaited,
                       guint *culprit, GError **error);

    gboolean (*end_iteration)(Scratch *scratch, Turning turning, Iteration *iteration,
                              GError **error);

    /* Before any step: the words, as in a FLOWS_NOTICE, that the schema and its rows give. */
    char *(*read_flows)(Scratch *scratch, GError **error);

    /* Optional.  Whether nothing in the database could make a kept plan differ from a new one. */
    gboolean (*can_keep_plans)(Scratch *scratch, GError **error);

    gboolean (*end)(Scratch *scratch, GError **error);

    /* Optional.  For a reset and that set-up, brings back what the last search saved, if it can. */
    gboolean (*restore)(Scratch *scratch, const char *set_up);

    /* Lets a paused step go on.  Outside a search, the second, if there, must first allow that. */
    gboolean (*resume)(Scratch *scratch, Connection *connection, GError **error);
    gboolean (*allow_pauses)(Scratch *scratch, gboolean allowed, GError **error);

    gboolean controls_chance; /* it seeds random values, and orders released waiters */
    gboolean has_processes;   /* a connection's pid is that of a process of its own */
} SearchOps;

/* What a serial replay needs, beyond running steps. */
typedef struct ReplayOps
{
    /* A table from each rising sequence's name to its next value, a gint64.  NULL on failure. */
    GHashTable *(*read_sequences)(Scratch *scratch);

    /* Moves the sequence far on, to values that differ for each slot. */
    gboolean (*move_sequence)(Scratch *scratch, const char *name, guint slot);

    /* SQL that runs "before", which may be empty, and then fails with the SQLSTATE. */
    char *(*failing_sql)(const char *before, const char *sqlstate);
} ReplayOps;

/* What "isolate fix" needs to write SQL.  Without it, it adds only locking clauses. */
typedef struct RemedyOps
{
    /* The parser's outline of the SQL, as sql/outline.h has it but for the texts; or NULL. */
    json_t *(*parse)(Scratch *scratch, const char *sql);

    /*
     * "aggregates", a set of names, and "tables".  Each has its title in a recording, its place
     * in an Iteration's changes, its name and schema, and its columns, keys and references.
     */
    json_t *(*read_schema)(Scratch *scratch);

    /* A digest of the owner's tables, indexes, constraints and so on, less those of that name. */
    guint64 (*digest_objects)(Scratch *scratch, const char *except);
} RemedyOps;

struct Engine
{
    Dialect dialect;
    const DatabaseOps *database;
    const OwnerOps *owner;
    const ObserverOps *observer;
    const SearchOps *search;
    const ReplayOps *replay;
    const RemedyOps *remedy; /* may be NULL */
};

/* The options, with a scenario's engine if they name none. */
extern ServerOptions server_or_engine(const ServerOptions *options, EngineKind engine);

/* The engine that the options ask for. */
extern EngineKind server_engine(const ServerOptions *options);

/*
 * Takes what is meant for other servers out of the environment, so that it cannot reach a
 * private one.  A dbname may be replaced by one that does without.  No thread may be running.
 */
extern gboolean servers_leave_environment(ServerOptions *servers, guint count, GError **error);

/* The options' strings must outlive the database. */
extern Scratch *scratch_open(const ServerOptions *options, GError **error);

/* Whether it is of the engine that these options, which are otherwise its own, ask for. */
extern gboolean scratch_suits(const Scratch *scratch, const ServerOptions *options);

/* Leaves nothing behind, after an interrupt too. */
static inline void
scratch_close(Scratch *scratch)
{
    scratch->engine->database->close(scratch);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_close)

#endif
