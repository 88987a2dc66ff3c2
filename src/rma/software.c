/* From 1.16, UCP has no atomics on an endpoint that reports its peer's death. These stand in: the
   processor's own, by the caller where the word is mapped, and otherwise by its owner. */
#include "progress/wait.h"
#include "rma/window.h"

#include <string.h>
#include <unistd.h>

enum { COPY_HEADER = 1 << 3 }; /* UCP_AM_SEND_FLAG_COPY_HEADER, which older headers lack */

/* It comes back with the old word in `value`. Each pointer means something on one side only. */
typedef struct {
    hem_post *post; /* whose tag takes the old word */
    uint64_t address, expected, value;
    uint32_t operation, bytes;
} atomic_header;

/* Sequentially consistent: a word may announce anything that its writer did before. */
#define APPLY(type, word, asked)                                                                   \
    do {                                                                                           \
        _Atomic(type) *const at = (word);                                                          \
        type old = (type)(asked)->expected;                                                        \
        if ((asked)->operation == UCP_ATOMIC_OP_ADD)                                               \
            return atomic_fetch_add(at, (type)(asked)->value);                                     \
        if ((asked)->operation == UCP_ATOMIC_OP_SWAP)                                              \
            return atomic_exchange(at, (type)(asked)->value);                                      \
        atomic_compare_exchange_strong(at, &old, (type)(asked)->value);                            \
        return old;                                                                                \
    } while (0)

static uint64_t apply(void *word, const atomic_header *asked)
{
    if (asked->bytes == sizeof(uint32_t))
        APPLY(uint32_t, word, asked);
    APPLY(uint64_t, word, asked);
}

static ucs_status_t on_header(void *arg, const void *header, size_t header_bytes, void *data,
                              size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)arg, (void)header_bytes, (void)data, (void)bytes;
    atomic_header fields;
    memcpy(&fields, header, sizeof fields);
    if (!fields.address) {
        fields.post->tag = fields.value;
        hem_post_end(fields.post, UCS_OK);
    } else if (param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) {
        fields.value = apply((void *)fields.address, &fields); // NOLINT(performance-no-int-to-ptr)
        fields.address = 0;
        hem_am_unwatched(param->reply_ep, HEM_UCP_AM_ATOMIC, &fields, sizeof fields, NULL,
                         COPY_HEADER);
    }
    return UCS_OK;
}

hem_status hem_windows_attach(hem_windows *windows, hem_net *net)
{
    hem_table_init(&windows->by_address);
    hem_list_init(&windows->all);
    windows->software_atomics = !hem_ucx_predates(16);
    for (int rank = 0; rank < net->options.size; rank++)
        windows->adapter_atomics |= !hem_shares_node(&net->node, rank);
    windows->adapter_atomics &= hem_has_rdma();
    return hem_ucx_set_handler(&net->ucx, HEM_UCP_AM_ATOMIC, on_header, NULL);
}

hem_status hem_software_atomic(hem_remote place, void *mapped, hem_atomic atomic, uint64_t *old)
{
    hem_post post;
    const atomic_header asked = {&post,        place.address,    atomic.expected,
                                 atomic.value, atomic.operation, (uint32_t)atomic.bytes};
    if (mapped) {
        *old = apply(mapped, &asked);
        return HEM_OK;
    }
    hem_post_begin(&post, place.endpoint->ucx, place.endpoint->rank);
    hem_am_unwatched(place.endpoint->ep, HEM_UCP_AM_ATOMIC, &asked, sizeof asked, NULL,
                     COPY_HEADER | UCP_AM_SEND_FLAG_REPLY);
    HEM_TRY(hem_post_await(&post, HEM_SERVE));
    *old = post.tag;
    return HEM_OK;
}
