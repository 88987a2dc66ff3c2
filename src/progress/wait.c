/* The slow side of the wait loop. */
#include "progress/wait.h"

#include "base/clock.h"
#include "gpu/engine.h"
#include "node/liveness.h"
#include "progress/credit.h"
#include "progress/threads.h"
#include "progress/watch.h"

#include <sched.h>
#include <sys/resource.h>

enum { SPINS_WITH_OWN_CORE = 1024, SPINS_WITH_THE_LOCK = 8, YIELDS_PER_COUNT = 16 };
static const double YIELD_SECONDS = 0.002, BACKGROUND_YIELD_SECONDS = 0.0001;
static const double PEER_CHECK_SECONDS = 0.1;
/* A sleep lasts at most this share of the wait so far, which bounds what a lost wake-up costs. */
static const double SLEEP_SHARE = 0.125;
static const double LONGEST_SLEEP = 0.05, LONGEST_NAP = 0.001, LONGEST_FIRST_SLEEP = 0.0001;
/* Nothing raises an event when a kernel ends. */
static const double LONGEST_SLEEP_ON_GPU = 0.00002;

static ucs_status_t on_wake_message(void *arg, const void *header, size_t header_bytes, void *data,
                                    size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)arg, (void)header, (void)header_bytes, (void)data, (void)bytes, (void)param;
    return UCS_OK;
}

hem_status hem_wait_attach(hem_net *net)
{
    net->pace.spins = net->options.threads ? SPINS_WITH_THE_LOCK : 0;
    net->pace.bound = hem_node_has_own_core(&net->node);
    return hem_ucx_set_handler(&net->ucx, HEM_UCP_AM_WAKE, on_wake_message, NULL);
}

void hem_link_wake(const hem_link *link)
{
    /* The exchange orders nothing; it only picks one waker among several. */
    if (atomic_exchange_explicit(&link->local->asleep, false, memory_order_relaxed))
        hem_am_unwatched(link->endpoint.ep, HEM_UCP_AM_WAKE, NULL, 0, NULL, 0);
}

void hem_net_greet(const hem_net *net)
{
    HEM_LIST_EACH (node, &net->links)
        hem_am_unwatched(HEM_CONTAINER(node, hem_link, node)->endpoint.ep, HEM_UCP_AM_WAKE, NULL, 0,
                         NULL, UCP_AM_SEND_FLAG_REPLY);
}

/* Spinning pays only while nobody else wants the core. A yield that lets another thread run counts
   as an involuntary switch, so the count tells, whatever the binding or the container's share. */
static void yield(hem_net *net)
{
    hem_pace *const pace = &net->pace;
    if (net->options.threads) {
        hem_threads_yield(net);
        return;
    }
    sched_yield();
    struct rusage usage;
    if (++pace->yields % YIELDS_PER_COUNT != 0 || getrusage(RUSAGE_THREAD, &usage) != 0)
        return;
    const bool crowded = usage.ru_nivcsw - pace->switches > YIELDS_PER_COUNT / 4;
    pace->spins = crowded ? 0 : SPINS_WITH_OWN_CORE;
    pace->switches = usage.ru_nivcsw;
}

/* Returns what to sleep on, or NULL if only the timeout will end a sleep; *busy if there is work.
 */
static const hem_events *arm(hem_net *net, bool *busy)
{
    /* If the flag was down, the caller must look once more. The fence puts the flag out before that
       look reads the peers' stores. */
    *busy = !atomic_exchange_explicit(&hem_local_of(&net->node, net->options.rank)->asleep, true,
                                      memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst);
    net->pace.just_raised |= *busy;
    if (*busy)
        return NULL;
    /* The first attempt may only clear an old signal. UCX also stays busy for as long as a send is
       queued behind a full peer. */
    ucs_status_t armed = ucp_worker_arm(net->ucx.worker);
    if (armed != UCS_OK)
        armed = ucp_worker_arm(net->ucx.worker);
    /* On verbs, what arrived just before the arming raises no event. */
    *busy = ucp_worker_progress(net->ucx.worker) != 0;
    net->watch.events += *busy;
    return armed == UCS_OK ? &net->ucx.events : NULL;
}

/* Without the node's segment, a peer that stores cannot see that this rank sleeps. */
static bool may_not_be_woken(const hem_net *net)
{
    return net->ucx.has_mapped && !hem_node_is_whole(&net->node);
}

/* Just before a sleep. For why the first is brief, see hem_link_notify. */
static double longest_sleep(hem_net *net, bool needs_looks)
{
    const bool first = net->pace.just_raised;
    net->pace.just_raised = false;
    return hem_engines_are_busy(&net->gpu)        ? LONGEST_SLEEP_ON_GPU
           : first                                ? LONGEST_FIRST_SLEEP
           : needs_looks || may_not_be_woken(net) ? LONGEST_NAP
                                                  : LONGEST_SLEEP;
}

static void sleep_on(hem_net *net, hem_waiter *waiter, const hem_condition *condition, void *arg,
                     const hem_events *events, double seconds)
{
    const struct timespec longest = {.tv_nsec = (long)(seconds * 1e9)};
    if (!net->options.threads)
        hem_events_sleep(events, -1, &longest);
    else if (hem_threads_sleep(net, condition, arg, events, &longest))
        *waiter = (hem_waiter){0};
}

/* Yields show whether another job wants the core. With threads they are not counted. */
static bool stays_awake(const hem_net *net)
{
    return net->options.wait_policy == HEM_WAIT_SPIN ||
           (net->options.wait_policy == HEM_WAIT_AUTO && net->pace.bound &&
            net->pace.spins == SPINS_WITH_OWN_CORE);
}

/* While other threads make calls, they poll and will rouse this one. Asking peers for wake-ups
   would then only slow their traffic. */
static void rest(hem_net *net, hem_waiter *waiter, const hem_condition *condition, void *arg,
                 double idle_seconds)
{
    const bool others_call = waiter->calls_seen != net->gate.calls && net->options.threads;
    const bool in_the_way = others_call && hem_list_empty(&net->hooks);
    waiter->calls_seen = net->gate.calls;
    if (condition->background ? !in_the_way && idle_seconds < BACKGROUND_YIELD_SECONDS
                              : idle_seconds < YIELD_SECONDS || stays_awake(net)) {
        yield(net);
        return;
    }
    if (others_call) {
        sleep_on(net, waiter, condition, arg, NULL, LONGEST_NAP);
        return;
    }
    bool busy;
    const hem_events *const events = arm(net, &busy);
    if (busy)
        return;
    const double longest = longest_sleep(net, net->options.idle && !condition->background);
    sleep_on(net, waiter, condition, arg, events, HEM_LESSER(SLEEP_SHARE * idle_seconds, longest));
}

static void watch_peers(hem_net *net, double now)
{
    hem_net_heed_abort(net);
    hem_net_heed_node(net);
    hem_net_heed_shortage(net);
    /* A rank that is leaving overlooks deaths, so it must not take the node's watch from others. */
    if (now - net->peers_checked_at < PEER_CHECK_SECONDS || net->leaving)
        return;
    net->peers_checked_at = now;
    net->ring_missed(net);
    hem_net_check_peers(net, hem_node_takes_watch(&net->node, now, PEER_CHECK_SECONDS));
}

void hem_wait_observe(hem_net *net, const hem_condition *condition, const void *arg, bool idle)
{
    if (idle && !condition->background && net->fault.status == HEM_OK)
        hem_profile_waited(net->profile, hem_rank_to_blame(net, condition, arg));
    else
        hem_profile_moved(net->profile);
}

hem_status hem_wait_slowly(hem_net *net, hem_waiter *waiter, const hem_condition *condition,
                           void *arg)
{
    const double now = hem_now();
    if (!waiter->timed)
        *waiter = (hem_waiter){.polls = waiter->polls,
                               .idle_polls = waiter->idle_polls,
                               .timed = true,
                               .calls_seen = net->gate.calls,
                               .began_at = now,
                               .looked_at = now,
                               .idle_since = now};
    if (waiter->idle_polls <= net->pace.spins + 1)
        waiter->idle_since = now;
    watch_peers(net, now);
    if (!condition->background && net->fault.status == HEM_OK)
        hem_watch_wait(net, waiter, condition, arg, now);
    else if (net->callers == 0)
        hem_credit_answer_test(net);
    HEM_TRY(hem_net_check(net));
    if (net->options.idle && !condition->background)
        net->options.idle(net->options.idle_arg);
    /* After a rest the wait may be over, and no longer know whom it was for. */
    const bool observed = net->profile && waiter->idle_polls > 0 && !condition->background;
    const int awaited = observed ? hem_rank_to_blame(net, condition, arg) : HEM_NO_RANK;
    if (waiter->idle_polls > net->pace.spins)
        rest(net, waiter, condition, arg, now - waiter->idle_since);
    else if (net->options.threads)
        yield(net);
    if (observed)
        hem_profile_waited(net->profile, awaited);
    return hem_net_check(net);
}

hem_status hem_net_test(hem_net *net)
{
    const bool moved = hem_net_poll(net);
    const bool wanted = atomic_load_explicit(&net->gate.queued, memory_order_relaxed) > 0;
    hem_credit_answer_test(net);
    if (moved && net->profile)
        hem_profile_moved(net->profile);
    /* By the clock and not by the count, since the caller may compute between tests. */
    if (!moved)
        watch_peers(net, hem_now());
    if (!moved && (++net->pace.tests % HEM_POLLS_PER_CHECK == 0 || wanted))
        yield(net);
    return hem_net_check(net);
}

hem_status hem_net_arm(hem_net *net, double *seconds)
{
    bool busy = hem_net_poll(net);
    hem_credit_answer_test(net);
    watch_peers(net, hem_now());
    HEM_TRY(hem_net_check(net));
    const bool armed = !busy && arm(net, &busy);
    /* The host counts in milliseconds. */
    const double longest = busy ? 0 : longest_sleep(net, !armed);
    *seconds = busy ? 0 : HEM_GREATER(longest, LONGEST_NAP);
    return hem_net_check(net);
}
