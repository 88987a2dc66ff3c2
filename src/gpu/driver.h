/* All that hem asks of a GPU. The CUDA module is one driver, and the tests have another. */
#ifndef HEM_GPU_DRIVER_H
#define HEM_GPU_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One GPU, with hem's kernels loaded. */
typedef struct hem_device hem_device;
/* Work that takes effect in order, and late. */
typedef struct hem_queue hem_queue;

typedef struct {
    char bytes[64];
} hem_ipc_handle;

enum { HEM_CURRENT_GPU = -1 };

/* A text that is returned tells why the call failed; NULL is success. */
typedef struct {
    /* Replaces HEM_CURRENT_GPU by its number. */
    const char *(*open_device)(int *gpu, hem_device **device);
    void (*close_device)(hem_device *device);
    const char *(*open)(const hem_device *device, hem_queue **queue);
    void (*close)(hem_queue *queue);
    /* Zeroed; NULL if there is no room. Both the host and the GPU reach pinned memory. */
    void *(*allocate)(hem_queue *queue, size_t bytes, bool pinned);
    void (*release)(hem_queue *queue, void *memory, bool pinned);
    /* Between the processes of a node. They give false and NULL where that cannot be done. */
    bool (*share)(hem_queue *queue, void *memory, hem_ipc_handle *handle);
    void *(*map)(hem_queue *queue, const hem_ipc_handle *handle);
    void (*unmap)(hem_queue *queue, void *memory);

    /* These three add to the queue, and the next poll tells of a failure. What comes after a follow
       waits for all that the caller's CUDA stream holds now. tasks lie in the GPU's memory. */
    void (*follow)(hem_queue *queue, void *stream);
    void (*copy)(hem_queue *queue, void *to, const void *from, size_t bytes);
    void (*launch)(hem_queue *queue, const void *tasks, size_t count, uint64_t blocks);
    const char *(*poll)(hem_queue *queue, bool blocks, bool *idle);
} hem_driver;

#endif
