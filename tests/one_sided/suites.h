#ifndef TESTS_ONE_SIDED_SUITES_H
#define TESTS_ONE_SIDED_SUITES_H

#include "support/buffer.h"
#include "support/job.h"

Suite *access_suite(void);
Suite *memory_suite(void);
Suite *streams_suite(void);

/* Collective. */
void *allocate(hem_team *team, size_t bytes);

#endif
