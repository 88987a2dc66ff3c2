/* Transfers handed to UCP, in one shape whichever way UCP answers. A transfer that fails goes to
   `on_failure`, so the next wait reports it. */
#ifndef HEM_UCX_POST_H
#define HEM_UCX_POST_H

#include "ucx/ucx.h"

/* Every call states its kind of memory, by default the host's, or UCX might ask CUDA about it. */
enum { HEM_TYPED = UCP_OP_ATTR_FIELD_MEMORY_TYPE };
_Static_assert(UCS_MEMORY_TYPE_HOST == 0, "a field that is left out means the host");

/* It must stay in place, with its buffers, while it is pending. All zero is an idle one. */
typedef struct hem_post {
    bool pending;
    bool detached;       /* nobody waits for it, and it ends among the spare ones */
    ucs_status_t status; /* once ended */
    uint64_t tag;        /* of a received message, */
    size_t bytes;        /* and its length as sent */
    hem_ucx *ucx;
    int peer;      /* HEM_ANY_SOURCE if UCP does not tell */
    void *request; /* while pending, as is node */
    hem_list node;
    void (*start)(struct hem_post *post); /* while it is held back for credit */
} hem_post;

hem_status hem_posts_attach(hem_ucx *ucx);
void hem_posts_release(hem_ucx *ucx);

void hem_post_send(hem_post *post, const hem_endpoint *endpoint, const void *data, size_t bytes,
                   uint64_t tag);
/* On the GPU's memory, after hem_ucx_admit_gpu. */
void hem_post_gpu_send(hem_post *post, const hem_endpoint *endpoint, const void *data, size_t bytes,
                       uint64_t tag);
void hem_post_receive_tag(hem_post *post, hem_ucx *ucx, void *data, size_t capacity, uint64_t tag,
                          bool on_gpu);

/* A callback may run before the call that posts returns, so this comes first. */
static inline void hem_post_begin(hem_post *post, hem_ucx *ucx, int peer)
{
    post->pending = true;
    post->detached = false;
    post->ucx = ucx;
    post->peer = peer;
    post->request = NULL;
}

void hem_post_end(hem_post *post, ucs_status_t status);

static inline void hem_post_track(hem_post *post, ucs_status_ptr_t answer)
{
    if (!post->pending)
        return;
    if (!UCS_PTR_IS_PTR(answer)) {
        hem_post_end(post, UCS_PTR_RAW_STATUS(answer));
        return;
    }
    post->request = answer;
    hem_list_append(&post->ucx->posts, &post->node);
}

/* Before 1.16, a receive that ends at once tells neither its tag nor its length. */
enum {
    HEM_RECEIVE_FIELDS = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                         UCP_OP_ATTR_FLAG_NO_IMM_CMPL | HEM_TYPED
};

/* A receive with a callback of the caller's, which gets the post, ends it and frees the request. */
static inline void hem_post_receive_with(hem_post *post, hem_ucx *ucx, void *data, size_t capacity,
                                         uint64_t tag, uint64_t mask, bool on_gpu,
                                         ucp_tag_recv_nbx_callback_t callback)
{
    /* UCX reads no field that the mask leaves out. */
    ucp_request_param_t params;
    params.op_attr_mask = HEM_RECEIVE_FIELDS;
    params.cb.recv = callback;
    params.user_data = post;
    params.memory_type = on_gpu ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
    hem_post_begin(post, ucx, HEM_ANY_SOURCE);
    hem_post_track(post, ucp_tag_recv_nbx(ucx->worker, data, capacity, tag, mask, &params));
}

static inline bool hem_is_matched(ucs_status_t status)
{
    return status == UCS_OK || status == UCS_ERR_MESSAGE_TRUNCATED;
}

/* The shortest ways out. If they give false, nothing was sent, and a post must do it. */
static inline bool hem_send_at_once(const hem_endpoint *endpoint, const void *data, size_t bytes,
                                    uint64_t tag)
{
    static const ucp_request_param_t params = {.op_attr_mask =
                                                   UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | HEM_TYPED};
    return !ucp_tag_send_nbx(endpoint->ep, data, bytes, tag, &params);
}

static inline bool hem_am_at_once(const hem_endpoint *endpoint, unsigned id, const void *data,
                                  size_t bytes)
{
    static const ucp_request_param_t params = {.op_attr_mask =
                                                   UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | HEM_TYPED};
    return !ucp_am_send_nbx(endpoint->ep, id, data, bytes, NULL, 0, &params);
}

/* A header longer than some transport allows would abort UCX 1.13; this much fits all of them. */
#define HEM_POST_HEADER_BYTES 128
void hem_post_am(hem_post *post, const hem_endpoint *endpoint, unsigned id, const void *header,
                 size_t header_bytes, const void *data, size_t bytes, uint32_t flags);
/* A short header alone, copied if need be. Callbacks may use it, and nobody waits for it. */
void hem_am_and_forget(const hem_endpoint *endpoint, unsigned id, const void *header, size_t bytes);
/* With no post, so what it sends must outlast the worker, unless the flags ask for a copy. `text`
   may be NULL. A failure shows as one of the endpoint. */
void hem_am_unwatched(ucp_ep_h ep, unsigned id, const void *header, size_t header_bytes,
                      const char *text, uint32_t flags);
/* Inside an active message's callback: copies its data, or starts to fetch it. */
void hem_post_am_data(hem_post *post, hem_ucx *ucx, void *into, void *data, size_t bytes,
                      const ucp_am_recv_param_t *param);
void hem_post_stream_send(hem_post *post, const hem_endpoint *endpoint, const void *data,
                          size_t bytes);
void hem_post_stream_receive(hem_post *post, const hem_endpoint *endpoint, void *data,
                             size_t capacity);

typedef struct {
    hem_endpoint *endpoint;
    uint64_t address;
    ucp_rkey_h rkey;
} hem_remote;

void hem_post_put(hem_post *post, hem_remote to, const void *data, size_t bytes);
void hem_post_get(hem_post *post, hem_remote from, void *data, size_t bytes);
/* As ucp_atomic_op_nbx: a comparison is with the operand, and then stores what reply holds. */
void hem_post_atomic(hem_post *post, hem_remote word, size_t bytes, ucp_atomic_op_t operation,
                     const void *operand, void *reply);
/* Ends when the puts and atomics on the endpoint have taken effect. */
void hem_post_flush_endpoint(hem_post *post, const hem_endpoint *endpoint);

/* Ends when all that was sent has left this rank. */
void hem_post_flush(hem_post *post, hem_ucx *ucx);
/* By force: whatever is still on its way is dropped. */
void hem_post_close(hem_post *post, const hem_endpoint *endpoint);
/* Has an effect only on a receive that no message has matched. */
void hem_post_cancel(hem_post *post);
/* Forgets a request that UCP will not finish, just before the worker goes. */
void hem_post_abandon(hem_post *post);

#endif
