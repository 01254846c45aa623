/*
 * Standing in for a built-in function, which no hook of the function manager sees.
 */
#ifndef ISOLATE_SEARCH_BUILTIN_H
#define ISOLATE_SEARCH_BUILTIN_H

#include "fmgr.h"

/*
 * Lasts as long as this backend, and affects the expressions that it prepares from
 * then on.  Returns the function that was there, for the replacement to call.
 */
extern PGFunction builtin_replace(Oid function, PGFunction replacement);

#endif
