/*
 * The server's counts are per table, and by commit they hold just what was not
 * rolled back.  Capture keeps the same in a stack of tallies: subtransactions are
 * numbered upwards, so those that a rollback undoes are always on top.
 *
 * Only a shortfall matters.  Capture may count more than the server, which
 * forgets a transaction's earlier writes to a table when it truncates it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_largeobject_d.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/pgstat_internal.h"
#include "utils/syscache.h"

#include "capture/audit.h"
#include "capture/table.h"
#include "compat.h"
#include "hot.h"
#include "log/recording.h"

/* Operations on one table in one subtransaction. */
typedef struct Tally
{
    Oid table;
    SubTransactionId subtransaction;
    int64 operations;
} Tally;

static Tally *tallies; /* in TopTransactionContext, in the order made */
static int ntallies;
static int capacity;

#define USUAL_TALLIES 8
#define HINTS 4096

/* Where each table's latest tally may be; a bulk insert alternates between many partitions. */
static int hints[HINTS];

/* NULL if it has none, or if its hint was lost. */
static Tally *
latest_tally(Oid table)
{
    int hint = hints[table % HINTS];

    return hint < ntallies && tallies[hint].table == table ? &tallies[hint] : NULL;
}

void
audit_count(Oid table, int operations)
{
    SubTransactionId subtransaction = GetCurrentSubTransactionId();
    Tally *latest = latest_tally(table);

    if (latest && latest->subtransaction == subtransaction)
    {
        latest->operations += operations;
        return;
    }
    Assert(ntallies <= capacity);
    hints[table % HINTS] = ntallies;
    if (ntallies == capacity)
    {
        Size size = Max(USUAL_TALLIES, 2 * (Size) capacity) * sizeof(Tally);

        tallies = tallies ? repalloc_huge(tallies, size)
                          : MemoryContextAlloc(TopTransactionContext, size);
        capacity = (int) (size / sizeof(Tally));
    }
    tallies[ntallies++] = (Tally){table, subtransaction, operations};
}

void
audit_undo(SubTransactionId first)
{
    while (ntallies > 0 && tallies[ntallies - 1].subtransaction >= first)
        ntallies--;
}

void
audit_reset(void)
{
    tallies = NULL;
    ntallies = capacity = 0;
}

static int
compare_tables(const void *a, const void *b)
{
    Oid left = ((const Tally *) a)->table;
    Oid right = ((const Tally *) b)->table;

    return (left > right) - (left < right);
}

/* Leave one tally for each table, in order of OID. */
static void
merge_tallies(void)
{
    int kept = 0;

    if (ntallies == 0)
        return;
    qsort(tallies, ntallies, sizeof(Tally), compare_tables);
    for (int i = 1; i < ntallies; i++)
        if (tallies[i].table == tallies[kept].table)
            tallies[kept].operations += tallies[i].operations;
        else
            tallies[++kept] = tallies[i];
    ntallies = kept + 1;
}

static UNUSUAL void
report_missed(Oid table)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));

    if (!HeapTupleIsValid(tuple))
        return;

    Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

    if (table_is_recorded(class))
        recording_add_gap("a write to table %s was not seen", table_name(class));
    ReleaseSysCache(tuple);
}

static bool
is_accounted_for(const PgStat_TableXactStatus *counted, const Tally *seen)
{
    return counted->tuples_inserted + counted->tuples_updated + counted->tuples_deleted <=
           (seen ? seen->operations : 0);
}

static OCCASIONAL void
audit_by_totals(const PgStat_TableXactStatus *counted)
{
    merge_tallies();
    for (; counted; counted = counted->next)
    {
        Tally key = {.table = TABLE_STATS_ID(counted->parent)};
        const Tally *seen =
            ntallies > 0 ? bsearch(&key, tallies, ntallies, sizeof(Tally), compare_tables) : NULL;

        if (is_accounted_for(counted, seen))
            continue;
        if (key.table == LargeObjectRelationId)
            recording_add_gap("a large object was written, and large objects are not followed");
        else if (key.table >= FirstNormalObjectId)
            report_missed(key.table);
    }
}

/* Without savepoints, a table's latest tally is usually its only one. */
USUAL void
audit_transaction(void)
{
    Assert(GetCurrentTransactionNestLevel() == 1);

    const PgStat_TableXactStatus *counted = pgstat_get_xact_stack_level(1)->first;

    while (counted &&
           likely(is_accounted_for(counted, latest_tally(TABLE_STATS_ID(counted->parent)))))
        counted = counted->next;
    if (unlikely(counted))
        audit_by_totals(counted);
}
