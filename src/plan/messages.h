/* A plan of plain messages. */
#ifndef HEM_PLAN_MESSAGES_H
#define HEM_PLAN_MESSAGES_H

#include "team/team.h"

/* Collective, also where `mine` is a failure. */
hem_status hem_messages_make(hem_team *team, hem_status mine, const hem_transfer *transfers,
                             size_t count, hem_plan **plan);

#endif
