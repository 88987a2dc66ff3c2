#include "gpu/gpu.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_BLOCK = 4096 };

void hem_gpu_init(hem_gpu *gpu)
{
    hem_locator_init(&gpu->locator);
    hem_list_init(&gpu->engines);
}

hem_status hem_check_memory(hem_memory memory)
{
    if ((unsigned)memory <= HEM_CUDA)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "memory is %d: give HEM_MEMORY_AUTO, HEM_HOST or HEM_CUDA",
                    (int)memory);
}

/* The module stays loaded, since other worlds may use it. */
static hem_status load_driver(hem_gpu *gpu)
{
    Dl_info self = {.dli_fname = ""};
    dladdr(hem_version(), &self);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibhem-cuda-%s.so",
             (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname, hem_version());
    void *const module = dlopen(path, RTLD_NOW);
    if (!module || !(gpu->driver = dlsym(module, "hem_cuda_driver")))
        return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                        "hem's CUDA module cannot be loaded (%s): it needs NVIDIA's driver, and a "
                        "build of hem with nvcc on the PATH",
                        dlerror());
    return HEM_OK;
}

static hem_status make_ready(hem_gpu *gpu, int number)
{
    if (gpu->device && number != HEM_CURRENT_GPU && number != gpu->number)
        return HEM_FAIL(
            HEM_ERR_UNSUPPORTED,
            "the memory is GPU %d's, but this rank uses GPU %d: give each GPU a rank of its own",
            number, gpu->number);
    if (gpu->queue)
        return HEM_OK;
    HEM_TRY(gpu->driver ? HEM_OK : load_driver(gpu));
    gpu->number = gpu->device ? gpu->number : number;
    const char *problem = gpu->device ? NULL : gpu->driver->open_device(&gpu->number, &gpu->device);
    if (!problem)
        problem = gpu->driver->open(gpu->device, &gpu->queue);
    if (problem)
        return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                        "no GPU can be used (%s): see what nvidia-smi says, or use host memory",
                        problem);
    return HEM_OK;
}

hem_status hem_gpu_resolve(hem_gpu *gpu, hem_memory stated, const void *const *buffers,
                           size_t count, bool *on_gpu)
{
    bool pageable = false;
    *on_gpu = stated == HEM_CUDA;
    for (size_t i = 0; stated != HEM_HOST && i < count; i++) {
        const int place = buffers[i] ? hem_locate(&gpu->locator, buffers[i]) : HEM_PINNED;
        HEM_TRY(place >= 0 ? make_ready(gpu, place) : HEM_OK);
        *on_gpu |= place >= 0;
        pageable |= place == HEM_PAGEABLE;
    }
    HEM_TRY(*on_gpu ? make_ready(gpu, HEM_CURRENT_GPU) : HEM_OK);
    if (*on_gpu && pageable)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "the work is the GPU's, but one buffer is ordinary host memory, which it "
                        "cannot reach: give device, managed or pinned memory");
    return HEM_OK;
}

hem_status hem_gpu_refuse(hem_gpu *gpu, const void *data, size_t bytes)
{
    if (bytes == 0 || hem_locate(&gpu->locator, data) < 0)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                    "this call does not take a GPU's memory: copy it to the host");
}

hem_status hem_gpu_copy(hem_gpu *gpu, void *to, const void *from, size_t bytes)
{
    gpu->driver->follow(gpu->queue, NULL);
    if (bytes > 0)
        gpu->driver->copy(gpu->queue, to, from, bytes);
    const char *const problem = gpu->driver->poll(gpu->queue, true, &(bool){false});
    return problem ? HEM_FAIL(HEM_ERR_TRANSPORT, "the GPU failed (%s): run under compute-sanitizer",
                              problem)
                   : HEM_OK;
}

void *hem_gpu_take(hem_gpu *gpu, const void *user, size_t bytes, bool pinned)
{
    hem_gpu_block wanted = {.bytes = LEAST_BLOCK, .pinned = pinned, .user = user};
    while (wanted.bytes < bytes)
        wanted.bytes *= 2;
    HEM_EACH (block, gpu->blocks)
        if (!block->user && block->bytes == wanted.bytes && block->pinned == pinned) {
            block->user = user;
            return block->memory;
        }
    gpu->blocks.failed = false;
    if (HEM_RESERVE(gpu->blocks, 1) &&
        (wanted.memory = gpu->driver->allocate(gpu->queue, wanted.bytes, pinned)))
        HEM_PUSH(gpu->blocks, wanted);
    return wanted.memory;
}

void hem_gpu_return_all(hem_gpu *gpu, const void *user)
{
    HEM_EACH (block, gpu->blocks)
        if (block->user == user)
            block->user = NULL;
}

void *hem_gpu_map(hem_gpu *gpu, const hem_ipc_handle *handle)
{
    HEM_EACH (block, gpu->blocks)
        if (block->bytes == 0 && memcmp(&block->handle, handle, sizeof *handle) == 0)
            return block->memory;
    hem_gpu_block mapped = {.handle = *handle};
    gpu->blocks.failed = false;
    if (HEM_RESERVE(gpu->blocks, 1) && (mapped.memory = gpu->driver->map(gpu->queue, handle)))
        HEM_PUSH(gpu->blocks, mapped);
    return mapped.memory;
}

bool hem_gpu_share(hem_gpu *gpu, void *memory, hem_ipc_handle *handle)
{
    if (!gpu->driver->share(gpu->queue, memory, handle))
        return false;
    HEM_EACH (block, gpu->blocks)
        block->shared |= block->memory == memory;
    return true;
}

void hem_gpu_unmap_all(hem_gpu *gpu)
{
    HEM_EACH (block, gpu->blocks)
        if (block->bytes == 0 && block->memory) {
            gpu->driver->unmap(gpu->queue, block->memory);
            block->memory = NULL;
        }
}

void hem_gpu_release(hem_gpu *gpu)
{
    hem_gpu_unmap_all(gpu);
    HEM_EACH (block, gpu->blocks)
        if (block->memory && (!block->shared || gpu->peers_have_unmapped))
            gpu->driver->release(gpu->queue, block->memory, block->pinned);
    free(gpu->blocks.at);
    if (gpu->queue)
        gpu->driver->close(gpu->queue);
    if (gpu->device)
        gpu->driver->close_device(gpu->device);
    hem_locator_release(&gpu->locator);
}
