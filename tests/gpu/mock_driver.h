/* What a test can set and see in the library that poses as CUDA's driver, as its symbol `mock`. */
#ifndef TESTS_GPU_MOCK_DRIVER_H
#define TESTS_GPU_MOCK_DRIVER_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    bool has_gpus;
    const void *on_gpu; /* the one address that is */
    int questions;      /* about addresses */
    int retained;       /* the context */
    pthread_t main_thread;
} mock_state;

#endif
