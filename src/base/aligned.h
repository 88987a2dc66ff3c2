#ifndef HEM_BASE_ALIGNED_H
#define HEM_BASE_ALIGNED_H

#include <malloc.h>

/* Where UCX replaces malloc and free, as with UCX_MEM_MMAP_HOOK_MODE=reloc, it replaces memalign
   too but not aligned_alloc, whose blocks then crash its free. */
static inline void *hem_aligned(size_t alignment, size_t bytes)
{
    return memalign(alignment, bytes);
}

#endif
