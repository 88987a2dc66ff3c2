#include "support/allocations.h"

#include <stdlib.h>

size_t allocations, failing_allocation;

#define WRAP(name, parameters, arguments)                                                          \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return ++allocations == failing_allocation ? NULL : __real_##name arguments;               \
    }

WRAP(malloc, (size_t bytes), (bytes))
WRAP(calloc, (size_t count, size_t bytes), (count, bytes))
WRAP(realloc, (void *old, size_t bytes), (old, bytes))
WRAP(reallocarray, (void *old, size_t count, size_t bytes), (old, count, bytes))
WRAP(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
