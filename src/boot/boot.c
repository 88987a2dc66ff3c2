#include "boot/boot.h"

#include "base/clock.h"
#include "boot/launcher.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A launcher accepts one connection from a process and takes its end for the process's end, so
   all worlds share it and it lasts until exit. */
static struct {
    _Atomic pid_t owner; /* read without the lock, which a forked child may find held for ever */
    pthread_mutex_t lock;
    const hem_launcher *launcher;
    hem_job job;
    bool broken; /* after a failure, replies and rounds are out of step for good */
} connection = {.lock = PTHREAD_MUTEX_INITIALIZER};

static hem_status gather_alone(const void *mine, void *all, size_t bytes,
                               const hem_options *options)
{
    (void)options;
    memmove(all, mine, bytes);
    return HEM_OK;
}

static hem_status gather_by_callback(const void *mine, void *all, size_t bytes,
                                     const hem_options *options)
{
    const int result = options->allgather(mine, all, bytes, options->allgather_arg);
    if (result != 0)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "the allgather callback returned %d on rank %d: it must return 0", result,
                        options->rank);
    return HEM_OK;
}

static hem_status begin_call(const hem_options *options)
{
    if (connection.broken)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP, "an earlier hem_init lost touch with the launcher: "
                                           "restart the job, or give hem_init an allgather");
    connection.job.call = (struct hem_job_call){.options = options, .began = hem_now()};
    return HEM_OK;
}

static hem_status gather_by_launcher(const void *mine, void *all, size_t bytes,
                                     const hem_options *options)
{
    pthread_mutex_lock(&connection.lock);
    hem_status status = begin_call(options);
    if (status == HEM_OK)
        status = connection.launcher->allgather(&connection.job, mine, all, bytes);
    connection.job.round++;
    connection.broken = status != HEM_OK;
    pthread_mutex_unlock(&connection.lock);
    return status;
}

/* mpirun and Hydra end the whole job when a rank exits without this, which is just what a rank
   that leaves in the middle of an allgather needs. */
static void disconnect(void)
{
    static const hem_options briefly = {.timeout = 5};
    if (connection.owner != getpid() || pthread_mutex_trylock(&connection.lock) != 0)
        return;
    if (begin_call(&briefly) == HEM_OK)
        connection.launcher->disconnect(&connection.job);
    connection.broken = true;
    pthread_mutex_unlock(&connection.lock);
}

static hem_status check_place(const char *source, int rank, int size, hem_status failure)
{
    if (rank < 0 || rank >= size || size > HEM_BOOT_MAX_RANKS)
        return HEM_FAIL(failure,
                        "%s gives rank %d and size %d: the size must be 1 to %d, and the rank 0 to "
                        "size - 1",
                        source, rank, size, HEM_BOOT_MAX_RANKS);
    return HEM_OK;
}

static hem_status connect_once(const hem_launcher *launcher, const hem_options *options)
{
    HEM_TRY(begin_call(options));
    if (connection.launcher)
        return HEM_OK;
    HEM_TRY(launcher->connect(&connection.job));
    HEM_TRY(
        check_place("the launcher", connection.job.rank, connection.job.size, HEM_ERR_BOOTSTRAP));
    connection.launcher = launcher;
    return atexit(disconnect) == 0 ? HEM_OK : HEM_NO_MEMORY("an exit handler");
}

static hem_status open_launcher(const hem_launcher *launcher, const hem_options *options,
                                hem_boot *boot)
{
    pid_t owner = 0;
    if (!atomic_compare_exchange_strong(&connection.owner, &owner, getpid()) && owner != getpid())
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "hem_init in a child forked from process %d, which holds this rank's "
                        "connection to the launcher: give hem_init an allgather",
                        owner);
    pthread_mutex_lock(&connection.lock);
    const hem_status status = connect_once(launcher, options);
    if (status == HEM_OK)
        *boot = (hem_boot){connection.job.rank, connection.job.size, gather_by_launcher};
    connection.broken = status != HEM_OK;
    pthread_mutex_unlock(&connection.lock);
    return status;
}

/* N jobs of one rank each would look like success. Slurm comes last, because a launcher that is
   started inside a job step inherits its variables. */
static hem_status check_alone(void)
{
    if (getenv("PMI_PORT") || hem_launcher_number("PMI_SIZE") > 1 ||
        hem_launcher_number("OMPI_COMM_WORLD_SIZE") > 1)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "PMI_PORT, PMI_SIZE or OMPI_COMM_WORLD_SIZE tells of a launcher, but it "
                        "offers neither PMIx nor PMI_FD: use hem_run, mpirun, or mpiexec without "
                        "-pmi-port, or give hem_init an allgather");
    const int tasks = hem_launcher_number("SLURM_STEP_NUM_TASKS");
    if (tasks > 1)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "srun started %d tasks with neither PMI nor PMIx, so they cannot find each "
                        "other: use srun --mpi=pmi2 or srun --mpi=pmix",
                        tasks);
    return HEM_OK;
}

hem_status hem_boot_open(const hem_options *options, hem_boot *boot)
{
    if (options->allgather) {
        HEM_TRY(check_place("hem_options", options->rank, options->size, HEM_ERR_ARGUMENT));
        *boot = (hem_boot){options->rank, options->size, gather_by_callback};
        return HEM_OK;
    }
    if (getenv("PMIX_RANK") && getenv("PMIX_NAMESPACE")) {
#ifdef HAVE_PMIX
        return open_launcher(&hem_pmix, options, boot);
#else
        return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                        "the launcher speaks PMIx, and hem was built without it: rebuild with "
                        "libpmix-dev, or use hem_run, MPICH's mpiexec or srun --mpi=pmi2");
#endif
    }
    if (getenv("PMI_FD"))
        return open_launcher(&hem_pmi1, options, boot);
    HEM_TRY(check_alone());
    *boot = (hem_boot){0, 1, gather_alone};
    return HEM_OK;
}
