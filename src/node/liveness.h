/* Whether a rank on this machine still lives. UCX's keepalive will not do: it takes a zombie for
   alive, and cannot look into another PID namespace. */
#ifndef HEM_NODE_LIVENESS_H
#define HEM_NODE_LIVENESS_H

#include "node/node.h"

typedef enum { HEM_OUT_OF_SIGHT, HEM_ALIVE, HEM_DEAD } hem_liveness;

/* A beacon is a segment that only its maker attaches, so it goes when that one exits or execs. At
   start-up the node's leader leaves an int in it. Both give NULL where none is to be had, and
   otherwise end by hem_sysv_detach. */
void *hem_beacon_create(int *id);
void *hem_beacon_attach(int id);
hem_liveness hem_liveness_of(const hem_node *node, int rank);
/* A rank of the node that is dead, or HEM_NO_RANK. */
int hem_node_find_dead(const hem_node *node);
/* True for one of the node's ranks in each such period, whichever asks first. */
bool hem_node_takes_watch(const hem_node *node, double now, double period);

#endif
