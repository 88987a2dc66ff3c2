/* The NVIDIA GPUs that this process may use. */
#ifndef DEV_QUERY_GPUS_H
#define DEV_QUERY_GPUS_H

#include <hem.h>

typedef struct {
    char name[256];
    size_t bytes;
} gpu_facts;

/* Asks the driver, and opens no context. False past the last GPU, and without a working driver. */
bool gpus_describe(int number, gpu_facts *gpu);
bool gpus_reached_by_ucx(const hem_domain *domains);

#endif
