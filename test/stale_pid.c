/*
 * Leaves a pid in the last process slot, as PostgreSQL 15 does when a process
 * exits.  Waiting for the system to give that pid out again would take too long.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/proc.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(stale_pid);

Datum
stale_pid(PG_FUNCTION_ARGS)
{
    GetPGProcByNumber(MaxBackends - 1)->pid = PG_GETARG_INT32(0);
    PG_RETURN_VOID();
}
