/*
 * scratch.h
 *    The database in which scenarios run, one after another: in a private
 *    cluster, or on the user's server.  It has the extension, an unprivileged
 *    owner as whom scenarios log in, and a superuser's connection to observe them.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_SCRATCH_H
#define ISOLATE_ENGINE_POSTGRES_SCRATCH_H

#include "engine/postgres/pool.h"
#include "engine/postgres/tenancy.h"

typedef struct ServerOptions
{
    const char *dbname;    /* the user's server, or NULL for a private cluster */
    const char *pg_config; /* the private cluster's PostgreSQL, or NULL for the default */
    gboolean superuser;    /* whether the owner is one */
    gboolean stock_waits;  /* leave deadlock_timeout and log_lock_waits as the server has them */
    gboolean bare;         /* nothing will be recorded, so a private cluster needs no SQL objects */
} ServerOptions;

typedef struct Scratch Scratch;

/* The options' strings must outlive it. */
extern Scratch *scratch_open(const ServerOptions *options, GError **error);

/* Leaves nothing behind, after an interrupt too. */
extern void scratch_close(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_close)

/* Makes the database as good as new.  The last run's backends must have exited, or be pooled. */
extern gboolean scratch_prepare(Scratch *scratch, GError **error);

/* Says that the last run may have left backends, so that only a new database will do. */
extern void scratch_spoil(Scratch *scratch);

/* Has the roles that a run made dropped with the database; see tenancy_adopt_roles(). */
extern void scratch_adopt_roles(Scratch *scratch, RoleFilter filter, gconstpointer data);

/* Sets "ordered" in each result of the reply to this SQL, as the server's parser reads it. */
extern void scratch_mark_ordered(Scratch *scratch, const char *sql, Reply *reply);

extern const ServerOptions *scratch_options(const Scratch *scratch);

/* These belong to the scratch database, and are valid until the next scratch_prepare(). */
extern Connection *scratch_observer(const Scratch *scratch);
extern Pool *scratch_pool(const Scratch *scratch);

/* A new connection string for the owner. */
extern GString *scratch_login(const Scratch *scratch);

/* Hands over a connection of the owner's that no recording sees.  No other may be starting. */
extern Connection *scratch_take_unrecorded(Scratch *scratch, GError **error);

#endif
