#include "boot/launcher.h"

#include "base/clock.h"
#include "base/need.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WAITING                                                                                    \
    "hem_init has waited %.1f s for the launcher and the other ranks: check that all %d ranks "    \
    "are running, and that they call hem_init equally often"
#define LOOK_SECONDS 0.25

hem_status hem_refuse_record(int rank)
{
    return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                    "rank %d did not give the record that was due: check that all ranks run the "
                    "same hem and call hem_init equally often",
                    rank);
}

hem_status hem_check_place(const char *source, int rank, int size, hem_status failure)
{
    if (rank < 0 || rank >= size || size > HEM_MAX_RANKS)
        return HEM_FAIL(failure,
                        "%s gives rank %d and size %d: the size must be 1 to %d, and the rank 0 to "
                        "size - 1",
                        source, rank, size, HEM_MAX_RANKS);
    return HEM_OK;
}

static double count_wait(struct hem_job_call *call)
{
    return call->waited += hem_time_awake(&call->last_seen, hem_now());
}

hem_status hem_job_keep_waiting(hem_job *job, bool (*has_deserter)(void))
{
    struct hem_job_call *call = &job->call;
    const hem_options *options = call->options;
    const double waited = count_wait(call);
    if (has_deserter && waited > call->looked + LOOK_SECONDS) {
        /* A rank may have ended with the barrier, so a finding counts one look later. */
        if (call->deserted)
            return HEM_FAIL(HEM_ERR_PEER,
                            "a rank on this host ended while rank %d needed it in hem_init: see "
                            "its output, and check that all ranks call hem_init equally often",
                            job->rank);
        call->deserted = has_deserter();
        call->looked = count_wait(call);
    }
    if (options->timeout > 0 && waited > options->timeout)
        return HEM_FAIL(HEM_ERR_TIMEOUT, WAITING, waited, job->size);
    if (options->stall_warning > 0 && waited > options->stall_warning && !call->warned) {
        hem_options named = *options;
        named.rank = job->rank;
        hem_log(&named, WAITING, waited, job->size);
        call->warned = true;
    }
    if (options->idle)
        options->idle(options->idle_arg);
    return HEM_OK;
}

const char *hem_process_status(pid_t id, const char *key, char line[static 64])
{
    snprintf(line, 64, id ? "/proc/%d/status" : "/proc/self/status", id);
    FILE *const file = fopen(line, "re");
    bool found = false;
    while (file && !found && fgets(line, 64, file))
        found = strncmp(line, key, strlen(key)) == 0;
    if (file)
        fclose(file);
    return found ? line + strlen(key) : "";
}

bool hem_process_has_ended(pid_t id)
{
    if (kill(id, 0) != 0)
        return errno == ESRCH;
    /* A process whose first thread has ended looks like a zombie while the others run. */
    char line[64];
    return strcmp(hem_process_status(id, "State:\t", line), "Z (zombie)\n") == 0 &&
           strcmp(hem_process_status(id, "Threads:\t", line), "1\n") == 0;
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
