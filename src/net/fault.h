/* Failure is one state. The first fault is noted wherever it is seen; the next wait, or the end of
   the public call, then collapses the world: it tells the other ranks why and destroys the worker.
   Canceling would not do, since UCX goes on writing into a receive that has been matched. */
#ifndef HEM_NET_FAULT_H
#define HEM_NET_FAULT_H

#include "net/net.h"

hem_status hem_fault_attach(hem_net *net);

/* These three only take note, so callbacks and hooks may use them. */
HEM_COLD HEM_PRINTF(3) void hem_net_fail(hem_net *net, hem_status status, const char *format, ...);
/* UCX has failed with a rank, or with HEM_ANY_SOURCE. The collapse finds out whether that is dead.
 */
HEM_COLD void hem_net_suspect(hem_net *net, int rank, ucs_status_t symptom);
HEM_COLD void hem_net_lose(hem_net *net, int rank);

/* Returns the noted fault, with its text as the thread's. Afterwards no post is pending. Inside the
   user's handler it leaves the work to the wait around it. */
HEM_COLD hem_status hem_net_collapse(hem_net *net);
/* Breaks the world with the thread's last error, where peers could otherwise wait for ever. */
HEM_COLD hem_status hem_net_give_up(hem_net *net, hem_status status);

/* Before the process ends over a call's failure: breaks the world, and leaves the thread's text. */
HEM_COLD void hem_net_say_last_words(hem_net *net, const char *call);

/* From a signal handler. hem_net_heed_abort finds it. */
void hem_net_interrupt(hem_net *net);
/* From any thread. If a call is under way, that call finds the reason by hem_net_heed_abort. */
void hem_net_abort(hem_net *net, const char *reason);
void hem_net_heed_abort(hem_net *net);
/* Takes note of a fault that another rank of this node has met. */
void hem_net_heed_notice(hem_net *net);

/* Takes note if UCX has run out of memory on this thread, and so may have dropped a message. */
void hem_net_heed_shortage(hem_net *net);

static inline hem_status hem_net_check(hem_net *net)
{
    return net->fault.status == HEM_OK ? HEM_OK : hem_net_collapse(net);
}

/* Looks for linked ranks on this host whose process has ended. */
void hem_net_check_peers(hem_net *net);
/* Gives what was sent a moment to leave, closes every endpoint and destroys the worker. */
void hem_net_disconnect(hem_net *net);

#endif
