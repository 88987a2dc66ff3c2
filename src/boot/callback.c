#include "boot/callback.h"

#include "base/macros.h"
#include "base/need.h"
#include "boot/launcher.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    int32_t rank, size;
    int32_t present; /* 0 in room that the callback has not filled */
} claim;

/* So many ranks need no memory to learn that one of them has none. */
#define FEW_RANKS 1024

static hem_status allgather(const void *mine, void *all, size_t bytes, const hem_options *options)
{
    if (!options->allgather) {
        memcpy(all, mine, bytes);
        return HEM_OK;
    }
    const int result = options->allgather(mine, all, bytes, options->allgather_arg);
    if (result != 0)
        return HEM_FAIL(HEM_ERR_BOOTSTRAP,
                        "the allgather callback returned %d on rank %d: it must return 0", result,
                        options->rank);
    return HEM_OK;
}

/* Every rank reads the same claims, and so comes to the same end. */
static hem_status check_claims(const claim *claims, int room)
{
    int count = 0;
    while (count < room && claims[count].present == 1)
        count++;
    for (int i = 0; i < count || i == 0; i++)
        if (claims[i].rank != i || claims[i].size != count || count == 0)
            return HEM_FAIL(HEM_ERR_ARGUMENT,
                            "the allgather joins %d processes, and number %d of them has rank %d "
                            "and size %d in its hem_options: give each its place in the "
                            "allgather's order as rank, and their count as size",
                            count, i, claims[i].rank, claims[i].size);
    return HEM_OK;
}

/* The size is what is in doubt, so there is room for any. Unused pages cost nothing. */
static hem_status call_roll(const hem_options *options)
{
    const size_t bytes = HEM_MAX_RANKS * sizeof(claim);
    claim few[FEW_RANKS] = {0};
    claim *const many = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const bool mapped = many != MAP_FAILED;
    if (!mapped && options->size > FEW_RANKS)
        return HEM_NO_MEMORY("the list of ranks");
    const claim mine = {options->rank, options->size, 1};
    hem_status status = allgather(&mine, mapped ? many : few, sizeof mine, options);
    if (status == HEM_OK)
        status = mapped ? check_claims(many, HEM_MAX_RANKS) : check_claims(few, FEW_RANKS);
    if (mapped)
        munmap(many, bytes);
    return status;
}

hem_status hem_callback_open(const hem_options *options)
{
    /* A rank with an impossible place still meets the others, so that none waits for it. */
    const hem_status met = options->size <= HEM_MAX_RANKS ? call_roll(options) : HEM_OK;
    HEM_TRY(hem_check_place("hem_options", options->rank, options->size, HEM_ERR_ARGUMENT));
    return met;
}

/* A rank with no memory still takes part, so that it can say so. Unused pages cost nothing. */
static hem_status gather_blocks(const hem_options *options, int size, const void *record,
                                uint64_t bytes, size_t stride, hem_gathered *all)
{
    static char unread[1 << 20];
    const size_t total = (size_t)size * stride;
    free(all->records);
    *all = (hem_gathered){.records = calloc(1, total + stride), .stride = stride};
    if (!all->records && total + stride > sizeof unread)
        return HEM_NO_MEMORY("the other ranks' addresses");
    char *const room = all->records ? all->records : unread;
    memcpy(room + total, &bytes, sizeof bytes);
    if (stride > sizeof bytes && bytes > 0)
        memcpy(room + total + sizeof bytes, record, bytes);
    HEM_TRY(allgather(room + total, room, stride, options));
    for (size_t at = 0; stride == sizeof bytes && at < total; at += stride) {
        memcpy(&bytes, room + at, sizeof bytes);
        all->longest = HEM_GREATER(all->longest, bytes);
    }
    return HEM_OK;
}

/* The lengths go first. */
hem_status hem_callback_gather(const hem_options *options, int size, const void *record,
                               size_t bytes, hem_gathered *all)
{
    HEM_TRY(gather_blocks(options, size, record, bytes, sizeof(uint64_t), all));
    if (all->longest == 0)
        return HEM_OK;
    return gather_blocks(options, size, record, bytes,
                         sizeof(uint64_t) + hem_round_up(all->longest, sizeof(uint64_t)), all);
}

hem_status hem_callback_fetch(const hem_gathered *all, int rank, void *record, size_t *bytes)
{
    if (!all->records)
        return HEM_NO_MEMORY("the other ranks' addresses");
    const char *const block = all->records + (size_t)rank * all->stride;
    uint64_t length;
    memcpy(&length, block, sizeof length);
    if (length > *bytes || length > all->stride - sizeof length)
        return hem_refuse_record(rank);
    memcpy(record, block + sizeof length, *bytes = length);
    return HEM_OK;
}
