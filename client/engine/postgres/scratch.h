/*
 * scratch.h
 *    PostgreSQL's scratch database, in a private cluster or on the user's server,
 *    and the parts of its Engine.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_SCRATCH_H
#define ISOLATE_ENGINE_POSTGRES_SCRATCH_H

#include "engine/engine.h"
#include "engine/postgres/cluster.h"
#include "engine/postgres/temp_database.h"

typedef struct PgScratch
{
    Scratch base;
    Installation *installation;
    Cluster *cluster; /* one of these two */
    TempDatabase *temp;
    const char *database;
    const char *owner;
    GString *login;        /* the owner's connection string */
    GPtrArray *kept;       /* the owner's idle connections */
    Reply *fingerprint;    /* of the database when new; NULL if it cannot be wiped */
    Reply *checksum;       /* likewise, if the owner is a superuser and has had a run */
    gboolean has_checksum; /* its query is prepared */
    char *set_up;          /* whose tables the observer has saved, or NULL */
    Reply *catalogs;       /* as that left them */
    guint runs;
    GHashTable *orders; /* SQL to what the parser said of it */
} PgScratch;

extern const Engine postgres_engine;
extern const OwnerOps postgres_owner;
extern const ObserverOps postgres_observer;
extern const SearchOps postgres_search;
extern const ReplayOps postgres_replay;
extern const RemedyOps postgres_remedy;

/* Says that the last run may have left backends, so that only a new database will do. */
extern void scratch_forbid_reuse(Scratch *scratch);

/* Closes the kept connections, and waits until their backends have exited. */
extern gboolean scratch_close_kept(PgScratch *scratch, GError **error);

/* A reply that differs after any change to the catalogs, or NULL. */
extern Reply *scratch_read_catalogs(PgScratch *scratch, GError **error);

/* Members of the tables above that have files of their own. */
extern gboolean views_read_recording(Scratch *scratch, Recording *recording, gboolean brief,
                                     GError **error);
extern gboolean views_read_locks(Scratch *scratch, LockReading *reading, GError **error);
extern void parse_mark_ordered(Scratch *scratch, const char *sql, Reply *reply);
extern gboolean search_open_gate(Scratch *scratch, Connection *connection, GError **error);
extern gboolean release_in_order(Sessions *sessions, const ReleaseOrder *order, SessionSet awaited,
                                 guint *culprit, GError **error);

#endif
