/* What a run of a search did to the tables. */
#ifndef ISOLATE_SEARCH_CHANGES_H
#define ISOLATE_SEARCH_CHANGES_H

#include "lib/stringinfo.h"

/* In the form that common/protocol.h gives.  The tables must be defined as when it began. */
extern void changes_append(StringInfo out);

#endif
