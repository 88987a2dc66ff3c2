/* Telling a GPU's memory from the host's, at no cost to a process that has no CUDA context. */
#ifndef HEM_GPU_LOCATE_H
#define HEM_GPU_LOCATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where an address lies; a GPU's number stands for its memory, managed or not. */
enum { HEM_PAGEABLE = -2, HEM_PINNED = -1 };

typedef struct hem_locator {
    void *const *watch; /* while this points to NULL, every address is the host's */
    void *newest_library, *cuda_library;
    int (*ask_cuda)(unsigned count, const int *questions, void **answers, uint64_t address);
    int (*locate)(const struct hem_locator *locator, const void *address); /* NULL: no CUDA yet */
} hem_locator;

void hem_locator_init(hem_locator *locator);
void hem_locator_release(hem_locator *locator);
int hem_locate(hem_locator *locator, const void *address);

static inline bool hem_locator_is_needed(const hem_locator *locator)
{
    /* Relaxed: whoever has begun to use CUDA has since handed the caller an address. */
    return __builtin_expect(__atomic_load_n(locator->watch, __ATOMIC_RELAXED) != NULL, 0);
}

#endif
