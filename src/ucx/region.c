#include "ucx/region.h"

#include "base/environment.h"
#include "base/room.h"
#include "node/liveness.h"
#include "node/sysv.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* A user who keeps UCX off shared memory means hem too. No version has a query for this. */
hem_status hem_regions_attach(hem_ucx *ucx)
{
    enum { TEXT_BYTES = 1 << 16 };
    char *const text = calloc(1, TEXT_BYTES);
    FILE *const file = text ? fmemopen(text, TEXT_BYTES - 1, "w") : NULL;
    if (file) {
        ucp_context_print_info(ucx->context, file);
        fclose(file);
        ucx->has_sysv = strstr(text, " sysv/") != NULL;
    }
    free(text);
    return file ? HEM_OK : HEM_NO_MEMORY("the list of transports");
}

static bool describe(hem_ucx *ucx, hem_region *region)
{
    ucp_mem_attr_t about = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    void *rkey;
    size_t rkey_bytes;
    if (ucp_mem_query(region->memory, &about) != UCS_OK ||
        ucp_rkey_pack(ucx->context, region->memory, &rkey, &rkey_bytes) != UCS_OK)
        return false;
    if (!region->base)
        region->base = about.address;
    region->key.address = (uintptr_t)region->base;
    region->key.serial = ++ucx->regions_made;
    region->key_bytes = offsetof(hem_region_key, rkey) + rkey_bytes;
    const bool fits = rkey_bytes <= sizeof region->key.rkey;
    if (fits)
        memcpy(region->key.rkey, rkey, rkey_bytes);
    ucp_rkey_buffer_release(rkey);
    return fits;
}

static bool register_memory(hem_ucx *ucx, hem_region *region, size_t bytes)
{
    region->key.segment = HEM_NO_SEGMENT;
    void *const own = ucx->has_sysv ? hem_sysv_create(bytes, &region->key.segment) : NULL;
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                       UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                         .address = own,
                                         .length = bytes,
                                         .flags = own ? 0 : UCP_MEM_MAP_ALLOCATE};
    /* Out of System V ids, UCX would log three errors each time and then succeed another way. */
    hem_keep_ucx_error(ucx->complaint);
    const bool registered =
        HEM_IN_PLAIN_ENV(ucp_mem_map(ucx->context, &params, &region->memory)) == UCS_OK;
    hem_keep_ucx_error(NULL);
    if (!registered)
        hem_sysv_detach(own);
    region->base = own;
    return registered;
}

hem_region *hem_region_create(hem_ucx *ucx, size_t bytes)
{
    /* UCX would find that out by filling /dev/shm, or leave it to the kernel to kill the rank. */
    hem_region *const region = hem_can_share(bytes) ? calloc(1, sizeof *region) : NULL;
    if (!region || !register_memory(ucx, region, bytes)) {
        free(region);
        return NULL;
    }
    region->bytes = region->key.bytes = bytes;
    hem_list_append(&ucx->regions, &region->node);
    if (!describe(ucx, region)) {
        hem_region_free(ucx, region);
        return NULL;
    }
    return region;
}

void hem_region_free(hem_ucx *ucx, hem_region *region)
{
    hem_list_remove(&region->node);
    ucp_mem_unmap(ucx->context, region->memory);
    if (region->key.segment != HEM_NO_SEGMENT)
        hem_sysv_detach(region->base);
    free(region);
}

/* A segment outlasts its use, unless its owner has ended. */
static void attach(const hem_endpoint *endpoint, const hem_region_key *key, hem_mapping *mapping)
{
    hem_ucx *const ucx = endpoint->ucx;
    if (endpoint->rank == ucx->options->rank) {
        mapping->base = (char *)key->address; // NOLINT(performance-no-int-to-ptr)
        return;
    }
    mapping->attached = (mapping->base = hem_sysv_attach(key->segment)) != NULL;
    if (mapping->attached)
        return;
    if (errno == EINVAL || errno == EIDRM) {
        ucx->on_failure(ucx, endpoint->rank, UCS_OK);
    } else if (!ucx->told_unmapped) {
        hem_log(
            ucx->options,
            "%zu bytes of rank %d's cannot be mapped (%m), so they are reached by messages, for "
            "which it must be inside hem: raise ulimit -v",
            (size_t)key->bytes, endpoint->rank);
        ucx->told_unmapped = true;
    }
}

/* As far as can be told beforehand. */
static bool ucx_can_attach(const hem_endpoint *endpoint, const hem_region_key *key)
{
    if (hem_liveness_of(endpoint->ucx->node, endpoint->rank) == HEM_DEAD) {
        endpoint->ucx->on_failure(endpoint->ucx, endpoint->rank, UCS_OK);
        return false;
    }
    void *const room = mmap(NULL, key->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, key->bytes) == 0;
}

static bool unpack(const hem_endpoint *endpoint, const hem_region_key *key, hem_mapping *mapping)
{
    hem_keep_ucx_error(endpoint->ucx->complaint);
    const bool unpacked = ucp_ep_rkey_unpack(endpoint->ep, key->rkey, &mapping->rkey) == UCS_OK;
    hem_keep_ucx_error(NULL);
    if (!unpacked && hem_liveness_of(endpoint->ucx->node, endpoint->rank) == HEM_DEAD)
        endpoint->ucx->on_failure(endpoint->ucx, endpoint->rank, UCS_OK);
    return unpacked;
}

hem_mapping *hem_endpoint_find(const hem_endpoint *endpoint, uint64_t serial)
{
    HEM_EACH (mapping, endpoint->mappings)
        if (mapping->serial == serial)
            return mapping;
    return NULL;
}

hem_mapping hem_endpoint_map(hem_endpoint *endpoint, const hem_region_key *key)
{
    const hem_mapping *const known = hem_endpoint_find(endpoint, key->serial);
    if (known)
        return *known;
    const bool near = hem_shares_node(endpoint->ucx->node, endpoint->rank);
    const bool by_ucx = near && key->segment == HEM_NO_SEGMENT;
    hem_mapping mapping = {.serial = key->serial};
    endpoint->mappings.failed = false;
    if (!HEM_RESERVE(endpoint->mappings, 1) || (by_ucx && !ucx_can_attach(endpoint, key)) ||
        !unpack(endpoint, key, &mapping))
        return (hem_mapping){0};
    void *base;
    if (by_ucx && ucp_rkey_ptr(mapping.rkey, key->address, &base) == UCS_OK)
        mapping.base = base;
    else if (near && !by_ucx)
        attach(endpoint, key, &mapping);
    endpoint->ucx->has_mapped |= mapping.base != NULL;
    HEM_PUSH(endpoint->mappings, mapping);
    return mapping;
}

static void unmap(const hem_mapping *mapping)
{
    ucp_rkey_destroy(mapping->rkey);
    if (mapping->attached)
        hem_sysv_detach(mapping->base);
}

void hem_endpoint_unmap(hem_endpoint *endpoint, uint64_t serial)
{
    hem_mapping *const mapping = hem_endpoint_find(endpoint, serial);
    if (!mapping)
        return;
    unmap(mapping);
    *mapping = endpoint->mappings.at[--endpoint->mappings.count];
}

void hem_endpoint_unmap_all(hem_endpoint *endpoint)
{
    HEM_EACH (mapping, endpoint->mappings)
        unmap(mapping);
    endpoint->mappings.count = 0;
}
