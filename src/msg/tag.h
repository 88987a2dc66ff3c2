/* The user's tagged messages. Arguments have been checked. */
#ifndef HEM_MSG_TAG_H
#define HEM_MSG_TAG_H

#include "msg/mailbox.h"
#include "progress/credit.h"

struct hem_request {
    hem_owned owned;
    hem_post post;
    hem_team *team;
    bool receives; /* false also for a receive from HEM_NO_RANK */
    int peer;
    uint32_t tag;
    size_t capacity;   /* or a send's length */
    hem_bounce *stage; /* or NULL: stands in for the GPU's memory, where UCX cannot reach that */
    void *data;        /* set unless it is a receive that took the fast path */
    bool on_gpu;       /* that data */
    hem_posted posted;
    hem_tester tester;
    uint64_t serial; /* its age, if the user holds it */
};

#define HEM_NO_MESSAGE ((hem_message){HEM_NO_RANK, HEM_ANY_TAG, 0})

/* A blocking call keeps its request on the stack instead. */
hem_status hem_request_create(hem_team *team, hem_request **request);
void hem_request_free(hem_request *request);

/* The fast path beside hem_tag_send, for a short message to a rank that this one knows. It passes
   over wrong arguments too. */
static inline bool hem_tag_send_at_once(hem_team *team, const void *data, size_t bytes, int dest,
                                        uint32_t tag)
{
    if (bytes > HEM_SHORT_BYTES || (unsigned)dest >= (unsigned)team->size || tag == HEM_ANY_TAG ||
        (!data && bytes > 0) || hem_gpu_possible(&team->net->gpu))
        return false;
    hem_link *const link = team->net->peers[hem_world_rank(team, dest)].link;
    if (!link || !hem_has_room(link, HEM_TAGGED) ||
        !hem_send_at_once(&link->endpoint, data, bytes, team->own_tag | tag))
        return false;
    hem_credit_spend(link, HEM_TAGGED, HEM_SHORT_COST);
    team->unreceived++;
    return true;
}

/* With `blocks`, a message to oneself is copied, since nobody could post its receive meanwhile. */
hem_status hem_tag_send(hem_request *request, hem_team *team, const void *data, size_t bytes,
                        int dest, uint32_t tag, bool blocks);
hem_status hem_tag_receive(hem_request *request, hem_team *team, void *data, size_t capacity,
                           int source, uint32_t tag);

/* Has an effect only on a receive that no message has matched. */
void hem_request_cancel(hem_request *request);
hem_status hem_request_await(hem_request *request);
hem_status hem_request_test(hem_request *request);
/* For a wait that any other rank of the team could end. */
hem_awaited hem_any_source(const hem_team *team);
/* NULL entries are passed over, and there is at least one other. */
hem_status hem_request_await_any(hem_net *net, hem_request *const *requests, size_t count,
                                 size_t *index);
/* Of a request that is no longer pending. */
hem_status hem_request_result(hem_request *request, hem_message *got);

/* Waits for a message if found is NULL. */
hem_status hem_tag_probe(hem_team *team, int source, uint32_t tag, bool *found, hem_message *got);

/* Withdraws the team's receives, and receives the messages that have arrived for it into nothing.
 */
hem_status hem_tag_drop(hem_team *team);
/* Waits for the requests that handlers have left in the team. */
hem_status hem_tag_await_leftovers(hem_team *team);

#endif
