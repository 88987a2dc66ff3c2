/* Counts what hem and the test allocate, though not UCX, and makes allocations fail. A program
   links it, with libinternal.la, by COUNTED_LINK_FLAGS. */
#ifndef TESTS_ALLOCATIONS_H
#define TESTS_ALLOCATIONS_H

#include <stdbool.h>
#include <stddef.h>

extern size_t allocations;
/* The allocation that brings the count to this fails; with failures_last, so do all after it. */
extern size_t failing_allocation;
extern bool failures_last;
/* Blocks and mappings made, less those given back. */
extern long live_allocations;

#endif
