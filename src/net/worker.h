/* Opening UCX with what the machine has to spare. */
#ifndef HEM_NET_WORKER_H
#define HEM_NET_WORKER_H

#include "net/devices.h"
#include "net/net.h"

/* Sets the net's context, worker and event_fd. */
hem_status hem_worker_open(hem_net *net, const hem_interfaces *interfaces);
/* Words a failure of UCX, with the net's complaint if it has one. */
hem_status hem_worker_refused(const hem_net *net, const char *what, ucs_status_t answer);

/* UCX aborts the process if it cannot open a socket while it closes, so one descriptor is kept. */
void hem_worker_free_spare(hem_net *net);

/* Fails if the process could not open so many more. */
hem_status hem_need_descriptors(int wanted);
/* Tells the user, the first time only, what a lack of shared memory has led to. */
void hem_worker_tell_shortage(hem_net *net, const char *consequence);

#endif
