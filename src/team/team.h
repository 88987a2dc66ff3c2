/* An ordered set of ranks. Above this layer a rank is always a team's own number for it. */
#ifndef HEM_TEAM_TEAM_H
#define HEM_TEAM_TEAM_H

#include "net/net.h"

/* Something made from a team that goes with it unless the user frees it first. */
typedef struct hem_owned {
    hem_list node;
    void (*release)(struct hem_owned *owned); /* also takes it off the list */
} hem_owned;

struct hem_team {
    hem_net *net;
    int rank, size;
    unsigned id; /* in tags */
    hem_list owned;
    int64_t grids_made;
    /* The state of the layers above: the first three are the world's, the last is this team's. */
    struct hem_engines *engines;
    struct hem_mailbox *mailbox;
    struct hem_lanes *lanes;
    struct hem_coll_cache *collectives;
};

/* A tag of the user or set-up class: 2 bits of class, 10 of team, 20 of source, 32 for the sender.
 */
enum {
    HEM_TAG_TEAM_SHIFT = 52,
    HEM_TAG_SOURCE_SHIFT = 32,
    HEM_MAX_RANKS = 1 << 20,
    HEM_MAX_TEAMS = 1024
};
#define HEM_TAG_SOURCE_MASK ((uint64_t)(HEM_MAX_RANKS - 1) << HEM_TAG_SOURCE_SHIFT)
#define HEM_TAG_VALUE_MASK ((uint64_t)UINT32_MAX)

static inline uint64_t hem_team_tag(const hem_team *team, hem_tag_class class, int source,
                                    uint32_t value)
{
    return (uint64_t) class << HEM_TAG_CLASS_SHIFT | (uint64_t)team->id << HEM_TAG_TEAM_SHIFT |
           (uint64_t)source << HEM_TAG_SOURCE_SHIFT | value;
}

static inline int hem_world_rank(const hem_team *team, int rank)
{
    (void)team;
    return rank;
}

static inline hem_status hem_team_link(const hem_team *team, int rank, hem_link **link)
{
    return hem_link_to(team->net, hem_world_rank(team, rank), link);
}

static inline void hem_team_own(hem_team *team, hem_owned *owned, void (*release)(hem_owned *owned))
{
    owned->release = release;
    hem_list_append(&team->owned, &owned->node);
}

#endif
