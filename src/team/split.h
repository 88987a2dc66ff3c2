/* Making teams. */
#ifndef HEM_TEAM_SPLIT_H
#define HEM_TEAM_SPLIT_H

#include "team/team.h"

/* Collective, also where `mine` is a failure. */
hem_status hem_team_divide(hem_team *team, hem_status mine, int color, int key, hem_team **part);

#endif
