/*
 * conductor.h
 *    The connection through which the extension is told whose turn it is, and says what was
 *    done.  An interrupt does not end its calls, so a run can always be undone.
 */
#ifndef ISOLATE_RACE_CONDUCTOR_H
#define ISOLATE_RACE_CONDUCTOR_H

#include "common/race.h"
#include "engine/connection.h"
#include "race/result.h"

/* One message of an application's, up to its reply. */
typedef struct Entry
{
    int number;
    int side; /* NO_SIDE if it is no request's */
    int pid;
    int first_turn; /* from 1; 0 in a run without turns */
    int last_turn;
    guint flags;   /* EntryFlag */
    gint64 shape;  /* the same for the same SQL with other values */
    gint64 client; /* see extension/race/client.h */
    char *sql;
    char *parameters; /* these two may be NULL */
    char *sqlstate;
    GStrv read; /* names of tables; "*" stands for any */
    GStrv written;
} Entry;

/* A row that a run added or removed.  One that it changed is one of each. */
typedef struct WrittenRow
{
    char *table;
    gboolean added;
    GString *key; /* "id=1"; empty if the table has no primary key */
    GPtrArray *columns;
    GPtrArray *values; /* text or NULL */
} WrittenRow;

/* Lets a side go on; or, without TURN_HOLDS, all. */
typedef struct Steering
{
    int side;
    guint turn;
    guint mode; /* TurnMode bits */
} Steering;

/* What the backends are doing. */
typedef struct Census
{
    int running;
    int writing; /* with writes that are not yet committed */
    int held[RACE_SIDES];
    int blocked[RACE_SIDES];
    guint steps; /* so far */
    guint64 last_shape;
} Census;

/* The observer holds record's lock, and has loaded the library. */
extern Connection *conductor_open(const Connection *observer, GError **error);

/* Calls ledger_finish(), and frees the connection. */
extern gboolean conductor_close(Connection *conductor, GPtrArray *notes, GError **error);

/* Likewise on a new connection, after that has failed; and for a client that died. */
extern gboolean conductor_close_anew(Connection *observer, const char *dbname, GPtrArray *notes);
extern gboolean conductor_clean_up(const char *dbname, gboolean *found, GPtrArray *notes,
                                   GError **error);

/* Steers, if that is given.  Then waits up to so long for a change, and takes a census. */
extern gboolean conductor_observe(Connection *conductor, const Steering *steering, int milliseconds,
                                  Census *census, GError **error);

/* Gives requests that are out of hand a last chance to end, and then ends their backends. */
extern gboolean conductor_stop(Connection *conductor, GError **error);

/* From now on, statements of this shape are no request's. */
extern gboolean conductor_pass(Connection *conductor, gint64 shape, GError **error);

/* For so long, such a statement's transaction is held at its end while a request has the turn. */
extern gboolean conductor_probe(Connection *conductor, gint64 shape, GTimeSpan span,
                                GError **error);

/* The processes of this group are a command's. */
extern gboolean conductor_note_command(Connection *conductor, int group, GError **error);

/* New arrays: of Entry since the last call; of the run's WrittenRow; of its Draw. */
extern GPtrArray *conductor_take_entries(Connection *conductor, GError **error);
extern GPtrArray *conductor_read_rows(Connection *conductor, GError **error);
extern GArray *conductor_read_draws(Connection *conductor, GError **error);

/* The second ends the recording, and returns the lines of isolate_race_analyse(). */
extern gboolean conductor_record(Connection *conductor, GError **error);
extern GStrv conductor_analyse(Connection *conductor, guint turns, gboolean *feels_commits,
                               GError **error);

/* "mark", "move away", "rewind" or "restore"; see extension/race/sequence.h. */
extern gboolean conductor_sequences(Connection *conductor, const char *action, GError **error);

/* Is a table in both lists? */
extern gboolean tables_meet(GStrv a, GStrv b);

#endif
