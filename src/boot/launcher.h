/* A launcher's protocol. boot.c makes these calls under its lock, and none after one has failed. */
#ifndef HEM_BOOT_LAUNCHER_H
#define HEM_BOOT_LAUNCHER_H

#include "base/error.h"

#include <sys/types.h>

/* A wait for the launcher looks up this often. */
#define HEM_BOOT_NAP_MS 10
/* How the name of a PMIx job begins if srun has started it. */
#define HEM_SLURM_NAMESPACE "slurm.pmix."

typedef struct {
    int rank, size;
    bool fetches_late; /* from any thread, without the lock and the job */
    /* Counts the process's rounds. It is part of each key, as launchers cache old values. */
    unsigned round;
    struct hem_job_call {
        const hem_options *options;
        double last_seen;      /* on the clock */
        double waited, looked; /* in time that the process ran; the latter for deserters */
        bool warned, deserted;
    } call; /* the one in progress */
} hem_job;

typedef struct {
    hem_status (*connect)(hem_job *job); /* sets rank, size and fetches_late */
    hem_status (*publish)(hem_job *job, const void *record, size_t bytes, bool collect);
    hem_status (*fetch)(hem_job *job, unsigned round, int rank, void *record, size_t *bytes);
    void (*disconnect)(hem_job *job);
} hem_launcher;

extern const hem_launcher hem_pmi1, hem_pmix;

/* Gives the innermost launcher's protocol, or NULL for a process that is alone. It fails if that
   launcher offers none, or cannot be told: N jobs of one rank each would look like success. */
hem_status hem_route_find(const hem_launcher **launcher);

/* For a record that is not what was due. Always fails. */
hem_status hem_refuse_record(int rank);

/* Fails as told unless there can be such a rank in a job of such a size. */
hem_status hem_check_place(const char *source, int rank, int size, hem_status failure);

/* To be called after each nap. It fails once the wait has to end. Hydra and mpirun can let a
   barrier wait for ever for a rank that has exited, so a barrier gives a way to look for one on
   this host. */
hem_status hem_job_keep_waiting(hem_job *job, bool (*has_deserter)(void));
/* A line of a process's status without its key, or "". Id 0 is this process. */
const char *hem_process_status(pid_t id, const char *key, char line[static 64]);
/* True for a zombie too. */
bool hem_process_has_ended(pid_t id);

/* The value of a variable, or -1 unless that is a whole number from 0 to INT_MAX. */
int hem_launcher_number(const char *name);

#endif
