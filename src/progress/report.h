/* How ranks reach each other: telling it, and insisting on it. */
#ifndef HEM_PROGRESS_REPORT_H
#define HEM_PROGRESS_REPORT_H

#include "progress/net.h"

/* Local. Connects to a sample of the world's ranks, logs the paths if the `report` option is set,
   and fails if one falls short of the `require` option. With neither it does nothing. */
hem_status hem_paths_inspect(hem_net *net);

#endif
