/*
 * A gap lock belongs to no row, so a statement is taken to lock whole tables, unless it is a
 * lookup that found its row.  Two steps conflict if:
 *
 * - their locks or writes meet, where the end of a transaction counts for all that it locked;
 * - one may take a snapshot, and the other commits a write to what that step reads, or to what
 *   its transaction goes on to use;
 * - either does what its tokens do not show;
 * - either waits or lets a waiter go on, in a run whose waits are tangled.  There, even what a
 *   transaction did in other tables can decide who is a deadlock's victim, or who goes first.
 *
 * A read that is dirty, or at SERIALIZABLE, counts as a lock.  A statement that may run code, such
 * as a CALL, counts as reading and writing every table.
 */
#include "engine/mysql/conflicts.h"

#include "containers.h"

#include "sql/statement.h"
#include "sql/token.h"

/* These neither touch a table nor end a transaction by themselves. */
#define IDLE_KINDS                                                                                 \
    (STATEMENT_BEGIN | STATEMENT_SAVEPOINT | STATEMENT_RELEASE | STATEMENT_SET_TRANSACTION)

typedef struct Extent
{
    SavedSet tables;
    SavedSet with_rows; /* the tables of these: */
    GSList *rows;       /* Lookup */
} Extent;

/* A step, or what it did from one pause to the next. */
typedef struct Part
{
    int step;
    Extent locks;
    Extent reads; /* through a snapshot */
    Extent later; /* what its transaction used after it may have taken one */
    gboolean commits_write;
    gboolean meets_all;
    gboolean is_in_wait;
    gboolean is_busy; /* it does something that another session could tell */
    GString *points;  /* between its statements */
} Part;

typedef struct Member
{
    const MyConnection *connection;
    Part *part;
    gboolean reads_lock;

    /* Of its transaction: */
    Extent locks;
    GSList *snapshots; /* the Parts that may have taken one */
    gboolean has_written;

    /* Of the statement in hand: */
    SavedSet tables;
    gboolean takes_locks;
    gboolean takes_snapshot;
    gboolean ends_first; /* it commits what is open before all else */
} Member;

struct Conflicts
{
    const Saved *saved;
    Recorder *recorder;
    GPtrArray *all;   /* it owns the Parts */
    GPtrArray *steps; /* the first Part of each, by its number; or NULL */
    GPtrArray *later; /* those that follow pauses */
    Member members[SCENARIO_MAX_SESSIONS];
    SavedSet written;
    gboolean is_tangled;
    gboolean changed_catalogs;
    gboolean changed_sessions;
};

/* What a statement's tokens show. */
typedef struct Reading
{
    SavedSet tables;
    guint selects;
    guint in_routines; /* statements */
    guint in_triggers; /* if it writes */
    gboolean locks;
    gboolean writes;
    gboolean snapshot;
    gboolean names_level;
    gboolean has_comment; /* one that the server runs */
    gboolean is_opaque;
    gboolean uses_session;
} Reading;

static void
extent_add(Extent *extent, const Extent *more)
{
    extent->tables |= more->tables;
    extent->with_rows |= more->with_rows;
    extent->rows = g_slist_concat(g_slist_copy(more->rows), extent->rows);
}

static void
extent_clear(Extent *extent)
{
    g_slist_free(extent->rows);
    *extent = (Extent){0};
}

static gboolean
extents_meet(const Extent *a, const Extent *b)
{
    for (const GSList *ours = a->rows; ours != NULL; ours = ours->next)
        for (const GSList *theirs = b->rows; theirs != NULL; theirs = theirs->next)
        {
            const Lookup *row = theirs->data;

            if (lookup_is_of(ours->data, row->table, row->key))
                return TRUE;
        }
    return (a->tables & (b->tables | b->with_rows)) || (a->with_rows & b->tables);
}

static void
part_free(gpointer data)
{
    Part *part = data;

    extent_clear(&part->locks);
    extent_clear(&part->reads);
    extent_clear(&part->later);
    g_string_free(part->points, TRUE);
    g_free(part);
}

static Part *
part_new(Conflicts *conflicts, int step)
{
    Part *part = g_memdup2(&(Part){step, .points = g_string_new(NULL)}, sizeof(Part));

    g_ptr_array_add(conflicts->all, part);
    return part;
}

Conflicts *
conflicts_new(const Saved *saved, Recorder *recorder)
{
    Conflicts *conflicts = g_new0(Conflicts, 1);

    conflicts->saved = saved;
    conflicts->recorder = recorder;
    conflicts->all = g_ptr_array_new_with_free_func(part_free);
    conflicts->steps = g_ptr_array_new();
    conflicts->later = g_ptr_array_new();
    return conflicts;
}

static void
forget_transaction(Member *member)
{
    extent_clear(&member->locks);
    g_slist_free(g_steal_pointer(&member->snapshots));
    member->has_written = FALSE;
}

void
conflicts_free(Conflicts *conflicts)
{
    for (gsize i = 0; i < G_N_ELEMENTS(conflicts->members); i++)
        forget_transaction(&conflicts->members[i]);
    g_ptr_array_unref(conflicts->all);
    g_ptr_array_unref(conflicts->steps);
    g_ptr_array_unref(conflicts->later);
    g_free(conflicts);
}

static Member *
member_of(Conflicts *conflicts, const MyConnection *connection)
{
    Member *member = conflicts->members;

    while (member->connection != NULL && member->connection != connection)
        member++;
    if (member->connection == NULL)
        *member = (Member){connection, .reads_lock = connection->level != LEVEL_READ_COMMITTED &&
                                                     connection->level != LEVEL_REPEATABLE_READ};
    return member;
}

static gboolean
is_among(Token token, const char *const *phrases)
{
    while (*phrases != NULL && !token_starts(token, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* Any word may be a table's name, and with ANSI_QUOTES so may a string. */
static Reading
read_statement(const Saved *saved, const char *sql)
{
    Reading reading = {0};

    token_foreach(token, sql)
    {
        gsize quoted = *token.start == '`' || *token.start == '"';
        g_autoptr(GString) name = g_string_new_len(
            token.start + quoted, MAX(token.end - token.start - 2 * (gssize) quoted, 0));

        g_string_replace(name, "``", "`", 0);
        reading.tables |= saved_tables_named(saved, name->str);
        reading.in_routines += saved_statements_behind(saved, name->str, FALSE);
        reading.in_triggers += saved_statements_behind(saved, name->str, TRUE);
        reading.selects += token_is(token, "select") || token_is(token, "table");
        reading.locks |= is_among(token, NAMES("for update", "for share", "lock in"));
        reading.writes |= is_among(token, NAMES("insert", "replace", "delete", "set"));

        /* Tables that FOR UPDATE OF leaves out are read without a lock. */
        reading.snapshot |= is_among(token, NAMES("snapshot", "update of", "share of"));
        reading.names_level |=
            is_among(token, NAMES("isolation", "transaction_isolation", "tx_isolation",
                                  "@@transaction_isolation", "@@tx_isolation"));
        reading.has_comment |= token_is_comment(token);
        reading.is_opaque |=
            reading.has_comment ||
            is_among(token,
                     NAMES("get_lock", "release_lock", "release_all_locks", "is_free_lock",
                           "is_used_lock", "sleep", "information_schema", "performance_schema",
                           "nextval", "next value", "setval", "uuid_short"));
        reading.uses_session |= *token.start == '@' ||
                                is_among(token, NAMES("last_insert_id", "row_count", "found_rows"));
    }
    return reading;
}

static void
note_reading(Conflicts *conflicts, Member *member, StatementKind kind, Reading reading)
{
    Part *part = member->part;
    gboolean is_data = (kind & (STATEMENT_QUERY | STATEMENT_WRITE | STATEMENT_SET)) != 0;
    gboolean has_code = kind == STATEMENT_OTHER || reading.has_comment ||
                        (is_data && saved_has_code(conflicts->saved));
    gboolean writes = kind == STATEMENT_WRITE || (kind == STATEMENT_QUERY && reading.writes);
    SavedSet tables = has_code ? ALL_TABLES : is_data ? reading.tables : 0;

    if (reading.in_routines > 1 || (writes && reading.in_triggers > 0))
        g_string_append_printf(part->points, "%d%c0 ", part->step, NO_POINT_IN_ROUTINE);
    else if (kind == STATEMENT_WRITE && reading.selects + reading.in_routines > 0)
        g_string_append_printf(part->points, "%d%c0 ", part->step, NO_POINT_AFTER_READ);

    /* Which level that is can take an expression to tell. */
    member->reads_lock |= reading.names_level && kind == STATEMENT_SET;
    member->tables = tables;
    member->takes_locks =
        writes || has_code || reading.locks || member->reads_lock || kind == STATEMENT_SET;
    member->has_written |= writes || has_code;
    conflicts->written |= writes || has_code ? tables : 0;

    /* At SERIALIZABLE, MariaDB's innodb_snapshot_isolation makes even a write take one. */
    member->takes_snapshot =
        reading.snapshot || tables == ALL_TABLES ||
        (tables != 0 && (member->reads_lock ||
                         reading.selects > (guint) (reading.locks && kind == STATEMENT_QUERY)));
    part->meets_all |= reading.is_opaque || has_code;
    conflicts->changed_catalogs |= kind == STATEMENT_OTHER;
    conflicts->changed_sessions |= reading.uses_session || reading.is_opaque ||
                                   (kind & (STATEMENT_SET | STATEMENT_SET_TRANSACTION));
}

void
conflicts_note_sent(Conflicts *conflicts, const MyConnection *connection)
{
    Member *member = member_of(conflicts, connection);
    StatementKind kind = statement_kind(connection->sql);
    Reading reading = read_statement(conflicts->saved, connection->sql);

    if (connection->next == 1)
    {
        if (conflicts->steps->len < (guint) connection->step)
            g_ptr_array_set_size(conflicts->steps, connection->step);
        member->part = conflicts->steps->pdata[connection->step - 1] =
            part_new(conflicts, connection->step);
    }
    member->ends_first = kind == STATEMENT_BEGIN && my_connection_in_transaction(connection);
    member->reads_lock |=
        kind == STATEMENT_SET_TRANSACTION && (token_has_name(connection->sql, "serializable") ||
                                              token_has_name(connection->sql, "uncommitted"));

    gboolean is_busy = !(kind & IDLE_KINDS) || member->ends_first || reading.snapshot;

    if (is_busy && member->part->is_busy)
        g_string_append_printf(member->part->points, "%d%c%u ", connection->step,
                               POINT_AFTER_STATEMENT, connection->next - 1);
    member->part->is_busy |= is_busy;
    note_reading(conflicts, member, kind, reading);
}

static void
note_extents(const Conflicts *conflicts, Member *member, const Reply *reply)
{
    const Lookup *lookup = recorder_lookup(conflicts->recorder, member->connection->sql);
    GSList row = {(Lookup *) lookup, NULL};
    Extent whole = {.tables = member->tables};
    Extent used = lookup != NULL && !conflicts->changed_catalogs
                      ? (Extent){.with_rows = member->tables, .rows = &row}
                      : whole;
    const Result *result = reply_result(reply);
    const Extent *locked = result != NULL && result_count(result) > 0 ? &used : &whole;

    if (member->takes_locks)
    {
        extent_add(&member->part->locks, locked);
        extent_add(&member->locks, locked);
    }
    for (const GSList *link = member->snapshots; link != NULL; link = link->next)
        extent_add(&((Part *) link->data)->later, &used);
    if (member->takes_snapshot)
        extent_add(&member->part->reads, &used);
}

void
conflicts_note_replied(Conflicts *conflicts, const MyConnection *connection, const Reply *reply)
{
    Member *member = member_of(conflicts, connection);
    Part *part = member->part;
    StatementKind kind = statement_kind(connection->sql);
    gboolean ends = !my_connection_in_transaction(connection) || member->ends_first ||
                    (kind & (STATEMENT_CHAINS | STATEMENT_ENDS)); /* completion_type may chain */
    gboolean gave_up = (reply->error_kind & (ERROR_TRANSIENT | ERROR_TIMEOUT)) != 0;

    part->meets_all |= gave_up;
    conflicts->is_tangled |= gave_up;
    note_extents(conflicts, member, reply);
    if (ends || kind == STATEMENT_ROLLBACK_TO)
        extent_add(&part->locks, &member->locks);
    if (ends)
    {
        part->commits_write |=
            member->has_written && !(kind & (STATEMENT_ROLLBACK | STATEMENT_ROLLBACK_CHAIN));
        forget_transaction(member);
    }
    if (member->takes_snapshot && my_connection_in_transaction(connection))
        member->snapshots = g_slist_prepend(member->snapshots, part);
}

void
conflicts_note_resumed(Conflicts *conflicts, const MyConnection *connection)
{
    g_ptr_array_add(conflicts->later,
                    member_of(conflicts, connection)->part = part_new(conflicts, connection->step));
}

void
conflicts_note_wait(Conflicts *conflicts, const MyConnection *connection)
{
    Part *part = member_of(conflicts, connection)->part;

    if (part != NULL)
        part->is_in_wait = TRUE;
}

void
conflicts_note_blockers(Conflicts *conflicts, const Sessions *sessions)
{
    SessionSet involved = 0;

    for (guint i = 0; i < sessions->count; i++)
    {
        SessionSet wait = sessions->blockers[i] != 0 ? sessions->blockers[i] | SESSION_BIT(i) : 0;

        conflicts->is_tangled |= (involved & wait) != 0;
        involved |= wait;
    }
}

SavedSet
conflicts_written(const Conflicts *conflicts)
{
    return conflicts->written;
}

static ConflictKind
conflict_with_commit(const Part *reader, const Part *writer)
{
    return !writer->commits_write                         ? CONFLICT_NONE
           : extents_meet(&reader->later, &writer->locks) ? CONFLICT_LATENT
           : extents_meet(&reader->reads, &writer->locks) ? CONFLICT_PLAIN
                                                          : CONFLICT_NONE;
}

static gboolean
meets_all(const Conflicts *conflicts, const Part *part)
{
    return part->meets_all || (part->is_in_wait && conflicts->is_tangled);
}

static char
conflict_between(const Conflicts *conflicts, const Part *a, const Part *b)
{
    if (a == NULL || b == NULL)
        return CONFLICT_NONE;
    if (a == b)
        return a->commits_write ? CONFLICT_COMMITS_WRITE : CONFLICT_NONE;

    ConflictKind forth = conflict_with_commit(a, b);
    ConflictKind back = conflict_with_commit(b, a);
    ConflictKind kind = MAX(forth, back);

    return (char) (kind == CONFLICT_NONE && (meets_all(conflicts, a) || meets_all(conflicts, b) ||
                                             extents_meet(&a->locks, &b->locks))
                       ? CONFLICT_PLAIN
                       : kind);
}

void
conflicts_tell(const Conflicts *conflicts, Turning turning, Iteration *iteration, GString *lines)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();

    for (guint i = 0; i < turning.nsteps; i++)
        g_ptr_array_add(parts, i < conflicts->steps->len ? conflicts->steps->pdata[i] : NULL);
    g_ptr_array_extend(parts, conflicts->later, NULL, NULL);

    /* Any statement may read the clock, through a default.  It matters only if one does. */
    ptr_array_foreach(const Part, part, parts)
        g_string_append_c(lines,
                          (char) ('0' + (part && part->is_busy ? turning.ordered & DRAW_TIME : 0)));
    g_string_append_c(lines, '\n');
    for (guint a = 0; turning.conflicts && a < parts->len; a++)
        for (guint b = 0; b < parts->len; b++)
            g_string_append_c(lines, conflict_between(conflicts, parts->pdata[a], parts->pdata[b]));
    g_string_append_c(lines, '\n');
    ptr_array_foreach(const Part, part, parts)
        if (part != NULL && turning.splitting != SPLIT_NOTHING)
            g_string_append(lines, part->points->str);
    g_string_append_c(lines, '\n');
    iteration->changed_catalogs = conflicts->changed_catalogs;
    iteration->changed_sessions = conflicts->changed_sessions;
}
