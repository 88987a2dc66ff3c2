/* Memory that UCX has registered, and that the node's other ranks can map. It is a System V segment
   that hem attaches itself, since UCX 1.13 crashes where that fails. Without one, UCX allocates. */
#ifndef HEM_UCX_REGION_H
#define HEM_UCX_REGION_H

#include "ucx/ucx.h"

/* What a peer needs to reach a region. All zero stands for none. */
typedef struct {
    uint64_t serial, address, bytes;
    int segment; /* or HEM_NO_SEGMENT */
    char rkey[228];
} hem_region_key;

typedef struct {
    hem_list node;
    ucp_mem_h memory;
    char *base;
    size_t bytes;
    hem_region_key key;
    size_t key_bytes; /* of its start; the rest is zero */
} hem_region;

hem_status hem_regions_attach(hem_ucx *ucx);

/* NULL if there is no room. The region goes with the context unless it is freed earlier. */
hem_region *hem_region_create(hem_ucx *ucx, size_t bytes);
void hem_region_free(hem_ucx *ucx, hem_region *region);

/* The peer's region, until it is unmapped or the endpoint closes. The rkey is NULL if memory ran
   out, or if the peer is gone, which is then noted as a fault. */
hem_mapping hem_endpoint_map(hem_endpoint *endpoint, const hem_region_key *key);
/* NULL if it has not been mapped. */
hem_mapping *hem_endpoint_find(const hem_endpoint *endpoint, uint64_t serial);
void hem_endpoint_unmap(hem_endpoint *endpoint, uint64_t serial);
void hem_endpoint_unmap_all(hem_endpoint *endpoint);

#endif
