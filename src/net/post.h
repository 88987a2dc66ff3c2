/* Transfers handed to UCP, in one shape whichever way UCP answers. A transfer that fails marks the
   world as broken, so the next wait reports it. */
#ifndef HEM_NET_POST_H
#define HEM_NET_POST_H

#include "net/net.h"

/* It must stay in place, with its buffers, while it is pending. All zero is an idle one. */
typedef struct {
    bool pending;
    ucs_status_t status; /* once ended */
    uint64_t tag;        /* of a received message, */
    size_t bytes;        /* and its length as sent */
    hem_net *net;
    int peer;      /* HEM_ANY_SOURCE if UCP does not tell */
    void *request; /* while pending, as is node */
    hem_list node;
} hem_post;

void hem_post_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                   uint64_t tag);
void hem_post_receive(hem_post *post, hem_net *net, void *data, size_t capacity, uint64_t tag,
                      uint64_t mask);
/* Ends only once the peer has posted its receive. */
void hem_post_confirmed_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                             uint64_t tag);
/* On the GPU's memory, where UCX reaches it. Untold, it may take that for the host's.
 */
void hem_post_gpu_send(hem_post *post, const hem_link *link, const void *data, size_t bytes,
                       uint64_t tag);
void hem_post_gpu_receive(hem_post *post, hem_net *net, void *data, size_t capacity, uint64_t tag,
                          uint64_t mask);
/* The shortest ways out. If they give false, nothing was sent, and a post must do it. */
static inline bool hem_send_at_once(const hem_link *link, const void *data, size_t bytes,
                                    uint64_t tag)
{
    static const ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    return !ucp_tag_send_nbx(link->endpoint, data, bytes, tag, &params);
}

static inline bool hem_am_at_once(const hem_link *link, unsigned id, const void *data, size_t bytes)
{
    static const ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    return !ucp_am_send_nbx(link->endpoint, id, data, bytes, NULL, 0, &params);
}

/* A header longer than some transport allows would abort UCX 1.13; this much fits all of them. */
#define HEM_POST_HEADER_BYTES 128
void hem_post_am(hem_post *post, const hem_link *link, unsigned id, const void *header,
                 size_t header_bytes, const void *data, size_t bytes, uint32_t flags);
/* Inside an active message's callback: copies its data, or starts to fetch it. */
void hem_post_am_data(hem_post *post, hem_net *net, void *into, void *data, size_t bytes,
                      const ucp_am_recv_param_t *param);
void hem_post_stream_send(hem_post *post, const hem_link *link, const void *data, size_t bytes);
void hem_post_stream_receive(hem_post *post, const hem_link *link, void *data, size_t capacity,
                             bool all);

typedef struct {
    hem_link *link;
    uint64_t address;
    ucp_rkey_h rkey;
} hem_remote;

void hem_post_put(hem_post *post, hem_remote to, const void *data, size_t bytes);
void hem_post_get(hem_post *post, hem_remote from, void *data, size_t bytes);
/* As ucp_atomic_op_nbx: a comparison is with the operand, and then stores what reply holds. */
void hem_post_atomic(hem_post *post, hem_remote word, size_t bytes, ucp_atomic_op_t operation,
                     const void *operand, void *reply);
/* Ends when the puts and atomics on the link have taken effect. */
void hem_post_flush_link(hem_post *post, const hem_link *link);

/* Waits for it. `what` completes "waits for rank N to ...". */
hem_status hem_post_await(hem_post *post, const char *what);

/* Ends when all that was sent has left this rank. */
void hem_post_flush(hem_post *post, hem_net *net);
/* By force: whatever is still on its way is dropped. */
void hem_post_close(hem_post *post, const hem_link *link);
/* Has an effect only on a receive that no message has matched. */
void hem_post_cancel(hem_post *post);
/* Forgets a request that UCP will not finish, just before the worker goes. */
void hem_post_abandon(hem_post *post);

#endif
