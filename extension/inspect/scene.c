#include "postgres.h"

#include "compat.h"
#include "inspect/scene.h"

/* The latest transaction with that vxid; failing that, with that pid. */
static const Transaction *
find_transaction(const Scene *scene, int pid, uint64 vxid)
{
    const Transaction *of_process = NULL;

    vector_foreach(const Transaction, transaction, *scene->open)
        if (transaction->event->vxid == vxid)
            return transaction;
    for (int i = history->transactions.count - 1; i >= 0; i--)
    {
        const Transaction *transaction = history->transactions.items[i];

        if (transaction->event->vxid == vxid)
            return transaction;
        if (transaction->event->pid != pid)
            continue;
        of_process = transaction;

        /* A process counts its transactions upwards, from 1; 0 is none. */
        if (transaction->event->vxid < vxid || (uint32) vxid == 0)
            break;
    }
    return of_process;
}

Party *
scene_party(Scene *scene, int pid, uint64 vxid)
{
    foreach_ptr(Party, party, scene->parties)
        if (party->pid == pid && party->vxid == vxid)
            return party;

    const Transaction *found = find_transaction(scene, pid, vxid);
    Party *party = palloc(sizeof(Party));

    *party = (Party){pid, vxid, found ? found->session->name : NULL,
                     found && found->event->vxid == vxid ? found : NULL};
    scene->parties = lappend(scene->parties, party);
    return party;
}

const RelationFacts *
scene_relation(Scene *scene, Oid relation)
{
    HASHCTL layout = {
        .keysize = sizeof(Oid), .entrysize = sizeof(RelationFacts), .hcxt = CurrentMemoryContext};
    bool found;

    if (!scene->relations)
        scene->relations =
            hash_create("isolate relations", 16, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

    RelationFacts *facts = hash_search(scene->relations, &relation, HASH_ENTER, &found);

    if (!found)
        *facts = relation_facts(relation);
    return facts;
}

Lock *
scene_add(Scene *scene, Party *party, LockKind kind, int mode)
{
    Lock *lock = palloc(sizeof(Lock));

    Assert(list_member_ptr(scene->parties, party));
    *lock = (Lock){.party = party, .mode = mode_find(kind, mode), .granted = true};
    scene->locks = lappend(scene->locks, lock);
    return lock;
}

void
scene_aim_at_row(Scene *scene, Lock *lock, Oid table, VersionId version)
{
    const RelationFacts *relation = scene_relation(scene, table);
    const Row *row = relation_find_row(relation, version, &lock->key);

    lock->table_name = relation->name;
    lock->row_id = row ? row->id : 0;
    lock->target =
        lock->key ? psprintf("row %s of %s", lock->key, relation->name)
                  : psprintf("the row at (%u,%u) of %s", ItemPointerGetBlockNumber(&version.tid),
                             version.tid.ip_posid, relation->name);
}

/* Nulls last; and "id=2" before "id=10". */
static int
compare_names(const char *a, const char *b)
{
    if (!a || !b)
        return !a - !b;
    return strverscmp(a, b);
}

static const char *
transaction_name(const Lock *lock)
{
    return lock->party->transaction ? lock->party->transaction->name : lock->party->session;
}

static int
compare_locks(const ListCell *left, const ListCell *right)
{
    const Lock *a = lfirst(left);
    const Lock *b = lfirst(right);
    const int orders[] = {compare_names(a->table_name, b->table_name),
                          (int) a->mode.kind - (int) b->mode.kind,
                          compare_names(a->target, b->target),
                          b->granted - a->granted,
                          a->position - b->position,
                          compare_names(transaction_name(a), transaction_name(b)),
                          a->mode.number - b->mode.number};

    for (size_t i = 0; i < lengthof(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return a->party->pid - b->party->pid;
}

List *
scene_finish(const Scene *scene)
{
    List *shown = NIL;

    foreach_ptr(Lock, lock, scene->locks)
        if (!lock->hidden)
            shown = lappend(shown, lock);
    list_sort(shown, compare_locks);
    foreach_ptr(Lock, lock, shown)
    {
        lock->id = foreach_current_index(lock) + 1;
        list_sort(lock->blockers, compare_locks);
    }
    return shown;
}
