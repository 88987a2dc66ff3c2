#include "net/region.h"

#include <string.h>

static bool describe(hem_net *net, hem_region *region)
{
    ucp_mem_attr_t about = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    void *rkey;
    size_t rkey_bytes;
    if (ucp_mem_query(region->memory, &about) != UCS_OK ||
        ucp_rkey_pack(net->context, region->memory, &rkey, &rkey_bytes) != UCS_OK)
        return false;
    region->base = about.address;
    region->key.address = (uintptr_t)about.address;
    region->key.serial = ++net->regions_made;
    region->key_bytes = offsetof(hem_region_key, rkey) + rkey_bytes;
    const bool fits = rkey_bytes <= sizeof region->key.rkey;
    if (fits)
        memcpy(region->key.rkey, rkey, rkey_bytes);
    ucp_rkey_buffer_release(rkey);
    return fits;
}

hem_region *hem_region_create(hem_net *net, size_t bytes)
{
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                       UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                         .length = bytes,
                                         .flags = UCP_MEM_MAP_ALLOCATE};
    hem_region *const region = calloc(1, sizeof *region);
    /* Out of System V ids, UCX would log three errors each time and then succeed another way. */
    hem_keep_ucx_error(net->complaint);
    const bool mapped = region && ucp_mem_map(net->context, &params, &region->memory) == UCS_OK;
    hem_keep_ucx_error(NULL);
    if (!mapped) {
        free(region);
        return NULL;
    }
    region->bytes = bytes;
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
    free(region);
}

hem_mapping hem_link_map(hem_link *link, const hem_region_key *key)
{
    HEM_EACH (known, link->mappings)
        if (known->serial == key->serial)
            return *known;
    hem_mapping mapping = {.serial = key->serial};
    link->mappings.failed = false;
    hem_keep_ucx_error(link->net->complaint);
    const bool unpacked = HEM_RESERVE(link->mappings, 1) &&
                          ucp_ep_rkey_unpack(link->endpoint, key->rkey, &mapping.rkey) == UCS_OK;
    hem_keep_ucx_error(NULL);
    if (!unpacked)
        return (hem_mapping){0};
    void *base;
    if (ucp_rkey_ptr(mapping.rkey, key->address, &base) == UCS_OK)
        mapping.base = base;
    HEM_PUSH(link->mappings, mapping);
    return mapping;
}

void hem_link_unmap(hem_link *link, uint64_t serial)
{
    HEM_EACH (mapping, link->mappings)
        if (mapping->serial == serial) {
            ucp_rkey_destroy(mapping->rkey);
            *mapping = link->mappings.at[--link->mappings.count];
            return;
        }
}

void hem_link_unmap_all(hem_link *link)
{
    HEM_EACH (mapping, link->mappings)
        ucp_rkey_destroy(mapping->rkey);
    link->mappings.count = 0;
}
