/*
 * prepared.h
 *    Sending a search's steps as prepared statements, where that cannot be told
 *    from sending their text.  Parsing and planning are a fifth of an iteration.
 */
#ifndef ISOLATE_RUN_PREPARED_H
#define ISOLATE_RUN_PREPARED_H

#include "run/trace.h"

/* Whatever varies from iteration to iteration, or can look at how a statement came. */
#define PREPARED_UNFIT_EFFECTS                                                                     \
    (EFFECT_START_TIME | EFFECT_CLOCK | EFFECTS_SEEDED | EFFECT_OPAQUE | EFFECT_IMPATIENT |        \
     EFFECT_IDENTITY)

typedef struct Prepared Prepared;

/*
 * Between iterations: prepares what it safely can of the steps of the iteration just ended.
 * The plans are right only while no relation grows and no session is reset, which
 * is for the caller to see to.  Returns NULL, with no error, if the scenario is unfit.
 */
extern Prepared *prepared_new(const Trace *trace, const Sessions *sessions, GError **error);
extern void prepared_free(Prepared *prepared);

/* What to send in place of the step's text, as things stand on its connection; or NULL. */
extern const GPtrArray *prepared_find(const Prepared *prepared, const TraceStep *step,
                                      const Connection *connection);

#endif
