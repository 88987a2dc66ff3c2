/* Matching of the user's messages where UCX would be slow. It searches a list for every wildcard
   and every cancellation, so it gets only so many receives. Later ones are posted here, and while
   there are any, all that UCX finds unexpected is moved here too.

   Order holds because the receives in UCX are older than those here, and the messages here are
   older than those in UCX. */
#ifndef HEM_MSG_MATCH_H
#define HEM_MSG_MATCH_H

#include "base/table.h"
#include "team/team.h"

enum { HEM_MOST_RECEIVES_IN_UCX = 128 };

/* A receive that waits here. */
typedef struct hem_posted {
    hem_keyed entry;
    uint64_t serial;
    void (*accept)(struct hem_posted *posted, ucp_tag_message_h message);
} hem_posted;

typedef struct {
    size_t receives; /* that are pending, here or in UCX */
    hem_table posted, unexpected;
    uint64_t serial;
    hem_list records, spare_records; /* of unexpected messages */
    hem_hook collector;
    hem_net *net;
} hem_matcher;

/* The tag that a receive wants, with all its open bits set. */
typedef uint64_t hem_pattern;
/* A source of all ones is a rank too, so a bit of the class, which is zero, tells them apart. */
#define HEM_OPEN_SOURCE (HEM_TAG_SOURCE_MASK | (uint64_t)1 << 63)

void hem_matcher_init(hem_matcher *matcher, hem_net *net);
/* The worker must be gone. */
void hem_matcher_release(hem_matcher *matcher);

/* True if a new receive can go straight to UCX. */
static inline bool hem_matcher_is_idle(const hem_matcher *matcher)
{
    return matcher->receives < HEM_MOST_RECEIVES_IN_UCX &&
           (matcher->posted.count | matcher->unexpected.count) == 0;
}

/* For a receive that has been counted. False if it is for UCX. `accept` may run at once. */
bool hem_matcher_post(hem_matcher *matcher, hem_posted *posted, hem_pattern pattern);
/* Moves UCX's unexpected messages here, or to their receives. */
bool hem_matcher_collect(hem_matcher *matcher);
/* Finds the oldest message that is here. If there is none, those in UCX have no receive either. */
bool hem_matcher_probe(hem_matcher *matcher, hem_pattern pattern, ucp_tag_recv_info_t *info);
/* Receives all unexpected messages into nothing, which ends their sends. */
void hem_matcher_drop_all(hem_matcher *matcher);

#endif
