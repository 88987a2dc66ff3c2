/* The user's active messages. Arguments have been checked. */
#ifndef HEM_MSG_AM_H
#define HEM_MSG_AM_H

#include "msg/mailbox.h"

hem_status hem_am_attach(hem_mailbox *mailbox);
hem_status hem_am_set_handler(hem_team *team, unsigned id, hem_am_handler handler, void *arg);
/* Removes the team's handlers, and drops the messages that wait for one. */
void hem_am_drop(hem_team *team);
/* message->source is the rank that it is for. */
hem_status hem_am_transmit(const hem_am *message);

#endif
