/* The PMIx client, for Open MPI's mpirun and srun --mpi=pmix. */
#include "boot/launcher.h"

#include "base/environment.h"

#ifdef HAVE_PMIX
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
#include <pmix.h>
#pragma GCC diagnostic pop

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Not on the stack: a fence that timed out may still complete. */
static struct {
    pmix_proc_t self;
    pmix_info_t collect;
    sem_t fenced;
    pmix_status_t result;
} client;

static hem_status check(const char *call, pmix_status_t result)
{
    if (result != PMIX_SUCCESS)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "%s failed (%s): check that the launcher and all ranks are running, or "
                        "unset the PMIX_ variables to run alone",
                        call, PMIx_Error_string(result));
    return HEM_OK;
}

static hem_status get(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    pmix_proc_t owner = client.self;
    owner.rank = rank;
    /* A record that was never published would be waited for. */
    const pmix_info_t patience = {.key = PMIX_TIMEOUT,
                                  .value = {.type = PMIX_INT, .data.integer = 60}};
    return check("PMIx_Get", PMIx_Get(&owner, key, &patience, 1, value));
}

static hem_status pmix_connect(hem_job *job)
{
    HEM_TRY(check("PMIx_Init", HEM_IN_PLAIN_ENV(PMIx_Init(&client.self, NULL, 0))));

    sem_init(&client.fenced, 0, 0);
    pmix_value_t *size;
    HEM_TRY(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &size));
    job->rank = (int)client.self.rank;
    job->size = (int)size->data.uint32;
    PMIX_VALUE_RELEASE(size);
    /* An older server that has collected some of a rank's records may not ask for later ones. */
    const char *const server_version = getenv("PMIX_VERSION");
    job->fetches_late = server_version && strtol(server_version, NULL, 10) >= 4;
    return HEM_OK;
}

/* The table's states do not tell who has ended, but its process ids do, provided that they are of
   this process's namespace. */
static bool lists_deserter(const pmix_data_array_t *table)
{
    bool same_namespace = false, ended = false;
    for (size_t i = 0; table->type == PMIX_INFO && i < table->size; i++) {
        const pmix_value_t *row = &((const pmix_info_t *)table->array)[i].value;
        const pid_t id = row->type == PMIX_PROC_INFO ? row->data.pinfo->pid : 0;
        same_namespace |= id > 0 && id == getpgrp();
        ended |= id > 0 && hem_process_has_ended(id);
    }
    return same_namespace && ended;
}

static bool has_deserter(void)
{
    char *keys[] = {PMIX_QUERY_LOCAL_PROC_TABLE, NULL};
    pmix_info_t which = {.key = PMIX_NSPACE,
                         .value = {.type = PMIX_STRING, .data.string = client.self.nspace}};
    pmix_info_t *answers = NULL;
    size_t count = 0;
    if (PMIx_Query_info(&(pmix_query_t){keys, &which, 1}, 1, &answers, &count) != PMIX_SUCCESS)
        return false;
    const bool found = count > 0 && answers->value.type == PMIX_DATA_ARRAY &&
                       lists_deserter(answers->value.data.darray);
    PMIX_INFO_FREE(answers, count);
    return found;
}

static void on_fenced(pmix_status_t result, void *unused)
{
    (void)unused;
    client.result = result;
    sem_post(&client.fenced);
}

static bool nap_until_fenced(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const long end = now.tv_nsec + HEM_BOOT_NAP_MS * 1000000L, second = 1000000000;
    const struct timespec deadline = {now.tv_sec + end / second, end % second};
    return sem_timedwait(&client.fenced, &deadline) == 0;
}

/* In Slurm 22.05, on fewer nodes than its TreeWidth, a fence that collects nothing returns without
   waiting for the other nodes. One that collects takes another algorithm, which does wait. */
static bool must_collect(void)
{
    return strncmp(client.self.nspace, HEM_SLURM_NAMESPACE, strlen(HEM_SLURM_NAMESPACE)) == 0;
}

static hem_status fence(hem_job *job, bool collect)
{
    client.collect =
        (pmix_info_t){.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = collect}};
    const pmix_status_t result = PMIx_Fence_nb(NULL, 0, &client.collect, 1, on_fenced, NULL);
    if (result == PMIX_OPERATION_SUCCEEDED)
        return HEM_OK;
    HEM_TRY(check("PMIx_Fence", result));
    while (!nap_until_fenced())
        HEM_TRY(hem_job_keep_waiting(job, has_deserter));
    return check("PMIx_Fence", client.result);
}

static hem_status pmix_publish(hem_job *job, const void *record, size_t bytes, bool collect)
{
    pmix_key_t key;
    snprintf(key, sizeof key, "hem-%u", job->round);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)record, bytes}};
    if (bytes > 0) {
        HEM_TRY(check("PMIx_Put", PMIx_Put(PMIX_GLOBAL, key, &value)));
        HEM_TRY(check("PMIx_Commit", PMIx_Commit()));
    }
    return fence(job, collect || must_collect());
}

static hem_status pmix_fetch(hem_job *job, unsigned round, int rank, void *record, size_t *bytes)
{
    (void)job;
    pmix_key_t key;
    pmix_value_t *value;
    snprintf(key, sizeof key, "hem-%u", round);
    HEM_TRY(get((pmix_rank_t)rank, key, &value));
    const bool fits = value->type == PMIX_BYTE_OBJECT && value->data.bo.size <= *bytes;
    if (fits)
        memcpy(record, value->data.bo.bytes, *bytes = value->data.bo.size);
    PMIX_VALUE_RELEASE(value);
    return fits ? HEM_OK : hem_refuse_record(rank);
}

static void pmix_disconnect(hem_job *job)
{
    (void)job;
    PMIx_Finalize(NULL, 0);
}

const hem_launcher hem_pmix = {pmix_connect, pmix_publish, pmix_fetch, pmix_disconnect};
#endif
