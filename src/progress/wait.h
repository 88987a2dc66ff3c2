/* The one wait loop: it spins briefly, then yields, then sleeps. Meanwhile it advances UCX and
   every hook, calls the host's idle function, and watches the peers and the deadline. */
#ifndef HEM_PROGRESS_WAIT_H
#define HEM_PROGRESS_WAIT_H

#include "base/cpu.h"
#include "progress/collapse.h"

hem_status hem_wait_attach(hem_net *net);
hem_status hem_wait_slowly(hem_net *net, hem_waiter *waiter, const hem_condition *condition,
                           void *arg);
/* For the profile. `idle`: nothing has moved since it was last called. */
void hem_wait_observe(hem_net *net, const hem_condition *condition, const void *arg, bool idle);
/* One turn of the loop for a caller who does not wait, but may be looping itself. */
hem_status hem_net_test(hem_net *net);
/* The same for one who will sleep on the worker's events, for at most *seconds. */
hem_status hem_net_arm(hem_net *net, double *seconds);
/* Starts every link's handshake now. UCX 1.22 would leave it to the first keepalive, and hold back
   all that follows until the peer has answered, last words included. */
void hem_net_greet(const hem_net *net);
HEM_COLD void hem_link_wake(const hem_link *link);

/* A wait for one rank. Its argument begins with this, and its condition has the two below. */
typedef struct {
    hem_awaited whom;
    const char *what; /* completes "waits for rank N to ..." */
} hem_rank_wait;

void hem_rank_wait_describe(const void *wait, char *text, size_t bytes);
hem_awaited hem_rank_wait_awaited(const void *wait, unsigned turn);

/* Waits for a post. The peer need only be inside hem. */
hem_status hem_post_await(hem_post *post, const char *what);
/* The same where more is asked of a rank, or the post does not know which. */
hem_status hem_post_await_rank(const hem_post *post, hem_rank_wait wait);
HEM_COLD hem_status hem_credit_await(hem_link *link, hem_traffic traffic, size_t bytes);
/* For traffic that is held back by other means: waits until the post has ended, or for as long as
   a starved sender does until it gets a loan. */
hem_status hem_credit_await_briefly(hem_post *post);

static inline bool hem_net_poll(hem_net *net)
{
    const unsigned events = ucp_worker_progress(net->ucx.worker);
    bool moved = events != 0;
    net->watch.events += events;
    if (moved && atomic_load_explicit(&hem_ucx_ever_starved, memory_order_relaxed))
        hem_net_heed_shortage(net);
    if (net->channels && net->fault.status == HEM_OK)
        moved |= net->channels->poll(net->channels);
    HEM_LIST_EACH (node, &net->hooks) {
        hem_hook *const hook = HEM_CONTAINER(node, hem_hook, node);
        if (net->fault.status == HEM_OK)
            moved |= hook->poll(hook);
    }
    return moved;
}

/* Call after storing into a peer's region. No fence orders that store before this load: it would
   cost every exchange a cache miss. So a flag that goes up just then may be missed while the owner
   misses the store, and for that reason the owner's first sleep is brief. */
static inline void hem_link_notify(const hem_link *link)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&link->local->asleep, memory_order_relaxed))
        hem_link_wake(link);
}

enum { HEM_LOOKS_PER_POLL = 16, HEM_LOOKS_PER_IDLE = 64, HEM_POLLS_PER_CHECK = 256 };

/* On failure the world has collapsed. */
__attribute__((always_inline)) static inline hem_status
hem_wait_for(hem_net *net, const hem_condition *condition, void *arg)
{
    hem_waiter waiter;
    waiter.polls = waiter.idle_polls = 0;
    waiter.timed = false;
    for (unsigned looks = 1;; looks++) {
        const hem_motion motion = condition->look(arg);
        HEM_TRY(hem_net_check(net));
        if (motion == HEM_READY)
            return HEM_OK;
        if (motion == HEM_MOVED) {
            waiter.timed = false;
            waiter.idle_polls = 0;
        }
        if (looks % HEM_LOOKS_PER_IDLE == 0 && net->options.idle && !condition->background)
            net->options.idle(net->options.idle_arg);
        if (condition->in_shared_memory && net->pace.spins > 0 && looks % HEM_LOOKS_PER_POLL != 0) {
            hem_pause();
            continue;
        }
        if (waiter.idle_polls > 0)
            hem_pause();
        waiter.idle_polls = hem_net_poll(net) || motion == HEM_MOVED ? 0 : waiter.idle_polls + 1;
        if (__builtin_expect(net->profile != NULL, 0))
            hem_wait_observe(net, condition, arg, waiter.idle_polls > 1);
        if (waiter.idle_polls > net->pace.spins || ++waiter.polls % HEM_POLLS_PER_CHECK == 0)
            HEM_TRY(hem_wait_slowly(net, &waiter, condition, arg));
    }
}

#endif
