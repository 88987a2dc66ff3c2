/* Once a fault has been noted, the next wait, or the end of the public call, collapses the world:
   it tells the other ranks why and destroys the worker. Canceling would not do, since UCX goes on
   writing into a receive that has been matched. */
#ifndef HEM_PROGRESS_COLLAPSE_H
#define HEM_PROGRESS_COLLAPSE_H

#include "progress/fault.h"
#include "progress/link.h"

/* Returns the noted fault, with its text as the thread's. Afterwards UCX touches no post or buffer.
   Inside the user's handler it leaves the work to the wait around it. */
HEM_COLD hem_status hem_net_collapse(hem_net *net);
/* hem_net_fail_here, and then the collapse. */
HEM_COLD hem_status hem_net_give_up(hem_net *net, hem_status status);
/* Before the process ends over a call's failure: breaks the world, and leaves the thread's text. */
HEM_COLD void hem_net_say_last_words(hem_net *net, const char *call);
/* From any thread. If a call is under way, that call finds the reason by hem_net_heed_abort. */
void hem_net_abort(hem_net *net, const char *reason);
/* Gives what was sent a moment to leave, closes every endpoint and destroys the worker. */
void hem_net_disconnect(hem_net *net);

static inline hem_status hem_net_check(hem_net *net)
{
    return net->fault.status == HEM_OK ? HEM_OK : hem_net_collapse(net);
}

/* As hem_link_find, but a failure has collapsed the world. */
static inline hem_status hem_link_to(hem_net *net, int rank, hem_link **link)
{
    if ((*link = hem_link_find(net, rank)))
        return HEM_OK;
    const hem_status status = hem_net_collapse(net);
    return status == HEM_OK ? HEM_ERR_TRANSPORT : status; /* which only the analyzer can reach */
}

#endif
