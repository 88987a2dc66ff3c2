#include "net/post.h"

#include "net/wait.h"

#include <stdio.h>
#include <string.h>

enum { WITH_CALLBACK = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA };

/* A callback may run before the call that posts returns, so this comes first. */
static void begin(hem_post *post, hem_net *net, int peer)
{
    post->pending = true;
    post->net = net;
    post->peer = peer;
    post->request = NULL;
}

static void end(hem_post *post, ucs_status_t status)
{
    if (post->request)
        hem_list_remove(&post->node);
    post->pending = false;
    post->status = status;
    if (status != UCS_OK && status != UCS_ERR_MESSAGE_TRUNCATED && status != UCS_ERR_CANCELED)
        hem_net_lose(post->net, post->peer, ucs_status_string(status));
}

static void track(hem_post *post, ucs_status_ptr_t answer)
{
    if (!post->pending)
        return;
    if (!UCS_PTR_IS_PTR(answer)) {
        end(post, UCS_PTR_RAW_STATUS(answer));
        return;
    }
    post->request = answer;
    hem_list_append(&post->net->posts, &post->node);
}

static void on_sent(void *request, ucs_status_t status, void *post)
{
    end(post, status);
    ucp_request_free(request);
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *arg)
{
    hem_post *const post = arg;
    if (status == UCS_OK || status == UCS_ERR_MESSAGE_TRUNCATED) {
        post->tag = info->sender_tag;
        post->bytes = info->length;
    }
    on_sent(request, status, post);
}

static void on_fetched(void *request, ucs_status_t status, size_t bytes, void *post)
{
    ((hem_post *)post)->bytes = bytes;
    on_sent(request, status, post);
}

static ucp_request_param_t when_sent(hem_post *post)
{
    return (ucp_request_param_t){
        .op_attr_mask = WITH_CALLBACK, .cb.send = on_sent, .user_data = post};
}

/* `typed` is 0, or makes UCX heed the memory type. */
static inline void send_tagged(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                               uint64_t tag, uint32_t typed)
{
    ucp_request_param_t params = when_sent(post);
    params.op_attr_mask |= typed;
    params.memory_type = UCS_MEMORY_TYPE_CUDA;
    begin(post, link->net, link->rank);
    track(post, ucp_tag_send_nbx(link->endpoint, data, bytes, tag, &params));
}

static inline void receive_tagged(hem_post *post, hem_net *net, void *data, size_t capacity,
                                  uint64_t tag, uint64_t mask, uint32_t typed)
{
    /* Before 1.16, a receive that ends at once tells neither its tag nor its length. */
    const ucp_request_param_t params = {.op_attr_mask =
                                            WITH_CALLBACK | UCP_OP_ATTR_FLAG_NO_IMM_CMPL | typed,
                                        .cb.recv = on_received,
                                        .user_data = post,
                                        .memory_type = UCS_MEMORY_TYPE_CUDA};
    begin(post, net, HEM_ANY_SOURCE);
    track(post, ucp_tag_recv_nbx(net->worker, data, capacity, tag, mask, &params));
}

void hem_post_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                   uint64_t tag)
{
    send_tagged(post, link, data, bytes, tag, 0);
}

void hem_post_confirmed_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                             uint64_t tag)
{
    const ucp_request_param_t params = when_sent(post);
    begin(post, link->net, link->rank);
    track(post, ucp_tag_send_sync_nbx(link->endpoint, data, bytes, tag, &params));
}

void hem_post_gpu_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                       uint64_t tag)
{
    send_tagged(post, link, data, bytes, tag, UCP_OP_ATTR_FIELD_MEMORY_TYPE);
}

void hem_post_receive(hem_post *post, hem_net *net, void *data, size_t capacity, uint64_t tag,
                      uint64_t mask)
{
    receive_tagged(post, net, data, capacity, tag, mask, 0);
}

void hem_post_gpu_receive(hem_post *post, hem_net *net, void *data, size_t capacity, uint64_t tag,
                          uint64_t mask)
{
    receive_tagged(post, net, data, capacity, tag, mask, UCP_OP_ATTR_FIELD_MEMORY_TYPE);
}

void hem_post_am(hem_post *post, const hem_link *link, unsigned id, const void *header,
                 size_t header_bytes, const void *data, size_t bytes, uint32_t flags)
{
    const ucp_request_param_t params = {.op_attr_mask = WITH_CALLBACK | UCP_OP_ATTR_FIELD_FLAGS,
                                        .flags = flags,
                                        .cb.send = on_sent,
                                        .user_data = post};
    begin(post, link->net, link->rank);
    track(post, ucp_am_send_nbx(link->endpoint, id, header, header_bytes, data, bytes, &params));
}

void hem_post_am_data(hem_post *post, hem_net *net, void *into, void *data, size_t bytes,
                      const ucp_am_recv_param_t *param)
{
    begin(post, net, HEM_ANY_SOURCE);
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) {
        if (bytes > 0)
            memcpy(into, data, bytes);
        end(post, UCS_OK);
        return;
    }
    const ucp_request_param_t params = {
        .op_attr_mask = WITH_CALLBACK, .cb.recv_am = on_fetched, .user_data = post};
    track(post, ucp_am_recv_data_nbx(net->worker, data, into, bytes, &params));
}

void hem_post_stream_send(hem_post *post, const hem_link *link, const void *data, size_t bytes)
{
    const ucp_request_param_t params = when_sent(post);
    begin(post, link->net, link->rank);
    track(post, ucp_stream_send_nbx(link->endpoint, data, bytes, &params));
}

void hem_post_stream_receive(hem_post *post, const hem_link *link, void *data, size_t capacity,
                             bool all)
{
    const ucp_request_param_t params = {.op_attr_mask = WITH_CALLBACK | UCP_OP_ATTR_FIELD_FLAGS,
                                        .flags = all ? UCP_STREAM_RECV_FLAG_WAITALL : 0,
                                        .cb.recv_stream = on_fetched,
                                        .user_data = post};
    begin(post, link->net, link->rank);
    track(post, ucp_stream_recv_nbx(link->endpoint, data, capacity, &post->bytes, &params));
}

void hem_post_put(hem_post *post, hem_remote to, const void *data, size_t bytes)
{
    const ucp_request_param_t params = when_sent(post);
    begin(post, to.link->net, to.link->rank);
    track(post, ucp_put_nbx(to.link->endpoint, data, bytes, to.address, to.rkey, &params));
}

void hem_post_get(hem_post *post, hem_remote from, void *data, size_t bytes)
{
    const ucp_request_param_t params = when_sent(post);
    begin(post, from.link->net, from.link->rank);
    track(post, ucp_get_nbx(from.link->endpoint, data, bytes, from.address, from.rkey, &params));
}

void hem_post_atomic(hem_post *post, hem_remote word, size_t bytes, ucp_atomic_op_t operation,
                     const void *operand, void *reply)
{
    ucp_request_param_t params = when_sent(post);
    params.op_attr_mask |=
        UCP_OP_ATTR_FIELD_DATATYPE | (reply ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
    params.datatype = ucp_dt_make_contig(bytes);
    params.reply_buffer = reply;
    begin(post, word.link->net, word.link->rank);
    track(post, ucp_atomic_op_nbx(word.link->endpoint, operation, operand, 1, word.address,
                                  word.rkey, &params));
}

void hem_post_flush_link(hem_post *post, const hem_link *link)
{
    const ucp_request_param_t params = when_sent(post);
    begin(post, link->net, link->rank);
    track(post, ucp_ep_flush_nbx(link->endpoint, &params));
}

typedef struct {
    const hem_post *post;
    const char *what;
} awaited;

static hem_motion look(void *arg)
{
    return ((const awaited *)arg)->post->pending ? HEM_STILL : HEM_READY;
}

static void describe(const void *arg, char *text, size_t bytes)
{
    const awaited *const wait = arg;
    snprintf(text, bytes, "rank %d to %s", wait->post->peer, wait->what);
}

hem_status hem_post_await(hem_post *post, const char *what)
{
    static const hem_condition ended = {.look = look, .describe = describe};
    return hem_wait_for(post->net, &ended, &(awaited){post, what});
}

void hem_post_flush(hem_post *post, hem_net *net)
{
    const ucp_request_param_t params = when_sent(post);
    begin(post, net, HEM_ANY_SOURCE);
    track(post, ucp_worker_flush_nbx(net->worker, &params));
}

void hem_post_close(hem_post *post, const hem_link *link)
{
    const ucp_request_param_t params = {.op_attr_mask = WITH_CALLBACK | UCP_OP_ATTR_FIELD_FLAGS,
                                        .flags = UCP_EP_CLOSE_FLAG_FORCE,
                                        .cb.send = on_sent,
                                        .user_data = post};
    begin(post, link->net, link->rank);
    track(post, ucp_ep_close_nbx(link->endpoint, &params));
}

void hem_post_cancel(hem_post *post)
{
    if (post->pending)
        ucp_request_cancel(post->net->worker, post->request);
}

void hem_post_abandon(hem_post *post)
{
    ucp_request_free(post->request);
    end(post, UCS_ERR_CANCELED);
}
