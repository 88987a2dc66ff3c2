/* Lets ThreadSanitizer see the shared lane between ranks that are threads. A rank maps its peer's
   region at an address of its own, where the sanitizer would find nothing shared, so here it gets
   the owner's. The sanitizer must then be told what UCX does unseen: a set-up message, which is
   always probed for, orders what its sender did before. */
#include <ucp/api/ucp.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
enum { SANITIZED = 1 };
#else
#define __tsan_acquire(address) (void)(address)
#define __tsan_release(address) (void)(address)
enum { SANITIZED = 0 };
#endif

__typeof__(ucp_rkey_ptr) __real_ucp_rkey_ptr, __wrap_ucp_rkey_ptr;
__typeof__(ucp_tag_send_nbx) __real_ucp_tag_send_nbx, __wrap_ucp_tag_send_nbx;
__typeof__(ucp_tag_probe_nb) __real_ucp_tag_probe_nb, __wrap_ucp_tag_probe_nb;

static char messages;

ucs_status_t __wrap_ucp_rkey_ptr(ucp_rkey_h rkey, uint64_t owners, void **address)
{
    const ucs_status_t status = __real_ucp_rkey_ptr(rkey, owners, address);
    if (SANITIZED && status == UCS_OK)
        *address = (void *)owners; // NOLINT(performance-no-int-to-ptr)
    return status;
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
