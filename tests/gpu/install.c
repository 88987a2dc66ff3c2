/* The real CUDA module, with two of its calls watched. */
#include "gpu/card.h"
#include "support/device.h"
#include "support/job.h"
#include "team/team.h"

static const hem_driver *module;
static size_t launches;

/* All of hem's work on the caller's memory begins with this call. */
static void follow(hem_queue *queue, void *stream)
{
    card_upload();
    module->follow(queue, stream);
}

static void launch(hem_queue *queue, const void *tasks, size_t count, uint64_t blocks)
{
    launches++;
    module->launch(queue, tasks, count, blocks);
}

size_t device_launches(void)
{
    return launches;
}

void device_install(hem_team *team)
{
    static hem_driver watched;
    hem_gpu *const gpu = &team->net->gpu;
    if (gpu->driver == &watched)
        return;
    ASSERT_OK(hem_gpu_resolve(gpu, HEM_CUDA, NULL, 0, &(bool){false}));
    watched = *(module = gpu->driver);
    watched.follow = follow;
    watched.launch = launch;
    gpu->driver = &watched;
}
