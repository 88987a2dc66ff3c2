/* A world's GPU: loading its driver on first use, and keeping the memory that hem needs there. A
   rank has one GPU. */
#ifndef HEM_GPU_GPU_H
#define HEM_GPU_GPU_H

#include "base/list.h"
#include "base/need.h"
#include "gpu/driver.h"
#include "gpu/locate.h"

/* Memory is kept until the world ends, because freeing it would synchronise the device. */
typedef struct {
    void *memory;
    size_t bytes; /* 0 for a peer's, which has the handle */
    bool pinned, shared;
    const void *user; /* NULL: spare */
    hem_ipc_handle handle;
} hem_gpu_block;

typedef struct hem_gpu {
    hem_locator locator;
    const hem_driver *driver;
    hem_device *device;
    hem_queue *queue; /* for allocations and blocking copies; NULL until the GPU is in use */
    int number;
    HEM_VEC(hem_gpu_block) blocks;
    hem_list engines;
    /* CUDA forbids freeing what a peer still has mapped, so without this it goes with the process.
     */
    bool peers_have_unmapped;
} hem_gpu;

void hem_gpu_init(hem_gpu *gpu);
void hem_gpu_release(hem_gpu *gpu);
hem_status hem_check_memory(hem_memory memory);

static inline bool hem_gpu_possible(const hem_gpu *gpu)
{
    return hem_locator_is_needed(&gpu->locator);
}

/* Whether work on these buffers is the GPU's. If so, it is ready for use, and reaches them all.
   NULL buffers are passed over. */
hem_status hem_gpu_resolve(hem_gpu *gpu, hem_memory stated, const void *const *buffers,
                           size_t count, bool *on_gpu);

static inline hem_status hem_gpu_holds(hem_gpu *gpu, const void *data, size_t bytes, bool *on_gpu)
{
    *on_gpu = false;
    if (!hem_gpu_possible(gpu) || bytes == 0)
        return HEM_OK;
    const void *const buffers[] = {data};
    return hem_gpu_resolve(gpu, HEM_MEMORY_AUTO, buffers, 1, on_gpu);
}

/* For calls that have no use for a GPU's memory. */
hem_status hem_gpu_refuse(hem_gpu *gpu, const void *data, size_t bytes);

/* These need a GPU that is ready. The copy comes after the work in CUDA's default stream, and
   blocks; with no bytes it only waits for that work. */
hem_status hem_gpu_copy(hem_gpu *gpu, void *to, const void *from, size_t bytes);
/* NULL if there is no room. */
void *hem_gpu_take(hem_gpu *gpu, const void *user, size_t bytes, bool pinned);
void hem_gpu_return_all(hem_gpu *gpu, const void *user);
/* For memory that was taken. False if no peer can map it. */
bool hem_gpu_share(hem_gpu *gpu, void *memory, hem_ipc_handle *handle);
/* NULL if the peer's memory cannot be reached. */
void *hem_gpu_map(hem_gpu *gpu, const hem_ipc_handle *handle);
/* The engines must have halted. */
void hem_gpu_unmap_all(hem_gpu *gpu);

#endif
