/*
 * Choosing, among the points that a run went past, those at which later runs should pause.
 */
#ifndef ISOLATE_SEARCH_POINTS_H
#define ISOLATE_SEARCH_POINTS_H

#include "search/parts.h"

/*
 * Append them as common/protocol.h says.  The parts are cut further.  Steps that
 * draw values of the DrawKinds in "ordered" conflict, though the client alone marks that.
 */
extern void points_report(StringInfo out, Parts *parts, Splitting splitting, int ordered);

#endif
