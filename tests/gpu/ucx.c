/* With TEST_ROUTE=ucx the test double has a UCX with CUDA support, but without its hooks on CUDA's
   allocator. As 1.22 does, that heeds a stated type only if it is the host's, and otherwise knows a
   GPU's memory only once its cache is off. What it takes for the host's then faults. */
#include "support/device.h"
#include "support/job.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

/* Recent UCX headers use this keyword, which strict C11 lacks. */
#define asm __asm__
#include <ucs/config/global_opts.h>

#define REAL(name) ((__typeof__(&(name)))real(#name))

static void (*real(const char *name))(void)
{
    void (*function)(void);
    *(void **)&function = dlsym(RTLD_NEXT, name);
    return function;
}

ucs_status_t ucp_context_query(ucp_context_h context, ucp_context_attr_t *attr)
{
    const ucs_status_t status = REAL(ucp_context_query)(context, attr);
    const char *const route = getenv("TEST_ROUTE");
    if (route && strcmp(route, "ucx") == 0)
        attr->memory_types |= UCS_BIT(UCS_MEMORY_TYPE_CUDA);
    return status;
}

/* By a call, since the size of UCX's struct of options differs from version to version. */
static bool has_cache(void)
{
    char value[16] = "";
    ucs_global_opts_get_value("MEMTYPE_CACHE", value, sizeof value);
    return value[0] != 'n';
}

/* Gives the address for the real UCX, and tells that one that it is the host's. */
static void *as_seen(const void *data, size_t bytes, ucp_request_param_t *params)
{
    const bool says_host = (params->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE) &&
                           params->memory_type == UCS_MEMORY_TYPE_HOST;
    if (bytes > 0 && !says_host && device_view(data) == data)
        ck_abort_msg("UCX had to ask CUDA about the host's memory");
    params->memory_type = UCS_MEMORY_TYPE_HOST;
    const bool may_be_inline = !(params->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
    return says_host || may_be_inline || has_cache() ? (void *)data : device_view(data);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    ucp_request_param_t own = *param;
    const void *const data = as_seen(buffer, count, &own);
    return REAL(ucp_tag_send_nbx)(ep, data, count, tag, &own);
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t *param)
{
    ucp_request_param_t own = *param;
    void *const data = as_seen(buffer, count, &own);
    return REAL(ucp_tag_recv_nbx)(worker, data, count, tag, tag_mask, &own);
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                      ucp_tag_message_h message, const ucp_request_param_t *param)
{
    ucp_request_param_t own = *param;
    void *const data = as_seen(buffer, count, &own);
    return REAL(ucp_tag_msg_recv_nbx)(worker, data, count, message, &own);
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
                                 const void *buffer, size_t count, const ucp_request_param_t *param)
{
    ucp_request_param_t own = *param;
    const void *const data = as_seen(buffer, count, &own);
    return REAL(ucp_am_send_nbx)(ep, id, header, header_length, data, count, &own);
}
