/*
 * api_scenarios.h
 *    Scenarios by id: a path in the library, or "saved/NAME".  No id leads to a file.
 */
#ifndef ISOLATE_OPS_API_SCENARIOS_H
#define ISOLATE_OPS_API_SCENARIOS_H

#include "ops/operation.h"

/* clang-format off */
#define SCENARIO(required) {"scenario", JSON_STRING, required, "A listed scenario's id, such as hermitage/lost-update.sql"}
#define TEXT(required) {"text", JSON_STRING, required, "A scenario file's text: SQL, YAML or a spec"}

/* What api_load() and api_options() read. */
#define SUBJECT SCENARIO(FALSE), TEXT(FALSE), \
    {"isolation", JSON_STRING, FALSE, "A level for every transaction, in place of the scenario's"}, \
    {"strict", JSON_TRUE, FALSE, "Fail on notes too"}, \
    {"permutation", JSON_INTEGER, FALSE, "Which of a spec's permutations to run; the first by default"}, \
    {"schedule", JSON_ARRAY, FALSE, "The steps to send in place of the scenario's: each the number " \
     "of one of those, or {\"session\": NAME, \"sql\": SQL}"}
/* clang-format on */

extern const ApiOperation scenario_operations[];

/*
 * The scenario that "scenario" or "text" gives, arranged by "schedule"; of a spec, one
 * "permutation".  The caller owns it.  The text of a saved scenario is added to the arguments, so
 * that they mean the same once it has been edited.
 */
extern Scenario *api_load(Workspace *workspace, json_t *arguments, GError **error);

/* The same, but a spec stays whole unless the arguments pick its steps. */
extern Scenario *api_load_to_search(Workspace *workspace, json_t *arguments, GError **error);

/* The workspace's options, as "isolation" and "strict" change them. */
extern gboolean api_options(const Workspace *workspace, const json_t *arguments,
                            OpsOptions *options, GError **error);

#endif
