/* Several threads in one world. One at a time holds the gate's lock, and a wait lets go of it
   whenever it yields or sleeps. Whoever lets go first looks whether a sleeper's wait is over. */
#ifndef HEM_PROGRESS_THREADS_H
#define HEM_PROGRESS_THREADS_H

#include "progress/net.h"

/* Ends hem_gate_lock. */
void hem_net_unlock(hem_net *net);
/* After these two the world may be broken. The second is true if the condition has moved. */
void hem_threads_yield(hem_net *net);
bool hem_threads_sleep(hem_net *net, const hem_condition *condition, void *arg,
                       const hem_events *events, const struct timespec *longest);

#endif
