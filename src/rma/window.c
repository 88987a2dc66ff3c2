#include "rma/window.h"

#include "team/setup.h"

#include <string.h>

/* Each takes one of the node's System V ids. */
enum { MOST_WINDOWS = 1024 };

static hem_status find(const hem_team *team, const void *memory, hem_window **window)
{
    hem_keyed *const entry = hem_table_find(&team->windows->by_address, (uintptr_t)memory);
    if (!entry || HEM_CONTAINER(entry, hem_window, entry)->team != team)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "memory is not an allocation of this team: give the very "
                                          "address that hem_alloc gave this rank");
    *window = HEM_CONTAINER(entry, hem_window, entry);
    return HEM_OK;
}

static hem_part *part_of(const hem_window *window, int rank)
{
    const int behind = window->team->rank - rank;
    const size_t index = (size_t)(behind < 0 ? behind + window->team->size : behind);
    return (void *)(window->parts.at + index * window->part_stride);
}

static bool is_published(const hem_window *window)
{
    return window->parts.at &&
           window->parts.count == (size_t)window->team->size * window->part_stride;
}

static void release(hem_owned *owned)
{
    hem_window *const window = HEM_CONTAINER(owned, hem_window, owned);
    hem_team *const team = window->team;
    for (int rank = 0; is_published(window) && rank < team->size; rank++)
        if (part_of(window, rank)->mapping.rkey)
            hem_endpoint_unmap(&team->net->peers[hem_world_rank(team, rank)].link->endpoint,
                               part_of(window, rank)->mapping.serial);
    hem_table_remove(&team->windows->by_address, &window->entry);
    hem_list_remove(&window->node);
    hem_list_remove(&owned->node);
    if (window->on_gpu)
        team->net->gpu.driver->release(team->net->gpu.queue, window->memory, false);
    hem_region_free(&team->net->ucx, window->region);
    free(window->parts.at);
    free(window);
}

/* A part on the GPU has an empty region. */
static hem_status allocate(hem_window *window, size_t bytes)
{
    hem_net *const net = window->team->net;
    const size_t host_bytes = window->on_gpu ? 0 : bytes;
    if (!(window->region = hem_region_create(&net->ucx, HEM_GREATER(host_bytes, 1))))
        return HEM_FAIL(HEM_ERR_MEMORY,
                        "%zu bytes are more than this node has for this rank, or can register: ask "
                        "for less, or raise ulimit -v, ulimit -l or the job's memory limit",
                        bytes);
    window->memory = window->on_gpu
                         ? net->gpu.driver->allocate(net->gpu.queue, HEM_GREATER(bytes, 1), false)
                         : memset(window->region->base, 0, bytes);
    if (window->memory)
        return HEM_OK;
    hem_region_free(&net->ucx, window->region);
    return HEM_FAIL(HEM_ERR_MEMORY, "the GPU has no room for %zu bytes: ask for less", bytes);
}

static hem_status create(hem_team *team, size_t bytes, hem_memory kind, hem_window **made)
{
    hem_windows *const windows = team->windows;
    HEM_TRY(hem_check_memory(kind));
    HEM_TRY(hem_need_buffer(team, bytes, "the allocation"));
    bool on_gpu;
    HEM_TRY(hem_gpu_resolve(&team->net->gpu, kind, NULL, 0, &on_gpu));
    if (windows->by_address.count == MOST_WINDOWS)
        return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                        "a rank can have %d allocations: make fewer and larger ones", MOST_WINDOWS);
    hem_window *const window = malloc(sizeof *window);
    if (!window)
        return HEM_NO_MEMORY("an allocation");
    *window = (hem_window){.team = team, .on_gpu = on_gpu};
    const hem_status status = allocate(window, bytes);
    if (status != HEM_OK) {
        free(window);
        return status;
    }
    hem_table_add(&windows->by_address, &window->entry, (uintptr_t)window->memory);
    hem_list_append(&windows->all, &window->node);
    *made = window;
    hem_team_own(team, &window->owned, release);
    return HEM_OK;
}

static hem_status publish(hem_window *window, size_t bytes)
{
    hem_team *const team = window->team;
    const hem_part own = {.bytes = bytes, .on_gpu = window->on_gpu, .key = window->region->key};
    uint64_t stride =
        hem_round_up(offsetof(hem_part, key) + window->region->key_bytes, _Alignof(hem_part));
    HEM_TRY(hem_team_greatest(team, HEM_CALL_ALLOC, &stride));
    window->serial = team->windows_made++;
    window->part_stride = stride;
    HEM_TRY(hem_team_collect(team, HEM_CALL_ALLOC, &own, stride, &window->parts));
    /* A rank that failed just now has broken the world, and this is where the others hear of it. */
    return hem_team_agree(team, HEM_CALL_ALLOC, HEM_OK);
}

hem_status hem_window_make(hem_team *team, hem_status mine, size_t bytes, hem_memory kind,
                           void **memory)
{
    hem_window *window = NULL;
    hem_status status = hem_team_agree(team, HEM_CALL_ALLOC,
                                       mine == HEM_OK ? create(team, bytes, kind, &window) : mine);
    if (!window)
        return status;
    if (status == HEM_OK)
        status = publish(window, bytes);
    if (status == HEM_OK)
        *memory = window->memory;
    else
        release(&window->owned);
    return status;
}

/* In a broken world the memory is freed all the same. */
hem_status hem_window_free(hem_team *team, const void *memory)
{
    hem_status status = hem_rma_flush(team, HEM_ALL_RANKS);
    hem_window *window = NULL;
    const hem_status found = find(team, memory, &window);
    if (status == HEM_OK) {
        hem_facts facts = {0};
        hem_facts_add(&facts, "the allocation's place among the team's", 0,
                      window ? window->serial : 0);
        status = hem_team_compare(team, HEM_CALL_FREE, found, &facts);
    }
    if (window && (status == HEM_OK || team->net->fault.status != HEM_OK))
        release(&window->owned);
    return status;
}

hem_status hem_window_reach(hem_team *team, const void *memory, int rank, size_t offset,
                            size_t bytes, hem_remote *place, char **mapped)
{
    hem_window *window;
    HEM_TRY(find(team, memory, &window));
    HEM_TRY(hem_need_rank(team, rank, "rank"));
    hem_part *const part = part_of(window, rank);
    if (part->on_gpu)
        return HEM_FAIL(HEM_ERR_UNSUPPORTED,
                        "rank %d's part lies on its GPU: allocate host memory for one-sided access",
                        hem_world_rank(team, rank));
    if (offset > part->bytes || bytes > part->bytes - offset)
        return HEM_FAIL(HEM_ERR_ARGUMENT,
                        "%zu bytes at offset %zu lie outside the %zu that rank %d has allocated: "
                        "stay within them",
                        bytes, offset, part->bytes, hem_world_rank(team, rank));
    hem_link *link;
    HEM_TRY(hem_team_link(team, rank, &link));
    place->endpoint = &link->endpoint;
    if (!part->mapping.rkey) {
        part->mapping = hem_endpoint_map(place->endpoint, &part->key);
        HEM_TRY(hem_net_check(team->net));
    }
    if (!part->mapping.rkey)
        return HEM_NO_MEMORY("mapping a peer's allocation");
    place->address = part->key.address + offset;
    place->rkey = part->mapping.rkey;
    *mapped = part->mapping.base ? part->mapping.base + offset : NULL;
    return HEM_OK;
}

bool hem_window_locate(const hem_windows *windows, const void *data, size_t bytes,
                       hem_window_place *place)
{
    HEM_LIST_EACH (node, &windows->all) {
        const hem_region *const region = HEM_CONTAINER(node, hem_window, node)->region;
        const size_t offset = (uintptr_t)data - (uintptr_t)region->base;
        if (offset < region->bytes && bytes <= region->bytes - offset) {
            *place = (hem_window_place){region->key.serial, offset};
            return true;
        }
    }
    return false;
}

HEM_COLD static char *map_part(const hem_windows *windows, uint64_t region, hem_link *owner)
{
    HEM_LIST_EACH (node, &windows->all) {
        const hem_window *const window = HEM_CONTAINER(node, hem_window, node);
        for (int rank = 0; is_published(window) && rank < window->team->size; rank++) {
            hem_part *const part = part_of(window, rank);
            if (part->key.serial == region && hem_world_rank(window->team, rank) == owner->rank)
                return (part->mapping = hem_endpoint_map(&owner->endpoint, &part->key)).base;
        }
    }
    return NULL;
}

char *hem_window_resolve(const hem_windows *windows, hem_window_place place, hem_link *owner)
{
    const hem_mapping *const known = hem_endpoint_find(&owner->endpoint, place.region);
    char *const base = known ? known->base : map_part(windows, place.region, owner);
    return base ? base + place.offset : NULL;
}
