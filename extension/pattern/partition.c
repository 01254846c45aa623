/*
 * Only catalogs are read, so no lock on the table can hold up an analysis.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/partition.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/table.h"
#include "pattern/partition.h"

const char *
partition_root_name(Oid table, const char *name)
{
    List *ancestors = get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL;
    HeapTuple root =
        ancestors ? SearchSysCache1(RELOID, ObjectIdGetDatum(llast_oid(ancestors))) : NULL;

    if (!HeapTupleIsValid(root))
        return name;
    name = table_name((Form_pg_class) GETSTRUCT(root));
    ReleaseSysCache(root);
    return name;
}
