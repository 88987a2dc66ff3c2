/* UCX and PMIx open descriptors and start threads at times that no call of hem's can bracket: UCX
   accepts connections on a thread of its own, while the host may be in system(). So they get
   stand-ins for those functions. Their descriptors are then above 2 and closed by exec, their
   threads block all signals, and their arithmetic sets off no floating-point trap. */
#ifndef HEM_BASE_INTERPOSE_H
#define HEM_BASE_INTERPOSE_H

#include <stdbool.h>

void hem_interpose(void);
/* While this is on, the shared memory that UCX makes on this thread has no name in /dev/shm, not
   even for the moment in which a kill would leave it there. No peer must need the name. */
void hem_interpose_unnamed_shm(bool on);
/* For all their later TCP sockets, how long sent data may go unacknowledged; 0 leaves that to the
   kernel. UCX 1.13 has no setting for it. */
void hem_interpose_tcp_timeout(int milliseconds);

#endif
