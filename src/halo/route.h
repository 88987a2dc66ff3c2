#ifndef HEM_HALO_ROUTE_H
#define HEM_HALO_ROUTE_H

#include "base/room.h"
#include "team/team.h"

/* To route records a rank needs as much memory again, and to lack it then would break the world.
   Asked before the ranks agree, it is only a refusal. */
static inline hem_status hem_check_route(const hem_team *team, size_t bytes)
{
    return team->size == 1 || hem_can_have(bytes) ? HEM_OK
                                                  : HEM_NO_MEMORY("the lists that ranks exchange");
}

#endif
