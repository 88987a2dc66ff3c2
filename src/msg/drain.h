/* Emptying a team of its messages. */
#ifndef HEM_MSG_DRAIN_H
#define HEM_MSG_DRAIN_H

#include "team/team.h"

/* Collective. Removes the team's handlers and drops all its messages, wherever they are, so that
   another team can have its id. */
hem_status hem_mailbox_drain(hem_team *team);

#endif
