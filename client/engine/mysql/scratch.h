/*
 * scratch.h
 *    The scratch database on MySQL or MariaDB, in a private server or on the user's, and the
 *    parts of their one Engine.
 */
#ifndef ISOLATE_ENGINE_MYSQL_SCRATCH_H
#define ISOLATE_ENGINE_MYSQL_SCRATCH_H

#include "engine/engine.h"
#include "engine/mysql/connection.h"

typedef enum MyAccount
{
    MY_ADMINISTRATOR, /* as the observer; it must run none of a scenario's code */
    MY_OWNER,         /* has all rights in the scratch database, and no others */
    MY_SHADOW         /* likewise, in the shadow database */
} MyAccount;

typedef struct MyScratch
{
    Scratch base;            /* its observer is an administrator, with no database chosen */
    struct MyServer *server; /* NULL on the user's server */
    MyAddress address;       /* the administrator's */
    gboolean is_mariadb;
    guint version;  /* 80402 for 8.4.2 */
    char *database; /* this and the next need no quotes, and are their accounts' names too */
    char *shadow;
    char *host; /* of those accounts, as a literal */
    char *password;
    Level default_level;

    Connection *purge_guard; /* its snapshot keeps deleted records from vanishing in mid-run */
    GPtrArray *kept;         /* the owner's idle connections */
    gboolean is_used;        /* since the database was made */
    gboolean is_broken;      /* so that only a new one will do */
    char *globals;           /* the scenario's settings with which a private server started */

    MyWitness witness;
    gboolean is_recording;
    struct Recorder *recorder; /* see graph/ */
    struct MyLocks *locks;     /* see locks/ */
    struct MySearch *search;   /* see search.c */
} MyScratch;

#define MY_SCRATCH(scratch) ((MyScratch *) (scratch))

/* In the account's database: the scratch one, but for MY_SHADOW.  See my_connection_free(). */
extern Connection *my_scratch_connect(MyScratch *scratch, MyAccount account, GError **error);

/* The same for one that is not open. */
extern gboolean my_scratch_log_in(MyScratch *scratch, Connection *connection, MyAccount account,
                                  GError **error);

/* Takes a new snapshot for the purge guard, so that the server may purge what went before. */
extern gboolean my_scratch_renew_guard(MyScratch *scratch, GError **error);

/* Returns once that connection's thread has ended, and so holds no lock. */
extern gboolean my_scratch_kill(MyScratch *scratch, int id, GError **error);

/* observer.c: the rest may be called without the first, and the last follows a kill. */
extern void my_observer_open(MyScratch *scratch);
extern void my_observer_forget(MyScratch *scratch);
extern void my_observer_close(MyScratch *scratch);
extern void my_observer_note_end(MyScratch *scratch, const MyConnection *connection);

/* search.c: frees what a search keeps, as the tables that it saved are about to go. */
extern void my_search_forget(MyScratch *scratch);

extern const Engine mysql_engine;
extern const OwnerOps mysql_owner;
extern const ObserverOps mysql_observer;
extern const SearchOps mysql_search;
extern const ReplayOps mysql_replay;

#endif
