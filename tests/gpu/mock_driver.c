/* Poses as libcuda.so.1 on a node with two GPUs, of which the program has chosen the second. Their
   memory is the host's, and kernels do nothing. It aborts where CUDA would use another GPU. */
#include "mock_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

enum { CHOSEN = 1, MOST_PUSHED = 8, NO_DEVICE = 100, NO_SUCH_GPU = 101, NO_CONTEXT = 201 };

mock_state mock;
static char context;
static _Thread_local int pushed;

static int need(bool holds, const char *call, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", call, otherwise);
        abort();
    }
    return 0;
}

#define CALL(name, ...)                                                                            \
    int name(__VA_ARGS__);                                                                         \
    int name(__VA_ARGS__)
#define IN_CONTEXT need(pushed > 0, __func__, "the thread has no context")
/* Their arguments go unread. */
#define PLAIN_CALL(name)                                                                           \
    CALL(name, void)                                                                               \
    {                                                                                              \
        return IN_CONTEXT;                                                                         \
    }
#define MAKING_CALL(name)                                                                          \
    CALL(name, void **made)                                                                        \
    {                                                                                              \
        *made = &context;                                                                          \
        return IN_CONTEXT;                                                                         \
    }

CALL(cuPointerGetAttributes, unsigned count, const int *questions, void **answers, char *address)
{
    enum { MEMORY_TYPE = 2, DEVICE_ORDINAL = 9, TYPE_DEVICE = 2 };
    mock.questions++;
    for (unsigned i = 0; i < count; i++)
        *(int *)answers[i] = address != mock.on_gpu           ? 0
                             : questions[i] == MEMORY_TYPE    ? TYPE_DEVICE
                             : questions[i] == DEVICE_ORDINAL ? CHOSEN
                                                              : 0;
    return 0;
}

CALL(cuInit, void)
{
    return mock.has_gpus ? 0 : NO_DEVICE;
}

CALL(cuGetErrorString, int error, const char **text)
{
    *text = error == NO_DEVICE ? "the mock has none" : "the mock refuses";
    return 0;
}

CALL(cuDeviceGet, int *device, int gpu)
{
    *device = gpu;
    return 0;
}

CALL(cuCtxGetDevice, void)
{
    return NO_CONTEXT;
}

CALL(cuCtxGetCurrent, void **current)
{
    *current = pushed > 0 ? &context : NULL;
    return 0;
}

CALL(cuDevicePrimaryCtxGetState, int gpu, unsigned *flags, int *active)
{
    *flags = 0;
    *active = gpu == CHOSEN && mock.retained > 0;
    return gpu > CHOSEN ? NO_SUCH_GPU : 0;
}

CALL(cuDevicePrimaryCtxRetain, void **made, int gpu)
{
    ioctl(-1, 0, NULL);
    mock.retained++;
    *made = &context;
    return need(gpu == CHOSEN, __func__, "a context on another GPU");
}

CALL(cuDevicePrimaryCtxRelease_v2, int gpu)
{
    return need(gpu == CHOSEN && mock.retained-- > 0, __func__, "it was not retained");
}

CALL(cuCtxPushCurrent_v2, const void *given)
{
    return need(given == &context && pushed++ < MOST_PUSHED, __func__, "contexts pile up");
}

CALL(cuCtxPopCurrent_v2, void)
{
    return need(pushed-- > 0, __func__, "the thread has no context");
}

CALL(cuMemAlloc_v2, void **memory, size_t bytes)
{
    *memory = malloc(bytes);
    return IN_CONTEXT;
}

CALL(cuMemAllocHost_v2, void **memory, size_t bytes)
{
    return cuMemAlloc_v2(memory, bytes);
}

CALL(cuMemFree_v2, void *memory)
{
    free(memory);
    return IN_CONTEXT;
}

CALL(cuMemFreeHost, void *memory)
{
    return cuMemFree_v2(memory);
}

/* Only the progress thread ever sees a stream idle. */
CALL(cuStreamQuery, void)
{
    enum { NOT_READY = 600 };
    IN_CONTEXT;
    return pthread_equal(pthread_self(), mock.main_thread) ? NOT_READY : 0;
}

MAKING_CALL(cuEventCreate)
MAKING_CALL(cuModuleGetFunction)
MAKING_CALL(cuModuleLoadData)
MAKING_CALL(cuStreamCreateWithPriority)
PLAIN_CALL(cuCtxGetStreamPriorityRange)
PLAIN_CALL(cuEventDestroy_v2)
PLAIN_CALL(cuEventRecord)
PLAIN_CALL(cuIpcCloseMemHandle)
PLAIN_CALL(cuIpcGetMemHandle)
PLAIN_CALL(cuIpcOpenMemHandle_v2)
PLAIN_CALL(cuLaunchKernel)
PLAIN_CALL(cuMemcpyAsync)
PLAIN_CALL(cuMemsetD8Async)
PLAIN_CALL(cuModuleUnload)
PLAIN_CALL(cuStreamDestroy_v2)
PLAIN_CALL(cuStreamSynchronize)
PLAIN_CALL(cuStreamWaitEvent)
