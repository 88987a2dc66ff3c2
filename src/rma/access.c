/* Put, get, flush and atomics, on UCP's own. Where the target is mapped, a put or a get is a copy:
   later versions of UCP would need the target's help for it. */
#include "progress/credit.h"
#include "progress/wait.h"
#include "progress/watch.h"
#include "rma/window.h"

#include <string.h>

/* In shared memory an access ends at once, so a loop on a word that a peer is to change would
   neither serve others, nor give up its core, nor notice a death. */
static hem_status complete(hem_post *post, const hem_link *link, bool stored)
{
    HEM_TRY(post->pending ? hem_post_await(post, HEM_SERVE) : hem_net_check(hem_net_of(post->ucx)));
    if (stored)
        hem_link_notify(link);
    return hem_net_test(hem_net_of(post->ucx));
}

/* In pieces, each of which shows that the transfer moves. One of the two buffers is NULL. */
static hem_status move_by_ucp(hem_remote place, const char *from, char *to, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += HEM_LONG_TRANSFER) {
        const size_t piece = HEM_LESSER(bytes - done, HEM_LONG_TRANSFER);
        hem_post post;
        if (to)
            hem_post_get(&post, place, to + done, piece);
        else
            hem_post_put(&post, place, from + done, piece);
        hem_link_of(place.endpoint)->writes += !to;
        HEM_TRY(complete(&post, hem_link_of(place.endpoint), false));
        place.address += piece;
    }
    return HEM_OK;
}

hem_status hem_rma_move(hem_team *team, const void *memory, int rank, size_t offset,
                        const void *from, void *to, size_t bytes)
{
    if (rank == HEM_NO_RANK)
        return HEM_OK;
    hem_remote place;
    char *mapped;
    HEM_TRY(hem_need_buffer(to ? to : from, bytes, "data"));
    HEM_TRY(hem_gpu_refuse(&team->net->gpu, to ? to : from, bytes));
    HEM_TRY(hem_window_reach(team, memory, rank, offset, bytes, &place, &mapped));
    if (!mapped && bytes > 0)
        return move_by_ucp(place, from, to, bytes);
    if (bytes > 0)
        memmove(to ? to : mapped, to ? mapped : from, bytes);
    /* A get is complete on return: later loads stay behind it. */
    atomic_thread_fence(memory_order_acquire);
    return complete(&(hem_post){.ucx = &team->net->ucx}, hem_link_of(place.endpoint),
                    mapped && from);
}

static hem_status flush_link(hem_link *link)
{
    if (!link || link->flushed == link->writes)
        return HEM_OK;
    const uint64_t writes = link->writes;
    hem_post post;
    hem_post_flush_endpoint(&post, &link->endpoint);
    HEM_TRY(hem_post_await(&post, HEM_SERVE));
    link->flushed = HEM_GREATER(link->flushed, writes);
    return HEM_OK;
}

hem_status hem_rma_flush(hem_team *team, int rank)
{
    hem_net *const net = team->net;
    HEM_TRY(hem_net_check(net));
    /* Copies into mapped memory come before every later access, loads included. */
    atomic_thread_fence(memory_order_seq_cst);
    /* A rank outside the team may be in no state to answer. */
    if (rank == HEM_ALL_RANKS) {
        for (int member = 0; member < team->size; member++)
            HEM_TRY(flush_link(net->peers[hem_world_rank(team, member)].link));
    } else if (rank != HEM_NO_RANK) {
        HEM_TRY(hem_need_rank(team, rank, "rank"));
        HEM_TRY(flush_link(net->peers[hem_world_rank(team, rank)].link));
    }
    return HEM_OK;
}

/* UCX 1.13 queues an add that finds no room, and says that it has left. */
static hem_status throttle(hem_link *link)
{
    const uint64_t ahead = link->writes - HEM_GREATER(link->flushed, link->throttled);
    if (ahead <= link->net->options.buffer_limit / HEM_SHORT_COST)
        return HEM_OK;
    if (!link->throttle && !(link->throttle = calloc(1, sizeof *link->throttle)))
        return HEM_NO_MEMORY("a flush");
    link->throttled = link->writes;
    if (!link->throttle->pending)
        hem_post_flush_endpoint(link->throttle, &link->endpoint);
    return hem_credit_await_briefly(link->throttle);
}

typedef union {
    uint32_t narrow;
    uint64_t wide;
} word;

static word word_of(uint64_t value, size_t bytes)
{
    return bytes == sizeof(uint32_t) ? (word){.narrow = (uint32_t)value} : (word){.wide = value};
}

hem_status hem_rma_atomic(hem_team *team, const void *memory, int rank, size_t offset,
                          hem_atomic atomic)
{
    if (rank == HEM_NO_RANK)
        return HEM_OK;
    if (offset % atomic.bytes != 0)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "offset is %zu: give a multiple of %zu", offset,
                        atomic.bytes);
    hem_remote place;
    char *mapped;
    HEM_TRY(hem_window_reach(team, memory, rank, offset, atomic.bytes, &place, &mapped));
    const bool compares = atomic.operation == UCP_ATOMIC_OP_CSWAP;
    const bool replies = atomic.old || atomic.operation != UCP_ATOMIC_OP_ADD;
    const word operand = word_of(compares ? atomic.expected : atomic.value, atomic.bytes);
    word reply = word_of(atomic.value, atomic.bytes);
    hem_post post = {.ucx = &team->net->ucx};
    bool queued = false;
    if (team->windows->software_atomics || (mapped && !team->windows->adapter_atomics)) {
        uint64_t old;
        HEM_TRY(hem_software_atomic(place, mapped, atomic, &old));
        reply = word_of(old, atomic.bytes);
    } else {
        hem_post_atomic(&post, place, atomic.bytes, atomic.operation, &operand,
                        replies ? &reply : NULL);
        hem_link_of(place.endpoint)->writes += !replies;
        queued = !replies;
    }
    HEM_TRY(complete(&post, hem_link_of(place.endpoint), mapped != NULL));
    HEM_TRY(queued ? throttle(hem_link_of(place.endpoint)) : HEM_OK);
    if (atomic.old)
        memcpy(atomic.old, &reply, atomic.bytes);
    return HEM_OK;
}
