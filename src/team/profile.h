/* What the ranks do together for the profile and the trace. All are collective, and do nothing in a
   world that has neither. */
#ifndef HEM_TEAM_PROFILE_H
#define HEM_TEAM_PROFILE_H

#include "team/call.h"
#include "team/team.h"

/* Sets the ranks' clocks to rank 0's, and begins to record. */
hem_status hem_profile_begin(hem_team *world);
/* Logs the table, and writes the trace. */
hem_status hem_profile_end(hem_team *world);
/* Gives a new plan a number that is the same on all its ranks. */
hem_status hem_profile_number_plan(hem_team *team, hem_call call, uint64_t *number);

#endif
