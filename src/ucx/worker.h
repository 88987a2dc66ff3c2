/* Opening UCX with what the machine has to spare. */
#ifndef HEM_UCX_WORKER_H
#define HEM_UCX_WORKER_H

#include "ucx/devices.h"
#include "ucx/ucx.h"

/* Sets context, worker and event_fd. */
hem_status hem_worker_open(hem_ucx *ucx, const hem_interfaces *interfaces);
/* Words a failure of UCX, with its complaint if it has made one. */
hem_status hem_worker_refused(const hem_ucx *ucx, const char *what, ucs_status_t answer);

hem_status hem_ucx_set_handler(hem_ucx *ucx, unsigned id, ucp_am_recv_callback_t handler,
                               void *arg);

/* True if UCX takes addresses in the GPU's memory. */
bool hem_ucx_reaches_gpu(const hem_ucx *ucx);

/* UCX aborts the process if it cannot open a socket while it closes, so one descriptor is kept. */
void hem_worker_free_spare(hem_ucx *ucx);

/* Fails if the process could not open so many more. */
hem_status hem_need_descriptors(int wanted);
/* Tells the user, the first time only, what a lack of shared memory has led to. */
void hem_worker_tell_shortage(hem_ucx *ucx, const char *consequence);

#endif
