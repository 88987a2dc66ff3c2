/* Tagged messages. */
#include "api/enter.h"
#include "msg/tag.h"

static inline hem_status check_send(const hem_team *team, const void *data, size_t bytes, int dest,
                                    uint32_t tag)
{
    HEM_TRY(dest == HEM_NO_RANK ? HEM_OK : hem_need_rank(team, dest, "dest"));
    if (tag == HEM_ANY_TAG)
        return HEM_FAIL(HEM_ERR_ARGUMENT, "HEM_ANY_TAG is for receives: send with a lower tag");
    return hem_need_buffer(data, dest == HEM_NO_RANK ? 0 : bytes, "the send buffer");
}

static inline hem_status check_receive(const hem_team *team, const void *data, size_t capacity,
                                       int source)
{
    if (source == HEM_NO_RANK)
        return HEM_OK;
    HEM_TRY(source == HEM_ANY_SOURCE ? HEM_OK : hem_need_rank(team, source, "source"));
    return hem_need_buffer(data, capacity, "the receive buffer");
}

__attribute__((noinline)) static hem_status send_by_request(hem_team *team, const void *data,
                                                            size_t bytes, int dest, uint32_t tag)
{
    hem_request request;
    HEM_TRY(check_send(team, data, bytes, dest, tag));
    HEM_TRY(hem_tag_send(&request, team, data, bytes, dest, tag, true));
    HEM_TRY(request.post.pending ? hem_request_await(&request) : HEM_OK);
    return request.stage ? hem_request_result(&request, NULL) : HEM_OK;
}

static hem_status send_now(hem_team *team, const void *data, size_t bytes, int dest, uint32_t tag)
{
    return hem_tag_send_at_once(team, data, bytes, dest, tag)
               ? HEM_OK
               : send_by_request(team, data, bytes, dest, tag);
}

hem_status hem_send(hem_team *team, const void *data, size_t bytes, int dest, uint32_t tag)
{
    HEM_RETURN_MOVING(team, HEM_WAITS, hem_bytes_with(dest, bytes),
                      send_now(team, data, bytes, dest, tag));
}

__attribute__((noinline)) static hem_status receive_by_request(hem_team *team, void *data,
                                                               size_t capacity, int source,
                                                               uint32_t tag, hem_message *got)
{
    hem_request request;
    HEM_TRY(check_receive(team, data, capacity, source));
    HEM_TRY(hem_tag_receive(&request, team, data, capacity, source, tag));
    HEM_TRY(hem_request_await(&request));
    return hem_request_result(&request, got);
}

static inline hem_status receive(hem_team *team, void *data, size_t capacity, int source,
                                 uint32_t tag, hem_message *got)
{
    return hem_tag_receive_at_once(team, data, capacity, source, tag, got)
               ? HEM_OK
               : receive_by_request(team, data, capacity, source, tag, got);
}

hem_status hem_recv(hem_team *team, void *data, size_t capacity, int source, uint32_t tag,
                    hem_message *got)
{
    HEM_RETURN(team, HEM_WAITS, receive(team, data, capacity, source, tag, got));
}

/* Once the receive is posted, a failure must end both requests, as a collapse does. */
static hem_status send_receive(hem_team *team, const void *send_data, size_t bytes, int dest,
                               uint32_t send_tag, void *recv_data, size_t capacity, int source,
                               uint32_t recv_tag, hem_message *got)
{
    hem_request out, in;
    HEM_TRY(check_send(team, send_data, bytes, dest, send_tag));
    HEM_TRY(check_receive(team, recv_data, capacity, source));
    if (dest != HEM_NO_RANK && source != HEM_NO_RANK)
        HEM_TRY(hem_need_apart(send_data, bytes, recv_data, capacity));
    if (hem_tag_send_at_once(team, send_data, bytes, dest, send_tag))
        return receive(team, recv_data, capacity, source, recv_tag, got);
    HEM_TRY(hem_tag_receive(&in, team, recv_data, capacity, source, recv_tag));
    const hem_status sent = hem_tag_send(&out, team, send_data, bytes, dest, send_tag, false);
    HEM_TRY(sent == HEM_OK ? HEM_OK : hem_net_give_up(team->net, sent));
    HEM_TRY(hem_request_await(&in));
    HEM_TRY(hem_request_await(&out));
    HEM_TRY(hem_request_result(&out, NULL));
    return hem_request_result(&in, got);
}

hem_status hem_sendrecv(hem_team *team, const void *send, size_t bytes, int dest, uint32_t send_tag,
                        void *recv, size_t capacity, int source, uint32_t recv_tag,
                        hem_message *got)
{
    HEM_RETURN_MOVING(
        team, HEM_WAITS, hem_bytes_with(dest, bytes),
        send_receive(team, send, bytes, dest, send_tag, recv, capacity, source, recv_tag, got));
}

static hem_status hand_over(hem_request *made, hem_status status, hem_request **request)
{
    if (status == HEM_OK)
        status = hem_net_check(made->team->net);
    if (status == HEM_OK)
        *request = made;
    else if (!made->post.pending)
        hem_request_free(made);
    return status;
}

static hem_status start_send(hem_team *team, const void *data, size_t bytes, int dest, uint32_t tag,
                             hem_request **request)
{
    hem_request *made;
    HEM_TRY(hem_need(request, "request"));
    HEM_TRY(check_send(team, data, bytes, dest, tag));
    HEM_TRY(hem_request_create(team, &made));
    if (hem_tag_send_at_once(team, data, bytes, dest, tag))
        dest = HEM_NO_RANK; /* which makes a request that has ended */
    return hand_over(made, hem_tag_send(made, team, data, bytes, dest, tag, false), request);
}

hem_status hem_isend(hem_team *team, const void *data, size_t bytes, int dest, uint32_t tag,
                     hem_request **request)
{
    HEM_RETURN_MOVING(team, HEM_POSTS, hem_bytes_with(dest, bytes),
                      start_send(team, data, bytes, dest, tag, request));
}

static hem_status start_receive(hem_team *team, void *data, size_t capacity, int source,
                                uint32_t tag, hem_request **request)
{
    hem_request *made;
    HEM_TRY(hem_need(request, "request"));
    HEM_TRY(check_receive(team, data, capacity, source));
    HEM_TRY(hem_request_create(team, &made));
    return hand_over(made, hem_tag_receive(made, team, data, capacity, source, tag), request);
}

hem_status hem_irecv(hem_team *team, void *data, size_t capacity, int source, uint32_t tag,
                     hem_request **request)
{
    HEM_RETURN(team, HEM_POSTS, start_receive(team, data, capacity, source, tag, request));
}

static hem_status probe(hem_team *team, int source, uint32_t tag, bool *found, hem_message *got)
{
    HEM_TRY(check_receive(team, NULL, 0, source));
    HEM_TRY(hem_tag_probe(team, source, tag, found, got));
    if (team->net->profile && found && !*found)
        hem_profile_tested_in_vain(team->net->profile, source < 0 || source == team->rank
                                                           ? HEM_NO_RANK
                                                           : hem_world_rank(team, source));
    return HEM_OK;
}

hem_status hem_probe(hem_team *team, int source, uint32_t tag, hem_message *got)
{
    HEM_RETURN(team, HEM_WAITS, probe(team, source, tag, NULL, got));
}

hem_status hem_iprobe(hem_team *team, int source, uint32_t tag, bool *found, hem_message *got)
{
    HEM_RETURN(team, HEM_WAITS,
               found ? probe(team, source, tag, found, got) : hem_need(found, "found"));
}
