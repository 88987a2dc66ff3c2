#ifndef TESTS_GPU_SUITES_H
#define TESTS_GPU_SUITES_H

#include "support/buffer.h"
#include "support/device.h"
#include "support/job.h"

Suite *messages_suite(void);
Suite *collectives_suite(void);
Suite *plans_suite(void);
Suite *order_suite(void);
Suite *refusals_suite(void);
Suite *death_suite(void);

/* Which ranks use the GPU. The others use the host. */
typedef enum { ALL_ON_GPU, EVEN_ON_GPU, ODD_ON_GPU, MIXES } mix;

/* These hold the seed's pattern. */
void *gpu_with(size_t bytes, int seed);
void *memory_with(mix who, size_t bytes, int seed);
#define ASSERT_HOLDS(data, bytes, seed) ASSERT_PATTERN(device_view(data), bytes, seed)

/* Collective. Sends to the next rank and receives from the previous, as transfers 0 and 1. */
hem_plan *ring_plan(hem_team *team, void *send, void *recv, size_t bytes, hem_memory memory);

void assert_route(hem_team *team, int peer, const char *name);

#endif
