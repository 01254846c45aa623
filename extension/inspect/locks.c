/*
 * The lock table shows a wait for a row as a wait for the holder's transaction
 * id, and those behind the first waiter as waiting for a "tuple" lock that it
 * holds meanwhile.  Here both become requests for the row, in one queue.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "miscadmin.h"
#include "storage/predicate.h"

#include "compat.h"
#include "inspect/locks.h"
#include "inspect/rows.h"
#include "log/locktable.h"

/* A LockEntry, and what has been made of it. */
typedef struct Claim
{
    const LockEntry *entry;
    Party *party;
    Lock *held[MaxLockMode + 1];
    const RowLock *attempt; /* if its wait is known to be for a row */
} Claim;

typedef struct Claims
{
    Claim *items;
    int count;
} Claims;

static char *
advisory_target(const LOCKTAG *tag)
{
    if (tag->locktag_field4 == 2)
        return psprintf("advisory lock (%d, %d)", (int32) tag->locktag_field2,
                        (int32) tag->locktag_field3);
    return psprintf("advisory lock " INT64_FORMAT,
                    (int64) ((uint64) tag->locktag_field2 << 32 | tag->locktag_field3));
}

static const char *
other_target(const LOCKTAG *tag)
{
    ObjectAddress object = {tag->locktag_field2, tag->locktag_field3, tag->locktag_field4};
    const char *name =
        tag->locktag_type == LOCKTAG_OBJECT ? getObjectDescription(&object, true) : NULL;

    return name ? name : psprintf("an internal \"%s\" lock", LockTagTypeNames[tag->locktag_type]);
}

static bool
is_on_transaction(const LOCKTAG *tag)
{
    return tag->locktag_type == LOCKTAG_TRANSACTION ||
           tag->locktag_type == LOCKTAG_VIRTUALTRANSACTION;
}

static Lock *
add_transaction_lock(Scene *scene, Party *party, int mode)
{
    Lock *lock = scene_add(scene, party, KIND_TRANSACTION, mode);

    lock->target = "the end of a transaction";
    return lock;
}

/* The lock as the lock table has it. */
static Lock *
add_plain(Scene *scene, Party *party, const LOCKTAG *tag, LOCKMODE mode)
{
    if (is_on_transaction(tag))
        return add_transaction_lock(scene, party, mode);
    if (tag->locktag_type != LOCKTAG_RELATION)
    {
        bool advisory = tag->locktag_type == LOCKTAG_ADVISORY;
        Lock *lock = scene_add(scene, party, advisory ? KIND_ADVISORY : KIND_OTHER, mode);

        lock->target = advisory ? advisory_target(tag) : other_target(tag);
        return lock;
    }

    const RelationFacts *relation = scene_relation(scene, tag->locktag_field2);
    Lock *lock = scene_add(scene, party, relation->is_index ? KIND_INDEX : KIND_TABLE, mode);

    lock->table_name = relation->table_name;
    lock->target = psprintf("%s %s", relation->noun, relation->name);
    return lock;
}

static Lock *
held_lock(Scene *scene, Claim *claim, LOCKMODE mode)
{
    if (!claim->held[mode])
        claim->held[mode] = add_plain(scene, claim->party, &claim->entry->tag, mode);
    return claim->held[mode];
}

/* Other locks are the server's own business, until someone waits for one. */
static void
add_holdings(Scene *scene, Claim *claim)
{
    const LOCKTAG *tag = &claim->entry->tag;

    if (tag->locktag_type != LOCKTAG_ADVISORY &&
        (tag->locktag_type != LOCKTAG_RELATION ||
         scene_relation(scene, tag->locktag_field2)->is_internal))
        return;
    for (LOCKMODE mode = AccessShareLock; mode <= MaxLockMode; mode++)
        if (claim->entry->held & LOCKBIT_ON(mode))
            held_lock(scene, claim, mode);
}

static bool
are_rivals(const Claim *a, const Claim *b)
{
    return memcmp(&a->entry->tag, &b->entry->tag, sizeof(LOCKTAG)) == 0 &&
           a->party->pid != b->party->pid;
}

/* The strongest mode that the other holds against the waiter, or NoLock. */
static LOCKMODE
conflicting_mode(const Claim *waiter, const Claim *other)
{
    for (LOCKMODE mode = MaxLockMode; mode > NoLock; mode--)
        if ((other->entry->held & LOCKBIT_ON(mode)) &&
            DoLockModesConflict(mode, waiter->entry->awaited))
            return mode;
    return NoLock;
}

static Lock *
add_row_request(Scene *scene, Claim *claim, const RowLock *attempt)
{
    const RowLockEvent *event = attempt->event;
    Lock *lock = event->mode == ROW_KEY_CHECK
                     ? scene_add(scene, claim->party, KIND_KEY, ShareLock)
                     : scene_add(scene, claim->party, KIND_ROW, event->mode);

    claim->attempt = attempt;
    lock->step = attempt->statement->step;
    scene_aim_at_row(scene, lock, event->table, event->row);
    return lock;
}

/* An attempt may be long over, so it explains a wait only if the awaited has a hold on its row. */
static Lock *
request_behind_transaction(Scene *scene, const Claims *claims, Claim *claim, const RowLock *attempt)
{
    for (int i = 0; i < claims->count; i++)
    {
        Claim *other = &claims->items[i];
        Lock *obstacle = are_rivals(claim, other) && conflicting_mode(claim, other) != NoLock
                             ? rows_obstacle(scene, other->party, attempt)
                             : NULL;

        if (obstacle)
        {
            Lock *request = add_row_request(scene, claim, attempt);

            request->blockers = list_make1(obstacle);
            return request;
        }
    }
    return NULL;
}

static void
add_request(Scene *scene, const Claims *claims, Claim *claim)
{
    const LockEntry *entry = claim->entry;
    const RowLock *attempt = rows_last_attempt(scene, claim->party);
    bool on_tuple = attempt && entry->tag.locktag_type == LOCKTAG_TUPLE &&
                    entry->tag.locktag_field2 == attempt->event->table;
    Lock *request = NULL;

    if (on_tuple)
        request = add_row_request(scene, claim, attempt);
    else if (attempt && entry->tag.locktag_type == LOCKTAG_TRANSACTION)
        request = request_behind_transaction(scene, claims, claim, attempt);
    if (!request)
        request = add_plain(scene, claim->party, &entry->tag, entry->awaited);
    request->granted = false;
    request->of_victim = entry->position == POSITION_OF_VICTIM;
    if (!request->of_victim)
        request->position = on_tuple ? entry->position + 1 : claim->attempt ? 1 : entry->position;
    claim->party->request = request;
}

static bool
is_queued_ahead(const Claim *other, const Claim *waiter)
{
    return other->entry->awaited != NoLock && other->entry->position != POSITION_OF_VICTIM &&
           (other->entry->position < waiter->entry->position ||
            waiter->entry->position == POSITION_OF_VICTIM) &&
           DoLockModesConflict(other->entry->awaited, waiter->entry->awaited);
}

/* The same rule as pg_blocking_pids(). */
static void
add_blockers(Scene *scene, const Claims *claims, const Claim *waiter)
{
    Lock *request = waiter->party->request;

    if (request->blockers)
        return;
    for (int i = 0; i < claims->count; i++)
    {
        Claim *other = &claims->items[i];

        if (!are_rivals(waiter, other))
            continue;

        LOCKMODE mode = conflicting_mode(waiter, other);
        bool heads_row_queue = mode != NoLock && waiter->attempt && other->party->request;

        if (mode != NoLock && !heads_row_queue)
            request->blockers = lappend(request->blockers, held_lock(scene, other, mode));
        else if (heads_row_queue || is_queued_ahead(other, waiter))
            request->blockers = lappend(request->blockers, other->party->request);
    }
}

static Claims
add_waits(Scene *scene, const LockEntry *entries, int count, int ignored_pid)
{
    Claims claims = {palloc0((count + 1) * sizeof(Claim))};

    for (int i = 0; i < count; i++)
        if (entries[i].pid != ignored_pid)
            claims.items[claims.count++] =
                (Claim){&entries[i], scene_party(scene, entries[i].pid, entries[i].vxid)};
    for (int i = 0; i < claims.count; i++)
        if (claims.items[i].entry->awaited != NoLock)
            add_request(scene, &claims, &claims.items[i]);
    for (int i = 0; i < claims.count; i++)
        if (claims.items[i].entry->awaited != NoLock)
            add_blockers(scene, &claims, &claims.items[i]);
    return claims;
}

static void
add_safe_snapshot_wait(Scene *scene, Party *party, int *pids)
{
    int count = party->pid != 0 ? GetSafeSnapshotBlockingPids(party->pid, pids, MaxBackends) : 0;

    if (count == 0)
        return;
    party->request = add_transaction_lock(scene, party, MODE_SAFE_SNAPSHOT);
    party->request->granted = false;
    foreach_ptr(Party, other, scene->parties)
        for (int i = 0; i < count; i++)
            if (other->pid == pids[i])
                party->request->blockers = lappend(
                    party->request->blockers, add_transaction_lock(scene, other, ExclusiveLock));
}

static void
add_siread(Scene *scene, Party *party, PREDICATELOCKTARGETTAG tag)
{
    const RelationFacts *relation = scene_relation(scene, GET_PREDICATELOCKTARGETTAG_RELATION(tag));
    PredicateLockTargetType type = GET_PREDICATELOCKTARGETTAG_TYPE(tag);
    Lock *lock = scene_add(scene, party, KIND_SIREAD, (int) type);
    VersionId version = {InvalidTransactionId};

    lock->table_name = relation->table_name;
    lock->target = psprintf("%s %s", relation->noun, relation->name);
    if (type == PREDLOCKTAG_PAGE)
        lock->target =
            psprintf("page %u of %s", GET_PREDICATELOCKTARGETTAG_PAGE(tag), lock->target);
    if (type != PREDLOCKTAG_TUPLE)
        return;
    ItemPointerSet(&version.tid, GET_PREDICATELOCKTARGETTAG_PAGE(tag),
                   GET_PREDICATELOCKTARGETTAG_OFFSET(tag));
    scene_aim_at_row(scene, lock, relation->oid, version);
}

/* These outlive their transaction for as long as one that overlapped it is open. */
static void
add_sireads(Scene *scene)
{
    const PredicateLockData *data = GetPredicateLockStatusData();

    for (int i = 0; i < data->nelements; i++)
        if (GET_PREDICATELOCKTARGETTAG_DB(data->locktags[i]) == MyDatabaseId &&
            data->xacts[i].pid != MyProcPid)
            add_siread(scene,
                       scene_party(scene, data->xacts[i].pid, pack_vxid(data->xacts[i].vxid)),
                       data->locktags[i]);
}

List *
locks_now(int max_rows)
{
    Scene scene = {.moment = MOMENT_NOW, .open = &history->open};
    int *pids = palloc(MaxBackends * sizeof(int));
    int count;
    const LockEntry *entries = locktable_copy(&count);
    Claims claims = add_waits(&scene, entries, count, MyProcPid);

    for (int i = 0; i < claims.count; i++)
        add_holdings(&scene, &claims.items[i]);
    foreach_ptr(Party, party, scene.parties)
    {
        add_safe_snapshot_wait(&scene, party, pids);
        rows_add(&scene, party, max_rows);
    }
    add_sireads(&scene);
    return scene_finish(&scene);
}

/* Shows the requests that lead from this one to the victim, and says whether any do. */
static bool
trace_cycle(Lock *request, const Party *victim, List **visited)
{
    *visited = lappend(*visited, request);
    foreach_ptr(Lock, blocker, request->blockers)
    {
        Lock *next = blocker->party->request;

        if (blocker->party == victim ||
            (next && !list_member_ptr(*visited, next) && trace_cycle(next, victim, visited)))
        {
            request->hidden = blocker->hidden = false;
            request->blockers = list_make1(blocker);
            return true;
        }
    }
    return false;
}

List *
locks_of_deadlock(const Deadlock *deadlock)
{
    const DeadlockEvent *event = deadlock->event;
    Scene scene = {.moment = event->event.moment, .open = &deadlock->open};
    Claims claims = add_waits(&scene, (const LockEntry *) EVENT_TAIL(event), event->nentries, -1);
    Party *victim = claims.items[claims.count - 1].party;
    List *visited = NIL;

    scene_finish(&scene); /* so that the same cycle is found in every run */
    foreach_ptr(Lock, lock, scene.locks)
        lock->hidden = true;

    /* The victim's leaving the queue may have let another through already. */
    if (!trace_cycle(victim->request, victim, &visited))
    {
        victim->request->hidden = false;
        victim->request->blockers = NIL;
    }
    return scene_finish(&scene);
}
