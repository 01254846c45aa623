#include "postgres.h"

#include "utils/fmgrtab.h"

#include "capture/protection.h"
#include "log/recording.h"
#include "search/builtin.h"

PGFunction
builtin_replace(Oid function, PGFunction replacement)
{
    Assert(function <= fmgr_last_builtin_oid);

    const FmgrBuiltin *entry = &fmgr_builtins[fmgr_builtin_oid_index[function]];
    PGFunction previous = entry->func;

    if (protection_lift(entry, sizeof(*entry), true))
        ((volatile FmgrBuiltin *) entry)->func = replacement;
    else if (recording)
        recording_add_gap("the system does not let the library intercept %s()", entry->funcName);
    protection_lift(entry, sizeof(*entry), false);
    return previous;
}
