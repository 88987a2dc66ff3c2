#include "support/allocations.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

size_t allocations, failing_allocation;
bool failures_last;
long live_allocations;

static bool next_fails(void)
{
    allocations++;
    return failures_last ? allocations >= failing_allocation : allocations == failing_allocation;
}

#define DECLARE(name) __typeof__(name) __real_##name, __wrap_##name

#define WRAP(name, parameters, arguments, is_new, failure)                                         \
    DECLARE(name);                                                                                 \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        const bool adds = is_new;                                                                  \
        void *const made = next_fails() ? (failure) : __real_##name arguments;                     \
        live_allocations += adds && made != (failure);                                             \
        return made;                                                                               \
    }

WRAP(malloc, (size_t bytes), (bytes), true, NULL)
WRAP(calloc, (size_t count, size_t bytes), (count, bytes), true, NULL)
WRAP(realloc, (void *old, size_t bytes), (old, bytes), !old, NULL)
WRAP(reallocarray, (void *old, size_t count, size_t bytes), (old, count, bytes), !old, NULL)
WRAP(memalign, (size_t alignment, size_t bytes), (alignment, bytes), true, NULL)
/* Only the addresses of handles are mapped so, and those are kept for good. */
WRAP(mmap, (void *at, size_t bytes, int access, int flags, int fd, off_t offset),
     (at, bytes, access, flags, fd, offset), !(flags & MAP_NORESERVE), MAP_FAILED)

DECLARE(free);
void __wrap_free(void *block)
{
    live_allocations -= block != NULL;
    __real_free(block);
}

DECLARE(munmap);
int __wrap_munmap(void *at, size_t bytes)
{
    live_allocations--;
    return __real_munmap(at, bytes);
}
