/*
 * metadata_locks names no blocker, and a request goes on showing as PENDING until its thread
 * wakes.  So a request counts only if the server's rules, from sql/mdl.cc, give it a blocker.
 */
#include "engine/mysql/locks/sources.h"

/* A thread says that it waits only after it has looked for a deadlock. */
#define LOCKS_SQL                                                                                  \
    "SELECT processlist_id, lock_type, lock_status, object_type, object_schema, object_name"       \
    " FROM performance_schema.metadata_locks"                                                      \
    " JOIN performance_schema.threads ON thread_id = owner_thread_id"                              \
    " WHERE processlist_id <> connection_id() AND (lock_status = 'GRANTED' OR"                     \
    " lock_status = 'PENDING' AND"                                                                 \
    " (processlist_state LIKE 'Waiting for %%' OR processlist_state = 'User lock'))"

enum
{
    THREAD,
    TYPE,
    STATUS,
    OBJECT_TYPE,
    SCHEMA,
    NAME
};

enum
{
    IX = 1 << 0,
    S = 1 << 1,
    SH = 1 << 2,
    SR = 1 << 3,
    SW = 1 << 4,
    SWLP = 1 << 5,
    SU = 1 << 6,
    SRO = 1 << 7,
    SNW = 1 << 8,
    SNRW = 1 << 9,
    X = 1 << 10
};

typedef struct Rule
{
    const char *type;
    guint bit;
    guint held;   /* the types that stop it when they are held, */
    guint queued; /* and those that do when they are asked for, even after it */
} Rule;

/* IX is for scopes, such as a schema, and there it is also at odds with S. */
static const Rule rules[] = {
    {"INTENTION_EXCLUSIVE", IX, S | X, S | X},
    {"SHARED", S, IX | X, X},
    {"SHARED_HIGH_PRIO", SH, X, 0},
    {"SHARED_READ", SR, SNRW | X, SNRW | X},
    {"SHARED_WRITE", SW, SRO | SNW | SNRW | X, SNW | SNRW | X},
    {"SHARED_WRITE_LOW_PRIO", SWLP, SRO | SNW | SNRW | X, SRO | SNW | SNRW | X},
    {"SHARED_UPGRADABLE", SU, SU | SNW | SNRW | X, X},
    {"SHARED_READ_ONLY", SRO, SW | SWLP | SNRW | X, SW | SNRW | X},
    {"SHARED_NO_WRITE", SNW, SW | SWLP | SU | SNW | SNRW | X, X},
    {"SHARED_NO_READ_WRITE", SNRW, SR | SW | SWLP | SU | SRO | SNW | SNRW | X, X},
    {"EXCLUSIVE", X, ~0U, 0}};

/* MariaDB's one BACKUP lock stands for MySQL's global read lock, among others. */
static const Rule *
find_rule(const char *type)
{
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++)
        if (g_str_equal(rules[i].type, type))
            return &rules[i];
    return &rules[g_str_has_prefix(type, "BACKUP_FTWRL") ? 1 : 0];
}

static gboolean
is_rival(const ServerLock *other, const ServerLock *request)
{
    return other->reach == REACH_METADATA && other->thread != request->thread &&
           g_str_equal(other->place, request->place);
}

static void
link_request(const Census *census, ServerLock *request)
{
    const Rule *rule = find_rule(request->mode);

    ptr_array_foreach(ServerLock, other, census->locks)
        if (is_rival(other, request) &&
            ((other->granted ? rule->held : rule->queued) & find_rule(other->mode)->bit))
            g_ptr_array_add(request->blockers, other);
}

/*
 * MariaDB goes on showing an upgraded lock's first type.  LOCK TABLES ... READ gives itself
 * away: its lock outlasts a statement outside any transaction, or InnoDB has the table locked too.
 */
static gboolean
is_locked_for_reading(const Sessions *sessions, const Census *census, const ServerLock *lock)
{
    for (guint i = 0; sessions != NULL && i < sessions->count; i++)
    {
        const Connection *connection = sessions->connections[i];

        if (connection->pid == lock->thread && !connection->busy && !connection->in_transaction)
            return TRUE;
    }
    ptr_array_foreach(const ServerLock, other, census->locks)
        if (other->reach == REACH_TABLE && other->thread == lock->thread &&
            g_str_equal(other->mode, "S") && g_strcmp0(other->name, lock->name) == 0)
            return TRUE;
    return FALSE;
}

static void
add_lock(const MyScratch *scratch, const Sessions *sessions, Census *census, char **row)
{
    ServerLock *lock = census_add(census, (int) number_of(row[THREAD]), REACH_METADATA, row[TYPE],
                                  g_str_equal(row[STATUS], "GRANTED"));

    lock->object_type = g_strdup(row[OBJECT_TYPE]);
    lock->schema = g_strdup(row[SCHEMA]);
    lock->name = g_strdup(row[NAME]);
    lock->place = g_strjoin("\n", lock->object_type, lock->schema != NULL ? lock->schema : "",
                            lock->name, NULL);

    /* MariaDB has no name for this one type. */
    if (scratch->is_mariadb && (row[TYPE] == NULL || *row[TYPE] == '\0' ||
                                (g_str_equal(row[TYPE], "SHARED_READ") && lock->granted &&
                                 is_locked_for_reading(sessions, census, lock))))
    {
        g_free(lock->mode);
        lock->mode = g_strdup("SHARED_READ_ONLY");
    }
}

gboolean
metadata_read(MyScratch *scratch, const Sessions *sessions, Census *census, GError **error)
{
    g_autoptr(Reply) reply = connection_query(scratch->base.observer, error, LOCKS_SQL);

    if (reply == NULL)
        return FALSE;
    ptr_array_foreach(const GPtrArray, row, reply_result(reply)->rows)
        add_lock(scratch, sessions, census, (char **) row->pdata);
    ptr_array_foreach(ServerLock, request, census->locks)
        if (request->reach == REACH_METADATA && !request->granted)
            link_request(census, request);
    return TRUE;
}

void
metadata_blame_upgrades(const Census *census, ServerLock *request)
{
    static const guint suspects[] = {SU | SNW | SNRW, SR};

    for (gsize i = 0; i < G_N_ELEMENTS(suspects) && request->blockers->len == 0; i++)
        ptr_array_foreach(ServerLock, other, census->locks)
            if (is_rival(other, request) && other->granted &&
                (find_rule(other->mode)->bit & suspects[i]))
                g_ptr_array_add(request->blockers, other);
}
