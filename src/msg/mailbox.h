/* A world's state for the user's own messages. */
#ifndef HEM_MSG_MAILBOX_H
#define HEM_MSG_MAILBOX_H

#include "lane/lane.h"
#include "msg/match.h"
#include "msg/packet.h"
#include "progress/wait.h"

/* A message that hem keeps a copy of, on its way in or out. */
typedef struct hem_bounce {
    hem_list node;
    hem_post post;
    hem_outgoing outgoing;
    size_t capacity;
    size_t front_bytes, bytes, cost; /* of an outgoing active message */
    size_t read;                     /* of the `bytes` of a stream's piece */
    _Alignas(max_align_t) char data[];
} hem_bounce;

typedef struct hem_mailbox {
    hem_matcher matcher;
    hem_net *net;
    hem_lanes *lanes;
    /* See msg/channel.c. */
    _Atomic uint64_t *bell;
    uint64_t swept;
    unsigned turn, polls;
    bool moved;      /* since the last poll */
    bool may_handle; /* a poll is under way, so the user's handlers may run */
    hem_list backlog;
    hem_hook puller, pusher;
    /* Sends to this rank itself that have found no receive, and are copied at the next poll. */
    hem_list lent;
    hem_hook copier;
    hem_list spare_requests;
    uint64_t requests_made;
    hem_list spare_bounces;
    size_t spare_bytes;
    hem_list outgoing; /* bounce buffers that nobody waits for */
    hem_list stages;   /* bounce buffers that requests, messages and channels hold */
    hem_hook reaper;
    /* An active message arrives, becomes ready once it is whole and next in its sender's order, and
       is parked if it then has no handler. */
    hem_list arrived, ready, parked;
    hem_hook dispatcher;
    /* While too much that handlers have sent is outgoing, the ranks that they answer are paused. */
    hem_hook resumer;
    double looked_at;
    hem_link *backed_up; /* by the handler that is running, or NULL */
    struct hem_handlers *handlers[HEM_MAX_TEAMS];
} hem_mailbox;

void hem_mailbox_init(hem_mailbox *mailbox, hem_lanes *lanes);
/* The worker must be gone. */
void hem_mailbox_release(hem_mailbox *mailbox);

/* NULL if memory ran out. The bounce buffer is in no list. */
hem_bounce *hem_bounce_take(hem_mailbox *mailbox, size_t bytes);
/* Copies from any kind of memory into the host's. */
hem_status hem_mailbox_copy(hem_mailbox *mailbox, void *to, const void *from, size_t bytes);
void hem_bounces_free(hem_list *list);
/* Also takes it off its list. */
void hem_bounce_return(hem_mailbox *mailbox, hem_bounce *bounce);
/* After its post was made: returns the bounce buffer when that has ended. True if it has not. */
bool hem_bounce_forget(hem_mailbox *mailbox, hem_bounce *bounce);

#endif
