#include "support/device.h"

#include "mem/engine.h"
#include "support/job.h"
#include "team/team.h"

#include <sys/mman.h>
#include <unistd.h>

enum { POOL_BYTES = 1 << 30, MOST_LATE_CALLS = 6 };

/* The same pages twice: hem is given `sealed`, and only the engine and the test use `open`. */
static struct {
    char *sealed, *open;
    size_t used;
} pool;

static void map_pool(void)
{
    const int file = memfd_create("device", MFD_CLOEXEC);
    ck_assert(file >= 0 && ftruncate(file, POOL_BYTES) == 0);
    pool.sealed = mmap(NULL, POOL_BYTES, PROT_NONE, MAP_SHARED, file, 0);
    pool.open = mmap(NULL, POOL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ck_assert(pool.sealed != MAP_FAILED && pool.open != MAP_FAILED);
    close(file);
}

void *device_new(size_t bytes)
{
    if (!pool.sealed)
        map_pool();
    if (bytes > POOL_BYTES - pool.used)
        ck_abort_msg("the device has no room for %zu more bytes", bytes);
    char *const data = pool.sealed + pool.used;
    pool.used += hem_round_up(bytes, 64);
    return data;
}

void device_free_all(void)
{
    pool.used = 0;
}

void *device_view(const void *data)
{
    const uintptr_t offset = (uintptr_t)data - (uintptr_t)pool.sealed;
    return pool.sealed && offset < POOL_BYTES ? pool.open + offset : (void *)data;
}

typedef struct {
    hem_engine engine;
    HEM_VEC(hem_job) jobs;
    size_t completed;
    int calls_left; /* of is_idle, until the last job completes */
    uint64_t random;
} late_engine;

static void queue(hem_engine *engine, const hem_job *job)
{
    late_engine *const late = (late_engine *)engine;
    hem_job opened = *job;
    opened.to = device_view(job->to);
    opened.from = device_view(job->from);
    /* Only with its offset is this one sure to lie in its buffer. */
    if (job->move->reducer)
        opened.with = (char *)device_view(job->with + job->to_offset) - job->to_offset;
    HEM_PUSH(late->jobs, opened);
    if (late->jobs.failed)
        ck_abort_msg("no memory for the device's queue");
    late->calls_left = draw(&late->random, MOST_LATE_CALLS + 1);
}

static bool is_idle(hem_engine *engine)
{
    late_engine *const late = (late_engine *)engine;
    int due = (int)(late->jobs.count - late->completed);
    if (due > 0 && late->calls_left-- > 0)
        due = draw(&late->random, due);
    while (due-- > 0)
        hem_job_run(&late->jobs.at[late->completed++]);
    if (late->completed < late->jobs.count)
        return false;
    late->jobs.count = late->completed = 0;
    return true;
}

static void close_engine(hem_engine *engine)
{
    late_engine *const late = (late_engine *)engine;
    free(late->jobs.at);
    free(late);
}

static hem_status open_engine(hem_engine **engine)
{
    static uint64_t opened;
    late_engine *const late = calloc(1, sizeof *late);
    if (!late)
        return HEM_NO_MEMORY("an engine");
    late->engine = (hem_engine){.queue = queue, .is_idle = is_idle, .close = close_engine};
    late->random = ++opened << 20 | (uint64_t)my_rank;
    *engine = &late->engine;
    return HEM_OK;
}

void device_install(hem_team *team)
{
    team->engines->open_cuda = open_engine;
}
