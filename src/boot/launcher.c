#include "boot/launcher.h"

#include "base/clock.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define WAITING                                                                                    \
    "rank %d has waited %.3g s in hem_init for the launcher and the other ranks: check that all "  \
    "%d ranks are running, and that they call hem_init equally often"

hem_status hem_job_keep_waiting(hem_job *job)
{
    const hem_options *options = job->options;
    const double waited = hem_now() - job->began;
    if (options->idle)
        options->idle(options->idle_arg);
    if (options->timeout > 0 && waited > options->timeout)
        return HEM_FAIL(HEM_ERR_TIMEOUT, WAITING, job->rank, waited, job->size);
    if (options->stall_warning > 0 && waited > options->stall_warning && !job->warned) {
        job->warned = true;
        fprintf(stderr, "hem: " WAITING "\n", job->rank, waited, job->size);
    }
    return HEM_OK;
}

int hem_launcher_number(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        return -1;
    char *end;
    const long long number = strtoll(text, &end, 10);
    return end == text || *end || number < 0 || number > INT_MAX ? -1 : (int)number;
}
