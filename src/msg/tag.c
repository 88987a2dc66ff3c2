#include "msg/tag.h"

#include "progress/watch.h"

/* Either way the transfer comes after the work in CUDA's default stream. */
HEM_COLD static hem_status stage_unless_reached(hem_request *request, bool always)
{
    hem_team *const team = request->team;
    hem_gpu *const gpu = &team->net->gpu;
    if (!always && hem_ucx_admit_gpu(&team->net->ucx))
        return hem_gpu_copy(gpu, NULL, NULL, 0);
    HEM_TRY(hem_request_stage(request, request->capacity));
    return hem_gpu_copy(gpu, request->stage->data, request->data,
                        request->receives ? 0 : request->capacity);
}

static inline void start_send(hem_request *request, hem_link *link)
{
    const hem_team *const team = request->team;
    const uint64_t tag = team->own_tag | request->tag;
    const size_t bytes = request->capacity;
    hem_credit_spend(link, HEM_TAGGED, hem_tag_cost(team->net, bytes));
    if (link->near) {
        hem_near_send(request, tag);
        return;
    }
    if (bytes > HEM_LONG_TRANSFER)
        hem_watch_announce(link, tag);
    if (!hem_request_shows_gpu(request))
        hem_post_send(&request->post, &link->endpoint, hem_request_buffer(request), bytes, tag);
    else
        hem_post_gpu_send(&request->post, &link->endpoint, request->data, bytes, tag);
}

static void start_held(hem_post *post)
{
    hem_request *const request = HEM_CONTAINER(post, hem_request, post);
    request->held = false;
    start_send(request, hem_net_of(post->ucx)->peers[post->peer].link);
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

/* The link to the rank that is waited for is also what notices its death. */
static inline hem_status connect_to(hem_request *request, hem_link **link)
{
    hem_team *const team = request->team;
    HEM_TRY(hem_team_link(team, request->peer, link));
    request->channel = NULL;
    if (!hem_has_channel(*link))
        return HEM_OK;
    request->all_near = true;
    request->channel = hem_channel_of(team->mailbox, *link);
    return request->channel ? HEM_OK : hem_net_collapse(team->net);
}

hem_status hem_tag_send(hem_request *request, hem_team *team, const void *data, size_t bytes,
                        int dest, uint32_t tag, bool blocks)
{
    /* On a channel UCX gets only a rendezvous, for which a short send must not have to wait. */
    enum { ALWAYS_STAGED = 32 << 10 };
    hem_request_prepare(request, team, false, dest, tag);
    if (dest == HEM_NO_RANK)
        return HEM_OK;
    hem_link *link;
    HEM_TRY(connect_to(request, &link));
    const bool to_self = dest == team->rank;
    if (blocks && to_self && !link->near)
        return send_copy(team, link, data, bytes, team->own_tag | tag);
    request->data = (void *)data;
    request->capacity = bytes;
    HEM_TRY(hem_gpu_holds(&team->net->gpu, data, bytes, &request->on_gpu));
    if (request->on_gpu)
        HEM_TRY(stage_unless_reached(request, link->near && (to_self || bytes <= ALWAYS_STAGED)));
    if (to_self && link->near)
        return hem_self_send(request, team->own_tag | tag, blocks);
    team->unreceived++;
    request->held = !hem_has_room(link, HEM_TAGGED);
    if (request->held)
        hem_credit_send(link, HEM_TAGGED, &request->post, bytes, !blocks, start_held);
    else
        start_send(request, link);
    return HEM_OK;
}

static void on_received(void *ucp_request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *post)
{
    hem_request *const request = HEM_CONTAINER(post, hem_request, post);
    hem_team *const team = request->team;
    team->mailbox->matcher.in_ucx--;
    if (hem_is_matched(status)) {
        hem_request_note_match(request, info->sender_tag, info->length);
        if (info->length > HEM_LONG_TRANSFER)
            hem_watch_end_arrival(team->net, hem_world_rank(team, hem_source_of(info->sender_tag)),
                                  info->sender_tag);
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

void hem_tag_accept(hem_posted *posted, ucp_tag_message_h message)
{
    hem_request *const request = HEM_CONTAINER(posted, hem_request, posted);
    hem_post *const post = &request->post;
    const ucp_request_param_t params = {.op_attr_mask = HEM_RECEIVE_FIELDS,
                                        .cb.recv = on_received,
                                        .user_data = post,
                                        .memory_type = hem_request_shows_gpu(request)
                                                           ? UCS_MEMORY_TYPE_CUDA
                                                           : UCS_MEMORY_TYPE_HOST};
    request->held = false;
    request->team->mailbox->matcher.in_ucx++;
    hem_post_track(post, ucp_tag_msg_recv_nbx(post->ucx->worker, hem_request_buffer(request),
                                              request->capacity, message, &params));
}

bool hem_team_is_near(hem_team *team)
{
    if (team->spread == HEM_UNSURVEYED) {
        int rank = 0;
        while (rank < team->size && hem_is_near(&team->net->node, hem_world_rank(team, rank)))
            rank++;
        team->spread = rank == team->size ? HEM_ALL_NEAR : HEM_SOME_FAR;
    }
    return team->spread == HEM_ALL_NEAR;
}

/* Tells which kinds of rank could send what the request is for. */
static inline hem_status find_sources(hem_request *request, bool *near)
{
    hem_team *const team = request->team;
    if (request->peer != HEM_ANY_SOURCE) {
        hem_link *link;
        HEM_TRY(connect_to(request, &link));
        request->posted.far = !(*near = link->near);
        return HEM_OK;
    }
    request->channel = NULL;
    request->posted.far = !(request->all_near = hem_team_is_near(team));
    *near = request->all_near || hem_is_near(&team->net->node, team->net->options.rank);
    return HEM_OK;
}

static inline hem_unexpected *find_message(const hem_request *request)
{
    const hem_matcher *const matcher = &request->team->mailbox->matcher;
    return matcher->unexpected.count > 0 ? hem_matcher_find(matcher, pattern_of(request)) : NULL;
}

hem_status hem_tag_receive(hem_request *request, hem_team *team, void *data, size_t capacity,
                           int source, uint32_t tag)
{
    hem_request_prepare(request, team, source != HEM_NO_RANK, source, tag);
    request->data = data;
    request->capacity = capacity;
    if (source == HEM_NO_RANK)
        return HEM_OK;
    hem_net *const net = team->net;
    hem_matcher *const matcher = &team->mailbox->matcher;
    bool near;
    HEM_TRY(find_sources(request, &near));
    HEM_TRY(hem_gpu_holds(&net->gpu, data, capacity, &request->on_gpu));
    HEM_TRY(request->on_gpu ? stage_unless_reached(request, false) : HEM_OK);
    hem_unexpected *const message = find_message(request);
    if (!message && !near && hem_ucx_may_match(matcher)) {
        matcher->in_ucx++;
        hem_post_receive_with(&request->post, &net->ucx, hem_request_buffer(request), capacity,
                              wanted_tag(request), wanted_mask(request),
                              hem_request_shows_gpu(request), on_received);
        return HEM_OK;
    }
    hem_post_begin(&request->post, &net->ucx, HEM_ANY_SOURCE);
    if (!message) {
        request->held = true;
        hem_matcher_post(matcher, &request->posted, pattern_of(request));
        return HEM_OK;
    }
    hem_matcher_forget(matcher, message);
    if (message->lies == HEM_IN_UCX)
        hem_tag_accept(&request->posted, message->handle);
    else
        hem_near_accept(request, message);
    return HEM_OK;
}

void hem_request_cancel(hem_request *request)
{
    hem_matcher *const matcher = &request->team->mailbox->matcher;
    if (!request->receives)
        return;
    /* Its message may have arrived. */
    if (request->held && request->posted.far)
        hem_matcher_collect(matcher);
    if (request->held) {
        request->held = false;
        hem_matcher_withdraw(matcher, &request->posted);
        hem_post_end(&request->post, UCS_ERR_CANCELED);
    } else if (request->post.peer == HEM_ANY_SOURCE && request->post.request) {
        hem_post_cancel(&request->post);
    }
}

/* If no message is here, those in UCX have no receive either. */
static hem_motion look_for_message(void *arg)
{
    hem_request *const pattern = arg;
    hem_matcher *const matcher = &pattern->team->mailbox->matcher;
    if (matcher->far > 0)
        hem_matcher_collect(matcher);
    const hem_unexpected *const message = find_message(pattern);
    ucp_tag_recv_info_t info = {0};
    if (message)
        info = (ucp_tag_recv_info_t){message->tag, message->bytes};
    else if (!pattern->posted.far ||
             !ucp_tag_probe_nb(matcher->net->ucx.worker, wanted_tag(pattern), wanted_mask(pattern),
                               0, &info))
        return HEM_STILL;
    pattern->post.tag = info.sender_tag;
    pattern->post.bytes = info.length;
    return HEM_READY;
}

hem_status hem_tag_probe(hem_team *team, int source, uint32_t tag, bool *found, hem_message *got)
{
    static const hem_condition arrived = {look_for_message, hem_request_describe,
                                          .awaited = hem_request_awaited};
    hem_request pattern = {0};
    hem_request_prepare(&pattern, team, source != HEM_NO_RANK, source, tag);
    HEM_TRY(pattern.receives ? find_sources(&pattern, &(bool){false}) : HEM_OK);
    if (found) {
        HEM_TRY(hem_net_test(team->net));
        *found = !pattern.receives || look_for_message(&pattern) == HEM_READY;
    } else if (pattern.receives) {
        HEM_TRY(hem_wait_for(team->net, &arrived, &pattern));
    }
    if (got && (!found || *found))
        *got = pattern.receives ? hem_message_of(&pattern.post) : HEM_NO_MESSAGE;
    return HEM_OK;
}

hem_status hem_tag_drop(hem_team *team)
{
    hem_tag_cancel_all(team);
    hem_request any = {0};
    hem_request_prepare(&any, team, true, HEM_ANY_SOURCE, HEM_ANY_TAG);
    HEM_TRY(find_sources(&any, &(bool){false}));
    while (look_for_message(&any) == HEM_READY) {
        /* Or UCX would pass the messages of all other teams for each of this one's. */
        hem_matcher_collect(&team->mailbox->matcher);
        HEM_TRY(hem_tag_receive(&any, team, NULL, 0, HEM_ANY_SOURCE, HEM_ANY_TAG));
        HEM_TRY(hem_request_await(&any));
    }
    return HEM_OK;
}
