#include "base/handle.h"

#include "base/macros.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLABS_PER_MAPPING = 64 };

/* Filled from front to back, and used again once all its handles are freed, unless one of them is
   outlived. */
typedef struct slab {
    _Alignas(max_align_t) struct slab *next_spare;
    size_t used, live;
    bool outlived;
} slab;

typedef struct {
    /* Sequentially consistent, so that a signal handler which has announced itself either finds the
       handle ended, or is seen by the thread that ended it. */
    _Alignas(max_align_t) _Atomic(hem_team *) world;
    uint32_t offset, bytes; /* its own in the slab, and those of the handle that follows it */
} prefix;

static struct {
    pthread_mutex_t lock;
    slab *current, *spares;
    char *unused, *end; /* of the latest mapping */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t slab_bytes(void)
{
    return HEM_GREATER((size_t)getpagesize(), 16 << 10);
}

static prefix *prefix_of(const void *handle)
{
    return (prefix *)handle - 1;
}

static slab *slab_of(const void *handle)
{
    return (void *)((char *)prefix_of(handle) - prefix_of(handle)->offset);
}

static void recycle_if_empty(slab *old)
{
    if (!old || old == pool.current || old->live > 0)
        return;
    if (old->outlived) {
        madvise(old, slab_bytes(), MADV_DONTNEED);
        return;
    }
    memset(old, 0, old->used);
    old->next_spare = pool.spares;
    pool.spares = old;
}

/* Many at a time, since a process may have only so many mappings. */
static slab *new_slab(void)
{
    if (pool.unused == pool.end) {
        char *const more = mmap(NULL, SLABS_PER_MAPPING * slab_bytes(), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (more == MAP_FAILED)
            return NULL;
        pool.unused = more;
        pool.end = more + SLABS_PER_MAPPING * slab_bytes();
    }
    return (void *)((pool.unused += slab_bytes()) - slab_bytes());
}

static bool make_room(size_t bytes)
{
    slab *const old = pool.current;
    if (old && old->used + bytes <= slab_bytes())
        return true;
    slab *const fresh = pool.spares ? pool.spares : new_slab();
    if (!fresh)
        return false;
    pool.spares = fresh->next_spare;
    fresh->used = sizeof *fresh;
    pool.current = fresh;
    recycle_if_empty(old);
    return true;
}

void *hem_handle_new(hem_team *world, size_t bytes)
{
    const size_t whole = sizeof(prefix) + hem_round_up(bytes, sizeof(prefix));
    void *handle = NULL;
    pthread_mutex_lock(&pool.lock);
    if (make_room(whole)) {
        slab *const home = pool.current;
        prefix *const front = (void *)((char *)home + home->used);
        handle = front + 1;
        front->offset = (uint32_t)home->used;
        front->bytes = (uint32_t)bytes;
        front->world = world ? world : handle;
        home->used += whole;
        home->live++;
    }
    pthread_mutex_unlock(&pool.lock);
    return handle;
}

hem_team *hem_handle_world(const void *handle)
{
    return handle ? prefix_of(handle)->world : NULL;
}

void hem_handle_outlive(void *handle)
{
    pthread_mutex_lock(&pool.lock);
    slab_of(handle)->outlived = true;
    pthread_mutex_unlock(&pool.lock);
}

void hem_handle_end(void *handle)
{
    prefix_of(handle)->world = NULL;
}

void hem_handle_free(void *handle)
{
    hem_handle_end(handle);
    memset(handle, 0, prefix_of(handle)->bytes);
    pthread_mutex_lock(&pool.lock);
    slab *const home = slab_of(handle);
    home->live--;
    recycle_if_empty(home);
    pthread_mutex_unlock(&pool.lock);
}
