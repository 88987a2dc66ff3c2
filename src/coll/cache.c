#include "coll/cache.h"

#include "base/room.h"

static void free_entry(hem_cached *entry)
{
    if (!entry)
        return;
    hem_shape_release(&entry->shape);
    hem_program_release(&entry->program);
    free(entry);
}

static void release(hem_owned *owned)
{
    hem_coll_cache *const cache = HEM_CONTAINER(owned, hem_coll_cache, owned);
    hem_list_remove(&owned->node);
    for (size_t i = 0; i < cache->count; i++)
        free_entry(cache->recent[i]);
    free_entry(cache->spare);
    hem_lane_set_release(&cache->lanes);
    hem_nodes_release(&cache->nodes);
    free(cache->on_host.at[HEM_SCRATCH_BUFFER]);
    hem_engine_close(cache->engine);
    cache->team->collectives = NULL;
    memset(cache->team->repeatable, 0, sizeof cache->team->repeatable);
    free(cache);
}

static hem_locality locality_of(const void *arg, int rank)
{
    const hem_team *const team = arg;
    return hem_node_locality(&team->net->node, hem_world_rank(team, rank));
}

hem_status hem_coll_open(hem_team *team)
{
    if (team->collectives)
        return HEM_OK;
    hem_coll_cache *const cache = calloc(1, sizeof *cache);
    if (!cache)
        return HEM_NO_MEMORY("a team's collectives");
    team->collectives = cache;
    cache->team = team;
    hem_team_own(team, &cache->owned, release);
    const hem_status status = hem_nodes_survey(&cache->nodes, team->rank, team->size,
                                               hem_node_in_team, locality_of, team);
    if (status != HEM_OK)
        release(&cache->owned);
    return status;
}

/* Leaves the call's shape in the spare entry. */
static hem_status read_call(hem_team *team, const hem_collective *call)
{
    HEM_TRY(hem_coll_open(team));
    hem_coll_cache *const cache = team->collectives;
    if (!cache->spare && !(cache->spare = calloc(1, sizeof *cache->spare)))
        return HEM_NO_MEMORY("a collective");
    return hem_shape_read(&cache->spare->shape, team, call);
}

static inline hem_status grow_scratch(hem_coll_buffers *buffers, hem_engine *engine, size_t bytes)
{
    if (bytes <= buffers->scratch_bytes)
        return HEM_OK;
    char **const scratch = &buffers->at[HEM_SCRATCH_BUFFER];
    if (engine) {
        bytes = HEM_GREATER(bytes, 2 * buffers->scratch_bytes);
        *scratch = hem_gpu_take(engine->gpu, engine, bytes, false);
    } else {
        free(*scratch);
        *scratch = hem_aligned(HEM_SCRATCH_ALIGNMENT, bytes);
    }
    buffers->scratch_bytes = *scratch ? bytes : 0;
    return *scratch ? HEM_OK : HEM_NO_MEMORY("a collective's scratch");
}

static hem_status build(hem_coll_cache *cache, hem_cached *made)
{
    hem_team *const team = cache->team;
    hem_program *const program = &made->program;
    program->team = team;
    const bool on_gpu = made->shape.given.memory == HEM_CUDA;
    hem_coll_buffers *const buffers = on_gpu ? &cache->on_gpu : &cache->on_host;
    HEM_TRY(on_gpu ? hem_shape_check_for_gpu(&made->shape) : HEM_OK);
    HEM_TRY(on_gpu && !cache->engine ? hem_engine_open(&team->net->gpu, &cache->engine) : HEM_OK);
    program->buffers = buffers->at;
    program->engine = on_gpu ? cache->engine : NULL;
    hem_schedule_clear(&program->schedule);
    made->coll = hem_shape_coll(&made->shape, team, &cache->nodes, &program->schedule);
    program->schedule.unit = made->coll.unit;
    made->method = hem_coll_any_length(&made->coll);
    hem_coll_write(&made->coll, made->method);
    HEM_TRY(hem_program_seal(program));
    made->connected = false;
    return grow_scratch(buffers, program->engine, program->schedule.scratch_bytes);
}

static hem_status take_lanes(hem_coll_cache *cache, hem_cached *entry)
{
    const hem_purpose *const purpose = &entry->shape.purpose;
    entry->connected = true;
    return hem_program_connect(&entry->program, purpose, purpose->call, &cache->lanes, true);
}

static void forget(hem_team *team, const hem_cached *entry)
{
    if (team->repeatable[entry->shape.given.kind] == entry)
        team->repeatable[entry->shape.given.kind] = NULL;
}

static void drop(hem_coll_cache *cache, hem_cached *entry)
{
    size_t kept = 0;
    for (size_t at = 0; at < cache->count; at++)
        if (cache->recent[at] != entry)
            cache->recent[kept++] = cache->recent[at];
    cache->recent[cache->count = kept] = NULL;
    forget(cache->team, entry);
    free_entry(entry);
}

/* Other counts seldom change who sends to whom, so the program keeps its order and its lanes. */
static inline hem_status recount(hem_coll_cache *cache, hem_cached *entry,
                                 const hem_collective *call)
{
    hem_program *const program = &entry->program;
    HEM_TRY(hem_shape_recount(&entry->shape, cache->team, call));
    HEM_TRY(hem_shape_check_buffers(&entry->shape, call->send, call->recv));
    if (!entry->shape.changed)
        return HEM_OK;
    if (program->engine)
        return build(cache, entry);
    hem_shape_recount_coll(&entry->shape, &entry->coll);
    hem_schedule_reopen(&program->schedule);
    hem_coll_write(&entry->coll, entry->method);
    if (!hem_schedule_is_refilled(&program->schedule))
        return build(cache, entry);
    HEM_TRY(grow_scratch(&cache->on_host, NULL, program->schedule.scratch_bytes));
    return hem_program_refit(program, &entry->shape.purpose);
}

/* Fits an entry to a call that is like it. One that is left half done is dropped. */
static inline hem_status refit(hem_coll_cache *cache, hem_cached *entry, const hem_collective *call)
{
    const hem_status status = recount(cache, entry, call);
    if (status != HEM_OK)
        drop(cache, entry);
    return status;
}

/* An alltoallv with other peers is a program of its own. */
static inline bool may_refit(const hem_shape *shape, const hem_collective *call)
{
    return call->kind != HEM_ALLTOALLV || hem_shape_peers_match(shape, call);
}

static void bring_to_front(hem_coll_cache *cache, size_t at, hem_cached *entry)
{
    for (; at > 0; at--)
        cache->recent[at] = cache->recent[at - 1];
    cache->recent[0] = entry;
}

static hem_status add(hem_team *team, const hem_collective *call)
{
    HEM_TRY(read_call(team, call));
    hem_coll_cache *const cache = team->collectives;
    hem_cached *const made = cache->spare;
    HEM_TRY(hem_shape_check_buffers(&made->shape, call->send, call->recv));
    HEM_TRY(build(cache, made));
    cache->count += cache->count < HEM_CACHED_COLLECTIVES;
    cache->spare = cache->recent[cache->count - 1];
    if (cache->spare)
        forget(team, cache->spare);
    bring_to_front(cache, cache->count - 1, made);
    return HEM_OK;
}

/* Leaves the call's entry at the front. Of calls that differ only in their counts a few are kept,
   and the oldest of those is refitted. Lists take nearly as long to compare as to read. */
static hem_status find_or_add(hem_team *team, const hem_collective *call)
{
    hem_coll_cache *const cache = team->collectives;
    const bool listed = call->kind >= HEM_REDUCE_SCATTERV;
    int alike_left = listed ? 1 : HEM_CACHED_COUNTS;
    for (size_t at = 0; cache && at < cache->count; at++) {
        hem_cached *const entry = cache->recent[at];
        hem_shape *const shape = &entry->shape;
        if (!hem_shape_is_like(shape, call))
            continue;
        const bool same = !listed && shape->given.count == call->count;
        if (!same && (!may_refit(shape, call) || --alike_left > 0))
            continue;
        if (shape->reducer.function)
            HEM_TRY(hem_operator_find(team->operators, call->type, call->op, &shape->reducer));
        bring_to_front(cache, at, entry);
        return same ? hem_shape_check_buffers(shape, call->send, call->recv)
                    : refit(cache, entry, call);
    }
    return add(team, call);
}

static hem_status compare_with_others(hem_team *team, const hem_collective *call)
{
    hem_status mine = read_call(team, call);
    if (mine == HEM_ERR_MEMORY)
        return mine;
    const hem_shape *const shape = &team->collectives->spare->shape;
    if (mine == HEM_OK)
        mine = hem_shape_check_buffers(shape, call->send, call->recv);
    return hem_shape_compare(team, HEM_CALL_CHECK, mine, shape);
}

hem_status hem_coll_admit(hem_team *team, hem_status mine)
{
    if (mine == HEM_OK || !team->net->options.check)
        return mine;
    return hem_shape_compare(team, HEM_CALL_CHECK, mine, &(hem_shape){0});
}

/* Only the buffers that this rank uses count. */
static hem_status find_memory(hem_team *team, hem_collective *call)
{
    HEM_TRY(read_call(team, call));
    const hem_shape *const shape = &team->collectives->spare->shape;
    const void *const used[] = {shape->send_bytes > 0 ? call->send : NULL,
                                shape->recv_bytes > 0 ? call->recv : NULL};
    bool on_gpu;
    HEM_TRY(hem_gpu_resolve(&team->net->gpu, call->memory, used, HEM_LENGTH(used), &on_gpu));
    call->memory = on_gpu ? HEM_CUDA : call->memory;
    return HEM_OK;
}

/* The caller can mend an argument. Without memory, the other ranks would wait for ever. */
static hem_status refuse(hem_team *team, hem_status status)
{
    return status == HEM_ERR_MEMORY ? hem_net_give_up(team->net, status) : status;
}

static inline hem_status make_ready(hem_coll_cache *cache, hem_cached *entry,
                                    const hem_collective *call)
{
    HEM_TRY(entry->connected ? HEM_OK : take_lanes(cache, entry));
    if (call->kind == HEM_ALLTOALLV)
        hem_program_stamp(&entry->program, ++cache->alltoallvs);
    return HEM_OK;
}

static inline hem_status run(hem_team *team, hem_cached *entry, const hem_collective *call)
{
    HEM_TRY(make_ready(team->collectives, entry, call));
    return hem_cached_run(entry, call);
}

/* Settles the kind of memory, and with HEM_CHECK compares the call with the other ranks'. */
static hem_status admit(hem_team *team, hem_collective *call)
{
    const bool unsure = call->memory == HEM_CUDA || hem_gpu_possible(&team->net->gpu);
    HEM_TRY(hem_coll_admit(team, unsure ? find_memory(team, call) : HEM_OK));
    return team->net->options.check ? compare_with_others(team, call) : HEM_OK;
}

hem_status hem_coll_run_any(hem_team *team, hem_collective *call)
{
    HEM_TRY(hem_team_await_started(team));
    hem_status status = admit(team, call);
    if (status == HEM_OK)
        status = find_or_add(team, call);
    if (status != HEM_OK)
        return refuse(team, status);
    hem_cached *const found = team->collectives->recent[0];
    /* The caller's operator may be freed before the next call. */
    if (!team->net->options.check && !found->shape.reducer.function && !found->program.engine)
        team->repeatable[call->kind] = found;
    return run(team, found, call);
}

static hem_status check(hem_team *team, hem_collective *call, const hem_shape **shape)
{
    HEM_TRY(admit(team, call));
    HEM_TRY(read_call(team, call));
    *shape = &team->collectives->spare->shape;
    HEM_TRY(call->memory == HEM_CUDA ? hem_shape_check_for_gpu(*shape) : HEM_OK);
    return hem_shape_check_buffers(*shape, call->send, call->recv);
}

/* While ranks compare, no started collective may read into the spare entry. */
hem_status hem_coll_check(hem_team *team, hem_collective *call, const hem_shape **shape)
{
    HEM_TRY(team->net->options.check ? hem_team_await_started(team) : HEM_OK);
    return refuse(team, check(team, call, shape));
}

hem_status hem_coll_find(hem_team *team, const hem_collective *call, hem_cached **entry)
{
    HEM_TRY(find_or_add(team, call));
    *entry = team->collectives->recent[0];
    return HEM_OK;
}

hem_status hem_coll_begin(hem_cached *entry, const hem_collective *call, bool *begun)
{
    hem_program *const program = &entry->program;
    hem_coll_cache *const cache = program->team->collectives;
    bool open = entry->connected;
    HEM_TRY(open
                ? HEM_OK
                : hem_program_seek_lanes(program, entry->shape.purpose.call, &cache->lanes, &open));
    if (!open)
        return HEM_OK;
    HEM_TRY(entry->connected ? hem_program_catch_up(program) : HEM_OK);
    HEM_TRY(make_ready(cache, entry, call));
    hem_cached_aim(entry, call);
    hem_program_begin(program);
    *begun = true;
    return HEM_OK;
}

hem_status hem_coll_run_listed(hem_team *team, hem_cached *last, hem_collective *call)
{
    if (!may_refit(&last->shape, call))
        return hem_coll_run_any(team, call);
    const hem_status status = refit(team->collectives, last, call);
    return status == HEM_OK ? run(team, last, call) : refuse(team, status);
}

/* The spare entry may be another thread's, which waits in a collective. */
hem_status hem_coll_algorithm(hem_team *team, const hem_collective *call, hem_algorithm *algorithm)
{
    HEM_TRY(hem_coll_open(team));
    hem_shape shape = {0};
    const hem_status status = hem_shape_read(&shape, team, call);
    if (status == HEM_OK) {
        const hem_coll coll = hem_shape_coll(&shape, team, &team->collectives->nodes, NULL);
        *algorithm = hem_coll_choose(&coll);
    }
    hem_shape_release(&shape);
    return status;
}
