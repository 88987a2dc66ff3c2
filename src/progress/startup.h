/* The beginning and the end of a net. */
#ifndef HEM_PROGRESS_STARTUP_H
#define HEM_PROGRESS_STARTUP_H

#include "progress/net.h"

/* Collective, also where `earlier` is a failure. net is zero but for its gate. `attach` runs before
   any peer knows this worker's address, to set handlers. hem_net_close must follow. */
hem_status hem_net_open(hem_net *net, const hem_options *options, hem_status earlier,
                        hem_status (*attach)(hem_net *net));
void hem_net_close(hem_net *net);

/* These two do nothing without the `threads` option. */
hem_status hem_threads_start(hem_net *net);
/* Without the lock. */
void hem_threads_stop(hem_net *net);

/* Local. Connects to a sample of the world's ranks, logs the paths if the `report` option is set,
   and fails if one falls short of the `require` option. With neither it does nothing. */
hem_status hem_paths_inspect(hem_net *net);

#endif
