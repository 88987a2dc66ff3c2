/* The GPU behind --memory cuda. No call may come before gpu_start, and each exits if it fails. */
#ifndef TOOLS_GPU_H
#define TOOLS_GPU_H

#include <hem.h>

/* The ranks of a node take its GPUs in turn. */
void gpu_start(hem_team *world);
/* The cudaStream_t in which the calls below work. */
void *gpu_stream(void);
/* Zeroed. */
void *gpu_alloc(size_t bytes, const char *what);
void gpu_free(void *memory);
/* In either direction. Returns once the stream is empty. */
void gpu_copy(void *to, const void *from, size_t bytes);
/* Returns at once. */
void gpu_zero(void *memory, size_t bytes);

#endif
