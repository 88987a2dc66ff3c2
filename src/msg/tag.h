/* The user's tagged messages. Arguments have been checked. */
#ifndef HEM_MSG_TAG_H
#define HEM_MSG_TAG_H

#include "msg/channel.h"

/* For a request that is no message. Its maker clears post.pending when it is done. */
typedef struct {
    hem_status (*await)(hem_request *request);
    void (*describe)(const hem_request *request, char *text, size_t bytes);
    hem_awaited (*awaited)(const hem_request *request, unsigned turn);
} hem_request_kind;

struct hem_request {
    hem_owned owned;
    hem_post post;
    hem_team *team;
    const hem_request_kind *kind; /* NULL for a message */
    bool receives;                /* false also for a receive from HEM_NO_RANK */
    int peer;
    uint32_t tag;
    size_t capacity;   /* or a send's length */
    hem_bounce *stage; /* or NULL: stands in for the GPU's memory, where UCX cannot reach that */
    void *data;
    bool on_gpu;          /* that data */
    bool held;            /* a send waits for credit, or a receive in the matcher */
    bool all_near;        /* only channels can end it: */
    hem_channel *channel; /* this one, or with NULL any */
    hem_posted posted;
    hem_outgoing outgoing;
    hem_rts rts;          /* its own part of a rendezvous on a channel */
    hem_unexpected *kept; /* the record of a send to oneself */
    hem_tester tester;
    uint64_t serial; /* its age, if the user holds it */
};

#define HEM_NO_MESSAGE ((hem_message){HEM_NO_RANK, HEM_ANY_TAG, 0})

/* A blocking call keeps its request on the stack instead. */
hem_status hem_request_create(hem_team *team, hem_request **request);
void hem_request_free(hem_request *request);

static inline void hem_request_prepare(hem_request *request, hem_team *team, bool receives,
                                       int peer, uint32_t tag)
{
    request->team = team;
    request->receives = receives;
    request->peer = peer;
    request->tag = tag;
    request->kind = NULL;
    request->stage = NULL;
    request->on_gpu = request->held = request->all_near = false;
    request->post.pending = false;
    request->post.status = UCS_OK;
}

static inline int hem_source_of(uint64_t tag)
{
    return (int)((tag & HEM_TAG_SOURCE_MASK) >> HEM_TAG_SOURCE_SHIFT);
}

static inline hem_message hem_message_of(const hem_post *post)
{
    return (hem_message){hem_source_of(post->tag), (uint32_t)post->tag, post->bytes};
}

/* Of a long message, a receiver keeps only the offer. */
static inline size_t hem_tag_cost(const hem_net *net, size_t bytes)
{
    return bytes <= HEM_SHORT_BYTES || bytes > net->credit.longest_eager ? HEM_SHORT_COST
                                                                         : HEM_MESSAGE_COST + bytes;
}

static inline char *hem_request_buffer(const hem_request *request)
{
    return request->stage ? request->stage->data : request->data;
}

/* Whether that buffer is a GPU's. */
static inline bool hem_request_shows_gpu(const hem_request *request)
{
    return request->on_gpu && !request->stage;
}

HEM_COLD hem_status hem_request_stage(hem_request *request, size_t bytes);

static inline void hem_request_note_match(hem_request *request, uint64_t tag, size_t bytes)
{
    hem_team *const team = request->team;
    request->post.tag = tag;
    request->post.bytes = bytes;
    team->unreceived--;
    hem_credit_take(team->net, hem_world_rank(team, hem_source_of(tag)), HEM_TAGGED,
                    hem_tag_cost(team->net, bytes));
}

/* The fast path beside hem_tag_send, for a short message to a rank that this one knows. It passes
   over wrong arguments too. */
static inline bool hem_tag_send_at_once(hem_team *team, const void *data, size_t bytes, int dest,
                                        uint32_t tag)
{
    if ((unsigned)dest >= (unsigned)team->size || tag == HEM_ANY_TAG || (!data && bytes > 0) ||
        hem_gpu_possible(&team->net->gpu))
        return false;
    hem_link *const link = team->net->peers[hem_world_rank(team, dest)].link;
    if (!link || !hem_has_room(link, HEM_TAGGED))
        return false;
    if (link->channel ? !hem_channel_send_eager(link->channel, team->own_tag | tag, data, bytes)
                      : link->near || bytes > HEM_SHORT_BYTES ||
                            !hem_send_at_once(&link->endpoint, data, bytes, team->own_tag | tag))
        return false;
    hem_credit_spend(link, HEM_TAGGED, hem_tag_cost(team->net, bytes));
    team->unreceived++;
    return true;
}

/* The same beside hem_tag_receive, for one that blocks, from a rank on a channel. */
static inline bool hem_tag_receive_at_once(hem_team *team, void *data, size_t capacity, int source,
                                           uint32_t tag, hem_message *got)
{
    hem_net *const net = team->net;
    const hem_mailbox *const mailbox = team->mailbox;
    if ((unsigned)source >= (unsigned)team->size)
        return false;
    const hem_link *const link = net->peers[hem_world_rank(team, source)].link;
    uint64_t found = hem_team_tag(team, HEM_TAG_USER, source, tag);
    if (!link || !link->channel || !link->channel->reads || (!data && capacity > 0) ||
        capacity > HEM_MAX_BYTES || hem_gpu_possible(&net->gpu) ||
        (mailbox->matcher.here | mailbox->matcher.unexpected.count) > 0 ||
        !hem_list_empty(&mailbox->backlog) ||
        !hem_channel_receive_eager(link->channel, &found,
                                   tag == HEM_ANY_TAG ? ~HEM_TAG_VALUE_MASK : UINT64_MAX, data,
                                   &capacity))
        return false;
    team->unreceived--;
    hem_credit_take(net, link->rank, HEM_TAGGED, hem_tag_cost(net, capacity));
    hem_net_count_received(net, capacity);
    if (got)
        *got = (hem_message){source, (uint32_t)found, capacity};
    return true;
}

/* True if all its ranks are near. */
bool hem_team_is_near(hem_team *team);

/* With `blocks`, a message to oneself is copied, since nobody could post its receive meanwhile. */
hem_status hem_tag_send(hem_request *request, hem_team *team, const void *data, size_t bytes,
                        int dest, uint32_t tag, bool blocks);
hem_status hem_tag_receive(hem_request *request, hem_team *team, void *data, size_t capacity,
                           int source, uint32_t tag);

/* Has an effect only on a receive that no message has matched. */
void hem_request_cancel(hem_request *request);
hem_status hem_request_await(hem_request *request);
hem_status hem_request_test(hem_request *request);
void hem_request_describe(const void *arg, char *text, size_t bytes);
hem_awaited hem_request_awaited(const void *arg, unsigned turn);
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
void hem_tag_cancel_all(hem_team *team);
/* Waits for the requests that handlers have left in the team. */
hem_status hem_tag_await_leftovers(hem_team *team);

/* Between near ranks, in msg/near.c. */
void hem_near_send(hem_request *request, uint64_t tag);
void hem_self_attach(hem_mailbox *mailbox);
hem_status hem_self_send(hem_request *request, uint64_t tag, bool blocks);
void hem_near_accept(hem_request *request, const hem_unexpected *message);

#endif
