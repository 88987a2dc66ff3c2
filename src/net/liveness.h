/* Whether a rank on this machine still lives. UCX's keepalive will not do: it takes a zombie for
   alive, and cannot look into another PID namespace. */
#ifndef HEM_NET_LIVENESS_H
#define HEM_NET_LIVENESS_H

#include "net/net.h"

typedef enum { HEM_OUT_OF_SIGHT, HEM_ALIVE, HEM_DEAD } hem_liveness;

/* A beacon is a segment that only its maker attaches, so it goes when that one exits or execs.
   Gives NULL where none is to be had, and otherwise ends by hem_sysv_detach. */
void *hem_beacon_create(int *id);
hem_liveness hem_liveness_of(const hem_peer *peer);

#endif
