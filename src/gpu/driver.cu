/* The CUDA module, which libhem loads on first use. It links CUDA's runtime statically, and shares
   the device's primary context with the program's own runtime. */
#include <math.h>
#define isunordered(a, b) (isnan(a) || isnan(b))
#define HEM_PER_VALUE static __device__ __forceinline__
#include "gpu/driver.h"
#include "gpu/task.h"

#include <cuda_runtime.h>
#include <stdlib.h>

struct hem_queue {
    int gpu;
    cudaStream_t stream;
    cudaEvent_t event;
    cudaError_t failure; /* the first */
};

static __global__ void run_tasks(const hem_task *tasks, size_t count)
{
    hem_task_thread(tasks, count, blockIdx.x, threadIdx.x);
}

/* Makes the queue's GPU the thread's for as long as it lives. */
class on_gpu
{
  public:
    explicit on_gpu(const hem_queue *queue) : gpu(queue->gpu)
    {
        cudaGetDevice(&before);
        if (before != gpu)
            cudaSetDevice(gpu);
    }
    ~on_gpu()
    {
        if (before != gpu)
            cudaSetDevice(before);
    }

  private:
    int gpu, before = 0;
};

static void note(hem_queue *queue, cudaError_t result)
{
    if (queue->failure == cudaSuccess)
        queue->failure = result;
}

static void close_queue(hem_queue *queue)
{
    if (queue->event)
        cudaEventDestroy(queue->event);
    if (queue->stream)
        cudaStreamDestroy(queue->stream);
    free(queue);
}

/* At the highest priority, packing gets in between the blocks of the caller's kernels. */
static void start(hem_queue *queue)
{
    const on_gpu here(queue);
    int lowest, highest = 0;
    note(queue, cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    note(queue, cudaStreamCreateWithPriority(&queue->stream, cudaStreamNonBlocking, highest));
    note(queue, cudaEventCreateWithFlags(&queue->event, cudaEventDisableTiming));
    /* Loading the kernel at its first launch could wait for the whole device. */
    cudaFuncAttributes attributes;
    note(queue, cudaFuncGetAttributes(&attributes, run_tasks));
}

static const char *open_queue(int *gpu, hem_queue **result)
{
    cudaError_t failure = *gpu == HEM_CURRENT_GPU ? cudaGetDevice(gpu) : cudaSuccess;
    if (failure != cudaSuccess)
        return cudaGetErrorString(failure);
    hem_queue *const queue = (hem_queue *)calloc(1, sizeof *queue);
    if (!queue)
        return cudaGetErrorString(cudaErrorMemoryAllocation);
    queue->gpu = *gpu;
    start(queue);
    if ((failure = queue->failure) != cudaSuccess) {
        close_queue(queue);
        return cudaGetErrorString(failure);
    }
    *result = queue;
    return NULL;
}

static void *allocate(hem_queue *queue, size_t bytes, bool pinned)
{
    const on_gpu here(queue);
    void *memory = NULL;
    if (pinned)
        return cudaMallocHost(&memory, bytes) == cudaSuccess ? memset(memory, 0, bytes) : NULL;
    if (cudaMalloc(&memory, bytes) != cudaSuccess)
        return NULL;
    note(queue, cudaMemsetAsync(memory, 0, bytes, queue->stream));
    note(queue, cudaStreamSynchronize(queue->stream));
    return memory;
}

static void release(hem_queue *queue, void *memory, bool pinned)
{
    const on_gpu here(queue);
    pinned ? cudaFreeHost(memory) : cudaFree(memory);
}

static_assert(sizeof(hem_ipc_handle) == sizeof(cudaIpcMemHandle_t), "handles are copied whole");

static bool share(hem_queue *queue, void *memory, hem_ipc_handle *handle)
{
    const on_gpu here(queue);
    return cudaIpcGetMemHandle((cudaIpcMemHandle_t *)handle, memory) == cudaSuccess;
}

static void *map(hem_queue *queue, const hem_ipc_handle *handle)
{
    const on_gpu here(queue);
    void *memory;
    const cudaError_t result = cudaIpcOpenMemHandle(&memory, *(const cudaIpcMemHandle_t *)handle,
                                                    cudaIpcMemLazyEnablePeerAccess);
    return result == cudaSuccess ? memory : NULL;
}

static void unmap(hem_queue *queue, void *memory)
{
    const on_gpu here(queue);
    cudaIpcCloseMemHandle(memory);
}

static void follow(hem_queue *queue, void *stream)
{
    const on_gpu here(queue);
    note(queue, cudaEventRecord(queue->event, (cudaStream_t)stream));
    note(queue, cudaStreamWaitEvent(queue->stream, queue->event));
}

static void copy(hem_queue *queue, void *to, const void *from, size_t bytes)
{
    const on_gpu here(queue);
    note(queue, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue->stream));
}

static void launch(hem_queue *queue, const void *tasks, size_t count, uint64_t blocks)
{
    const on_gpu here(queue);
    void *arguments[] = {&tasks, &count};
    note(queue, cudaLaunchKernel(run_tasks, (unsigned)blocks, HEM_BLOCK_THREADS, arguments, 0,
                                 queue->stream));
}

static const char *poll(hem_queue *queue, bool blocks, bool *idle)
{
    const cudaError_t state =
        blocks ? cudaStreamSynchronize(queue->stream) : cudaStreamQuery(queue->stream);
    *idle = state != cudaErrorNotReady;
    note(queue, *idle ? state : cudaSuccess);
    return queue->failure == cudaSuccess ? NULL : cudaGetErrorString(queue->failure);
}

extern "C" __attribute__((visibility("default"))) const hem_driver hem_cuda_driver = {
    open_queue, close_queue, allocate, release, share, map, unmap, follow, copy, launch, poll};
