/*
 * errands.h
 *    What each tool of tools.c does.  It is lent arguments that fit the tool's list,
 *    and returns a new object or fails.
 */
#ifndef ISOLATE_TOOLS_ERRANDS_H
#define ISOLATE_TOOLS_ERRANDS_H

#include "tools/tools.h"

/* Under the minute after which most clients give up on a call. */
#define ERRAND_DEFAULT_SECONDS 45
#define ERRAND_MAX_SECONDS 3600

#define ERRAND(name) json_t *name(const Errand *errand, GError **error)

typedef enum Effect
{
    EFFECT_NONE, /* beyond a scratch database that is gone afterwards */
    EFFECT_ADDS  /* a revision, or a change to an open run */
} Effect;

struct Tool
{
    const char *name;
    const char *operation;     /* whose arguments it takes; may be NULL */
    const ApiArgument *extras; /* its own; ends with a NULL name, and may be NULL */
    ERRAND((*perform));
    Effect effect;
    const char *description;
};

/* Gives the operation's result as it is. */
extern ERRAND(errand_forward);

extern ERRAND(errand_list);
extern ERRAND(errand_read);
extern ERRAND(errand_run);
extern ERRAND(errand_start);
extern ERRAND(errand_step);
extern ERRAND(errand_back);
extern ERRAND(errand_inspect);

/* Starts the operation's job, and waits for it. */
extern ERRAND(errand_search);

#endif
