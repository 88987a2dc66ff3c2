/* Active messages, and the calls that let their handlers run. */
#include "api/enter.h"
#include "msg/am.h"
#include "msg/tag.h"

#include <stdio.h>

static hem_status check_id(unsigned id)
{
    if (id < HEM_AM_IDS)
        return HEM_OK;
    return HEM_FAIL(HEM_ERR_ARGUMENT, "id is %u: give one from 0 to %d", id, HEM_AM_IDS - 1);
}

static hem_status register_handler(hem_team *team, unsigned id, hem_am_handler handler, void *arg)
{
    HEM_TRY(check_id(id));
    return hem_am_set_handler(team, id, handler, arg);
}

hem_status hem_am_register(hem_team *team, unsigned id, hem_am_handler handler, void *arg)
{
    HEM_RETURN(team, HEM_LOCAL, register_handler(team, id, handler, arg));
}

static hem_status check_and_send(const hem_am *message)
{
    HEM_TRY(check_id(message->id));
    if (message->source == HEM_NO_RANK)
        return HEM_OK;
    HEM_TRY(hem_need_rank(message->team, message->source, "dest"));
    HEM_TRY(hem_need_buffer(message->header, message->header_bytes, "header"));
    HEM_TRY(hem_need_buffer(message->payload, message->payload_bytes, "payload"));
    return hem_am_transmit(message);
}

hem_status hem_am_send(hem_team *team, int dest, unsigned id, const void *header,
                       size_t header_bytes, const void *payload, size_t payload_bytes)
{
    const hem_am message = {team, dest, id, header, payload, header_bytes, payload_bytes};
    HEM_RETURN_MOVING(team, HEM_POSTS, hem_bytes_with(dest, header_bytes + payload_bytes),
                      check_and_send(&message));
}

static hem_status progress(hem_net *net)
{
    HEM_TRY(hem_net_test(net));
    if (net->profile)
        hem_profile_tested_in_vain(net->profile, HEM_NO_RANK);
    return HEM_OK;
}

hem_status hem_progress(hem_team *team)
{
    HEM_RETURN(team, HEM_WAITS, progress(team->net));
}

typedef struct {
    bool (*done)(void *arg);
    void *arg;
    const hem_team *team;
} predicate;

static hem_motion look(void *arg)
{
    const predicate *const wanted = arg;
    return wanted->done(wanted->arg) ? HEM_READY : HEM_STILL;
}

static hem_motion look_and_handle(void *arg)
{
    const predicate *const wanted = arg;
    if (wanted->done(wanted->arg))
        return HEM_READY;
    return hem_channels_handle(wanted->team->mailbox) ? look(arg) : HEM_STILL;
}

static void describe(const void *arg, char *text, size_t bytes)
{
    (void)arg;
    snprintf(text, bytes, "the caller's own condition, which other ranks must bring about");
}

static hem_awaited awaited(const void *wanted, unsigned turn)
{
    (void)turn;
    const hem_team *const world = ((const predicate *)wanted)->team->world;
    return (hem_awaited){.rank = hem_any_source(world).rank, .others = true};
}

static hem_status progress_until(hem_team *team, predicate wanted)
{
    static const hem_condition condition = {look, describe, awaited, .optional = true};
    static const hem_condition on_node = {look_and_handle, describe, awaited,
                                          .in_shared_memory = true, .optional = true};
    if (!wanted.done)
        return hem_need(NULL, "done");
    /* With threads, a look may be taken inside a call that runs no handlers. */
    return team->net->options.threads || !hem_team_is_near(team->world)
               ? hem_wait_for(team->net, &condition, &wanted)
               : hem_wait_for(team->net, &on_node, &wanted);
}

hem_status hem_progress_until(hem_team *team, bool (*done)(void *arg), void *arg)
{
    HEM_RETURN(team, HEM_WAITS, progress_until(team, (predicate){done, arg, team}));
}

static hem_status arm(hem_team *team, int *descriptor, int *milliseconds)
{
    double seconds;
    HEM_TRY(hem_need(descriptor, "descriptor"));
    HEM_TRY(hem_need(milliseconds, "milliseconds"));
    HEM_TRY(hem_net_arm(team->net, &seconds));
    const int joined = hem_events_join(&team->net->ucx.events);
    if (joined < 0)
        return HEM_FAIL(HEM_ERR_MEMORY, "the descriptor cannot watch UCX's sockets (%m): raise "
                                        "fs.epoll.max_user_watches");
    *descriptor = joined;
    *milliseconds = (int)(seconds * 1e3);
    return HEM_OK;
}

hem_status hem_progress_arm(hem_team *team, int *descriptor, int *milliseconds)
{
    HEM_RETURN(team, HEM_WAITS, arm(team, descriptor, milliseconds));
}
