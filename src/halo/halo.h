/* The collective calls that make plans. Each takes part even if `mine`, the outcome of the checks
   before it, is a failure, so that all ranks fail together. */
#ifndef HEM_HALO_HALO_H
#define HEM_HALO_HALO_H

#include "team/team.h"

hem_status hem_halo_make(hem_team *team, hem_status mine, const hem_field *fields, size_t count,
                         hem_plan **plan);
hem_status hem_messages_make(hem_team *team, hem_status mine, const hem_transfer *transfers,
                             size_t count, hem_plan **plan);

#endif
