/* Watching a wait that lasts: whether it gets anywhere, and whether it ever can.

   UCX tells nothing of a long message until its end. So the receiver is told that one is coming,
   takes UCX's being busy as the sign that it flows, and says so to the sender.

   A rank that has waited a while asks the one that it waits for to say when it is in hem_finalize.
   The answer comes behind all else that the other has sent. */
#ifndef HEM_PROGRESS_WATCH_H
#define HEM_PROGRESS_WATCH_H

#include "progress/net.h"

/* Shorter transfers are taken to end within any timeout. */
#define HEM_LONG_TRANSFER ((size_t)4 << 20)
/* In place of a tag, for a transfer that the receiver has accepted already. */
#define HEM_ACCEPTED UINT64_MAX

hem_status hem_watch_attach(hem_net *net);

/* From the slow side of the wait loop. It may note a fault. */
void hem_watch_wait(hem_net *net, hem_waiter *waiter, const hem_condition *condition,
                    const void *arg, double now);

/* After a test that found the condition false. It may note a fault. */
void hem_watch_test(hem_net *net, hem_tester *tester, const hem_condition *condition,
                    const void *arg);

/* A long transfer, on the sender before it posts a tagged message, or else on the receiver; and on
   the receiver at its end. Callbacks may use them. */
void hem_watch_announce(const hem_link *link, uint64_t tag);
void hem_watch_begin_arrival(hem_net *net, int source, uint64_t tag);
HEM_COLD void hem_watch_end_arrival(hem_net *net, int source, uint64_t tag);

/* This rank will start nothing more. */
void hem_watch_finalize(hem_net *net);

/* For the profile: HEM_NO_RANK unless the wait is for one other rank. */
static inline int hem_rank_to_blame(const hem_net *net, const hem_condition *condition,
                                    const void *arg)
{
    const hem_awaited awaited = condition->awaited(arg, 0);
    return awaited.others || awaited.rank == net->options.rank ? HEM_NO_RANK : awaited.rank;
}

static inline bool hem_has_left(const hem_net *net, hem_awaited awaited)
{
    return !awaited.served && net->peers[awaited.rank].left_at > 0;
}

#endif
