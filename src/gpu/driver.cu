/* The CUDA module, which libhem loads on first use. It works in the GPU's primary context, which is
   that of the program's runtime. It calls only CUDA's driver, since a runtime would make a context
   on GPU 0 for each thread that has not chosen another. */
#include "gpu/driver.h"
#include "gpu/task.h"

#include <cuda.h>
#include <stdlib.h>

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "hem_kernels: .incbin \"src/gpu/kernels.fatbin\"\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char hem_kernels[];

struct hem_device {
    CUdevice gpu;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
};

struct hem_queue {
    const hem_device *device;
    CUstream stream;
    CUevent event;
    CUresult failure; /* the first */
};

/* Makes the device's context the thread's for as long as it lives. */
struct in_context {
    explicit in_context(const hem_device *device)
        : pushed(cuCtxPushCurrent(device->context) == CUDA_SUCCESS)
    {
    }
    ~in_context()
    {
        CUcontext own;
        if (pushed)
            cuCtxPopCurrent(&own);
    }
    const bool pushed;
};

static const char *problem_of(CUresult result)
{
    const char *text = "an unknown error of CUDA's";
    if (result != CUDA_SUCCESS)
        cuGetErrorString(result, &text);
    return result == CUDA_SUCCESS ? NULL : text;
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (const char *const problem = problem_of(call))                                          \
            return problem;                                                                        \
    } while (0)

static void close_device(hem_device *device)
{
    if (device->module) {
        const in_context here(device);
        cuModuleUnload(device->module);
    }
    if (device->context)
        cuDevicePrimaryCtxRelease(device->gpu);
    free(device);
}

/* The kernel is loaded now, since loading it at its first launch could wait for the whole device.
 */
static const char *start_device(hem_device *device, int *gpu)
{
    TRY(cuInit(0));
    if (*gpu == HEM_CURRENT_GPU && cuCtxGetDevice(gpu) != CUDA_SUCCESS)
        *gpu = 0;
    TRY(cuDeviceGet(&device->gpu, *gpu));
    TRY(cuDevicePrimaryCtxRetain(&device->context, device->gpu));
    const in_context here(device);
    TRY(cuModuleLoadData(&device->module, hem_kernels));
    return problem_of(cuModuleGetFunction(&device->kernel, device->module, "run_tasks"));
}

static const char *open_device(int *gpu, hem_device **result)
{
    hem_device *const device = (hem_device *)calloc(1, sizeof *device);
    const char *const problem = device ? start_device(device, gpu) : "out of memory";
    if (!problem)
        *result = device;
    else if (device)
        close_device(device);
    return problem;
}

static void close_queue(hem_queue *queue)
{
    const in_context here(queue->device);
    if (queue->event)
        cuEventDestroy(queue->event);
    if (queue->stream)
        cuStreamDestroy(queue->stream);
    free(queue);
}

/* At the highest priority, packing gets in between the blocks of the caller's kernels. */
static const char *start_queue(hem_queue *queue, const hem_device *device)
{
    const in_context here(queue->device = device);
    int lowest, highest;
    TRY(cuCtxGetStreamPriorityRange(&lowest, &highest));
    TRY(cuStreamCreateWithPriority(&queue->stream, CU_STREAM_NON_BLOCKING, highest));
    return problem_of(cuEventCreate(&queue->event, CU_EVENT_DISABLE_TIMING));
}

static const char *open_queue(const hem_device *device, hem_queue **result)
{
    hem_queue *const queue = (hem_queue *)calloc(1, sizeof *queue);
    const char *const problem = queue ? start_queue(queue, device) : "out of memory";
    if (!problem)
        *result = queue;
    else if (queue)
        close_queue(queue);
    return problem;
}

static void note(hem_queue *queue, CUresult result)
{
    if (queue->failure == CUDA_SUCCESS)
        queue->failure = result;
}

static void *allocate(hem_queue *queue, size_t bytes, bool pinned)
{
    const in_context here(queue->device);
    void *host;
    CUdeviceptr memory;
    if (pinned)
        return cuMemAllocHost(&host, bytes) == CUDA_SUCCESS ? memset(host, 0, bytes) : NULL;
    if (cuMemAlloc(&memory, bytes) != CUDA_SUCCESS)
        return NULL;
    note(queue, cuMemsetD8Async(memory, 0, bytes, queue->stream));
    note(queue, cuStreamSynchronize(queue->stream));
    return (void *)memory;
}

static void release(hem_queue *queue, void *memory, bool pinned)
{
    const in_context here(queue->device);
    pinned ? cuMemFreeHost(memory) : cuMemFree((CUdeviceptr)memory);
}

static_assert(sizeof(hem_ipc_handle) == sizeof(CUipcMemHandle), "handles are copied whole");

static bool share(hem_queue *queue, void *memory, hem_ipc_handle *handle)
{
    const in_context here(queue->device);
    return cuIpcGetMemHandle((CUipcMemHandle *)handle, (CUdeviceptr)memory) == CUDA_SUCCESS;
}

static void *map(hem_queue *queue, const hem_ipc_handle *handle)
{
    const in_context here(queue->device);
    CUdeviceptr memory;
    const CUresult result = cuIpcOpenMemHandle(&memory, *(const CUipcMemHandle *)handle,
                                               CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    return result == CUDA_SUCCESS ? (void *)memory : NULL;
}

static void unmap(hem_queue *queue, void *memory)
{
    const in_context here(queue->device);
    cuIpcCloseMemHandle((CUdeviceptr)memory);
}

static void follow(hem_queue *queue, void *stream)
{
    const in_context here(queue->device);
    note(queue, cuEventRecord(queue->event, (CUstream)stream));
    note(queue, cuStreamWaitEvent(queue->stream, queue->event, 0));
}

static void copy(hem_queue *queue, void *to, const void *from, size_t bytes)
{
    const in_context here(queue->device);
    note(queue, cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, queue->stream));
}

static void launch(hem_queue *queue, const void *tasks, size_t count, uint64_t blocks)
{
    const in_context here(queue->device);
    void *arguments[] = {&tasks, &count};
    note(queue, cuLaunchKernel(queue->device->kernel, (unsigned)blocks, 1, 1, HEM_BLOCK_THREADS, 1,
                               1, 0, queue->stream, arguments, NULL));
}

static const char *poll(hem_queue *queue, bool blocks, bool *idle)
{
    const in_context here(queue->device);
    const CUresult state =
        blocks ? cuStreamSynchronize(queue->stream) : cuStreamQuery(queue->stream);
    *idle = state != CUDA_ERROR_NOT_READY;
    note(queue, *idle ? state : CUDA_SUCCESS);
    return problem_of(queue->failure);
}

extern "C" __attribute__((visibility("default"))) const hem_driver hem_cuda_driver = {
    open_device, close_device, open_queue, close_queue, allocate, release, share,
    map,         unmap,        follow,     copy,        launch,   poll};
