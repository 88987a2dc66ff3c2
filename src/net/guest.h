/* Loading UCX takes over signals and sends its log to standard output. When libhem loads, it gives
   the signals back and moves that log to standard error, unless UCX_* variables say otherwise. */
#ifndef HEM_NET_GUEST_H
#define HEM_NET_GUEST_H

#include <stdbool.h>

/* While hushed, this thread's UCX warnings and errors are dropped: hem has a better text for them.
 */
void hem_hush_ucx(bool hushed);

#endif
