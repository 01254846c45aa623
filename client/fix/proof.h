/*
 * proof.h
 *    From a recipe to a remedy with its verdict.
 */
#ifndef ISOLATE_FIX_PROOF_H
#define ISOLATE_FIX_PROOF_H

#include "fix/derive.h"
#include "fix/remedy.h"
#include "fix/verify.h"

/*
 * Searches the recipe, which the deriver made from that evidence, and mends it by each
 * counterexample.  One that adds no logic is not held to the invariants with these titles.
 */
extern Remedy *proof_find(Verifier *verifier, const Recipe *recipe, Deriver deriver,
                          const Evidence *evidence, const GPtrArray *set_aside);

extern void proof_drop_invariants(Scenario *scenario, const GPtrArray *titles);

extern void remedy_free(Remedy *remedy);

#endif
