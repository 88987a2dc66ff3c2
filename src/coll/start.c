#include "coll/start.h"

#include "coll/cache.h"
#include "msg/tag.h"

#include <stdio.h>

typedef struct {
    hem_list node;
    hem_request *request;
    hem_collective call;
    HEM_VEC(size_t) lists; /* which the call points to */
} started;

typedef struct hem_coll_queue {
    hem_owned owned;
    hem_hook hook;
    hem_team *team;
    hem_list waiting, spares;
    hem_cached *entry; /* the first one's, or NULL until it is its turn */
    bool running;      /* that has its lanes */
} hem_coll_queue;

static started *first_of(const hem_list *list)
{
    return HEM_CONTAINER(list->next, started, node);
}

static hem_status begin_first(hem_coll_queue *queue)
{
    const hem_collective *const call = &first_of(&queue->waiting)->call;
    HEM_TRY(queue->entry ? HEM_OK : hem_coll_find(queue->team, call, &queue->entry));
    return hem_coll_begin(queue->entry, call, &queue->running);
}

/* This may be inside a poll, where the world must not collapse under its caller. */
static void begin_or_fail(hem_coll_queue *queue)
{
    hem_net *const net = queue->team->net;
    net->in_handler = true;
    const hem_status status = begin_first(queue);
    net->in_handler = false;
    if (status != HEM_OK)
        hem_net_fail_here(net, status);
}

static void end_first(hem_coll_queue *queue)
{
    started *const first = first_of(&queue->waiting);
    first->request->post.pending = false;
    hem_list_remove(&first->node);
    hem_list_append(&queue->spares, &first->node);
    queue->entry = NULL;
    queue->running = false;
    if (!hem_list_empty(&queue->waiting))
        return;
    hem_list_remove(&queue->hook.node);
    queue->team->await_started = NULL;
}

static bool advance(hem_hook *hook)
{
    hem_coll_queue *const queue = HEM_CONTAINER(hook, hem_coll_queue, hook);
    bool moved = false;
    while (!hem_list_empty(&queue->waiting) && queue->team->net->fault.status == HEM_OK) {
        if (!queue->running)
            begin_or_fail(queue);
        const hem_motion motion =
            queue->running ? hem_program_advance(&queue->entry->program) : HEM_STILL;
        if (motion != HEM_STILL) {
            first_of(&queue->waiting)->request->tester.since = 0;
            queue->team->started_moves++;
            moved = true;
        }
        if (motion != HEM_READY)
            break;
        end_first(queue);
    }
    return moved;
}

static void describe_queue(const hem_team *team, char *text, size_t bytes)
{
    const hem_coll_queue *const queue = team->started;
    if (queue->running)
        hem_program_describe(&queue->entry->program, text, bytes);
    else
        hem_swap_describe(hem_lanes_swap(team->collectives->lanes.opening), text, bytes);
    const size_t used = strlen(text);
    snprintf(text + used, bytes - used, ", in a started %s",
             hem_call_name((hem_call)first_of(&queue->waiting)->call.kind));
}

/* A rank in hem_finalize still runs those of its other teams. */
static hem_awaited awaited_by_queue(const hem_team *team, unsigned turn)
{
    const hem_coll_queue *const queue = team->started;
    hem_awaited awaited =
        queue->running ? hem_program_awaited(&queue->entry->program, turn)
                       : hem_swap_awaited(hem_lanes_swap(team->collectives->lanes.opening), turn);
    awaited.in_plan = true;
    return awaited;
}

/* For one request, or with NULL for all. */
typedef struct {
    hem_team *team;
    const hem_request *request;
    unsigned moves_seen;
} waiting;

static bool is_over(const waiting *wait)
{
    return wait->request ? !wait->request->post.pending : !wait->team->await_started;
}

/* With threads only polls advance the queue, since a look must not end another sleeper's wait. */
static hem_motion look(void *arg)
{
    waiting *const wait = arg;
    if (!is_over(wait) && !wait->team->net->options.threads)
        advance(&wait->team->started->hook);
    const bool moved = wait->moves_seen != wait->team->started_moves;
    wait->moves_seen = wait->team->started_moves;
    return is_over(wait) ? HEM_READY : moved ? HEM_MOVED : HEM_STILL;
}

static void describe(const void *arg, char *text, size_t bytes)
{
    if (is_over(arg))
        snprintf(text, bytes, "a started collective");
    else
        describe_queue(((const waiting *)arg)->team, text, bytes);
}

static hem_awaited awaited(const void *arg, unsigned turn)
{
    const hem_team *const team = ((const waiting *)arg)->team;
    return is_over(arg) ? (hem_awaited){.rank = team->net->options.rank}
                        : awaited_by_queue(team, turn);
}

static hem_status await(hem_team *team, const hem_request *request)
{
    static const hem_condition over = {look, describe, awaited, .in_shared_memory = false};
    return hem_wait_for(team->net, &over, &(waiting){team, request, team->started_moves});
}

static hem_status await_all(hem_team *team)
{
    return await(team, NULL);
}

static hem_status await_request(hem_request *request)
{
    return await(request->team, request);
}

static void describe_request(const hem_request *request, char *text, size_t bytes)
{
    describe(&(waiting){request->team, request, 0}, text, bytes);
}

static hem_awaited awaited_by_request(const hem_request *request, unsigned turn)
{
    return awaited(&(waiting){request->team, request, 0}, turn);
}

static void free_all(hem_list *list)
{
    HEM_LIST_EACH (node, list) {
        started *const one = HEM_CONTAINER(node, started, node);
        free(one->lists.at);
        free(one);
    }
}

static void release(hem_owned *owned)
{
    hem_coll_queue *const queue = HEM_CONTAINER(owned, hem_coll_queue, owned);
    hem_list_remove(&owned->node);
    hem_list_remove(&queue->hook.node);
    free_all(&queue->waiting);
    free_all(&queue->spares);
    queue->team->started = NULL;
    queue->team->await_started = NULL;
    free(queue);
}

static bool has_queue(hem_team *team)
{
    if (team->started)
        return true;
    hem_coll_queue *const queue = team->started = calloc(1, sizeof *queue);
    if (!queue)
        return false;
    queue->team = team;
    hem_hook_init(&queue->hook, HEM_HOOK_PLAN, advance);
    hem_list_init(&queue->waiting);
    hem_list_init(&queue->spares);
    hem_team_own(team, &queue->owned, release);
    return true;
}

static void copy_list(started *one, const size_t **list, size_t count)
{
    *list = *list && one->lists.at && count > 0
                ? memcpy(one->lists.at + one->lists.count, *list, count * sizeof **list)
                : NULL;
    one->lists.count += count;
}

/* Only the lists that this rank uses may be read. Leaves the result first among the spares. */
static bool keep_call(hem_coll_queue *queue, const hem_collective *call, const hem_shape *shape)
{
    started *const fresh = hem_list_empty(&queue->spares) ? calloc(1, sizeof *fresh) : NULL;
    if (fresh)
        hem_list_append(&queue->spares, &fresh->node);
    if (hem_list_empty(&queue->spares))
        return false;
    started *const one = first_of(&queue->spares);
    const size_t out = shape->send_spans.count, in = shape->recv_spans.count;
    one->lists.count = 0;
    if (out + in > 0 && !HEM_RESERVE(one->lists, 2 * (out + in)))
        return false;
    one->call = *call;
    copy_list(one, &one->call.send_counts, out);
    copy_list(one, &one->call.send_offsets, call->send_counts ? out : 0);
    copy_list(one, &one->call.recv_counts, in);
    copy_list(one, &one->call.recv_offsets, call->kind == HEM_REDUCE_SCATTERV ? 0 : in);
    return true;
}

hem_status hem_coll_start(hem_team *team, hem_collective *call, hem_request **request)
{
    static const hem_request_kind collective = {await_request, describe_request,
                                                awaited_by_request};
    const hem_shape *shape;
    hem_request *made;
    HEM_TRY(hem_coll_check(team, call, &shape));
    if (!has_queue(team) || !keep_call(team->started, call, shape) ||
        hem_request_create(team, &made) != HEM_OK)
        return hem_net_give_up(team->net, HEM_NO_MEMORY("a started collective"));
    hem_request_prepare(made, team, false, HEM_ANY_SOURCE, HEM_ANY_TAG);
    made->kind = &collective;
    made->post.pending = true;
    hem_coll_queue *const queue = team->started;
    started *const one = first_of(&queue->spares);
    one->request = *request = made;
    hem_list_remove(&one->node);
    hem_list_append(&queue->waiting, &one->node);
    memset(team->repeatable, 0, sizeof team->repeatable);
    team->await_started = await_all;
    hem_hook_add(team->net, &queue->hook);
    advance(&queue->hook);
    return HEM_OK;
}
