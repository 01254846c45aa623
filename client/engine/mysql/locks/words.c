#include "engine/mysql/locks/words.h"

#define USER_LOCK "USER LEVEL LOCK"

typedef struct Meaning
{
    Reach reach;
    const char *server_mode;
    const char *kind;
    const char *mode;
    const char *sentence;
} Meaning;

static const Meaning meanings[] = {
    {REACH_RECORD, "S", "record", "S RECORD",
     "Others may share it, but not change or delete the row. The gap before it stays open."},
    {REACH_RECORD, "X", "record", "X RECORD",
     "Nobody else may lock, change or delete the row. The gap before it stays open."},
    {REACH_GAP, "S", "gap", "S GAP",
     "Nobody else may insert into the gap. Others may lock the same gap, and no row is locked."},
    {REACH_GAP, "X", "gap", "X GAP",
     "Nobody else may insert into the gap. Despite the X, others may lock the same gap, and no "
     "row is locked."},
    {REACH_NEXT_KEY, "S", "next-key", "S NEXT-KEY",
     "Others may share it, but not change or delete the row, nor insert into the gap before it."},
    {REACH_NEXT_KEY, "X", "next-key", "X NEXT-KEY",
     "Nobody else may lock, change or delete the row, nor insert into the gap before it."},
    {REACH_INSERT, "X", "insert intention", "INSERT INTENTION",
     "An insert's request to enter a gap. It waits for any other's lock on the gap, and holds up "
     "nobody."},
    {REACH_UNLISTED, "", "unlisted", "a lock", NULL},
    {REACH_UNLISTED, "S", "unlisted", "a shared lock", NULL},
    {REACH_UNLISTED, "X", "unlisted", "an exclusive lock", NULL},
    {REACH_TABLE, "IS", "intention", "IS",
     "It says that rows may be share-locked, and stops only an X lock on the whole table."},
    {REACH_TABLE, "IX", "intention", "IX",
     "It says that rows may be written, and stops only locks on the whole table."},
    {REACH_TABLE, "S", "table", "S", "Others may read and share-lock rows, but not write."},
    {REACH_TABLE, "X", "table", "X", "Nobody else may lock or write any row."},
    {REACH_TABLE, "AUTO_INC", "auto-increment", "AUTO-INC",
     "No other insert may draw an id until this statement ends."},
    {REACH_METADATA, "INTENTION_EXCLUSIVE", "metadata", "INTENTION EXCLUSIVE",
     "It says that something inside may change, and stops only a lock on the whole."},
    {REACH_METADATA, "SHARED", "metadata", "SHARED", "Nobody may change the definition."},
    {REACH_METADATA, "SHARED_HIGH_PRIO", "metadata", "SHARED HIGH PRIO",
     "Nobody may change the definition."},
    {REACH_METADATA, "SHARED_READ", "metadata", "SHARED READ",
     "DDL and LOCK TABLES ... WRITE must wait until the transaction ends."},
    {REACH_METADATA, "SHARED_WRITE", "metadata", "SHARED WRITE",
     "DDL and any LOCK TABLES must wait until the transaction ends."},
    {REACH_METADATA, "SHARED_WRITE_LOW_PRIO", "metadata", "SHARED WRITE LOW PRIO",
     "DDL and any LOCK TABLES must wait until the transaction ends."},
    {REACH_METADATA, "SHARED_UPGRADABLE", "metadata", "SHARED UPGRADABLE",
     "Others may read and write, but other DDL must wait."},
    {REACH_METADATA, "SHARED_READ_ONLY", "metadata", "SHARED READ ONLY",
     "Others may read, but not write or change the definition."},
    {REACH_METADATA, "SHARED_NO_WRITE", "metadata", "SHARED NO WRITE",
     "Others may read, but not write or change the definition."},
    {REACH_METADATA, "SHARED_NO_READ_WRITE", "metadata", "SHARED NO READ WRITE",
     "Nobody else may read or write."},
    {REACH_METADATA, "EXCLUSIVE", "metadata", "EXCLUSIVE",
     "Nobody else may use it, and even a request for this holds up those who come later."}};

static const Meaning user_lock = {REACH_METADATA, NULL, "advisory", "EXCLUSIVE",
                                  "Another GET_LOCK of the name waits. It outlasts a commit."};

static Meaning
find_meaning(const ServerLock *lock)
{
    if (g_strcmp0(lock->object_type, USER_LOCK) == 0)
        return user_lock;
    for (gsize i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (meanings[i].reach == lock->reach && g_str_equal(meanings[i].server_mode, lock->mode))
            return meanings[i];
    return (Meaning){lock->reach, NULL, lock->reach == REACH_METADATA ? "metadata" : "unlisted",
                     lock->mode, NULL};
}

/* A schema's name varies from run to run. */
static char *
name_object(const ServerLock *lock)
{
    g_autofree char *type = g_ascii_strdown(lock->object_type, -1);

    if (g_str_equal(lock->object_type, USER_LOCK))
        return g_strdup_printf("the name '%s'", lock->name);
    if (lock->name != NULL && lock->schema != NULL)
        return g_strdup_printf("the definition of %s %s", type, lock->name);
    return g_strdup_printf("the server's %s lock", type);
}

static char *
name_target(const ServerLock *lock, Whereabouts where)
{
    g_autofree char *table = lock->partition != NULL
                                 ? g_strdup_printf("%s, partition %s", lock->name, lock->partition)
                                 : g_strdup(lock->name);

    if (lock->reach == REACH_METADATA)
        return name_object(lock);
    if (lock->index == NULL)
        return g_strdup_printf("table %s", table);

    const char *noun = where.is_clustered ? "row" : "entry";
    g_autofree char *index = where.is_clustered
                                 ? g_strdup_printf("of %s", table)
                                 : g_strdup_printf("in index %s of %s", lock->index, table);

    if (where.key == NULL)
        return g_strdup_printf("the gap after the last %s %s%s", noun,
                               where.is_last_page ? "" : "on a page ", index);
    if (lock->reach == REACH_GAP || lock->reach == REACH_INSERT)
        return g_strdup_printf("the gap before %s %s %s", noun, where.key, index);
    return g_strdup_printf("%s %s %s%s", noun, where.key, index,
                           lock->reach == REACH_NEXT_KEY ? " and the gap before it" : "");
}

static Lock *
lock_new(int thread, Meaning meaning, char *target)
{
    Lock *row = g_new(Lock, 1);

    *row = (Lock){.kind = g_strdup(meaning.kind),
                  .mode = g_strdup(meaning.mode),
                  .sentence = g_strdup(meaning.sentence),
                  .target = target,
                  .granted = TRUE,
                  .row = NONE,
                  .step = NONE,
                  .queue_position = NONE,
                  .blocked_by = g_ptr_array_new(),
                  .pid = thread};
    return row;
}

Lock *
words_describe(const ServerLock *lock, Whereabouts where)
{
    Lock *row = lock_new(lock->thread, find_meaning(lock), name_target(lock, where));

    if (lock->reach != REACH_METADATA || g_str_equal(lock->object_type, "TABLE"))
        row->table = g_strdup(lock->name);
    row->index = g_strdup(lock->index);
    row->key = g_strdup(where.key);
    row->granted = lock->granted;
    return row;
}

Lock *
words_describe_rest(int thread, guint count)
{
    return lock_new(thread, (Meaning){.kind = "unlisted", .mode = "locks"},
                    count > 0 ? g_strdup_printf("%u more rows and gaps", count)
                              : g_strdup("more rows or tables, which the server does not list"));
}
