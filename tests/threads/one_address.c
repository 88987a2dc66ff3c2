/* Lets ThreadSanitizer see the shared lane between ranks that are threads. A rank maps its peer's
   region at an address of its own, where the sanitizer would find nothing shared, so here it gets
   the owner's. The sanitizer must then be told what UCX does unseen: a set-up message, which is
   always probed for, orders what its sender did before. */
#include "node/sysv.h"

#include <stdatomic.h>
#include <ucp/api/ucp.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
enum { SANITIZED = 1 };
#else
#define __tsan_acquire(address) (void)(address)
#define __tsan_release(address) (void)(address)
enum { SANITIZED = 0 };
#endif

enum { MOST_SEGMENTS = 256 };

__typeof__(hem_sysv_create) __real_hem_sysv_create, __wrap_hem_sysv_create;
__typeof__(hem_sysv_attach) __real_hem_sysv_attach, __wrap_hem_sysv_attach;
__typeof__(hem_sysv_detach) __real_hem_sysv_detach, __wrap_hem_sysv_detach;
__typeof__(ucp_tag_send_nbx) __real_ucp_tag_send_nbx, __wrap_ucp_tag_send_nbx;
__typeof__(ucp_tag_probe_nb) __real_ucp_tag_probe_nb, __wrap_ucp_tag_probe_nb;

static char messages;

static _Atomic int ids[MOST_SEGMENTS];
static void *_Atomic bases[MOST_SEGMENTS];
static atomic_size_t segments;

/* Relaxed, so that the sanitizer takes none of this for an order between the ranks. */
void *__wrap_hem_sysv_create(size_t bytes, int *id)
{
    void *const base = __real_hem_sysv_create(bytes, id);
    const size_t i = atomic_fetch_add_explicit(&segments, 1, memory_order_relaxed) % MOST_SEGMENTS;
    atomic_store_explicit(&bases[i], base, memory_order_relaxed);
    atomic_store_explicit(&ids[i], *id, memory_order_relaxed);
    return base;
}

void *__wrap_hem_sysv_attach(int id)
{
    for (size_t i = 0; SANITIZED && i < MOST_SEGMENTS; i++)
        if (atomic_load_explicit(&ids[i], memory_order_relaxed) == id &&
            atomic_load_explicit(&bases[i], memory_order_relaxed))
            return atomic_load_explicit(&bases[i], memory_order_relaxed);
    return __real_hem_sysv_attach(id);
}

/* An address that several ranks have must outlast them all. */
void __wrap_hem_sysv_detach(const void *base)
{
    if (!SANITIZED)
        __real_hem_sysv_detach(base);
}

ucs_status_ptr_t __wrap_ucp_tag_send_nbx(ucp_ep_h endpoint, const void *data, size_t count,
                                         ucp_tag_t tag, const ucp_request_param_t *params)
{
    __tsan_release(&messages);
    return __real_ucp_tag_send_nbx(endpoint, data, count, tag, params);
}

ucp_tag_message_h __wrap_ucp_tag_probe_nb(ucp_worker_h worker, ucp_tag_t tag, ucp_tag_t mask,
                                          int remove, ucp_tag_recv_info_t *info)
{
    ucp_tag_message_h found = __real_ucp_tag_probe_nb(worker, tag, mask, remove, info);
    if (found)
        __tsan_acquire(&messages);
    return found;
}
