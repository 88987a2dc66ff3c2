#include "gpu/gpu.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_BLOCK = 4096 };
static void *const ALWAYS = (void *)&ALWAYS;

void hem_gpu_init(hem_gpu *gpu)
{
    gpu->watch = &ALWAYS;
    hem_list_init(&gpu->engines);
}

hem_status hem_check_memory(hem_memory memory)
{
    if ((unsigned)memory <= HEM_CUDA)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "memory is %d: give HEM_MEMORY_AUTO, HEM_HOST or HEM_CUDA",
                    (int)memory);
}

/* By cuPointerGetAttributes, which unlike the runtime's call opens no context. */
static int locate_by_cuda(const hem_gpu *gpu, const void *address)
{
    enum { MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_ORDINAL = 9, TYPE_HOST = 1 };
    static const int questions[] = {MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL};
    int type = 0, managed = 0, ordinal = 0;
    void *answers[] = {&type, &managed, &ordinal};
    if (gpu->ask_cuda(HEM_LENGTH(questions), questions, answers, (uintptr_t)address) != 0 ||
        type == 0)
        return HEM_PAGEABLE;
    return type == TYPE_HOST && !managed ? HEM_PINNED : HEM_GREATER(ordinal, 0);
}

static int note_name(struct dl_phdr_info *library, size_t bytes, void *name)
{
    (void)bytes;
    snprintf(name, PATH_MAX, "%s", library->dlpi_name);
    return 0;
}

/* A program may load CUDA at any time, and asking the loader in every call would cost as much as a
   small collective. So hem holds on to the last library of the loader's list, and watches its link
   to the next. */
static void look_for_cuda(hem_gpu *gpu)
{
    char name[PATH_MAX];
    struct link_map *last;
    dl_iterate_phdr(note_name, name);
    if (gpu->newest_library)
        dlclose(gpu->newest_library);
    gpu->watch = &ALWAYS;
    gpu->newest_library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (!gpu->cuda_library && (gpu->cuda_library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)))
        *(void **)&gpu->ask_cuda = dlsym(gpu->cuda_library, "cuPointerGetAttributes");
    if (gpu->ask_cuda)
        gpu->locate = locate_by_cuda;
    else if (gpu->newest_library && dlinfo(gpu->newest_library, RTLD_DI_LINKMAP, &last) == 0)
        gpu->watch = (void *const *)&last->l_next;
}

static int locate(hem_gpu *gpu, const void *address)
{
    if (!gpu->locate && hem_gpu_possible(gpu))
        look_for_cuda(gpu);
    return gpu->locate ? gpu->locate(gpu, address) : HEM_PAGEABLE;
}

/* The module stays loaded, as CUDA's runtime expects. */
static hem_status load_driver(hem_gpu *gpu)
{
    Dl_info self = {.dli_fname = ""};
    dladdr(&ALWAYS, &self);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibhem-cuda-%s.so",
             (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname, hem_version());
    void *const module = dlopen(path, RTLD_NOW);
    if (!module || !(gpu->driver = dlsym(module, "hem_cuda_driver")))
        return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                        "hem's CUDA module cannot be loaded (%s): build hem where nvcc is on the "
                        "PATH, or use host memory",
                        dlerror());
    return HEM_OK;
}

static hem_status make_ready(hem_gpu *gpu, int number)
{
    if (gpu->queue && number != HEM_CURRENT_GPU && number != gpu->number)
        return HEM_FAIL(
            HEM_ERR_UNSUPPORTED,
            "the memory is GPU %d's, but this rank uses GPU %d: give each GPU a rank of its own",
            number, gpu->number);
    if (gpu->queue)
        return HEM_OK;
    HEM_TRY(gpu->driver ? HEM_OK : load_driver(gpu));
    gpu->number = number;
    const char *const problem = gpu->driver->open(&gpu->number, &gpu->queue);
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
        const int place = buffers[i] ? locate(gpu, buffers[i]) : HEM_PINNED;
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
    if (bytes == 0 || locate(gpu, data) < 0)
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

void hem_gpu_release(hem_gpu *gpu)
{
    HEM_EACH (block, gpu->blocks)
        if (block->bytes == 0)
            gpu->driver->unmap(gpu->queue, block->memory);
        else
            gpu->driver->release(gpu->queue, block->memory, block->pinned);
    free(gpu->blocks.at);
    if (gpu->queue)
        gpu->driver->close(gpu->queue);
    if (gpu->newest_library)
        dlclose(gpu->newest_library);
    if (gpu->cuda_library)
        dlclose(gpu->cuda_library);
}
