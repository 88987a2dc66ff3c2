/* A job, from the start of its ranks to its report. */
#ifndef RUN_JOB_H
#define RUN_JOB_H

#include "process.h"

#include <stdbool.h>

typedef struct {
    program program;
    int ranks;
    double grace; /* seconds */
    bool keep_going, no_bind, json;
} job_options;

/* Returns hem_run's exit status. The signals are those that signals_block has blocked.
   All is killed if the process guard, which is this one's parent, ends. */
int job_run(const job_options *options, const sigset_t *signals, pid_t guard);

#endif
