/* Shares out the cores that this process may use. */
#ifndef RUN_BIND_H
#define RUN_BIND_H

#include <hwloc.h>

typedef struct {
    hwloc_topology_t topology;
    int ranks, cores;
} binder;

/* With fewer cores than ranks, or an unreadable machine, the binder binds nothing; so does one
   that is all zero. */
binder bind_open(int ranks);
/* Moves this process to a rank's cores, for its next child to inherit. Returns them as a list such
   as "0-3,8", which the caller frees, or NULL after moving to all cores instead. */
char *bind_to_share(const binder *cores, int rank);
/* Moves this process back to all cores. */
void bind_close(binder *cores);

#endif
