/*
 * Conflicts over unique and exclusion keys.  A key check waits for any version that
 * holds the key, kept or not.
 *
 * Rows are put in buckets by a hash that equal keys are sure to share, and only
 * those in one bucket are compared.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "compat.h"
#include "edges/predicate.h"
#include "history/shape.h"
#include "search/conflicts.h"

/* Past this many in one bucket, all are taken to clash. */
#define MAX_KEYS_COMPARED 256

/* A part whose equality is not known to be that of its bytes adds nothing. */
static uint64
hash_key(const Key *key, const Image *image)
{
    uint64 hash = 0;

    for (int i = 0; !key->index->exclusion && i < list_length(key->expressions); i++)
    {
        const Var *column = list_nth(key->expressions, i);
        Oid collation = list_nth_oid(key->collations, i);
        bool isnull = true;
        Datum value = IsA(column, Var) && list_nth_oid(key->operators, i) < FirstGenbkiObjectId
                          ? image_value(image, column->varattno, &isnull)
                          : 0;

        if (isnull)
            continue;
        if (column->vartype == INT2OID || column->vartype == INT4OID || column->vartype == INT8OID)
            hash = hash_bytes_uint32_extended((uint32) value, hash);
        else if (column->vartype == UUIDOID)
            hash = hash_bytes_extended(DatumGetUUIDP(value)->data, UUID_LEN, hash);
        else if ((column->vartype == TEXTOID || column->vartype == VARCHAROID) &&
                 list_nth_oid(key->operators, i) == TextEqualOperator &&
                 get_collation_isdeterministic(collation))
        {
            const char *bytes = TextDatumGetCString(value);

            hash = hash_bytes_extended((const unsigned char *) bytes, (int) strlen(bytes), hash);
        }
    }
    return hash;
}

static void
mark_steps(Conflicts *conflicts, const Bitmapset *steps)
{
    Bitmapset *holding = NULL;

    for (int step = 0; (step = bms_next_member(steps, step)) > 0;)
        holding = bms_join(holding, conflicts_holding_steps(conflicts, step));
    conflicts_mark_all(conflicts, holding, holding, CONFLICT_PLAIN);
}

static void
mark_clashes(Conflicts *conflicts, const Key *key, List *bucket, const Version *taker)
{
    Predicate predicate = {0};
    bool is_loaded = false;

    if (!image_exists(&taker->after) ||
        (image_exists(&taker->before) &&
         !images_differ_in(&taker->before, &taker->after, key->columns)))
        return;
    foreach_ptr(const Version, other, bucket)
    {
        if (taker->row == other->row ||
            taker->write->transaction->session == other->write->transaction->session)
            continue;
        if (!is_loaded && !predicate_for_key(&predicate, key, &taker->after))
            return;
        is_loaded = true;
        if (predicate_matches(&predicate, &other->before) != TRUTH_NO ||
            predicate_matches(&predicate, &other->after) != TRUTH_NO)
            mark_steps(conflicts, bms_add_member(bms_make_singleton(taker->statement->step),
                                                 other->statement->step));
    }
}

static void
mark_bucket(Conflicts *conflicts, const Key *key, List *bucket)
{
    Bitmapset *steps = NULL;

    foreach_ptr(const Version, version, bucket)
        if (list_length(bucket) <= MAX_KEYS_COMPARED)
            mark_clashes(conflicts, key, bucket, version);
        else
            steps = bms_add_member(steps, version->statement->step);
    mark_steps(conflicts, steps);
}

/* Values that are unknown, or from another definition of the table, may be any. */
static bool
is_readable(const Key *key, const Image *image)
{
    ListCell *cell;

    foreach(cell, image_exists(image) ? key->expressions : NIL)
        if (IsA(lfirst(cell), Var) && !image_has_column(image, lfirst_node(Var, cell)->varattno,
                                                        lfirst_node(Var, cell)->vartype))
            return false;
    return true;
}

static void
mark_key(Conflicts *conflicts, const Key *key, List *versions)
{
    Map by_hash = {0};
    List *buckets = NIL;
    bool hashes = true;
    ListCell *cell;

    foreach_ptr(const Version, version, versions)
        hashes &= is_readable(key, &version->before) && is_readable(key, &version->after);
    foreach(cell, versions)
        for (int i = 0; i < 2; i++)
        {
            Version *version = lfirst(cell);
            const Image *image = i == 0 ? &version->before : &version->after;

            if (!image_exists(image))
                continue;

            List **bucket = (List **) map_slot(&by_hash, hashes ? hash_key(key, image) : 0, 1);

            if (*bucket == NIL)
                buckets = lappend(buckets, *bucket = list_make1(version));
            else if (llast(*bucket) != version)
                *bucket = lappend(*bucket, version);
        }
    foreach(cell, buckets)
        mark_bucket(conflicts, key, lfirst(cell));
    map_free(&by_hash);
}

void
conflicts_on_keys(Conflicts *conflicts)
{
    foreach_ptr(const Table, table, conflicts->contended)
    {
        List *versions = conflicts_versions_of(table);
        List *indexes = NIL;
        ListCell *each;

        /* A step may have made or dropped a key, so each version's own are looked at. */
        foreach(each, versions)
        {
            const Shape *shape = ((const Version *) lfirst(each))->after.shape;

            vector_foreach(const Key, key, (shape ? shape : table->shape)->keys)
                if (!list_member_oid(indexes, key->index->index))
                {
                    indexes = lappend_oid(indexes, key->index->index);
                    mark_key(conflicts, key, versions);
                }
        }
    }
}
