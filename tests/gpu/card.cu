/* support/device.h on a real GPU. Plain device memory is viewed through a copy on the host. */
#include "gpu/must.h"

extern "C" {
#include "gpu/card.h"
#include "support/device.h"
}

#include <stdlib.h>
#include <string.h>

enum kind { PLAIN, MANAGED, PINNED };

struct block {
    block *next;
    kind made_as;
    size_t bytes;
    char *data, *copy; /* the latter only while it is viewed */
};

static block *blocks;

static void *new_block(kind made_as, size_t bytes)
{
    blocks = new block{blocks, made_as, bytes > 0 ? bytes : 1, NULL, NULL};
    MUST(made_as == PLAIN     ? cudaMalloc(&blocks->data, blocks->bytes)
         : made_as == MANAGED ? cudaMallocManaged(&blocks->data, blocks->bytes)
                              : cudaMallocHost(&blocks->data, blocks->bytes));
    return blocks->data;
}

void *device_new(size_t bytes)
{
    const char *const name = getenv("TEST_KIND") ?: "";
    return new_block(!strcmp(name, "managed")  ? MANAGED
                     : !strcmp(name, "pinned") ? PINNED
                                               : PLAIN,
                     bytes);
}

void *device_new_pinned(size_t bytes)
{
    return new_block(PINNED, bytes);
}

void device_free_all(void)
{
    while (block *const last = blocks) {
        blocks = last->next;
        MUST(last->made_as == PINNED ? cudaFreeHost(last->data) : cudaFree(last->data));
        free(last->copy);
        delete last;
    }
}

void *device_stream(int number)
{
    static cudaStream_t streams[DEVICE_STREAMS + 1];
    if (number > 0 && !streams[number])
        MUST(cudaStreamCreateWithFlags(&streams[number], cudaStreamNonBlocking));
    return streams[number];
}

/* In a stream of its own, so that looking waits for no kernel and hides no race. */
static void copy_now(void *to, const void *from, size_t bytes)
{
    const cudaStream_t own = (cudaStream_t)device_stream(DEVICE_STREAMS);
    MUST(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, own));
    MUST(cudaStreamSynchronize(own));
}

void *device_view(const void *data)
{
    for (block *one = blocks; one; one = one->next) {
        const size_t offset = (uintptr_t)data - (uintptr_t)one->data;
        if (one->made_as != PLAIN || offset >= one->bytes)
            continue;
        if (!one->copy)
            copy_now(one->copy = (char *)malloc(one->bytes), one->data, one->bytes);
        return one->copy + offset;
    }
    return (void *)data;
}

void card_upload(void)
{
    for (block *one = blocks; one; one = one->next) {
        if (one->copy)
            copy_now(one->data, one->copy, one->bytes);
        free(one->copy);
        one->copy = NULL;
    }
}

static __device__ uint64_t nanoseconds(void)
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

static __global__ void copy_late(char *to, const char *from, size_t bytes, unsigned milliseconds,
                                 const volatile bool *hurry)
{
    const uint64_t due = nanoseconds() + milliseconds * 1000000ULL;
    while (threadIdx.x == 0 && nanoseconds() < due && !*hurry)
        __nanosleep(10000);
    __syncthreads();
    for (size_t i = threadIdx.x; i < bytes; i += blockDim.x)
        to[i] = from[i];
}

static volatile bool *hurry_flag(void)
{
    static bool *flag;
    if (!flag) {
        MUST(cudaMallocHost(&flag, sizeof *flag));
        *flag = false;
    }
    return flag;
}

void device_launch_copy(void *stream, void *to, const void *from, size_t bytes,
                        unsigned milliseconds)
{
    card_upload();
    copy_late<<<1, 256, 0, (cudaStream_t)stream>>>((char *)to, (const char *)from, bytes,
                                                   milliseconds, hurry_flag());
    MUST(cudaGetLastError());
}

bool device_is_busy(void *stream)
{
    return cudaStreamQuery((cudaStream_t)stream) == cudaErrorNotReady;
}

void device_finish(void)
{
    card_upload();
    *hurry_flag() = true;
    MUST(cudaDeviceSynchronize());
    *hurry_flag() = false;
}
