/* An engine runs jobs on the GPU, in batches that complete late. Jobs that only copy run side by
   side in one launch; one that reduces has a launch to itself, which keeps their order. */
#ifndef HEM_GPU_ENGINE_H
#define HEM_GPU_ENGINE_H

#include "gpu/gpu.h"
#include "mem/move.h"

typedef struct {
    hem_list node;
    hem_gpu *gpu;
    hem_queue *queue;
    void *stream;         /* the caller's CUDA stream */
    void *drafts, *tasks; /* the batch in pinned memory, and on the GPU */
    size_t count, capacity;
    bool busy, halted;
    const char *problem; /* or NULL. An engine that has one is never idle again */
} hem_engine;

/* The GPU must be ready. */
hem_status hem_engine_open(hem_gpu *gpu, hem_engine **result);
/* Also returns the memory that was taken in its name. NULL is ignored. */
void hem_engine_close(hem_engine *engine);
/* Makes room for batches of so many jobs. */
hem_status hem_engine_reserve(hem_engine *engine, size_t jobs);
/* Gives a move index lists that the GPU can read, and the host no longer. */
hem_status hem_engine_adopt(hem_engine *engine, hem_move *move);

/* What is queued from now on comes after what the caller's stream holds. */
void hem_engine_follow(hem_engine *engine);
/* Only while it is idle. */
void hem_engine_queue(hem_engine *engine, const hem_job *job);
/* Launches what was queued. True once that has completed. */
bool hem_engine_is_idle(hem_engine *engine);
bool hem_engines_are_busy(const hem_gpu *gpu);
/* Blocks until no engine of the world touches memory any more. None is ever idle again. */
void hem_engines_halt(hem_gpu *gpu);

#endif
