/* What the ranks of one node share: one segment, which holds where every rank of the job is and its
   UCX address, which of the node's ranks share caches and which sleep, and the cause of a failure.
   A node is a kernel and an IPC namespace. Ranks here are the world's.

   A rank that cannot have the segment keeps a private one. */
#ifndef HEM_NODE_NODE_H
#define HEM_NODE_NODE_H

#include "base/error.h"
#include "boot/boot.h"
#include "node/topology.h"

#include <stdatomic.h>

enum { HEM_MOST_INTERFACES = 12, HEM_LONGEST_ADDRESS = 4096, HEM_OFF_NODE = -1 };

/* Each network interface's first IPv4 address, and then zeros. */
typedef struct {
    uint32_t of[HEM_MOST_INTERFACES];
} hem_host_addresses;

/* What a rank tells the job before it opens UCX. */
typedef struct {
    /* Equal for ranks that share a kernel and their IPC, network or PID namespace. */
    uint64_t node, host, pids;
    int32_t pid, beacon; /* see node/liveness.h */
    hem_affinity affinity;
    hem_host_addresses addresses;
    /* Settings that the others must know. */
    uint64_t buffer_limit;
    uint32_t lane, sets_rendezvous;
} hem_location;

/* One for each rank of the job. */
typedef struct {
    hem_location at;
    int32_t local;            /* its number on this node, or HEM_OFF_NODE */
    hem_locality locality;    /* read it by hem_node_locality */
    _Atomic uint64_t address; /* its offset in the segment; 0 until it has been fetched */
} hem_rank_entry;

/* One for each rank of the node, alone in its pair of cache lines. A store into shared memory wakes
   nobody, so a rank about to sleep raises the flag, and a peer that has stored something and finds
   it raised sends a message. */
typedef struct {
    _Alignas(128) atomic_bool asleep;
    bool has_channels;     /* see msg/channel.h; the launcher's barriers order it */
    _Atomic uint64_t bell; /* a bit for the ranks that have lately sent by one, by hem_bell_bit */
    int rank;
} hem_local_rank;

/* The entries, the local ranks and the addresses follow. */
typedef struct {
    _Alignas(128) int local_size;
    atomic_int attached;       /* ranks; the launcher's barriers order it */
    _Atomic uint64_t used;     /* bytes; orders nothing */
    _Atomic double checked_at; /* for deaths; orders nothing */
    /* Why the world broke. Messages alone will not do: UCX holds them back while the peer computes
       or its queue is full, and they are lost with the sender's worker. */
    _Alignas(128) atomic_bool cause_taken; /* orders nothing; it picks one writer */
    atomic_int cause;                      /* its release and acquire order the text before it */
    char cause_text[HEM_TEXT_BYTES];
} hem_segment;

/* This rank's view. All zero is a closed one. */
typedef struct {
    int rank, size;
    hem_segment *segment;
    hem_rank_entry *ranks;
    hem_local_rank *locals;
    void *unshared; /* the allocation, if the segment is this rank's own */
    void *beacon;
    bool bystander; /* its start has failed for another rank's sake */
    hem_boot boot;
} hem_node;

/* Both are collective, also where `mine` is a failure, and a failure on one rank is one on all by
   the end of the second. Only a failure of the launcher, after which `lost` is true, ends that. The
   caller closes the node whatever the result. The first needs node->boot open, fills in the
   namespaces, pid and beacon of `location`, and makes the segment. */
hem_status hem_node_meet(hem_node *node, hem_status mine, hem_location *location, bool *lost);
hem_status hem_node_share_address(hem_node *node, hem_status mine, const void *address,
                                  size_t bytes);

/* The bytes of a segment, and a view of one whose local_size is set. */
size_t hem_segment_bytes(int size, int local_size);
void hem_node_view(hem_node *node, hem_segment *segment);
void hem_node_close(hem_node *node);

/* For the rank that has filled the shared segment; the launcher's next barrier orders it. */
void hem_node_find_localities(hem_node *node);

/* True if this rank is bound to some of the processors, and those are enough for all that are bound
   to them. */
bool hem_node_has_own_core(const hem_node *node);

/* Keeps a rank's address for the whole node. Without room it does nothing. */
void hem_node_keep_address(hem_node *node, int rank, const void *address, size_t bytes);
/* From the segment, or else from the launcher by way of `room`. */
hem_status hem_node_address(hem_node *node, int rank, char room[HEM_LONGEST_ADDRESS],
                            const void **address);

/* From any thread, or a signal handler. Only the first has an effect, and gives true. */
bool hem_node_write_cause(const hem_node *node, hem_status status, const char *text);
/* HEM_OK while there is none. */
hem_status hem_node_read_cause(const hem_node *node, const char **text);

/* True from before the cause can be read. It orders nothing. */
static inline bool hem_node_is_failing(const hem_node *node)
{
    return atomic_load_explicit(&node->segment->cause_taken, memory_order_relaxed);
}

/* True if all the node's ranks have the one segment. */
static inline bool hem_node_is_whole(const hem_node *node)
{
    return atomic_load_explicit(&node->segment->attached, memory_order_relaxed) ==
           node->segment->local_size;
}

/* All the node's ranks must see the same, so if one of them has no segment none sees any. */
static inline hem_locality hem_node_locality(const hem_node *node, int rank)
{
    return hem_node_is_whole(node) ? node->ranks[rank].locality : 0;
}

static inline bool hem_shares_host(const hem_node *node, int rank)
{
    return node->ranks[rank].at.host == node->ranks[node->rank].at.host;
}

static inline bool hem_shares_node(const hem_node *node, int rank)
{
    return node->ranks[rank].at.node == node->ranks[node->rank].at.node;
}

/* NULL for a rank on another node. */
static inline hem_local_rank *hem_local_of(const hem_node *node, int rank)
{
    const int local = node->ranks[rank].local;
    return local == HEM_OFF_NODE ? NULL : &node->locals[local];
}

enum { HEM_BELL_BITS = 64 };

static inline uint64_t hem_bell_bit(const hem_node *node, int rank)
{
    return (uint64_t)1 << node->ranks[rank].local % HEM_BELL_BITS;
}

/* Whether the user's messages with that rank, which may be this one, keep clear of UCX's matching.
   Both see the same once start-up is over. */
static inline bool hem_is_near(const hem_node *node, int rank)
{
    const hem_local_rank *const theirs = hem_local_of(node, rank);
    return theirs && theirs->has_channels && hem_local_of(node, node->rank)->has_channels &&
           hem_node_is_whole(node);
}

#endif
