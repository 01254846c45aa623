/*
 * caveats.h
 *    What a remedy that holds does not prove.
 */
#ifndef ISOLATE_FIX_CAVEATS_H
#define ISOLATE_FIX_CAVEATS_H

#include "fix/remedy.h"
#include "fix/verify.h"

/*
 * Takes out of an export the steps by which a driver or an ORM learns the schema.  They return
 * oids, which differ with each set-up, so no search of them could be complete.
 */
extern void caveats_drop_introspection(Fix *fix, Scratch *scratch);

/*
 * Makes a COMMIT of each ROLLBACK that only answers a claimed error, since without
 * that error it would throw the work away.  Likewise ends a transaction that an export
 * cuts short.  Says so in the caveats, and returns whether it changed anything.
 */
extern gboolean caveats_commit_work(Fix *fix, const Verifier *verifier, Scenario *variant);

/*
 * Finds what is incurable: no lock or level rules out an order in which the sessions
 * run one after the other.  Adds a new title for each such invariant to the array, and
 * returns FALSE if something else is left.
 */
extern gboolean caveats_set_aside(Fix *fix, const Verifier *verifier, GPtrArray *invariants);

/* Adds the rest, once the remedies have been tried. */
extern void caveats_add(Fix *fix, const Verifier *verifier, const Scenario *variant);

#endif
