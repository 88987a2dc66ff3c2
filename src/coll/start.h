/* Collectives that do not block. A team runs them one after another, in the order of their start,
   as programs of its cache; and whatever else is collective there waits until all have ended. */
#ifndef HEM_COLL_START_H
#define HEM_COLL_START_H

#include "team/team.h"

hem_status hem_coll_start(hem_team *team, hem_collective *call, hem_request **request);

#endif
