#include "net/region.h"

#include "base/log.h"
#include "base/room.h"
#include "base/visit.h"
#include "net/fault.h"
#include "net/liveness.h"
#include "net/sysv.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* A user who keeps UCX off shared memory means hem too. No version has a query for this. */
hem_status hem_regions_attach(hem_net *net)
{
    enum { TEXT_BYTES = 1 << 16 };
    char *const text = calloc(1, TEXT_BYTES);
    FILE *const stream = text ? fmemopen(text, TEXT_BYTES - 1, "w") : NULL;
    if (stream) {
        ucp_context_print_info(net->context, stream);
        fclose(stream);
        net->has_sysv = strstr(text, " sysv/") != NULL;
    }
    free(text);
    return stream ? HEM_OK : HEM_NO_MEMORY("the list of transports");
}

static bool describe(hem_net *net, hem_region *region)
{
    ucp_mem_attr_t about = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    void *rkey;
    size_t rkey_bytes;
    if (ucp_mem_query(region->memory, &about) != UCS_OK ||
        ucp_rkey_pack(net->context, region->memory, &rkey, &rkey_bytes) != UCS_OK)
        return false;
    if (!region->base)
        region->base = about.address;
    region->key.address = (uintptr_t)region->base;
    region->key.serial = ++net->regions_made;
    region->key_bytes = offsetof(hem_region_key, rkey) + rkey_bytes;
    const bool fits = rkey_bytes <= sizeof region->key.rkey;
    if (fits)
        memcpy(region->key.rkey, rkey, rkey_bytes);
    ucp_rkey_buffer_release(rkey);
    return fits;
}

static bool register_memory(hem_net *net, hem_region *region, size_t bytes)
{
    region->key.segment = HEM_NO_SEGMENT;
    void *const own = net->has_sysv ? hem_sysv_create(bytes, &region->key.segment) : NULL;
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                       UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                         .address = own,
                                         .length = bytes,
                                         .flags = own ? 0 : UCP_MEM_MAP_ALLOCATE};
    /* Out of System V ids, UCX would log three errors each time and then succeed another way. */
    hem_keep_ucx_error(net->complaint);
    const bool registered =
        HEM_VISIT(ucp_mem_map(net->context, &params, &region->memory)) == UCS_OK;
    hem_keep_ucx_error(NULL);
    if (!registered)
        hem_sysv_detach(own);
    region->base = own;
    return registered;
}

hem_region *hem_region_create(hem_net *net, size_t bytes)
{
    /* UCX would find that out by filling /dev/shm, or leave it to the kernel to kill the rank. */
    hem_region *const region = hem_can_share(bytes) ? calloc(1, sizeof *region) : NULL;
    if (!region || !register_memory(net, region, bytes)) {
        free(region);
        return NULL;
    }
    region->bytes = region->key.bytes = bytes;
    hem_list_append(&net->regions, &region->node);
    if (!describe(net, region)) {
        hem_region_free(net, region);
        return NULL;
    }
    atomic_init(&((hem_region_head *)(void *)region->base)->owner_sleeps, false);
    return region;
}

void hem_region_free(hem_net *net, hem_region *region)
{
    hem_list_remove(&region->node);
    ucp_mem_unmap(net->context, region->memory);
    if (region->key.segment != HEM_NO_SEGMENT)
        hem_sysv_detach(region->base);
    free(region);
}

/* A segment outlasts its use, unless its owner has ended. */
static void attach(const hem_link *link, const hem_region_key *key, hem_mapping *mapping)
{
    hem_net *const net = link->net;
    if (link->rank == net->options.rank) {
        mapping->base = (char *)key->address; // NOLINT(performance-no-int-to-ptr)
        return;
    }
    mapping->attached = (mapping->base = hem_sysv_attach(key->segment)) != NULL;
    if (mapping->attached)
        return;
    if (errno == EINVAL || errno == EIDRM) {
        hem_net_lose(net, link->rank);
    } else if (!net->told_unmapped) {
        hem_log(
            &net->options,
            "%zu bytes of rank %d's cannot be mapped (%m), so they are reached by messages, for "
            "which it must be inside hem: raise ulimit -v",
            (size_t)key->bytes, link->rank);
        net->told_unmapped = true;
    }
}

/* As far as can be told beforehand. */
static bool ucx_can_attach(const hem_link *link, const hem_region_key *key)
{
    if (hem_liveness_of(&link->net->peers[link->rank]) == HEM_DEAD) {
        hem_net_lose(link->net, link->rank);
        return false;
    }
    void *const room = mmap(NULL, key->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, key->bytes) == 0;
}

static bool unpack(const hem_link *link, const hem_region_key *key, hem_mapping *mapping)
{
    hem_keep_ucx_error(link->net->complaint);
    const bool unpacked = ucp_ep_rkey_unpack(link->endpoint, key->rkey, &mapping->rkey) == UCS_OK;
    hem_keep_ucx_error(NULL);
    if (!unpacked)
        hem_net_check_peers(link->net);
    return unpacked;
}

hem_mapping hem_link_map(hem_link *link, const hem_region_key *key)
{
    HEM_EACH (known, link->mappings)
        if (known->serial == key->serial)
            return *known;
    const bool near = hem_shares_node(link->net, link->rank);
    const bool by_ucx = near && key->segment == HEM_NO_SEGMENT;
    hem_mapping mapping = {.serial = key->serial};
    link->mappings.failed = false;
    if (!HEM_RESERVE(link->mappings, 1) || (by_ucx && !ucx_can_attach(link, key)) ||
        !unpack(link, key, &mapping))
        return (hem_mapping){0};
    void *base;
    if (by_ucx && ucp_rkey_ptr(mapping.rkey, key->address, &base) == UCS_OK)
        mapping.base = base;
    else if (near && !by_ucx)
        attach(link, key, &mapping);
    HEM_PUSH(link->mappings, mapping);
    return mapping;
}

static void unmap(const hem_mapping *mapping)
{
    ucp_rkey_destroy(mapping->rkey);
    if (mapping->attached)
        hem_sysv_detach(mapping->base);
}

void hem_link_unmap(hem_link *link, uint64_t serial)
{
    HEM_EACH (mapping, link->mappings)
        if (mapping->serial == serial) {
            unmap(mapping);
            *mapping = link->mappings.at[--link->mappings.count];
            return;
        }
}

void hem_link_unmap_all(hem_link *link)
{
    HEM_EACH (mapping, link->mappings)
        unmap(mapping);
    link->mappings.count = 0;
}
