/* CUDA's runtime is linked statically, and looks for the driver only at its first call. */
extern "C" {
#include "gpu.h"
#include "tool.h"
}

static cudaStream_t stream;

static void check(cudaError_t result)
{
    if (result != cudaSuccess)
        tool_fail("the GPU failed: %s", cudaGetErrorString(result));
}

void gpu_start(hem_team *world)
{
    int gpus;
    const cudaError_t result = cudaGetDeviceCount(&gpus);
    if (result != cudaSuccess || gpus == 0)
        tool_fail("--memory cuda finds no GPU (%s): check NVIDIA's driver with nvidia-smi",
                  cudaGetErrorString(result != cudaSuccess ? result : cudaErrorNoDevice));
    check(cudaSetDevice(hem_node_rank(world) % gpus));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

void *gpu_stream(void)
{
    return stream;
}

void *gpu_alloc(size_t bytes, const char *what)
{
    void *memory;
    /* Even an empty buffer needs an address. */
    const cudaError_t result = cudaMalloc(&memory, bytes ? bytes : 1);
    if (result != cudaSuccess)
        tool_fail("cannot allocate %zu bytes on the GPU (%s) for %s", bytes,
                  cudaGetErrorString(result), what);
    gpu_zero(memory, bytes);
    check(cudaStreamSynchronize(stream));
    return memory;
}

void gpu_free(void *memory)
{
    check(cudaFree(memory));
}

void gpu_copy(void *to, const void *from, size_t bytes)
{
    if (bytes > 0)
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    check(cudaStreamSynchronize(stream));
}

void gpu_zero(void *memory, size_t bytes)
{
    if (bytes > 0)
        check(cudaMemsetAsync(memory, 0, bytes, stream));
}
