/*
 * api_handlers.h
 *    The handlers in api.c's table, and what they share.
 */
#ifndef ISOLATE_OPS_API_HANDLERS_H
#define ISOLATE_OPS_API_HANDLERS_H

#include "ops/api.h"

#define API_HANDLER(name) json_t *name(Workspace *workspace, json_t *arguments, GError **error)

/* api_scenarios.c */
extern API_HANDLER(api_list);
extern API_HANDLER(api_read);
extern API_HANDLER(api_check);
extern API_HANDLER(api_compose);
extern API_HANDLER(api_assemble);
extern API_HANDLER(api_save);
extern API_HANDLER(api_import);
extern API_HANDLER(api_revisions);
extern API_HANDLER(api_delete);
extern API_HANDLER(api_undelete);
extern API_HANDLER(api_purge);
extern API_HANDLER(api_draft);

/* api_runs.c */
extern API_HANDLER(api_run);
extern API_HANDLER(api_history);
extern API_HANDLER(api_recall);
extern API_HANDLER(api_report);
extern API_HANDLER(api_diff);
extern API_HANDLER(api_matrix);

/* api_searches.c */
extern API_HANDLER(api_explore);
extern API_HANDLER(api_shrink);
extern API_HANDLER(api_fix);

/* NULL or 0 if the argument is absent. */
extern const char *api_text(const json_t *arguments, const char *name);
extern json_int_t api_number(const json_t *arguments, const char *name);

/*
 * The scenario that "scenario" or "text" gives, arranged by "schedule"; of a spec, one
 * "permutation".  The caller owns it.
 */
extern Scenario *api_load(Workspace *workspace, const json_t *arguments, GError **error);

/* The same, but a spec stays whole unless the arguments pick its steps. */
extern Scenario *api_load_to_search(Workspace *workspace, const json_t *arguments, GError **error);

/* The workspace's options, at the level that "isolation" gives. */
extern gboolean api_options(const Workspace *workspace, const json_t *arguments,
                            OpsOptions *options, GError **error);

#endif
