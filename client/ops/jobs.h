/*
 * jobs.h
 *    Searches that go on after the call that starts them, with progress, and can be stopped.
 */
#ifndef ISOLATE_OPS_JOBS_H
#define ISOLATE_OPS_JOBS_H

#include "ops/api_handlers.h"

#define JOBS_MAX_RUNNING 4
#define JOBS_MAX_KEPT 50

typedef struct Job Job;

/* Does a job's work on a thread of the workspace, and returns a new object or fails. */
typedef json_t *(*JobWork)(Job *job, const Scenario *scenario, const OpsOptions *options,
                           GError **error);

extern Jobs *jobs_new(void);
extern void jobs_stop_all(Jobs *jobs);

/* Every job must have ended. */
extern void jobs_free(Jobs *jobs);

/* Starts one on the scenario that the arguments give, and returns what jobs_get() would. */
extern json_t *jobs_start(Workspace *workspace, const char *kind, JobWork work, json_t *arguments,
                          GError **error);

/* Takes over the job's newest progress.  Returns FALSE once it is to stop. */
extern gboolean job_report(Job *job, json_t *progress);

extern API_HANDLER(jobs_get);
extern API_HANDLER(jobs_stop);
extern API_HANDLER(jobs_list);

#endif
