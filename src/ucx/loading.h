/* Loading UCX takes over signals and their stack. When libhem loads, it gives them back, unless
   UCX_* variables say otherwise, and puts its stand-ins in place. */
#ifndef HEM_UCX_LOADING_H
#define HEM_UCX_LOADING_H

#include <stdbool.h>

/* Whether the UCX that is loaded is older than 1.minor. */
bool hem_ucx_predates(unsigned minor);
/* Loading calls this; see ucx/repairs.c. */
void hem_repair_ucx(void);

#endif
