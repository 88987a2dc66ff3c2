#include "boot/boot.h"

#include "base/clock.h"
#include "boot/launcher.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A launcher accepts one connection from a process and takes its end for the process's end, so
   all worlds share it and it lasts until exit. */
static struct {
    _Atomic pid_t owner; /* read without the lock, which a forked child may find held for ever */
    pthread_mutex_t lock;
    /* Set once, after connecting. Its readers without the lock only pass it on. */
    const hem_launcher *_Atomic launcher;
    hem_job job;
    bool broken; /* after a failure, replies and rounds are out of step for good */
} connection = {.lock = PTHREAD_MUTEX_INITIALIZER};

static hem_status begin_call(const hem_options *options)
{
    if (connection.broken)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP, "an earlier hem_init lost touch with the launcher: "
                                           "restart the job, or give hem_init an allgather");
    connection.job.call = (struct hem_job_call){.options = options, .last_seen = hem_now()};
    return HEM_OK;
}

static hem_status end_call(hem_status status)
{
    /* The others would wait for this rank for as long as it lives, unless one has gone already. */
    if (status != HEM_OK && status != HEM_ERR_PEER && !connection.broken)
        hem_run_tell(HEM_RUN_LEAVE);
    connection.broken = status != HEM_OK;
    pthread_mutex_unlock(&connection.lock);
    return status;
}

hem_status hem_boot_publish(hem_boot *boot, const void *record, size_t bytes, bool collect)
{
    if (!boot->by_launcher)
        return hem_callback_gather(boot->options, boot->size, record, bytes, &boot->latest);
    pthread_mutex_lock(&connection.lock);
    hem_status status = begin_call(boot->options);
    boot->round = ++connection.job.round;
    if (status == HEM_OK)
        status = connection.launcher->publish(&connection.job, record, bytes, collect);
    return end_call(status);
}

hem_status hem_boot_barrier(const hem_boot *boot)
{
    hem_boot empty = *boot;
    empty.latest = (hem_gathered){0};
    const hem_status status = hem_boot_publish(&empty, NULL, 0, false);
    hem_boot_release(&empty);
    return status;
}

hem_status hem_boot_fetch(const hem_boot *boot, int rank, void *record, size_t *bytes)
{
    if (!boot->by_launcher)
        return hem_callback_fetch(&boot->latest, rank, record, bytes);
    /* It needs no turn, which another world's hem_init may hold for long. */
    if (boot->fetches_late)
        return connection.launcher->fetch(NULL, boot->round, rank, record, bytes);
    pthread_mutex_lock(&connection.lock);
    const hem_status status = begin_call(boot->options);
    return end_call(status == HEM_OK ? connection.launcher->fetch(&connection.job, boot->round,
                                                                  rank, record, bytes)
                                     : status);
}

void hem_boot_release(hem_boot *boot)
{
    free(boot->latest.records);
    boot->latest = (hem_gathered){0};
}

/* mpirun and Hydra end the whole job when a rank exits without this, which is just what a rank
   that leaves in the middle of a round needs. It comes after the host's exit handlers and static
   destructors, which may yet need an address. */
__attribute__((destructor)) static void disconnect(void)
{
    static const hem_options briefly = {.timeout = 5};
    if (!connection.launcher || connection.owner != getpid() ||
        pthread_mutex_trylock(&connection.lock) != 0)
        return;
    if (begin_call(&briefly) == HEM_OK)
        connection.launcher->disconnect(&connection.job);
    connection.broken = true;
    pthread_mutex_unlock(&connection.lock);
}

/* A rank with no place comes to the others' barrier with nothing, and they fail for want of it. */
static hem_status check_place(const hem_launcher *launcher, hem_job *job)
{
    const int rank = job->rank, size = job->size;
    if (hem_check_place("the launcher", rank, size, HEM_ERR_BOOTSTRAP) == HEM_OK)
        return HEM_OK;
    (void)launcher->publish(job, NULL, 0, false);
    return hem_check_place("the launcher", rank, size, HEM_ERR_BOOTSTRAP);
}

static hem_status connect_once(const hem_launcher *launcher, const hem_options *options)
{
    HEM_TRY(begin_call(options));
    if (connection.launcher)
        return HEM_OK;
    HEM_TRY(launcher->connect(&connection.job));
    HEM_TRY(check_place(launcher, &connection.job));
    connection.launcher = launcher;
    return HEM_OK;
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
        *boot = (hem_boot){.rank = connection.job.rank,
                           .size = connection.job.size,
                           .options = options,
                           .by_launcher = true,
                           .fetches_late = connection.job.fetches_late};
    return end_call(status);
}

hem_status hem_boot_open(const hem_options *options, hem_boot *boot)
{
    if (options->allgather) {
        HEM_TRY(hem_callback_open(options));
        hem_run_tell(HEM_RUN_RECOVERED);
        *boot = (hem_boot){.rank = options->rank, .size = options->size, .options = options};
        return HEM_OK;
    }
    /* The signs of the first choice do not last: MPI_Finalize closes PMI_FD. A process that has
       unset the variables wants to be alone. */
    const hem_launcher *launcher = connection.launcher;
    if (!launcher || !(getenv("PMI_FD") || getenv("PMIX_RANK")))
        HEM_TRY(hem_route_find(&launcher));
    if (launcher)
        return open_launcher(launcher, options, boot);
    *boot = (hem_boot){.size = 1, .options = options};
    return HEM_OK;
}
