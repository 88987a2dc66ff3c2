#include "coll/cache.h"

#include "coll/algorithm.h"

enum { ENTRIES = 32 };

typedef struct {
    hem_purpose purpose;
    bool in_place;
    hem_program program;
} entry;

typedef struct hem_coll_cache {
    hem_owned owned;
    hem_team *team;
    hem_lane_set lanes;
    char *buffers[HEM_COLL_BUFFERS];
    size_t count;
    entry *recent[ENTRIES]; /* the latest first */
} hem_coll_cache;

static void release(hem_owned *owned)
{
    hem_coll_cache *const cache = HEM_CONTAINER(owned, hem_coll_cache, owned);
    hem_list_remove(&owned->node);
    for (size_t i = 0; i < cache->count; i++) {
        hem_program_release(&cache->recent[i]->program);
        free(cache->recent[i]);
    }
    hem_lane_set_release(&cache->lanes);
    cache->team->collectives = NULL;
    free(cache);
}

static bool serves(const entry *known, const hem_purpose *purpose, bool in_place)
{
    return known->purpose.count == purpose->count && known->purpose.call == purpose->call &&
           known->purpose.type == purpose->type && known->purpose.op == purpose->op &&
           known->purpose.root == purpose->root && known->in_place == in_place;
}

static hem_status build(hem_coll_cache *cache, entry *made)
{
    const hem_purpose *const purpose = &made->purpose;
    hem_team *const team = cache->team;
    hem_coll coll = {.schedule = &made->program.schedule,
                     .rank = team->rank,
                     .size = team->size,
                     .root = purpose->root,
                     .bytes = purpose->count * (purpose->type ? hem_type_size(purpose->type) : 1),
                     .send = {made->in_place ? HEM_RECV_BUFFER : HEM_SEND_BUFFER},
                     .recv = {HEM_RECV_BUFFER}};
    made->program.team = team;
    made->program.buffers = cache->buffers;
    hem_schedule_clear(coll.schedule);
    if (purpose->call == HEM_CALL_BARRIER) {
        hem_barrier_dissemination(&coll);
    } else if (purpose->call == HEM_CALL_BCAST) {
        hem_bcast_binomial(&coll);
    } else {
        HEM_TRY(hem_reducer_for(purpose->type, purpose->op, &coll.reducer));
        hem_allreduce_doubling(&coll);
    }
    HEM_TRY(hem_schedule_seal(coll.schedule));
    return hem_program_connect(&made->program, purpose, purpose->call, &cache->lanes, true);
}

/* Brings the program for this call to the front, making it in the oldest entry if need be. */
static hem_status prepare(hem_team *team, const hem_purpose *purpose, bool in_place)
{
    if (!team->collectives) {
        if (!(team->collectives = calloc(1, sizeof *team->collectives)))
            return HEM_NO_MEMORY("a team's collectives");
        team->collectives->team = team;
        hem_team_own(team, &team->collectives->owned, release);
    }
    hem_coll_cache *const cache = team->collectives;
    size_t at = 0;
    while (at < cache->count && !serves(cache->recent[at], purpose, in_place))
        at++;
    const bool missing = at == cache->count;
    if (missing && at < ENTRIES) {
        if (!(cache->recent[at] = calloc(1, sizeof(entry))))
            return HEM_NO_MEMORY("a collective");
        cache->count++;
    }
    at = HEM_LESSER(at, ENTRIES - 1);
    entry *const found = cache->recent[at];
    for (; at > 0; at--)
        cache->recent[at] = cache->recent[at - 1];
    cache->recent[0] = found;
    if (!missing)
        return HEM_OK;
    found->purpose = *purpose;
    found->in_place = in_place;
    return build(cache, found);
}

hem_status hem_coll_run(hem_team *team, const hem_purpose *purpose, const void *send, void *recv)
{
    const bool in_place = send == recv;
    if (!team->collectives || !serves(team->collectives->recent[0], purpose, in_place)) {
        const hem_status status = prepare(team, purpose, in_place);
        /* The other ranks are on their way in, and would wait for ever. */
        if (status != HEM_OK)
            return hem_net_abort(team->net, status);
    }
    hem_coll_cache *const cache = team->collectives;
    cache->buffers[HEM_SEND_BUFFER] = (char *)send;
    cache->buffers[HEM_RECV_BUFFER] = recv;
    return hem_program_run(&cache->recent[0]->program);
}
