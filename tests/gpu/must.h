/* For the programs that call CUDA themselves: any failure ends the rank. */
#ifndef TESTS_GPU_MUST_H
#define TESTS_GPU_MUST_H

#include <cuda_runtime.h>
#include <hem.h>
#include <stdio.h>
#include <unistd.h>

static inline const char *problem_of(cudaError_t result)
{
    return result == cudaSuccess ? NULL : cudaGetErrorString(result);
}

static inline const char *problem_of(hem_status status)
{
    return status == HEM_OK ? NULL : hem_last_error();
}

#define MUST(call)                                                                                 \
    do {                                                                                           \
        if (const char *const problem = problem_of(call)) {                                        \
            fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, __LINE__, #call, problem);                \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

#endif
