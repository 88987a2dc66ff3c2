#include "progress/collapse.h"

#include "base/clock.h"
#include "gpu/engine.h"
#include "node/liveness.h"
#include "progress/credit.h"
#include "progress/threads.h"
#include "ucx/region.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

/* How long a rank listens for a better explanation than "the peer is gone". */
static const double EXPLANATION_SECONDS = 0.005;
/* How long a process may take to die after UCX has failed with it. */
static const double DYING_SECONDS = 0.5;
/* How long last words may take to leave. The peer may be dead or busy, so this cannot be open. */
static const double FAREWELL_SECONDS = 0.25, SETTLING_SECONDS = 0.1, CLOSING_SECONDS = 0.002;
/* How long the witness of a death opens new links, and how long until it gives up on them. */
static const double STRANGER_SECONDS = 0.5, WITNESS_SECONDS = 0.9;
/* How long hem_abort waits for a call under way to notice it. */
static const double HANDOVER_SECONDS = 0.5;

/* The wait loop reports faults, so the way down has a bounded loop of its own. */
static void linger(hem_net *net, const bool *needed, double seconds)
{
    const double end = hem_now() + seconds;
    while (*needed && hem_now() < end)
        if (ucp_worker_progress(net->ucx.worker) == 0)
            sched_yield();
}

static void tell(const hem_link *link)
{
    const hem_fault *const fault = &link->net->fault;
    hem_am_unwatched(link->endpoint.ep, HEM_UCP_AM_FAULT, &fault->status, sizeof fault->status,
                     fault->text, 0);
}

static int common_divisor(int a, int b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* The ranks that this one knows may all be busy. In a large job a sample has to do. Steps of the
   golden section spread it over blocks of ranks, and having no divisor in common with the size,
   over nodes that were dealt ranks in turn. An address may take the launcher a while. */
static void tell_strangers(hem_net *net)
{
    enum { MOST_STRANGERS = 256 };
    const int size = net->options.size;
    int step = (int)(0.618 * size), rank = net->options.rank;
    while (common_divisor(step, size) != 1)
        step++;
    const double began = hem_now(), end = began + STRANGER_SECONDS;
    bool opened = false;
    hem_hush_ucx(true);
    for (int left = HEM_LESSER(size, MOST_STRANGERS); left > 0 && hem_now() < end; left--) {
        rank = (rank + step) % size;
        if (net->peers[rank].link || hem_local_of(&net->node, rank))
            continue;
        hem_link_open_for_news(net, rank);
        if (net->peers[rank].link)
            tell(net->peers[rank].link);
        opened |= net->peers[rank].link != NULL;
    }
    /* Connecting takes several trips, and busy ranks never answer, so no flush could tell. */
    linger(net, &opened, began + WITNESS_SECONDS - hem_now());
    hem_hush_ucx(false);
}

/* Each rank passes the cause on to its node and to all whom it knows, and start-up has linked them
   all in a graph of logarithmic diameter. The trace is written now, since the process may not
   outlive this. */
static void flood(hem_net *net)
{
    hem_fault *const fault = &net->fault;
    if (fault->told)
        return;
    fault->told = true;
    hem_run_tell(fault->own ? HEM_RUN_FAILURE : HEM_RUN_BYSTANDER);
    const bool is_first = hem_node_write_cause(&net->node, fault->status, fault->text);
    /* The cause is out before the caller writes to a span that it has lent; see lane/direct.c. */
    atomic_thread_fence(memory_order_seq_cst);
    /* A call that ends the process logs its own text. */
    if (!net->options.quiet && !net->leaving && net->options.on_error <= HEM_ON_ERROR_RETURN)
        hem_log(&net->options, "%s: %s", hem_status_name(fault->status), fault->text);
    HEM_LIST_EACH (node, &net->links)
        tell(HEM_CONTAINER(node, hem_link, node));
    if (is_first && fault->witnessed)
        tell_strangers(net);
    if (net->profile)
        hem_profile_write_trace(net->profile, net->profile->to_job_time, fault->text);
}

static void close_endpoint(hem_link *link)
{
    /* The endpoint to oneself cannot be forced, and goes with the worker. */
    if (link->rank == link->net->options.rank)
        return;
    /* UCX leaks an endpoint whose closing the worker does not live to finish. */
    hem_post closing;
    hem_post_close(&closing, &link->endpoint);
    linger(link->net, &closing.pending, CLOSING_SECONDS);
    if (closing.pending)
        hem_post_abandon(&closing);
}

/* UCX 1.13 aborts if an endpoint is closed while its answer to a peer's request to connect is
   queued. Any progress may take in such a request, and a flush overlooks the queue once the socket
   is up. So this ends on a progress that finds nothing, and a flush that needs none. */
static void settle(hem_net *net, hem_post *flush, double seconds)
{
    for (const double end = hem_now() + seconds; !flush->pending && hem_now() < end;) {
        if (ucp_worker_progress(net->ucx.worker) != 0)
            continue;
        hem_post_flush(flush, &net->ucx);
        if (!flush->pending)
            return;
        linger(net, &flush->pending, end - hem_now());
    }
}

void hem_net_disconnect(hem_net *net)
{
    hem_worker_free_spare(&net->ucx);
    if (!net->ucx.worker)
        return;
    /* UCX would list every message that nobody received, and every transfer cut short. */
    hem_hush_ucx(true);
    hem_post before = {0}, after = {0};
    settle(net, &before, FAREWELL_SECONDS);
    HEM_LIST_EACH (node, &net->ucx.posts)
        hem_post_cancel(HEM_CONTAINER(node, hem_post, node));
    HEM_LIST_EACH (node, &net->links)
        hem_endpoint_unmap_all(&HEM_CONTAINER(node, hem_link, node)->endpoint);
    /* UCX 1.13 answers a keepalive for a closed endpoint by connecting anew, and aborts if that
       peer is just leaving. So after a goodbye with nothing under way, they go with the worker. */
    if (!net->leaving || before.pending || !hem_list_empty(&net->ucx.posts)) {
        HEM_LIST_EACH (node, &net->links)
            close_endpoint(HEM_CONTAINER(node, hem_link, node));
        settle(net, &after, SETTLING_SECONDS);
    }
    HEM_LIST_EACH (node, &net->ucx.posts)
        hem_post_abandon(HEM_CONTAINER(node, hem_post, node));
    hem_credit_release(net);
    hem_net_heed_shortage(net);
    if (!net->ucx.starved)
        ucp_worker_destroy(net->ucx.worker);
    net->ucx.worker = NULL;
    hem_hush_ucx(false);
}

/* A suspect that is in sight and lives on is not called dead. */
static void investigate(hem_net *net)
{
    hem_fault *const fault = &net->fault;
    for (const double end = hem_now() + DYING_SECONDS; fault->provisional;) {
        linger(net, &fault->provisional, EXPLANATION_SECONDS);
        hem_net_check_peers(net, true);
        const hem_liveness suspect = fault->suspect == HEM_ANY_SOURCE
                                         ? HEM_OUT_OF_SIGHT
                                         : hem_liveness_of(&net->node, fault->suspect);
        if (suspect == HEM_DEAD)
            hem_net_suspect(net, fault->suspect, UCS_OK);
        hem_net_heed_node(net);
        if (suspect != HEM_ALIVE || !hem_speaks_of_death(fault->symptom) ||
            fault->symptom == UCS_OK)
            break;
        if (fault->provisional && hem_now() > end) {
            hem_net_word_suspicion(net, hem_speaks_of_silence(fault->symptom));
            break;
        }
    }
    fault->provisional = false;
}

hem_status hem_net_collapse(hem_net *net)
{
    if (net->ucx.worker && !net->in_handler) {
        investigate(net);
        flood(net);
        hem_net_disconnect(net);
        hem_engines_halt(&net->gpu);
    }
    return HEM_FAIL(net->fault.status, "%s", net->fault.text);
}

hem_status hem_net_give_up(hem_net *net, hem_status status)
{
    hem_net_fail_here(net, status);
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
    if (net->ucx.worker)
        flood(net);
    hem_set_error("%s", text);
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
