#include "net/post.h"

#include "net/wait.h"

#include <stdio.h>
#include <string.h>

enum { WITH_CALLBACK = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA };
enum { FIRST_SPARE_POSTS = 8 };

void hem_post_end(hem_post *post, ucs_status_t status)
{
    if (post->request)
        hem_list_remove(&post->node);
    post->pending = false;
    post->status = status;
    if (!hem_is_matched(status) && status != UCS_ERR_CANCELED)
        hem_net_suspect(post->net, post->peer, status);
    if (post->detached)
        hem_list_append(&post->net->spare_posts, &post->node);
}

static void on_sent(void *request, ucs_status_t status, void *post)
{
    hem_post_end(post, status);
    ucp_request_free(request);
}

void hem_post_on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                          void *post)
{
    if (hem_is_matched(status)) {
        ((hem_post *)post)->tag = info->sender_tag;
        ((hem_post *)post)->bytes = info->length;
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
    hem_post_begin(post, link->net, link->rank);
    hem_post_track(post, ucp_tag_send_nbx(link->endpoint, data, bytes, tag, &params));
}

void hem_post_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                   uint64_t tag)
{
    send_tagged(post, link, data, bytes, tag, 0);
}

void hem_post_gpu_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                       uint64_t tag)
{
    send_tagged(post, link, data, bytes, tag, UCP_OP_ATTR_FIELD_MEMORY_TYPE);
}

void hem_post_receive(hem_post *post, hem_net *net, void *data, size_t capacity, uint64_t tag,
                      uint64_t mask)
{
    hem_post_receive_with(post, net, data, capacity, tag, mask, false, hem_post_on_received);
}

void hem_post_gpu_receive(hem_post *post, hem_net *net, void *data, size_t capacity, uint64_t tag,
                          uint64_t mask)
{
    hem_post_receive_with(post, net, data, capacity, tag, mask, true, hem_post_on_received);
}

void hem_post_am(hem_post *post, const hem_link *link, unsigned id, const void *header,
                 size_t header_bytes, const void *data, size_t bytes, uint32_t flags)
{
    /* With a low UCX_RNDV_THRESH, a header alone would arrive as the offer of a rendezvous. */
    const ucp_request_param_t params = {.op_attr_mask = WITH_CALLBACK | UCP_OP_ATTR_FIELD_FLAGS,
                                        .flags = flags | (bytes == 0 ? UCP_AM_SEND_FLAG_EAGER : 0),
                                        .cb.send = on_sent,
                                        .user_data = post};
    hem_post_begin(post, link->net, link->rank);
    hem_post_track(post,
                   ucp_am_send_nbx(link->endpoint, id, header, header_bytes, data, bytes, &params));
}

/* Each has room for its header behind it. */
static bool add_spare_post(hem_net *net)
{
    hem_post *const post = malloc(sizeof *post + HEM_POST_HEADER_BYTES);
    if (post)
        hem_list_append(&net->spare_posts, &post->node);
    return post != NULL;
}

hem_status hem_posts_attach(hem_net *net)
{
    for (int i = 0; i < FIRST_SPARE_POSTS; i++)
        if (!add_spare_post(net))
            return HEM_NO_MEMORY("short messages");
    return HEM_OK;
}

void hem_posts_release(hem_net *net)
{
    HEM_LIST_EACH (node, &net->spare_posts)
        free(HEM_CONTAINER(node, hem_post, node));
}

void hem_am_and_forget(const hem_link *link, unsigned id, const void *header, size_t bytes)
{
    hem_net *const net = link->net;
    if (hem_am_at_once(link, id, header, bytes))
        return;
    if (hem_list_empty(&net->spare_posts) && !add_spare_post(net)) {
        hem_net_fail(net, HEM_ERR_MEMORY,
                     "rank %d is out of memory for a short message: free some, or raise its limit",
                     net->options.rank);
        return;
    }
    hem_post *const post = HEM_CONTAINER(net->spare_posts.next, hem_post, node);
    hem_list_remove(&post->node);
    hem_post_am(post, link, id, memcpy(post + 1, header, bytes), bytes, NULL, 0, 0);
    post->detached = true;
    if (!post->pending)
        hem_list_append(&net->spare_posts, &post->node);
}

void hem_post_am_data(hem_post *post, hem_net *net, void *into, void *data, size_t bytes,
                      const ucp_am_recv_param_t *param)
{
    hem_post_begin(post, net, HEM_ANY_SOURCE);
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) {
        if (bytes > 0)
            memcpy(into, data, bytes);
        hem_post_end(post, UCS_OK);
        return;
    }
    const ucp_request_param_t params = {
        .op_attr_mask = WITH_CALLBACK, .cb.recv_am = on_fetched, .user_data = post};
    hem_post_track(post, ucp_am_recv_data_nbx(net->worker, data, into, bytes, &params));
}

void hem_post_stream_send(hem_post *post, const hem_link *link, const void *data, size_t bytes)
{
    const ucp_request_param_t params = when_sent(post);
    hem_post_begin(post, link->net, link->rank);
    hem_post_track(post, ucp_stream_send_nbx(link->endpoint, data, bytes, &params));
}

void hem_post_stream_receive(hem_post *post, const hem_link *link, void *data, size_t capacity)
{
    const ucp_request_param_t params = {
        .op_attr_mask = WITH_CALLBACK, .cb.recv_stream = on_fetched, .user_data = post};
    hem_post_begin(post, link->net, link->rank);
    hem_post_track(post,
                   ucp_stream_recv_nbx(link->endpoint, data, capacity, &post->bytes, &params));
}

void hem_post_put(hem_post *post, hem_remote to, const void *data, size_t bytes)
{
    const ucp_request_param_t params = when_sent(post);
    hem_post_begin(post, to.link->net, to.link->rank);
    hem_post_track(post, ucp_put_nbx(to.link->endpoint, data, bytes, to.address, to.rkey, &params));
}

void hem_post_get(hem_post *post, hem_remote from, void *data, size_t bytes)
{
    const ucp_request_param_t params = when_sent(post);
    hem_post_begin(post, from.link->net, from.link->rank);
    hem_post_track(post,
                   ucp_get_nbx(from.link->endpoint, data, bytes, from.address, from.rkey, &params));
}

void hem_post_atomic(hem_post *post, hem_remote word, size_t bytes, ucp_atomic_op_t operation,
                     const void *operand, void *reply)
{
    ucp_request_param_t params = when_sent(post);
    params.op_attr_mask |=
        UCP_OP_ATTR_FIELD_DATATYPE | (reply ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
    params.datatype = ucp_dt_make_contig(bytes);
    params.reply_buffer = reply;
    hem_post_begin(post, word.link->net, word.link->rank);
    hem_post_track(post, ucp_atomic_op_nbx(word.link->endpoint, operation, operand, 1, word.address,
                                           word.rkey, &params));
}

void hem_post_flush_link(hem_post *post, const hem_link *link)
{
    const ucp_request_param_t params = when_sent(post);
    hem_post_begin(post, link->net, link->rank);
    hem_post_track(post, ucp_ep_flush_nbx(link->endpoint, &params));
}

typedef struct {
    const hem_post *post;
    const char *what;
    bool served;
} waiting;

static hem_motion look(void *arg)
{
    return ((const waiting *)arg)->post->pending ? HEM_STILL : HEM_READY;
}

static void describe(const void *arg, char *text, size_t bytes)
{
    const waiting *const wait = arg;
    snprintf(text, bytes, "rank %d to %s", wait->post->peer, wait->what);
}

static hem_awaited awaited(const void *arg, unsigned turn)
{
    (void)turn;
    const waiting *const wait = arg;
    return (hem_awaited){.rank = wait->post->peer, .served = wait->served, .sends = !wait->served};
}

static hem_status await(waiting wait)
{
    static const hem_condition ended = {.look = look, .describe = describe, .awaited = awaited};
    return hem_wait_for(wait.post->net, &ended, &wait);
}

hem_status hem_post_await(hem_post *post, const char *what)
{
    return await((waiting){post, what, true});
}

hem_status hem_post_await_bytes(hem_post *post)
{
    return await((waiting){post, "send bytes of a stream", false});
}

void hem_post_flush(hem_post *post, hem_net *net)
{
    const ucp_request_param_t params = when_sent(post);
    hem_post_begin(post, net, HEM_ANY_SOURCE);
    hem_post_track(post, ucp_worker_flush_nbx(net->worker, &params));
}

void hem_post_close(hem_post *post, const hem_link *link)
{
    const ucp_request_param_t params = {.op_attr_mask = WITH_CALLBACK | UCP_OP_ATTR_FIELD_FLAGS,
                                        .flags = UCP_EP_CLOSE_FLAG_FORCE,
                                        .cb.send = on_sent,
                                        .user_data = post};
    hem_post_begin(post, link->net, link->rank);
    hem_post_track(post, ucp_ep_close_nbx(link->endpoint, &params));
}

void hem_post_cancel(hem_post *post)
{
    if (post->pending)
        ucp_request_cancel(post->net->worker, post->request);
}

void hem_post_abandon(hem_post *post)
{
    ucp_request_free(post->request);
    hem_post_end(post, UCS_ERR_CANCELED);
}
