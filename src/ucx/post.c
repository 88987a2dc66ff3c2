#include "ucx/post.h"

#include <string.h>

enum { WITH_CALLBACK = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | HEM_TYPED };
enum { FIRST_SPARE_POSTS = 8 };

void hem_post_end(hem_post *post, ucs_status_t status)
{
    if (post->request)
        hem_list_remove(&post->node);
    post->pending = false;
    post->status = status;
    if (!hem_is_matched(status) && status != UCS_ERR_CANCELED)
        post->ucx->on_failure(post->ucx, post->peer, status);
    if (post->detached)
        hem_list_append(&post->ucx->spare_posts, &post->node);
}

static void on_sent(void *request, ucs_status_t status, void *post)
{
    hem_post_end(post, status);
    ucp_request_free(request);
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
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

static ucp_request_param_t begin_send(hem_post *post, hem_ucx *ucx, int peer)
{
    hem_post_begin(post, ucx, peer);
    return (ucp_request_param_t){
        .op_attr_mask = WITH_CALLBACK, .cb.send = on_sent, .user_data = post};
}

void hem_post_send(hem_post *post, const hem_endpoint *endpoint, const void *data, size_t bytes,
                   uint64_t tag)
{
    const ucp_request_param_t params = begin_send(post, endpoint->ucx, endpoint->rank);
    hem_post_track(post, ucp_tag_send_nbx(endpoint->ep, data, bytes, tag, &params));
}

/* A short send that may end at once is copied by the host, if UCX knows of no GPU's memory. */
void hem_post_gpu_send(hem_post *post, const hem_endpoint *endpoint, const void *data, size_t bytes,
                       uint64_t tag)
{
    ucp_request_param_t params = begin_send(post, endpoint->ucx, endpoint->rank);
    params.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    params.memory_type = UCS_MEMORY_TYPE_CUDA;
    hem_post_track(post, ucp_tag_send_nbx(endpoint->ep, data, bytes, tag, &params));
}

void hem_post_receive_tag(hem_post *post, hem_ucx *ucx, void *data, size_t capacity, uint64_t tag,
                          bool on_gpu)
{
    hem_post_receive_with(post, ucx, data, capacity, tag, UINT64_MAX, on_gpu, on_received);
}

void hem_post_am(hem_post *post, const hem_endpoint *endpoint, unsigned id, const void *header,
                 size_t header_bytes, const void *data, size_t bytes, uint32_t flags)
{
    /* With a low UCX_RNDV_THRESH, a header alone would arrive as the offer of a rendezvous. */
    ucp_request_param_t params = begin_send(post, endpoint->ucx, endpoint->rank);
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    params.flags = flags | (bytes == 0 ? UCP_AM_SEND_FLAG_EAGER : 0);
    hem_post_track(post,
                   ucp_am_send_nbx(endpoint->ep, id, header, header_bytes, data, bytes, &params));
}

void hem_am_unwatched(ucp_ep_h ep, unsigned id, const void *header, size_t header_bytes,
                      const char *text, uint32_t flags)
{
    const ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | HEM_TYPED,
                                        .flags = flags | UCP_AM_SEND_FLAG_EAGER};
    void *const request =
        ucp_am_send_nbx(ep, id, header, header_bytes, text, text ? strlen(text) : 0, &params);
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
}

/* Each has room for its header behind it. */
static bool add_spare_post(hem_ucx *ucx)
{
    hem_post *const post = malloc(sizeof *post + HEM_POST_HEADER_BYTES);
    if (post)
        hem_list_append(&ucx->spare_posts, &post->node);
    return post != NULL;
}

hem_status hem_posts_attach(hem_ucx *ucx)
{
    for (int i = 0; i < FIRST_SPARE_POSTS; i++)
        if (!add_spare_post(ucx))
            return HEM_NO_MEMORY("short messages");
    return HEM_OK;
}

void hem_posts_release(hem_ucx *ucx)
{
    HEM_LIST_EACH (node, &ucx->spare_posts)
        free(HEM_CONTAINER(node, hem_post, node));
}

void hem_am_and_forget(const hem_endpoint *endpoint, unsigned id, const void *header, size_t bytes)
{
    hem_ucx *const ucx = endpoint->ucx;
    if (hem_am_at_once(endpoint, id, header, bytes))
        return;
    if (hem_list_empty(&ucx->spare_posts) && !add_spare_post(ucx)) {
        ucx->on_failure(ucx, endpoint->rank, UCS_ERR_NO_MEMORY);
        return;
    }
    hem_post *const post = HEM_CONTAINER(ucx->spare_posts.next, hem_post, node);
    hem_list_remove(&post->node);
    hem_post_am(post, endpoint, id, memcpy(post + 1, header, bytes), bytes, NULL, 0, 0);
    post->detached = true;
    if (!post->pending)
        hem_list_append(&ucx->spare_posts, &post->node);
}

void hem_post_am_data(hem_post *post, hem_ucx *ucx, void *into, void *data, size_t bytes,
                      const ucp_am_recv_param_t *param)
{
    hem_post_begin(post, ucx, HEM_ANY_SOURCE);
    if (!(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) {
        if (bytes > 0)
            memcpy(into, data, bytes);
        hem_post_end(post, UCS_OK);
        return;
    }
    const ucp_request_param_t params = {
        .op_attr_mask = WITH_CALLBACK, .cb.recv_am = on_fetched, .user_data = post};
    hem_post_track(post, ucp_am_recv_data_nbx(ucx->worker, data, into, bytes, &params));
}

void hem_post_stream_send(hem_post *post, const hem_endpoint *endpoint, const void *data,
                          size_t bytes)
{
    const ucp_request_param_t params = begin_send(post, endpoint->ucx, endpoint->rank);
    hem_post_track(post, ucp_stream_send_nbx(endpoint->ep, data, bytes, &params));
}

void hem_post_stream_receive(hem_post *post, const hem_endpoint *endpoint, void *data,
                             size_t capacity)
{
    const ucp_request_param_t params = {
        .op_attr_mask = WITH_CALLBACK, .cb.recv_stream = on_fetched, .user_data = post};
    hem_post_begin(post, endpoint->ucx, endpoint->rank);
    hem_post_track(post, ucp_stream_recv_nbx(endpoint->ep, data, capacity, &post->bytes, &params));
}

void hem_post_put(hem_post *post, hem_remote to, const void *data, size_t bytes)
{
    const ucp_request_param_t params = begin_send(post, to.endpoint->ucx, to.endpoint->rank);
    hem_post_track(post, ucp_put_nbx(to.endpoint->ep, data, bytes, to.address, to.rkey, &params));
}

void hem_post_get(hem_post *post, hem_remote from, void *data, size_t bytes)
{
    const ucp_request_param_t params = begin_send(post, from.endpoint->ucx, from.endpoint->rank);
    hem_post_track(post,
                   ucp_get_nbx(from.endpoint->ep, data, bytes, from.address, from.rkey, &params));
}

void hem_post_atomic(hem_post *post, hem_remote word, size_t bytes, ucp_atomic_op_t operation,
                     const void *operand, void *reply)
{
    ucp_request_param_t params = begin_send(post, word.endpoint->ucx, word.endpoint->rank);
    params.op_attr_mask |=
        UCP_OP_ATTR_FIELD_DATATYPE | (reply ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
    params.datatype = ucp_dt_make_contig(bytes);
    params.reply_buffer = reply;
    hem_post_track(post, ucp_atomic_op_nbx(word.endpoint->ep, operation, operand, 1, word.address,
                                           word.rkey, &params));
}

void hem_post_flush_endpoint(hem_post *post, const hem_endpoint *endpoint)
{
    const ucp_request_param_t params = begin_send(post, endpoint->ucx, endpoint->rank);
    hem_post_track(post, ucp_ep_flush_nbx(endpoint->ep, &params));
}

void hem_post_flush(hem_post *post, hem_ucx *ucx)
{
    const ucp_request_param_t params = begin_send(post, ucx, HEM_ANY_SOURCE);
    hem_post_track(post, ucp_worker_flush_nbx(ucx->worker, &params));
}

void hem_post_close(hem_post *post, const hem_endpoint *endpoint)
{
    ucp_request_param_t params = begin_send(post, endpoint->ucx, endpoint->rank);
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    params.flags = UCP_EP_CLOSE_FLAG_FORCE;
    hem_post_track(post, ucp_ep_close_nbx(endpoint->ep, &params));
}

void hem_post_cancel(hem_post *post)
{
    if (post->pending)
        ucp_request_cancel(post->ucx->worker, post->request);
}

void hem_post_abandon(hem_post *post)
{
    ucp_request_free(post->request);
    hem_post_end(post, UCS_ERR_CANCELED);
}
