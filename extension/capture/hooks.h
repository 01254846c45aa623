/*
 * The moments at which capture lets a search act.  The modules of search/ fill
 * in the table as the library loads, so capture knows nothing of them.
 */
#ifndef ISOLATE_CAPTURE_HOOKS_H
#define ISOLATE_CAPTURE_HOOKS_H

#include "nodes/nodes.h"
#include "utils/relcache.h"

#include "capture/running.h"
#include "log/recording.h"

struct ModifyTableState;

typedef struct SearchHooks
{
    /* search/gate.c */
    void (*may_wait)(void); /* the backend or a statement begins */
    void (*message)(ErrorData *message);
    void (*will_follow_row)(void); /* to the version that replaced it */

    /* search/pause.c */
    void (*statement_begins)(void);
    void (*statement_runs)(RunningStatement *statement, bool has_scans);
    void (*before_call)(Oid function); /* a procedural one */
    void (*statement_ends)(RunningStatement *statement, bool has_scans);
    void (*before_row)(Relation table, ItemPointer row, bool speculative); /* NULL if it is new */

    /* search/tables.c */
    void (*before_tables)(const Node *command);

    /* search/effect.c */
    void (*statement)(void);
    void (*utility)(const Node *command);
    void (*function)(Oid function);
    void (*procedural_call)(void);
    void (*write)(const struct ModifyTableState *node);
    void (*effect)(uint32 effects); /* StepEffect bits */
} SearchHooks;

extern SearchHooks search_hooks;

/* While a raced request's message is served, its turn and its side's name; else 0 and NULL. */
extern int32 imposed_step;
extern const char *imposed_session;

/* As in IN_SEARCH(utility(command)).  A hook is called only during a search or such a turn. */
#define is_in_search() (recording_is_searched() || unlikely(imposed_step))
#define IN_SEARCH(call) (is_in_search() ? search_hooks.call : (void) 0)

/* The names of the points at which the client's message asks to pause; usually empty. */
extern char message_pauses[];

/* Likewise, for the hooks that a step with pauses needs outside a search too. */
#define AT_POINT(call) (unlikely(message_pauses[0]) ? search_hooks.call : IN_SEARCH(call))

#endif
