/* The handshake. Each end offers a shared and a UCP half, tries to map the other's, and says
   whether it could. The lane is shared if both could. Ends that carry a GPU's data do likewise with
   memory there. */
#include "lane/gpu.h"
#include "lane/shared.h"
#include "lane/ucp.h"
#include "mem/reduce.h"

/* A shared chunk stays in a core's caches between packing and use; a UCP chunk is long enough to
   hide a rendezvous. An exchange touches two slots. One-way traffic is fastest through so many that
   each has left the reader's cache before it is written again. So standing lanes save on slots
   first, and on chunks only beyond what two teams of 256 ranks a node need. */
enum {
    SHARED_CHUNK = 32 << 10,
    SHORTEST_CHUNK = 8 << 10,
    UCP_CHUNK = 256 << 10,
    RICH_SLOTS = HEM_MOST_SLOTS - 1,
    ONE_WAY_SLOTS = 16,
    STANDING_SLOTS = 7,
    LEAN_SLOTS = 3,
    RICH_BUDGET = 4,
    STANDING_BUDGET = 24,
    CHUNK_BUDGET = 512,
    LEAN_SHARED_CHUNK = HEM_LONGEST_VALUE,
    LEAN_UCP_CHUNK = 16 << 10,
    LEAST_SLOTS = 2,
    LEAN_ONE_WAY_CELLS = 4,
    RING_BUDGET = 128,
    CHUNK_UNIT = 128
};

typedef struct {
    uint32_t setting; /* hem_lane */
    uint32_t id, offset;
    hem_lane_sizes sizes;
    hem_region_key region;
    bool offers_gpu;
    hem_ipc_handle gpu_handle;
} offer;

typedef struct {
    bool region, gpu;
} mapped;

typedef struct {
    offer mine, theirs;
    hem_ucp_end *ucp;
    hem_block *block;
    char *their_region, *my_gpu_chunks, *their_gpu_chunks;
    mapped by_me, by_them;
} handshake;

/* Beyond the budget a chunk halves as the lanes double, so each doubling takes the same memory. */
static uint32_t taper(uint32_t chunk, uint32_t least, size_t budget, size_t lanes)
{
    for (; lanes >= budget && chunk > least; budget *= 2)
        chunk /= 2;
    return chunk;
}

hem_lane_sizes hem_standing_sizes(size_t earlier)
{
    return (hem_lane_sizes){.ucp_chunk = taper(UCP_CHUNK, LEAN_UCP_CHUNK, STANDING_BUDGET, earlier),
                            .cells = HEM_MOST_CELLS,
                            .slots = earlier < RICH_BUDGET       ? RICH_SLOTS
                                     : earlier < STANDING_BUDGET ? STANDING_SLOTS
                                                                 : LEAN_SLOTS,
                            .shared_chunk =
                                taper(SHARED_CHUNK, LEAN_SHARED_CHUNK, CHUNK_BUDGET, earlier)};
}

static hem_lane_sizes sizes_for(const hem_lane_end *end, const hem_lane_spec *spec)
{
    const size_t longest = spec->longest;
    if (longest == HEM_STANDING)
        return hem_standing_sizes((*hem_standing_count(end))++);
    /* With room for the whole transfer, a rank that has started a plan holds up nobody. */
    const size_t whole = hem_round_up(HEM_GREATER(longest, 1), CHUNK_UNIT);
    /* One-way, the reader should begin before the writer has ended. */
    const size_t best = spec->swaps                        ? spec->best_chunk
                        : whole < 2 * (size_t)SHARED_CHUNK ? SHARED_CHUNK / 2
                                                           : SHARED_CHUNK;
    const size_t chunk =
        hem_round_up(HEM_GREATER(HEM_LESSER(best, SHARED_CHUNK), SHORTEST_CHUNK), CHUNK_UNIT);
    /* A long ring lets a writer take its lines ahead of time, while few rings share the cache. */
    const bool in_cells = longest <= HEM_CELL_BYTES, lean = end->lanes->shared >= RING_BUDGET;
    const size_t one_way = in_cells && lean ? LEAN_ONE_WAY_CELLS : ONE_WAY_SLOTS;
    const size_t slots = (whole - 1) / chunk + (spec->swaps ? LEAST_SLOTS : one_way);
    return (hem_lane_sizes){.ucp_chunk = (uint32_t)HEM_LESSER(whole, UCP_CHUNK),
                            .cells = lean && slots <= LEAN_ONE_WAY_CELLS
                                         ? (slots > LEAST_SLOTS ? LEAN_ONE_WAY_CELLS : LEAST_SLOTS)
                                         : HEM_MOST_CELLS,
                            .slots = (uint32_t)HEM_LESSER(slots, RICH_SLOTS),
                            .shared_chunk =
                                in_cells ? HEM_CELL_BYTES : (uint32_t)HEM_LESSER(whole, chunk)};
}

static hem_status make_offer(hem_team *team, const hem_lane_spec *spec, handshake *shake)
{
    hem_net *const net = team->net;
    hem_link *link;
    HEM_TRY(hem_team_link(team, spec->peer, &link));
    if (!(shake->ucp = hem_ucp_prepare(team->lanes, link)))
        return hem_net_give_up(net, HEM_ERR_MEMORY);
    offer *const mine = &shake->mine;
    mine->sizes = sizes_for(&shake->ucp->end, spec);
    mine->setting = net->options.lane;
    mine->id = shake->ucp->id;
    if (net->options.lane < HEM_LANE_TAG && hem_shares_node(&net->node, link->rank))
        shake->block = hem_shared_prepare(team->lanes, mine->sizes.cells, mine->sizes.slots,
                                          mine->sizes.shared_chunk);
    if (!shake->block) {
        mine->sizes.slots = 0;
        return HEM_OK;
    }
    mine->offset = (uint32_t)shake->block->offset;
    mine->region = shake->block->region->key;
    return HEM_OK;
}

static void offer_gpu(hem_engine *engine, const hem_lane_spec *spec, handshake *shake)
{
    if (!engine || !shake->block)
        return;
    shake->my_gpu_chunks = hem_gpu_take(engine->gpu, engine,
                                        HEM_GPU_TURNS * hem_ipc_chunk_bytes(spec->longest), false);
    shake->mine.offers_gpu =
        shake->my_gpu_chunks &&
        hem_gpu_share(engine->gpu, shake->my_gpu_chunks, &shake->mine.gpu_handle);
}

static hem_lane ucp_kind(const handshake *shake)
{
    return shake->mine.setting == HEM_LANE_AM || shake->theirs.setting == HEM_LANE_AM
               ? HEM_LANE_AM
               : HEM_LANE_TAG;
}

/* The UCP half opens before the answer goes out, since the peer's first chunk may follow it. */
static hem_status consider_offer(hem_net *net, handshake *shake)
{
    const offer *const mine = &shake->mine, *const theirs = &shake->theirs;
    if (mine->sizes.slots > 0 && theirs->sizes.slots > 0)
        shake->their_region =
            hem_endpoint_map(&shake->ucp->end.link->endpoint, &theirs->region).base;
    if (mine->offers_gpu && theirs->offers_gpu)
        shake->their_gpu_chunks = hem_gpu_map(&net->gpu, &theirs->gpu_handle);
    shake->by_me = (mapped){shake->their_region != NULL, shake->their_gpu_chunks != NULL};
    if (!hem_ucp_open(shake->ucp, ucp_kind(shake),
                      HEM_LESSER(mine->sizes.ucp_chunk, theirs->sizes.ucp_chunk), theirs->id))
        return hem_net_give_up(net, HEM_NO_MEMORY("a lane's buffers"));
    return HEM_OK;
}

/* Unless UCX has complained, a UCX_TLS of the user's is taken to be the reason. */
static bool should_be_shared(const hem_net *net, const handshake *shake)
{
    return shake->mine.setting < HEM_LANE_TAG && shake->theirs.setting < HEM_LANE_TAG &&
           hem_shares_node(&net->node, shake->ucp->end.link->rank) &&
           (net->ucx.complaint[0] || !getenv("UCX_TLS"));
}

static hem_status conclude(hem_net *net, handshake *shake, hem_lane_spec *spec)
{
    shake->ucp->end.standing = spec->longest == HEM_STANDING;
    hem_lane_end base = shake->ucp->end;
    if (!shake->by_me.region || !shake->by_them.region) {
        if (should_be_shared(net, shake))
            hem_worker_tell_shortage(&net->ucx,
                                     "some lanes inside the node are messages, which is slower");
        base.link->lane = ucp_kind(shake);
        spec->end = &shake->ucp->end;
        shake->ucp = NULL;
        return HEM_OK;
    }
    base.link->lane = HEM_LANE_SHARED;
    base.chunk_bytes = HEM_LESSER(shake->mine.sizes.shared_chunk, shake->theirs.sizes.shared_chunk);
    spec->end = hem_shared_open(base, shake->block, shake->their_region, shake->theirs.offset,
                                HEM_LESSER(shake->mine.sizes.cells, shake->theirs.sizes.cells),
                                HEM_LESSER(shake->mine.sizes.slots, shake->theirs.sizes.slots));
    if (!spec->end)
        return hem_net_give_up(net, HEM_NO_MEMORY("a lane"));
    shake->block = NULL;
    if (shake->by_me.gpu && shake->by_them.gpu &&
        !(spec->gpu_end = hem_ipc_open(spec->end, hem_ipc_chunk_bytes(spec->longest),
                                       shake->my_gpu_chunks, shake->their_gpu_chunks)))
        return hem_net_give_up(net, HEM_NO_MEMORY("a lane"));
    return HEM_OK;
}

struct hem_opening {
    hem_swap swap;
    bool has_answered;
    hem_lane_spec *specs;
    handshake shakes[];
};

static hem_status send_offers(hem_opening *opening, hem_engine *engine)
{
    hem_swap *const swap = &opening->swap;
    for (size_t i = 0; i < swap->count; i++) {
        const hem_lane_spec *const spec = &opening->specs[i];
        handshake *const shake = &opening->shakes[i];
        HEM_TRY(make_offer(swap->team, spec, shake));
        offer_gpu(engine, spec, shake);
        swap->ops[i] = (hem_sendrecv_op){.to = spec->peer,
                                         .from = spec->peer,
                                         .data = &shake->mine,
                                         .bytes = sizeof(offer),
                                         .answer = &shake->theirs};
    }
    return hem_swap_begin(swap);
}

static hem_status send_answers(hem_opening *opening)
{
    hem_swap *const swap = &opening->swap;
    for (size_t i = 0; i < swap->count; i++) {
        HEM_TRY(consider_offer(swap->team->net, &opening->shakes[i]));
        swap->ops[i].data = &opening->shakes[i].by_me;
        swap->ops[i].bytes = sizeof(mapped);
        swap->ops[i].answer = &opening->shakes[i].by_them;
    }
    opening->has_answered = true;
    return hem_swap_begin(swap);
}

hem_status hem_lanes_begin(hem_team *team, hem_call call, hem_engine *engine, hem_lane_spec *specs,
                           size_t count, hem_opening **result)
{
    hem_opening *const opening = *result =
        calloc(1, sizeof *opening + count * (sizeof(handshake) + sizeof(hem_sendrecv_op)));
    if (!opening)
        return hem_net_give_up(team->net, HEM_NO_MEMORY("lanes"));
    opening->swap = (hem_swap){
        .team = team, .call = call, .ops = (void *)(opening->shakes + count), .count = count};
    opening->specs = specs;
    return send_offers(opening, engine);
}

static hem_status swap_is_done(hem_swap *swap, bool blocks, bool *done)
{
    *done = blocks || hem_swap_look(swap) == HEM_READY;
    return blocks ? hem_swap_await(swap) : hem_net_check(swap->team->net);
}

hem_status hem_lanes_advance(hem_opening *opening, bool blocks, size_t *opened)
{
    hem_swap *const swap = &opening->swap;
    bool done;
    HEM_TRY(swap_is_done(swap, blocks, &done));
    if (done && !opening->has_answered) {
        HEM_TRY(send_answers(opening));
        HEM_TRY(swap_is_done(swap, blocks, &done));
    }
    for (size_t i = 0; done && i < swap->count; i++)
        HEM_TRY(conclude(swap->team->net, &opening->shakes[i], &opening->specs[i]));
    *opened = done ? swap->count : 0;
    opening->specs = done ? NULL : opening->specs;
    return HEM_OK;
}

const hem_swap *hem_lanes_swap(const hem_opening *opening)
{
    return &opening->swap;
}

void hem_lanes_end(hem_opening *opening)
{
    for (size_t i = 0; opening && i < opening->swap.count; i++) {
        const handshake *const shake = &opening->shakes[i];
        if (shake->ucp)
            hem_ucp_close(&shake->ucp->end);
        if (shake->block)
            hem_arena_return(&opening->swap.team->lanes->arena, shake->block, NULL);
        if (opening->specs)
            hem_lane_close(&opening->specs[i]);
    }
    free(opening);
}

void hem_lane_close(hem_lane_spec *lane)
{
    free(lane->gpu_end);
    if (lane->end)
        lane->end->ops->close(lane->end);
    lane->end = lane->gpu_end = NULL;
}

void hem_lanes_release(hem_lanes *lanes)
{
    hem_arena_release(&lanes->arena);
    free(lanes->inboxes);
}
