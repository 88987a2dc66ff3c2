#include "net/fault.h"

#include "base/clock.h"
#include "base/log.h"
#include "boot/boot.h"
#include "mem/engine.h"
#include "net/credit.h"
#include "net/guest.h"
#include "net/liveness.h"
#include "net/post.h"
#include "net/region.h"
#include "net/threads.h"
#include "net/worker.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* How long a rank listens for a better explanation than "the peer is gone". */
static const double EXPLANATION_SECONDS = 0.005;
/* How long a process may take to die after UCX has failed with it. */
static const double DYING_SECONDS = 0.5;
/* How long last words may take to leave. The peer may be dead or busy, so this cannot be open. */
static const double FAREWELL_SECONDS = 0.25, SETTLING_SECONDS = 0.1, CLOSING_SECONDS = 0.002;
/* How long hem_abort waits for a call under way to notice it. */
static const double HANDOVER_SECONDS = 0.5;

static void note(hem_net *net, hem_status status, bool own, const char *text)
{
    hem_fault *const fault = &net->fault;
    if (fault->status != HEM_OK && !fault->provisional)
        return;
    hem_gate_guard(&net->gate);
    fault->own = own && fault->status == HEM_OK;
    fault->status = status;
    fault->provisional = false;
    snprintf(fault->text, sizeof fault->text, "%s", text);
}

void hem_net_fail(hem_net *net, hem_status status, const char *format, ...)
{
    char text[HEM_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    note(net, status, status != HEM_ERR_PEER, text);
}

/* What UCX says of a connection that has ended, and not of a request that it refuses. */
static bool speaks_of_death(ucs_status_t symptom)
{
    return symptom == UCS_OK || symptom == UCS_ERR_CONNECTION_RESET ||
           symptom == UCS_ERR_ENDPOINT_TIMEOUT || symptom == UCS_ERR_NOT_CONNECTED ||
           symptom == UCS_ERR_REJECTED || symptom == UCS_ERR_UNREACHABLE ||
           symptom == UCS_ERR_TIMED_OUT || symptom == UCS_ERR_IO_ERROR ||
           symptom == UCS_ERR_SHMEM_SEGMENT;
}

static void word_suspicion(hem_net *net, bool gone)
{
    hem_fault *const fault = &net->fault;
    const char *const symptom =
        fault->symptom == UCS_OK ? "its process has ended" : ucs_status_string(fault->symptom);
    fault->status = gone                                  ? HEM_ERR_PEER
                    : fault->symptom == UCS_ERR_NO_MEMORY ? HEM_ERR_MEMORY
                                                          : HEM_ERR_TRANSPORT;
    fault->own = !gone;
    if (fault->suspect == HEM_ANY_SOURCE)
        snprintf(fault->text, sizeof fault->text, "a transfer of rank %d failed (%s): %s",
                 net->options.rank, symptom,
                 gone ? "see the other ranks' output" : "see UCX's log, and check UCX_* settings");
    else if (gone)
        snprintf(fault->text, sizeof fault->text,
                 "rank %d is gone (rank %d saw: %s): it was killed, crashed, or left without "
                 "hem_finalize; see its output",
                 fault->suspect, net->options.rank, symptom);
    else
        snprintf(
            fault->text, sizeof fault->text,
            "UCX failed between rank %d and rank %d (%s), though nothing shows that a rank has "
            "ended: %s",
            net->options.rank, fault->suspect, symptom,
            fault->symptom == UCS_ERR_UNSUPPORTED
                ? "unset UCX_PROTO_ENABLE, or whichever UCX_* setting rules the transfer out"
                : "see UCX's log, and check the UCX_* settings and both processes' limits");
}

/* A certain death outweighs a suspicion, and one that names a rank outweighs one that does not. */
static int weight(int rank, ucs_status_t symptom)
{
    return (symptom == UCS_OK) + (rank != HEM_ANY_SOURCE);
}

void hem_net_suspect(hem_net *net, int rank, ucs_status_t symptom)
{
    hem_fault *const fault = &net->fault;
    if (net->leaving ||
        (fault->status != HEM_OK &&
         (!fault->provisional || weight(rank, symptom) <= weight(fault->suspect, fault->symptom))))
        return;
    hem_gate_guard(&net->gate);
    fault->provisional = true;
    fault->suspect = rank;
    fault->symptom = symptom;
    word_suspicion(net, speaks_of_death(symptom));
}

void hem_net_lose(hem_net *net, int rank)
{
    hem_net_suspect(net, rank, UCS_OK);
}

static ucs_status_t on_fault_message(void *arg, const void *header, size_t header_bytes, void *data,
                                     size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header_bytes;
    (void)param;
    hem_status status;
    char text[HEM_TEXT_BYTES];
    memcpy(&status, header, sizeof status);
    snprintf(text, sizeof text, "%.*s", (int)bytes, (const char *)data);
    note(arg, status, false, text);
    return UCS_OK;
}

hem_status hem_fault_attach(hem_net *net)
{
    snprintf(net->gate.interrupt_text, sizeof net->gate.interrupt_text,
             "rank %d was interrupted: it called hem_interrupt", net->options.rank);
    return hem_net_set_handler(net, HEM_UCP_AM_FAULT, on_fault_message, net);
}

/* The wait loop reports faults, so the way down has a bounded loop of its own. */
static void linger(hem_net *net, const bool *needed, double seconds)
{
    const double end = hem_now() + seconds;
    while (*needed && hem_now() < end)
        if (ucp_worker_progress(net->worker) == 0)
            sched_yield();
}

/* Each rank passes the cause on to its node and to all whom it knows, and start-up has linked them
   all in a graph of logarithmic diameter. */
static void flood(hem_net *net)
{
    const ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                        .flags = UCP_AM_SEND_FLAG_EAGER};
    hem_fault *const fault = &net->fault;
    if (fault->told)
        return;
    fault->told = true;
    if (fault->own)
        hem_boot_tell_failure();
    else
        hem_boot_tell_bystander();
    hem_notice_write(fault->notice, fault->status, fault->text);
    /* A call that ends the process logs its own text. */
    if (!net->options.quiet && !net->leaving && net->options.on_error <= HEM_ON_ERROR_RETURN)
        hem_log(&net->options, "%s: %s", hem_status_name(fault->status), fault->text);
    HEM_LIST_EACH (node, &net->links) {
        const hem_link *const link = HEM_CONTAINER(node, hem_link, node);
        void *const request =
            ucp_am_send_nbx(link->endpoint, HEM_UCP_AM_FAULT, &fault->status, sizeof fault->status,
                            fault->text, strlen(fault->text), &params);
        if (UCS_PTR_IS_PTR(request))
            ucp_request_free(request);
    }
}

static void close_endpoint(hem_link *link)
{
    /* The endpoint to oneself cannot be forced, and goes with the worker. */
    if (link->rank == link->net->options.rank)
        return;
    /* UCX leaks an endpoint whose closing the worker does not live to finish. */
    hem_post closing;
    hem_post_close(&closing, link);
    linger(link->net, &closing.pending, CLOSING_SECONDS);
    if (closing.pending)
        hem_post_abandon(&closing);
}

/* UCX 1.13 aborts if an endpoint is closed while its answer to a peer's wish to connect is queued.
   Any progress may take in such a wish, and a flush overlooks the queue once the socket is up. So
   this ends on a progress that finds nothing, and a flush that needs none. */
static void settle(hem_net *net, hem_post *flush, double seconds)
{
    for (const double end = hem_now() + seconds; !flush->pending && hem_now() < end;) {
        if (ucp_worker_progress(net->worker) != 0)
            continue;
        hem_post_flush(flush, net);
        if (!flush->pending)
            return;
        linger(net, &flush->pending, end - hem_now());
    }
}

void hem_net_disconnect(hem_net *net)
{
    hem_worker_free_spare(net);
    if (!net->worker)
        return;
    /* UCX would list every message that nobody received, and every transfer cut short. */
    hem_hush_ucx(true);
    hem_post before = {0}, after = {0};
    settle(net, &before, FAREWELL_SECONDS);
    HEM_LIST_EACH (node, &net->posts)
        hem_post_cancel(HEM_CONTAINER(node, hem_post, node));
    HEM_LIST_EACH (node, &net->links)
        hem_link_unmap_all(HEM_CONTAINER(node, hem_link, node));
    /* UCX 1.13 answers a keepalive for a closed endpoint by connecting anew, and aborts if that
       peer is just leaving. So after a goodbye with nothing under way, they go with the worker. */
    if (!net->leaving || before.pending || !hem_list_empty(&net->posts)) {
        HEM_LIST_EACH (node, &net->links)
            close_endpoint(HEM_CONTAINER(node, hem_link, node));
        settle(net, &after, SETTLING_SECONDS);
    }
    HEM_LIST_EACH (node, &net->posts)
        hem_post_abandon(HEM_CONTAINER(node, hem_post, node));
    hem_credit_release(net);
    hem_net_heed_shortage(net);
    if (!net->fault.starved)
        ucp_worker_destroy(net->worker);
    net->worker = NULL;
    hem_hush_ucx(false);
}

/* A suspect that is in sight and lives on is not called dead. */
static void investigate(hem_net *net)
{
    hem_fault *const fault = &net->fault;
    for (const double end = hem_now() + DYING_SECONDS; fault->provisional;) {
        linger(net, &fault->provisional, EXPLANATION_SECONDS);
        hem_net_check_peers(net);
        const hem_liveness suspect = fault->suspect == HEM_ANY_SOURCE
                                         ? HEM_OUT_OF_SIGHT
                                         : hem_liveness_of(&net->peers[fault->suspect]);
        if (suspect == HEM_DEAD)
            hem_net_lose(net, fault->suspect);
        hem_net_heed_notice(net);
        if (suspect != HEM_ALIVE || !speaks_of_death(fault->symptom) || fault->symptom == UCS_OK)
            break;
        if (fault->provisional && hem_now() > end) {
            word_suspicion(net, false);
            break;
        }
    }
    fault->provisional = false;
}

hem_status hem_net_collapse(hem_net *net)
{
    if (net->worker && !net->in_handler) {
        investigate(net);
        flood(net);
        hem_net_disconnect(net);
        hem_engines_halt(&net->gpu);
    }
    return HEM_FAIL(net->fault.status, "%s", net->fault.text);
}

hem_status hem_net_give_up(hem_net *net, hem_status status)
{
    hem_net_fail(net, status, "rank %d failed in %s: %s", net->options.rank, net->call,
                 hem_last_error());
    return hem_net_collapse(net);
}

void hem_net_say_last_words(hem_net *net, const char *call)
{
    char text[HEM_TEXT_BYTES];
    snprintf(text, sizeof text, "%s", hem_last_error());
    const bool was_whole = net->fault.status == HEM_OK;
    hem_net_fail(net, HEM_ERR_PEER, "rank %d has ended, as HEM_ON_ERROR asks, after %s failed: %s",
                 net->options.rank, call, text);
    net->fault.own |= was_whole;
    (void)hem_net_collapse(net);
    /* Inside a handler the collapse would never come. */
    if (net->worker)
        flood(net);
    hem_set_error("%s", text);
}

void hem_net_heed_notice(hem_net *net)
{
    const char *text = "";
    const hem_status status = hem_notice_read(net->fault.notice, &text);
    if (status != HEM_OK)
        note(net, status, false, text);
}

void hem_net_heed_shortage(hem_net *net)
{
    if (!hem_ucx_starved())
        return;
    net->fault.starved = true;
    hem_net_fail(net, HEM_ERR_MEMORY,
                 "UCX is out of memory for messages on rank %d: raise the process's limit, or "
                 "receive them sooner",
                 net->options.rank);
}

void hem_net_heed_abort(hem_net *net)
{
    /* Acquire: pairs with hem_net_abort, which wrote the text first. */
    if (atomic_load_explicit(&net->gate.aborted, memory_order_acquire))
        note(net, HEM_ERR_ABORTED, true, net->gate.abort_text);
    if (atomic_load_explicit(&net->gate.interrupted, memory_order_relaxed))
        note(net, HEM_ERR_ABORTED, true, net->gate.interrupt_text);
}

/* Relaxed: the text was written at start-up, and a wait looks again and again. */
void hem_net_interrupt(hem_net *net)
{
    if (hem_gate_look(&net->gate) == HEM_GATE_FORKED)
        return;
    atomic_store_explicit(&net->gate.interrupted, true, memory_order_relaxed);
    hem_gate_guard(&net->gate);
    hem_notice_write(net->fault.notice, HEM_ERR_ABORTED, net->gate.interrupt_text);
}

/* Acquire: pairs with hem_gate_leave. */
static bool collapse_if_free(hem_net *net)
{
    hem_gate_lock(&net->gate);
    const bool in_own_handler = pthread_equal(
        atomic_load_explicit(&net->handler_thread, memory_order_relaxed), pthread_self());
    const bool is_free = net->options.threads || in_own_handler ||
                         !atomic_load_explicit(&net->gate.inside, memory_order_acquire);
    if (is_free) {
        hem_net_heed_abort(net);
        (void)hem_net_collapse(net);
    }
    /* The collapse has to wait for the handler's end, which an exit would forestall. */
    if (in_own_handler)
        flood(net);
    hem_net_unlock(net);
    return is_free;
}

void hem_net_abort(hem_net *net, const char *reason)
{
    hem_gate *const gate = &net->gate;
    /* Another thread is at it. Waiting for that one could deadlock a handler. */
    if (pthread_mutex_trylock(&gate->aborting) != 0)
        return;
    if (!atomic_load_explicit(&gate->aborted, memory_order_relaxed))
        snprintf(gate->abort_text, sizeof gate->abort_text, "rank %d called hem_abort: %s",
                 net->options.rank, reason ? reason : "it gave no reason");
    atomic_store_explicit(&gate->aborted, true, memory_order_release);
    hem_gate_guard_from_outside(gate);
    /* The caller may exit next, so the other ranks should have been told by then. */
    for (const double end = hem_now() + HANDOVER_SECONDS;
         !collapse_if_free(net) && hem_now() < end;)
        usleep(1000);
    pthread_mutex_unlock(&gate->aborting);
}

void hem_net_check_peers(hem_net *net)
{
    HEM_LIST_EACH (node, &net->links) {
        const int rank = HEM_CONTAINER(node, hem_link, node)->rank;
        if (hem_liveness_of(&net->peers[rank]) == HEM_DEAD)
            hem_net_lose(net, rank);
    }
}
