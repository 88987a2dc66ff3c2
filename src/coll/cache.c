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

static hem_status grow_scratch(hem_coll_buffers *buffers, hem_engine *engine, size_t bytes)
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
    const hem_coll coll = hem_shape_coll(&made->shape, team, &cache->nodes, &program->schedule);
    program->schedule.unit = coll.unit;
    hem_coll_add(coll);
    HEM_TRY(hem_program_seal(program));
    HEM_TRY(grow_scratch(buffers, program->engine, program->schedule.scratch_bytes));
    return hem_program_connect(program, &made->shape.purpose, made->shape.purpose.call,
                               &cache->lanes, true);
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
    if (cache->spare && team->repeatable[cache->spare->shape.given.kind] == cache->spare)
        team->repeatable[cache->spare->shape.given.kind] = NULL;
    bring_to_front(cache, cache->count - 1, made);
    return HEM_OK;
}

static hem_status find_or_add(hem_team *team, const hem_collective *call)
{
    hem_coll_cache *const cache = team->collectives;
    for (size_t at = 0; cache && at < cache->count; at++) {
        hem_shape *const shape = &cache->recent[at]->shape;
        if (!hem_shape_matches(shape, call))
            continue;
        if (shape->reducer.function)
            HEM_TRY(hem_operator_find(team->operators, call->type, call->op, &shape->reducer));
        bring_to_front(cache, at, cache->recent[at]);
        return HEM_OK;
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

hem_status hem_coll_run_any(hem_team *team, hem_collective *call)
{
    const bool check = team->net->options.check;
    const bool unsure = call->memory == HEM_CUDA || hem_gpu_possible(&team->net->gpu);
    hem_status status = hem_coll_admit(team, unsure ? find_memory(team, call) : HEM_OK);
    if (status == HEM_OK && check)
        status = compare_with_others(team, call);
    if (status == HEM_OK)
        status = find_or_add(team, call);
    /* The caller can mend an argument. Without memory, the other ranks would wait for ever. */
    if (status != HEM_OK)
        return status == HEM_ERR_MEMORY ? hem_net_give_up(team->net, status) : status;
    hem_cached *const found = team->collectives->recent[0];
    HEM_TRY(hem_shape_check_buffers(&found->shape, call->send, call->recv));
    if (call->kind == HEM_ALLTOALLV)
        hem_program_stamp(&found->program, ++team->collectives->alltoallvs);
    /* The caller's operator may be freed before the next call. */
    if (!check && !found->shape.reducer.function && !found->program.engine)
        team->repeatable[call->kind] = found;
    return hem_cached_run(found, call);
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
