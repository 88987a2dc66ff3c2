/* Several threads in one world. One at a time holds the gate's lock, and a wait lets go of it
   whenever it yields or sleeps. Whoever lets go first looks whether a sleeper's wait is over. */
#ifndef HEM_NET_THREADS_H
#define HEM_NET_THREADS_H

#include "net/wait.h"

/* These two do nothing without the `threads` option. */
hem_status hem_threads_start(hem_net *net);
/* Without the lock. */
void hem_threads_stop(hem_net *net);

/* Ends hem_gate_lock. */
void hem_net_unlock(hem_net *net);
/* After these two the world may be broken. The second is true if the condition has moved. */
void hem_threads_yield(hem_net *net);
bool hem_threads_sleep(hem_net *net, const hem_condition *condition, void *arg, int event_fd,
                       const struct timespec *longest);

#endif
