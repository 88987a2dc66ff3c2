/* Counts what hem and the test allocate, though not UCX, and makes one allocation fail. A program
   links it, with libinternal.la, by COUNTED_LINK_FLAGS. */
#ifndef TESTS_ALLOCATIONS_H
#define TESTS_ALLOCATIONS_H

#include <stddef.h>

extern size_t allocations;
/* The allocation that brings the count to this fails. */
extern size_t failing_allocation;

#endif
