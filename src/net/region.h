/* Memory that UCX has registered, and that the node's other ranks can map. It is a System V segment
   that hem attaches itself, since UCX 1.13 crashes where that fails. Without one, UCX allocates. */
#ifndef HEM_NET_REGION_H
#define HEM_NET_REGION_H

#include "net/net.h"

#include <stdatomic.h>

/* What a peer needs to reach a region. All zero stands for none. */
typedef struct {
    uint64_t serial, address, bytes;
    int segment; /* or HEM_NO_SEGMENT */
    char rkey[228];
} hem_region_key;

/* Every region begins with this. A store into shared memory wakes nobody, so an owner about to
   sleep raises the flag, and a peer that has stored something and finds it raised sends a message.
 */
typedef struct {
    _Alignas(128) atomic_bool owner_sleeps;
} hem_region_head;

typedef struct {
    hem_list node;
    ucp_mem_h memory;
    char *base;
    size_t bytes;
    hem_region_key key;
    size_t key_bytes; /* of its start; the rest is zero */
} hem_region;

hem_status hem_regions_attach(hem_net *net);

/* NULL if there is no room. The region goes with the net unless it is freed earlier. */
hem_region *hem_region_create(hem_net *net, size_t bytes);
void hem_region_free(hem_net *net, hem_region *region);

/* The peer's region, until it is unmapped or the link closes. The rkey is NULL if memory ran out,
   or if the peer is gone, which is then noted as a fault. */
hem_mapping hem_link_map(hem_link *link, const hem_region_key *key);
void hem_link_unmap(hem_link *link, uint64_t serial);
void hem_link_unmap_all(hem_link *link);

#endif
