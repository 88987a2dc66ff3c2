/* Stand-ins inside UCX, for where it would abort or trap and no setting helps. */
#include "ucx/loading.h"

#include "base/macros.h"
#include "base/rebind.h"

#include <errno.h>
#include <fenv.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <ucp/api/ucp.h>

/* Recent UCX headers use this keyword, which strict C11 lacks. */
#define asm __asm__
#include <uct/api/uct.h>

/* UCP weighs transports and protocols when it first meets a peer or a kind of transfer, inside any
   send or progress, and may divide by zero. These two are internal, and their parameters vary from
   version to version, but all are integers or pointers, which eight words pass on unharmed. */
typedef uintptr_t word;
typedef word internal_call(word, word, word, word, word, word, word, word);
__attribute__((weak)) internal_call ucp_wireup_init_lanes, ucp_proto_select_lookup_slow;

static word without_traps(internal_call *call, const word of[8])
{
    fenv_t arithmetic;
    feholdexcept(&arithmetic);
    const word result = call(of[0], of[1], of[2], of[3], of[4], of[5], of[6], of[7]);
    fesetenv(&arithmetic);
    return result;
}

static word wrap_ucp_proto_select_lookup_slow(word a, word b, word c, word d, word e, word f,
                                              word g, word h)
{
    return without_traps(ucp_proto_select_lookup_slow, (word[]){a, b, c, d, e, f, g, h});
}

static _Thread_local bool is_connecting;

static word wrap_ucp_wireup_init_lanes(word a, word b, word c, word d, word e, word f, word g,
                                       word h)
{
    is_connecting = true;
    const word result = without_traps(ucp_wireup_init_lanes, (word[]){a, b, c, d, e, f, g, h});
    is_connecting = false;
    return result;
}

/* If a TCP endpoint's first send fails, UCX both frees it and hands it out. So that one seems to
   succeed, as it would have a moment sooner, and the next receive finds the socket closed. */
static ssize_t wrap_send(int fd, const void *data, size_t bytes, int flags)
{
    const ssize_t sent = send(fd, data, bytes, flags);
    return sent < 0 && is_connecting && (errno == EPIPE || errno == ECONNRESET) ? (ssize_t)bytes
                                                                                : sent;
}

/* UCX 1.13 asserts that a failed endpoint has no request to connect in its queue, nor an answer to
   one. Such a message is dropped instead, and its few hundred bytes are lost. */
__attribute__((weak)) void ucp_ep_err_pending_purge(uct_pending_req_t *request, void *status);
__attribute__((weak)) ucs_status_t ucp_wireup_msg_progress(uct_pending_req_t *request);

/* A chain of them, so that no leak checker blames the program. It orders nothing. */
static void *_Atomic last_dropped;

static void wrap_ucp_ep_err_pending_purge(uct_pending_req_t *request, void *status)
{
    if (!hem_ucx_predates(14) || request->func != ucp_wireup_msg_progress)
        ucp_ep_err_pending_purge(request, status);
    else
        memcpy(request->priv, &(void *){atomic_exchange(&last_dropped, request)}, sizeof(void *));
}

void hem_repair_ucx(void)
{
    static const hem_stand_in stand_ins[] = {
        HEM_STAND_IN(send), HEM_STAND_IN(ucp_ep_err_pending_purge),
        HEM_STAND_IN(ucp_wireup_init_lanes), HEM_STAND_IN(ucp_proto_select_lookup_slow)};
    hem_rebind("*/lib@(ucp|ucs|uct)[.-]*([!/])", stand_ins, HEM_LENGTH(stand_ins));
}
