/* Whether memory is to be had. Linux grants more than it has and kills the process that touches it,
   so that an allocation succeeds proves nothing. */
#ifndef HEM_BASE_ROOM_H
#define HEM_BASE_ROOM_H

#include <malloc.h>
#include <stdbool.h>

/* Less than this is granted without a system call. Asking costs little beside touching more. */
#define HEM_SMALL_BYTES ((size_t)16 << 20)

/* Whether this process could map and touch so many more bytes, given the node's memory and swap,
   its control groups, ulimit -v and ulimit -d. In doubt it could, so allocating may yet fail. */
bool hem_can_have(size_t bytes);

/* The same for shared memory, which ulimit -d does not count. */
bool hem_can_share(size_t bytes);

/* Whether a buffer of the caller's, which may map a file or a GPU, can be so long at all. */
bool hem_could_hold(size_t bytes);

/* The most that the node and the control groups could give, by the /proc and /sys under `root`,
   which is "" but in tests. SIZE_MAX if they do not say. */
size_t hem_memory_left(const char *root);

/* Where UCX replaces malloc and free, as with UCX_MEM_MMAP_HOOK_MODE=reloc, it replaces memalign
   too but not aligned_alloc, whose blocks then crash its free. */
static inline void *hem_aligned(size_t alignment, size_t bytes)
{
    return memalign(alignment, bytes);
}

#endif
