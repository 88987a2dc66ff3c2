/* Matching of the user's tagged messages. All that come from near ranks are matched here. UCX
   matches the others, but searches a list for every wildcard and cancellation, so it gets only so
   many receives. While a receive here could match a message of UCX's, all that UCX finds unexpected
   is moved here too, and later receives for far ranks are posted here.

   Order holds because the receives in UCX are older than those here, and the messages here are
   older than those in UCX. */
#ifndef HEM_MSG_MATCH_H
#define HEM_MSG_MATCH_H

#include "base/table.h"
#include "progress/credit.h"
#include "team/team.h"

enum { HEM_MOST_RECEIVES_IN_UCX = 128, HEM_PATTERNS = 4 };

/* The tag that a receive wants, with all its open bits set. */
typedef uint64_t hem_pattern;
/* A source of all ones is a rank too, so a bit of the class, which is zero, tells them apart. */
#define HEM_OPEN_SOURCE (HEM_TAG_SOURCE_MASK | (uint64_t)1 << 63)

/* A receive that waits here. */
typedef struct {
    hem_keyed entry;
    uint64_t serial; /* once it is hashed; else 0 */
    bool far;        /* it could match a message of UCX's */
} hem_posted;

/* The sender's part of a rendezvous on a channel. */
typedef struct {
    uint64_t bytes;
    uintptr_t request;
    uint64_t by_ucp; /* the data lies on a GPU that UCX reaches */
} hem_rts;

/* A message that has no receive. It is filed under each pattern that it fits. */
typedef struct {
    hem_keyed entries[HEM_PATTERNS];
    hem_list node;
    uint64_t tag;
    size_t bytes;
    enum { HEM_IN_UCX, HEM_IN_RECORD, HEM_IN_COPY, HEM_WITH_SENDER, HEM_WITH_OWN_SEND } lies;
    struct hem_channel *channel; /* or NULL */
    union {
        ucp_tag_message_h handle;
        char data[HEM_SHORT_BYTES];
        struct hem_bounce *copy; /* its post is pending while the rest arrives */
        hem_rts rts;
        hem_request *own_send;
    };
} hem_unexpected;

typedef struct {
    size_t in_ucx, here, far; /* pending receives: there, here, and here that are `far` */
    /* Messages mostly come in the order of their receives. A receive is hashed only once a message
       has passed it, so those in the list are the younger. */
    hem_list in_order;
    hem_table passed, unexpected;
    size_t by_pattern[HEM_PATTERNS]; /* of the passed */
    uint64_t serial;
    hem_list records, spare_records; /* hem_unexpected */
    hem_hook collector;
    hem_net *net;
} hem_matcher;

void hem_matcher_init(hem_matcher *matcher, hem_net *net);
/* The worker must be gone. */
void hem_matcher_release(hem_matcher *matcher);

/* True if UCX may have a new receive for far ranks, unless a message here fits it. */
static inline bool hem_ucx_may_match(const hem_matcher *matcher)
{
    return matcher->in_ucx < HEM_MOST_RECEIVES_IN_UCX && matcher->far == 0;
}

void hem_matcher_post_far(hem_matcher *matcher);

/* For a receive that no message here fits. */
static inline void hem_matcher_post(hem_matcher *matcher, hem_posted *posted, hem_pattern pattern)
{
    posted->entry.key = pattern;
    posted->serial = 0;
    hem_list_append(&matcher->in_order, &posted->entry.node);
    matcher->here++;
    if (posted->far)
        hem_matcher_post_far(matcher);
}

void hem_matcher_withdraw(hem_matcher *matcher, hem_posted *posted);
/* Withdraws the oldest receive that the tag fits, if there is one. */
hem_posted *hem_matcher_match(hem_matcher *matcher, uint64_t tag);

/* The caller says where the message lies. NULL if memory ran out, which is noted as a fault. */
hem_unexpected *hem_matcher_keep(hem_matcher *matcher, uint64_t tag, size_t bytes);
/* The oldest message here, or NULL. */
hem_unexpected *hem_matcher_find(const hem_matcher *matcher, hem_pattern pattern);
/* The record stays readable until the next is kept. */
void hem_matcher_forget(hem_matcher *matcher, hem_unexpected *message);

/* Moves UCX's unexpected messages here, or to their receives by hem_tag_accept. */
bool hem_matcher_collect(hem_matcher *matcher);
void hem_tag_accept(hem_posted *posted, ucp_tag_message_h message);
/* Receives all of UCX's unexpected messages into nothing, which ends their sends. */
void hem_matcher_drop_all(hem_matcher *matcher);

#endif
