/* Requests: their making, the waits for them, and their results. */
#include "msg/tag.h"

#include "base/handle.h"
#include "progress/watch.h"

#include <inttypes.h>
#include <stdio.h>

static void release_request(hem_owned *owned)
{
    hem_request *const request = HEM_CONTAINER(owned, hem_request, owned);
    hem_list_remove(&owned->node);
    if (request->stage)
        hem_bounce_return(request->team->mailbox, request->stage);
    hem_handle_outlive(request);
    hem_handle_free(request);
}

hem_status hem_request_create(hem_team *team, hem_request **request)
{
    hem_list *const spares = &team->mailbox->spare_requests;
    if (hem_list_empty(spares)) {
        if (!(*request = hem_handle_new(team->world, sizeof **request)))
            return HEM_NO_MEMORY("a request");
    } else {
        *request = HEM_CONTAINER(spares->previous, hem_request, owned.node);
        hem_list_remove(spares->previous);
    }
    (*request)->team = team;
    (*request)->tester.since = 0;
    (*request)->serial = team->mailbox->requests_made++;
    hem_team_own(team, &(*request)->owned, release_request);
    (*request)->owned.busy = true;
    return HEM_OK;
}

void hem_request_free(hem_request *request)
{
    hem_list_remove(&request->owned.node);
    hem_list_append(&request->team->mailbox->spare_requests, &request->owned.node);
}

void hem_request_describe(const void *arg, char *text, size_t bytes)
{
    const hem_request *const request = arg;
    if (request->kind) {
        request->kind->describe(request, text, bytes);
        return;
    }
    char peer[32] = "any rank", tag[32] = "any tag";
    if (request->peer != HEM_ANY_SOURCE)
        snprintf(peer, sizeof peer, "rank %d", hem_world_rank(request->team, request->peer));
    if (request->tag != HEM_ANY_TAG)
        snprintf(tag, sizeof tag, "tag %" PRIu32, request->tag);
    snprintf(text, bytes, "%s to %s a message with %s", peer,
             request->receives ? "send"
             : request->held   ? "receive those before"
                               : "receive",
             tag);
}

/* Only with threads could this rank send to itself meanwhile. */
hem_awaited hem_any_source(const hem_team *team)
{
    hem_awaited one = {.rank = team->net->options.rank, .others = team->size != 2, .sends = true};
    for (int rank = 0; rank < team->size; rank++) {
        if (rank == team->rank)
            continue;
        one.rank = hem_world_rank(team, rank);
        if (!hem_has_left(team->net, one))
            return one;
    }
    if (team->net->options.threads)
        one.rank = team->net->options.rank;
    return one;
}

hem_awaited hem_request_awaited(const void *arg, unsigned turn)
{
    const hem_request *const request = arg;
    if (request->kind)
        return request->kind->awaited(request, turn);
    if (request->peer == HEM_ANY_SOURCE)
        return hem_any_source(request->team);
    return (hem_awaited){.rank = hem_world_rank(request->team, request->peer),
                         .sends = request->receives,
                         .served = !request->receives && request->held};
}

static hem_motion look_at_request(void *arg)
{
    return ((const hem_request *)arg)->post.pending ? HEM_STILL : HEM_READY;
}

static hem_motion look_at_channels(void *arg)
{
    hem_request *const request = arg;
    hem_channels_advance(request->team->mailbox, request->channel, &request->post.pending);
    return look_at_request(request);
}

/* With threads only polls advance channels, since a look must not end another sleeper's wait. */
hem_status hem_request_await(hem_request *request)
{
    static const hem_condition by_polls = {look_at_request, hem_request_describe,
                                           .awaited = hem_request_awaited};
    static const hem_condition by_looks = {look_at_channels, hem_request_describe,
                                           hem_request_awaited, .in_shared_memory = true};
    hem_net *const net = request->team->net;
    if (!request->post.pending)
        return hem_net_check(net);
    if (request->kind)
        return request->kind->await(request);
    return request->all_near && !net->options.threads ? hem_wait_for(net, &by_looks, request)
                                                      : hem_wait_for(net, &by_polls, request);
}

hem_status hem_request_test(hem_request *request)
{
    static const hem_condition sent = {.describe = hem_request_describe,
                                       .awaited = hem_request_awaited};
    static const hem_condition received = {
        .describe = hem_request_describe, .awaited = hem_request_awaited, .optional = true};
    hem_net *const net = request->team->net;
    HEM_TRY(hem_net_test(net));
    if (request->post.pending)
        hem_watch_test(net, &request->tester, request->receives ? &received : &sent, request);
    return hem_net_check(net);
}

typedef struct {
    hem_request *const *requests;
    size_t count, index;
} request_set;

/* The oldest, so that a request which is renewed again and again starves no other. */
static hem_motion look_at_set(void *arg)
{
    request_set *const set = arg;
    const hem_request *oldest = NULL;
    for (size_t i = 0; i < set->count; i++) {
        const hem_request *const request = set->requests[i];
        if (request && !request->post.pending && (!oldest || request->serial < oldest->serial)) {
            oldest = request;
            set->index = i;
        }
    }
    return oldest ? HEM_READY : HEM_STILL;
}

static hem_awaited awaited_by_set(const void *arg, unsigned turn)
{
    const request_set *const set = arg;
    hem_awaited chosen = {.rank = HEM_NO_RANK};
    for (size_t i = 0; i < set->count; i++) {
        if (!set->requests[i] || set->requests[i]->peer == HEM_NO_RANK)
            continue;
        const hem_awaited one = hem_request_awaited(set->requests[i], turn);
        const bool first = chosen.rank == HEM_NO_RANK;
        const bool others = one.others || chosen.others || (!first && one.rank != chosen.rank);
        if (first || hem_has_left(set->requests[i]->team->net, chosen))
            chosen = one;
        chosen.others = others;
        chosen.sends |= one.sends;
    }
    return chosen;
}

static void describe_set(const void *arg, char *text, size_t bytes)
{
    hem_request *const *first = ((const request_set *)arg)->requests;
    while (!*first)
        first++;
    const size_t used = (size_t)snprintf(text, bytes, "one of its requests, such as for ");
    hem_request_describe(*first, text + used, bytes - used);
}

hem_status hem_request_await_any(hem_net *net, hem_request *const *requests, size_t count,
                                 size_t *index)
{
    static const hem_condition one_ended = {look_at_set, describe_set, .awaited = awaited_by_set};
    request_set set = {.requests = requests, .count = count};
    /* While some end at once, the wait would never look for the messages of others. */
    hem_net_poll(net);
    HEM_TRY(hem_wait_for(net, &one_ended, &set));
    *index = set.index;
    return HEM_OK;
}

hem_status hem_request_stage(hem_request *request, size_t bytes)
{
    hem_mailbox *const mailbox = request->team->mailbox;
    if (!(request->stage = hem_bounce_take(mailbox, bytes)))
        return HEM_NO_MEMORY("the host's copy of a message");
    hem_list_append(&mailbox->stages, &request->stage->node);
    return HEM_OK;
}

HEM_COLD static hem_status unstage(hem_request *request)
{
    const size_t bytes =
        request->receives && request->post.status == UCS_OK ? request->post.bytes : 0;
    hem_bounce *const stage = request->stage;
    const hem_status status =
        bytes > 0 ? hem_gpu_copy(&request->team->net->gpu, request->data, stage->data, bytes)
                  : HEM_OK;
    request->stage = NULL;
    hem_bounce_return(request->team->mailbox, stage);
    return status;
}

HEM_COLD static hem_status count(const hem_request *request, size_t received)
{
    hem_profile_add_bytes(request->team->net->profile, received);
    return HEM_OK;
}

hem_status hem_request_result(hem_request *request, hem_message *got)
{
    HEM_TRY(request->stage ? unstage(request) : HEM_OK);
    const hem_post *const post = &request->post;
    const bool arrived = request->receives && post->status != UCS_ERR_CANCELED;
    const hem_message message = arrived ? hem_message_of(post) : HEM_NO_MESSAGE;
    if (got)
        *got = message;
    if (post->status == UCS_OK)
        return request->team->net->profile ? count(request, message.bytes) : HEM_OK;
    if (!arrived)
        return HEM_FAIL(HEM_ERR_CANCELED, "the receive was canceled before a message matched it");
    return HEM_FAIL(HEM_ERR_TRUNCATED,
                    "rank %d sent %zu bytes with tag %" PRIu32 ", but the buffer holds %zu: give a "
                    "larger one, or ask hem_probe for the size first",
                    hem_world_rank(request->team, message.source), message.bytes, message.tag,
                    request->capacity);
}

static hem_request *as_request(hem_list *node)
{
    hem_owned *const owned = HEM_CONTAINER(node, hem_owned, node);
    return owned->release == release_request ? HEM_CONTAINER(owned, hem_request, owned) : NULL;
}

hem_status hem_tag_await_leftovers(hem_team *team)
{
    for (hem_list *node = team->owned.next; node != &team->owned; node = node->next)
        HEM_TRY(as_request(node) ? hem_request_await(as_request(node)) : HEM_OK);
    return HEM_OK;
}

void hem_tag_cancel_all(hem_team *team)
{
    HEM_LIST_EACH (node, &team->owned)
        if (as_request(node))
            hem_request_cancel(as_request(node));
}
