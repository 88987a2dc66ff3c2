/* UCX's log, which would go to standard output, and what hem learns from it. */
#ifndef HEM_UCX_LOG_H
#define HEM_UCX_LOG_H

#include "base/public.h"

#include <stdatomic.h>

/* When libhem loads. It goes to standard error then, unless UCX_LOG_FILE is set. */
void hem_take_ucx_log(void);

/* While hushed, this thread's UCX warnings and errors are dropped: hem has a better text. */
void hem_hush_ucx(bool hushed);
/* What UCX logs on this thread goes to that world's log; after NULL, to stderr again. */
void hem_route_ucx_log(const hem_options *options);
/* Until it is called with NULL, UCX's errors on this thread are not logged, and the first is put
   into text unless that holds one. */
#define HEM_COMPLAINT_BYTES 256
void hem_keep_ucx_error(char *text);
/* True if UCX has said on this thread, since the last call and outside hem_keep_ucx_error, that it
   could not allocate a pool's chunk, a descriptor or a request. It may have dropped a message then,
   or retry for ever. Only the first such error is logged. */
bool hem_ucx_starved(void);
/* It ever was, on any thread. Relaxed, since a thread cares only for its own store. */
extern atomic_bool hem_ucx_ever_starved;

#endif
