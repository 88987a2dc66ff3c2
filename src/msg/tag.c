#include "msg/tag.h"

#include "base/handle.h"
#include "progress/watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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

static void prepare(hem_request *request, hem_team *team, bool receives, int peer, uint32_t tag)
{
    request->team = team;
    request->receives = receives;
    request->peer = peer;
    request->tag = tag;
    request->stage = NULL;
    request->post.pending = false;
    request->post.status = UCS_OK;
}

/* Of a long message, a receiver keeps only the offer. */
static inline size_t cost_of(const hem_net *net, size_t bytes)
{
    return bytes <= HEM_SHORT_BYTES || bytes > net->credit.longest_eager ? HEM_SHORT_COST
                                                                         : HEM_MESSAGE_COST + bytes;
}

static hem_status send_copy(hem_team *team, const hem_link *link, const void *data, size_t bytes,
                            uint64_t tag)
{
    hem_bounce *const bounce = hem_bounce_take(team->mailbox, bytes);
    if (!bounce)
        return HEM_NO_MEMORY("a copy of the message to this rank itself");
    const hem_status status = hem_mailbox_copy(team->mailbox, bounce->data, data, bytes);
    if (status != HEM_OK) {
        hem_bounce_return(team->mailbox, bounce);
        return status;
    }
    team->unreceived++;
    bounce->cost = 0;
    hem_post_send(&bounce->post, &link->endpoint, bounce->data, bytes, tag);
    hem_bounce_forget(team->mailbox, bounce);
    return HEM_OK;
}

/* Either way the transfer comes after the work in CUDA's default stream. */
HEM_COLD static hem_status stage_unless_reached(hem_request *request, const void *data,
                                                size_t bytes)
{
    hem_team *const team = request->team;
    hem_gpu *const gpu = &team->net->gpu;
    if (hem_ucx_reaches_gpu(&team->net->ucx))
        return hem_gpu_copy(gpu, NULL, NULL, 0);
    if (!(request->stage = hem_bounce_take(team->mailbox, bytes)))
        return HEM_NO_MEMORY("the host's copy of a message");
    hem_list_append(&team->mailbox->stages, &request->stage->node);
    request->data = (void *)data;
    return hem_gpu_copy(gpu, request->stage->data, data, request->receives ? 0 : bytes);
}

static inline void start_send(hem_request *request, hem_link *link)
{
    const hem_team *const team = request->team;
    const uint64_t tag = team->own_tag | request->tag;
    const size_t bytes = request->capacity;
    hem_credit_spend(link, HEM_TAGGED, cost_of(team->net, bytes));
    if (bytes > HEM_LONG_TRANSFER)
        hem_watch_announce(link, tag);
    if (!request->on_gpu)
        hem_post_send(&request->post, &link->endpoint, request->data, bytes, tag);
    else if (request->stage)
        hem_post_send(&request->post, &link->endpoint, request->stage->data, bytes, tag);
    else
        hem_post_gpu_send(&request->post, &link->endpoint, request->data, bytes, tag);
}

static void start_held(hem_post *post)
{
    start_send(HEM_CONTAINER(post, hem_request, post),
               hem_net_of(post->ucx)->peers[post->peer].link);
}

hem_status hem_tag_send(hem_request *request, hem_team *team, const void *data, size_t bytes,
                        int dest, uint32_t tag, bool blocks)
{
    prepare(request, team, false, dest, tag);
    if (dest == HEM_NO_RANK)
        return HEM_OK;
    hem_link *link;
    HEM_TRY(hem_team_link(team, dest, &link));
    if (blocks && dest == team->rank)
        return send_copy(team, link, data, bytes, team->own_tag | tag);
    HEM_TRY(hem_gpu_holds(&team->net->gpu, data, bytes, &request->on_gpu));
    HEM_TRY(request->on_gpu ? stage_unless_reached(request, data, bytes) : HEM_OK);
    request->data = (void *)data;
    request->capacity = bytes;
    team->unreceived++;
    if (hem_has_room(link, HEM_TAGGED))
        start_send(request, link);
    else
        hem_credit_send(link, HEM_TAGGED, &request->post, bytes, !blocks, start_held);
    return HEM_OK;
}

static int source_of(uint64_t tag)
{
    return (int)((tag & HEM_TAG_SOURCE_MASK) >> HEM_TAG_SOURCE_SHIFT);
}

static void on_received(void *ucp_request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *post)
{
    hem_request *const request = HEM_CONTAINER(post, hem_request, post);
    hem_team *const team = request->team;
    team->mailbox->matcher.receives--;
    if (hem_is_matched(status)) {
        const uint64_t tag = request->post.tag = info->sender_tag;
        const size_t bytes = request->post.bytes = info->length;
        const int source = hem_world_rank(team, source_of(tag));
        team->unreceived--;
        if (bytes > HEM_LONG_TRANSFER)
            hem_watch_end_arrival(team->net, source, tag);
        hem_credit_take(team->net, source, HEM_TAGGED, cost_of(team->net, bytes));
    }
    hem_post_end(post, status);
    ucp_request_free(ucp_request);
}

static uint64_t wanted_tag(const hem_request *request)
{
    return hem_team_tag(request->team, HEM_TAG_USER, HEM_GREATER(request->peer, 0), request->tag);
}

static uint64_t wanted_mask(const hem_request *request)
{
    return ~((request->peer == HEM_ANY_SOURCE ? HEM_TAG_SOURCE_MASK : 0) |
             (request->tag == HEM_ANY_TAG ? HEM_TAG_VALUE_MASK : 0));
}

static hem_pattern pattern_of(const hem_request *request)
{
    return wanted_tag(request) | (request->peer == HEM_ANY_SOURCE ? HEM_OPEN_SOURCE : 0);
}

static void accept_message(hem_posted *posted, ucp_tag_message_h message)
{
    hem_request *const request = HEM_CONTAINER(posted, hem_request, posted);
    hem_post *const post = &request->post;
    const ucp_request_param_t params = {
        .op_attr_mask = HEM_RECEIVE_FIELDS |
                        (request->on_gpu && !request->stage ? UCP_OP_ATTR_FIELD_MEMORY_TYPE : 0),
        .cb.recv = on_received,
        .user_data = post,
        .memory_type = UCS_MEMORY_TYPE_CUDA};
    void *const into = request->stage ? request->stage->data : request->data;
    hem_post_track(
        post, ucp_tag_msg_recv_nbx(post->ucx->worker, into, request->capacity, message, &params));
}

static inline void post_in_ucx(hem_request *request, void *into, bool on_gpu)
{
    hem_post_receive_with(&request->post, &request->team->net->ucx, into, request->capacity,
                          wanted_tag(request), wanted_mask(request), on_gpu, on_received);
}

__attribute__((noinline)) static hem_status post_anywhere(hem_request *request, void *data)
{
    hem_net *const net = request->team->net;
    hem_matcher *const matcher = &request->team->mailbox->matcher;
    HEM_TRY(hem_gpu_holds(&net->gpu, data, request->capacity, &request->on_gpu));
    HEM_TRY(request->on_gpu ? stage_unless_reached(request, data, request->capacity) : HEM_OK);
    request->data = data;
    request->posted.accept = accept_message;
    matcher->receives++;
    hem_post_begin(&request->post, &net->ucx, HEM_ANY_SOURCE);
    if (!hem_matcher_post(matcher, &request->posted, pattern_of(request)))
        post_in_ucx(request, request->stage ? request->stage->data : data,
                    request->on_gpu && !request->stage);
    return HEM_OK;
}

void hem_request_cancel(hem_request *request)
{
    hem_matcher *const matcher = &request->team->mailbox->matcher;
    if (!request->receives)
        return;
    /* Its message may have arrived. */
    if (hem_post_is_held(&request->post))
        hem_matcher_collect(matcher);
    if (!hem_post_is_held(&request->post)) {
        hem_post_cancel(&request->post);
        return;
    }
    hem_table_remove(&matcher->posted, &request->posted.entry);
    matcher->receives--;
    hem_post_end(&request->post, UCS_ERR_CANCELED);
}

/* The link to the rank that is waited for is what notices its death. */
static inline hem_status watch(const hem_team *team, int source)
{
    hem_link *link;
    return source < 0 ? HEM_OK : hem_team_link(team, source, &link);
}

hem_status hem_tag_receive(hem_request *request, hem_team *team, void *data, size_t capacity,
                           int source, uint32_t tag)
{
    prepare(request, team, source != HEM_NO_RANK, source, tag);
    request->capacity = capacity;
    if (source == HEM_NO_RANK)
        return HEM_OK;
    HEM_TRY(watch(team, source));
    hem_matcher *const matcher = &team->mailbox->matcher;
    if (hem_gpu_possible(&team->net->gpu) || !hem_matcher_is_idle(matcher))
        return post_anywhere(request, data);
    matcher->receives++;
    post_in_ucx(request, data, false);
    return HEM_OK;
}

static void describe_request(const void *arg, char *text, size_t bytes)
{
    const hem_request *const request = arg;
    char peer[32] = "any rank", tag[32] = "any tag";
    if (request->peer != HEM_ANY_SOURCE)
        snprintf(peer, sizeof peer, "rank %d", hem_world_rank(request->team, request->peer));
    if (request->tag != HEM_ANY_TAG)
        snprintf(tag, sizeof tag, "tag %" PRIu32, request->tag);
    snprintf(text, bytes, "%s to %s a message with %s", peer,
             request->receives                  ? "send"
             : hem_post_is_held(&request->post) ? "receive those before"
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

static hem_awaited awaited_by_request(const void *arg, unsigned turn)
{
    (void)turn;
    const hem_request *const request = arg;
    if (request->peer == HEM_ANY_SOURCE)
        return hem_any_source(request->team);
    return (hem_awaited){.rank = hem_world_rank(request->team, request->peer),
                         .sends = request->receives,
                         .served = !request->receives && hem_post_is_held(&request->post)};
}

static hem_motion look_at_request(void *arg)
{
    return ((const hem_request *)arg)->post.pending ? HEM_STILL : HEM_READY;
}

hem_status hem_request_await(hem_request *request)
{
    static const hem_condition ended = {look_at_request, describe_request,
                                        .awaited = awaited_by_request};
    return hem_wait_for(request->team->net, &ended, request);
}

hem_status hem_request_test(hem_request *request)
{
    static const hem_condition sent = {.describe = describe_request, .awaited = awaited_by_request};
    static const hem_condition received = {
        .describe = describe_request, .awaited = awaited_by_request, .optional = true};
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
        const hem_awaited one = awaited_by_request(set->requests[i], turn);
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
    describe_request(*first, text + used, bytes - used);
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

static hem_message message_of(uint64_t tag, size_t bytes)
{
    return (hem_message){.source = source_of(tag), .tag = (uint32_t)tag, .bytes = bytes};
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

hem_status hem_request_result(hem_request *request, hem_message *got)
{
    HEM_TRY(request->stage ? unstage(request) : HEM_OK);
    const hem_post *const post = &request->post;
    const bool arrived = request->receives && post->status != UCS_ERR_CANCELED;
    const hem_message message = arrived ? message_of(post->tag, post->bytes) : HEM_NO_MESSAGE;
    if (got)
        *got = message;
    if (post->status == UCS_OK)
        return HEM_OK;
    if (!arrived)
        return HEM_FAIL(HEM_ERR_CANCELED, "the receive was canceled before a message matched it");
    return HEM_FAIL(HEM_ERR_TRUNCATED,
                    "rank %d sent %zu bytes with tag %" PRIu32 ", but the buffer holds %zu: give a "
                    "larger one, or ask hem_probe for the size first",
                    hem_world_rank(request->team, message.source), message.bytes, message.tag,
                    request->capacity);
}

static hem_motion look_for_message(void *arg)
{
    hem_request *const pattern = arg;
    ucp_tag_recv_info_t info;
    if (!hem_matcher_probe(&pattern->team->mailbox->matcher, pattern_of(pattern), &info) &&
        !ucp_tag_probe_nb(pattern->team->net->ucx.worker, wanted_tag(pattern), wanted_mask(pattern),
                          0, &info))
        return HEM_STILL;
    pattern->post.tag = info.sender_tag;
    pattern->post.bytes = info.length;
    return HEM_READY;
}

hem_status hem_tag_probe(hem_team *team, int source, uint32_t tag, bool *found, hem_message *got)
{
    static const hem_condition arrived = {look_for_message, describe_request,
                                          .awaited = awaited_by_request};
    hem_request pattern = {0};
    prepare(&pattern, team, source != HEM_NO_RANK, source, tag);
    HEM_TRY(watch(team, source));
    if (found) {
        HEM_TRY(hem_net_test(team->net));
        *found = !pattern.receives || look_for_message(&pattern) == HEM_READY;
    } else if (pattern.receives) {
        HEM_TRY(hem_wait_for(team->net, &arrived, &pattern));
    }
    return !found || *found ? hem_request_result(&pattern, got) : HEM_OK;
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

hem_status hem_tag_drop(hem_team *team)
{
    HEM_LIST_EACH (node, &team->owned)
        if (as_request(node))
            hem_request_cancel(as_request(node));
    hem_request any = {0};
    prepare(&any, team, true, HEM_ANY_SOURCE, HEM_ANY_TAG);
    while (look_for_message(&any) == HEM_READY) {
        /* Or UCX would pass the messages of all other teams for each of this one's. */
        hem_matcher_collect(&team->mailbox->matcher);
        HEM_TRY(hem_tag_receive(&any, team, NULL, 0, HEM_ANY_SOURCE, HEM_ANY_TAG));
        HEM_TRY(hem_request_await(&any));
    }
    return HEM_OK;
}
